"""Released tracks and published models, judged by the independent players and the Khronos
validator.
"""

import shutil

import pytest
from players import Animations, Gltf, Track, distance
from support import (
    DATA,
    EXAMPLES,
    assert_valid,
    convert,
    corpus,
    diagnostics,
    edit,
    needs_corpus,
    rvgl,
    snapshot,
)

MAIN = rvgl.MAIN
TRACKS = corpus("rvgl/official_template.txt", "rvgl/real/*.txt")
# The independent player reads no compressed file, and no count written as 2.0.
UNREADABLE = (
    "draco_eb.glb",
    "-draco.glb",
    "meshopt-ext.glb",
    "meshopt-khr.glb",
    "integer-as-float.gltf",
)
# Every other model must export.
BENDING = {
    "Animation_Skin_01.gltf",
    "Animation_Skin_04.gltf",
    "Animation_Skin_07.gltf",
    "Animation_Skin_09.gltf",
    "Animation_SkinType_00.gltf",
    "Animation_SkinType_01.gltf",
    "01_cs_morph.gltf",
    "03_all_animations.gltf",
    "03_skinned_cylinder.gltf",
    "06_parent-inverse-anim.gltf",
    "24_animation_pointer.gltf",
    "Knight.glb",
    "RobotExpressive.glb",
    "CesiumMan-draco.glb",
    "Fox-meshopt-ext.glb",
    "Fox-meshopt-khr.glb",
    "Fox-quantized.glb",
    "eight-influences.gltf",
    "zero-and-negative-scale.gltf",
    "AnimatedMorphCube.glb",
    "CesiumMan.glb",
    "Fox.glb",
    "InterpolationTest.gltf",
    "RecursiveSkeletons.glb",
    "RiggedSimple.glb",
    "SimpleSkin.gltf",
}
STILL = {
    "Animation_Skin_02.gltf",
    "Animation_Skin_03.gltf",
    "Animation_Skin_06.gltf",
    "Animation_Skin_11.gltf",
    "SimpleSparseAccessor.gltf",
}


def install(text, tmp_path):
    track = tmp_path / "levels/real"
    track.mkdir(parents=True)
    shutil.copyfile(text, track / MAIN)
    rvgl.give_stand_ins(track)
    return track


def keyframes(track):
    """What the independent reader finds in each slot, with defaults filled in and idle steps left
    out.
    """
    game = Animations(track / MAIN)

    def move(block, prefix):
        amount = block.number(f"{prefix}rotationamount", 0)
        axis = block.vector(f"{prefix}rotationaxis", (0, -1, 0)).tolist()
        return block.vector(f"{prefix}translation", (0, 0, 0)).tolist(), amount, axis

    def words(fields):
        return {
            key: [word.lower() if word.isalpha() else float(word) for word in value]
            for key, value in fields.items()
        }

    def step(block):
        visible = words(block.fields).get("visible")
        return (
            block.number("boneid", 0),
            move(block, ""),
            visible,
            sorted((b.kind, str(sorted(words(b.fields).items()))) for b in block.blocks),
        )

    def slot(block):
        bones = [
            (b.number("boneid", 0), game.models.get(b.number("modelid", -1)), move(b, "offset"))
            for b in block.all("BONE")
        ]
        frames = [
            (k.number("time", 1), k.number("type", 0), sorted(map(step, k.all("BONE"))))
            for k in block.all("KEYFRAME")
        ]
        return block.number("mode", 0), bones, frames

    return {number: slot(block) for number, block in game.slots.items()}


@pytest.mark.parametrize("text", TRACKS)
def test_a_released_track_opens_plays_right_and_comes_back(text, tmp_path):
    track, opened = install(text, tmp_path), tmp_path / "opened.glb"
    file = convert(track, opened)
    assert_valid(opened)
    assert all(found["location"]["line"] > 0 for found in diagnostics(file, "rvgl-repaired"))
    for (index, clip), slot in zip(enumerate(file["clips"]), sorted(keyframes(track)), strict=True):
        assert rvgl.distance(opened, track, [slot], index) <= clip["max_error"], clip["name"]
    convert(opened, tmp_path / "again", "--to", "rvgl")
    assert keyframes(tmp_path / "again") == keyframes(track)
    convert(opened, track, "--to", "rvgl")
    assert (track / MAIN).read_bytes() == text.read_bytes()


@pytest.mark.parametrize("text", TRACKS)
def test_merging_into_a_released_track_keeps_all_its_lines(text, tmp_path):
    track = install(text, tmp_path)
    theirs = keyframes(track)
    file = convert(EXAMPLES / "windmill.glb", track, "--to", "rvgl")
    merged, lines = keyframes(track), iter((track / MAIN).read_bytes().splitlines())
    (slot,) = merged.keys() - theirs.keys()
    assert (
        all(line in lines for line in text.read_bytes().splitlines())
        and theirs.items() <= merged.items()
    )
    assert rvgl.distance(EXAMPLES / "windmill.glb", track, [slot]) <= file["clips"][0]["max_error"]
    before = snapshot(track)
    convert(EXAMPLES / "windmill.glb", track, "--to", "rvgl")
    assert snapshot(track) == before


@needs_corpus
@pytest.mark.parametrize(
    ("tolerance", "refit"), [("0.1mm", "1cm"), ("1mm", "1cm"), ("5mm", "1cm"), ("1cm", "1.5cm")]
)
def test_the_template_refits_from_its_curves_alone(tmp_path, tolerance, refit):
    """An import strays from its keyframes by nearly its tolerance, so a refit needs a wider one."""
    template = install(DATA / "rvgl/official_template.txt", tmp_path)
    convert(template, tmp_path / "opened.glb", "--tolerance", tolerance)
    plain = edit.strip_extras(tmp_path / "opened.glb")
    file = convert(plain, tmp_path / "refit", "--to", "rvgl", "--tolerance", refit, easing=True)
    *exact, robot = (clip["keys_out"] for clip in file["clips"])
    assert (exact, robot) == ([1, 1, 4, 1, 1], 5)


@pytest.mark.parametrize("model", corpus("gltf/**/*.gltf", "gltf/**/*.glb"))
def test_a_published_model_exports_within_its_reported_error_or_is_told_why_not(model, tmp_path):
    is_refused = model.name in BENDING | STILL
    file = convert(model, tmp_path / "track", "--to", "rvgl", status=int(is_refused))
    if is_refused:
        errors = {found["code"] for found in file["diagnostics"] if found["severity"] == "error"}
        assert errors == {"not-rigid" if model.name in BENDING else "no-animation"}
        assert not (tmp_path / "track").exists()
        return
    slots = rvgl.slots(tmp_path / "track")
    marks = [
        line.strip()
        for line in (tmp_path / "track" / MAIN).read_text().splitlines()
        if "; keyferry export" in line
    ]
    for (index, clip), mark in zip(enumerate(file["clips"]), dict.fromkeys(marks), strict=True):
        assert clip["max_error"] <= clip["tolerance"]
        if not model.name.endswith(UNREADABLE):
            own = [slot for slot, found in zip(slots, marks, strict=True) if found == mark]
            assert rvgl.distance(model, tmp_path / "track", own, index) <= clip["max_error"], clip[
                "name"
            ]


@needs_corpus
@pytest.mark.parametrize("deform", ["rigid", "flipbook"])
def test_the_fox_converts_with_each_approximation(deform, tmp_path):
    fox = DATA / "gltf/khronos/Fox.glb"
    assert (
        len(
            diagnostics(
                convert(fox, tmp_path / "all", "--to", "rvgl", deform=deform), "approximated"
            )
        )
        == 3
    )
    (clip,) = convert(fox, tmp_path / "walk", "--to", "rvgl", "--clip", "Walk", deform=deform)[
        "clips"
    ]
    assert (
        rvgl.distance(fox, tmp_path / "walk", rvgl.slots(tmp_path / "walk"), "Walk")
        <= clip["max_error"]
    )


@needs_corpus
@pytest.mark.parametrize(
    ("name", "rigid"),
    [
        ("khronos/InterpolationTest/InterpolationTest.gltf", 6),
        ("blender-io/06_*/*.gltf", 4),
        ("blender-io/03_all_*/*.gltf", 2),
    ],
)
def test_the_rigid_clips_of_a_refused_model_export_alone(name, rigid, tmp_path):
    (model,) = DATA.glob(f"gltf/{name}")
    exported = 0
    for index in range(len(Gltf(model).clips)):
        file = convert(model, tmp_path / str(index), "--to", "rvgl", "--clip", index, status=None)
        for clip in file["clips"] if file["status"] == "ok" else []:
            assert (
                rvgl.distance(model, tmp_path / str(index), [0], index)
                <= clip["max_error"]
                <= clip["tolerance"]
            )
            exported += 1
    assert exported == rigid


@needs_corpus
def test_the_milk_truck_goes_into_a_real_track_within_its_reported_error(tmp_path):
    truck = DATA / "gltf/khronos/CesiumMilkTruck/CesiumMilkTruck.gltf"
    track = tmp_path / "supermarkit2"
    shutil.copytree(DATA / "rvgl/tracks/supermarkit2", track, copy_function=shutil.copyfile)
    for folder in track.glob("**/"):
        folder.chmod(0o755)
    (clip,) = convert(truck, track, "--to", "rvgl")["clips"]
    for reverse in (False, True):
        assert distance(Gltf(truck), Track(track, reverse=reverse)) <= clip["max_error"] <= 0.01

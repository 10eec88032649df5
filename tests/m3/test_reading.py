"""M3 and M3A to glTF, on files made by hand."""

import random
import struct

import numpy as np
import pytest
from m3.handmade import ROTATION, SCALE, TRANSLATION, VISIBILITY, Bone, TrackSet, channel, write
from m3.players import M3, Gltf
from PIL import Image
from players import gap
from support import assert_valid, convert, diagnostics, run

BONES = [Bone("Body"), Bone("Arm", 0, translation=(0, 0, 1), bound_at=(0, 0, 1))]
LIFT = {channel(0, TRANSLATION): {0: (0, 0, 0), 1000: (0, 0, 2)}}
TURN = {channel(1, ROTATION): {0: (0, 0, 0, 1), 1000: (0, 0, 1, 1)}}


def read(tmp_path, bones, clips, **shape):
    report = convert(write(tmp_path / "unit.m3", bones, clips, **shape), tmp_path / "unit.glb")
    assert_valid(tmp_path / "unit.glb")
    return Gltf(tmp_path / "unit.glb"), report


def at(scene, bone, time, clip="Stand"):
    return scene.local(scene.clip(clip), scene.node(bone), [time])[0]


def test_a_clip_spread_over_two_track_sets_moves_whole_and_keeps_them(tmp_path):
    clips = {
        "Stand": [TrackSet("Upper_Body", TURN, priority=7, concurrent=1), TrackSet("full", LIFT)]
    }
    scene, _ = read(tmp_path, BONES, clips, triangle_on=1)
    assert at(scene, "Body", 0.5)[:3] == pytest.approx([0, 1, 0])
    assert at(scene, "Arm", 1)[3:7] == pytest.approx([0, 0.5**0.5, 0, 0.5**0.5])

    convert(tmp_path / "unit.glb", tmp_path / "again.m3")
    again = M3(tmp_path / "again.m3")
    assert again.clip("Stand")["sets"] == [
        {"name": "Stand_Upper_Body", "priority": 7, "concurrent": 1, "ids": list(TURN)},
        {"name": "Stand_full", "priority": 0, "concurrent": 0, "ids": list(LIFT)},
    ]
    assert [again.clip("Stand")[key] for key in ("length", "flags", "frequency", "move_speed")] == [
        1000,
        3,
        40,
        225,
    ]
    assert [bone["ids"][0] for bone in again.bones] == [channel(0, 0), channel(1, 0)]
    assert again.attachments == [["Ref_Target", "Arm"]]
    assert again.materials[0]["texture"] == "Assets\\Textures\\Hull_Diff.dds"
    convert(tmp_path / "again.m3", tmp_path / "again.glb")
    assert Gltf(tmp_path / "again.glb").properties("Stand")["m3"] == {
        "flags": 2,
        "replay": [2, 5],
        "blend_ms": 150,
    }


@pytest.mark.parametrize(("priorities", "height"), [((1, 5), -3), ((5, 1), 1), ((2, 2), 1)])
def test_of_two_track_sets_with_one_id_the_higher_wins_and_then_the_first(
    tmp_path, priorities, height
):
    sink = {channel(0, TRANSLATION): {0: (0, 0, -3)}}
    scene, report = read(
        tmp_path,
        BONES,
        {"Stand": [TrackSet("a", LIFT, priorities[0]), TrackSet("b", sink, priorities[1])]},
    )
    assert at(scene, "Body", 0.5)[1] == pytest.approx(height)
    assert "two track sets" in diagnostics(report, "not-carried")[0]["message"]


def test_a_default_pose_that_is_not_the_bind_pose_moves_the_mesh_both_ways(tmp_path):
    bones = [Bone("Body"), Bone("Arm", 0, translation=(5, 0, 1), bound_at=(0, 0, 1))]
    scene, _ = read(tmp_path, bones, {"Stand": [TrackSet("full", LIFT)]}, triangle_on=1)
    assert scene.vertices(scene.clips[0], [0.5])[:, 0] == pytest.approx(
        np.array([(5, 2, 0), (6, 2, 0), (5, 3, 0)])
    )

    convert(tmp_path / "unit.glb", tmp_path / "again.m3")
    again = M3(tmp_path / "again.m3")
    clip = again.clip("Stand")
    assert (
        gap(again.vertices(clip), scene.vertices(scene.clips[0], np.array(clip["times"]) / 1000))
        < 1e-5
    )


def test_a_bone_that_rests_at_scale_zero_keeps_its_child_in_place(tmp_path):
    bones = [Bone("Body", scale=(0, 0, 0)), BONES[1]]
    grow = {channel(0, SCALE): {0: (0, 0, 0), 1000: (1, 1, 1)}}
    scene, _ = read(tmp_path, bones, {"Stand": [TrackSet("full", grow)]}, triangle_on=1)
    assert scene.vertices(scene.clips[0], [1])[:, 0] == pytest.approx(
        np.array([(0, 1, 0), (1, 1, 0), (0, 2, 0)])
    )


def test_keys_outside_a_clip_are_cut_and_an_idle_clip_keeps_its_length(tmp_path):
    wide = {channel(0, TRANSLATION): {-1000: (0, 0, 0), 3000: (4, 0, 0)}}
    short = {channel(0, TRANSLATION): {0: (1, 0, 0)}}
    scene, _ = read(
        tmp_path,
        BONES,
        {
            "Stand": [TrackSet("full", wide)],
            "Walk": [TrackSet("full", short)],
            "GLstand": [TrackSet("full")],
        },
    )
    assert [scene.duration(clip) for clip in scene.clips] == [1, 1, 1]
    assert [at(scene, "Body", time)[0] for time in (0, 1)] == [1, 2]

    convert(tmp_path / "unit.glb", tmp_path / "again.m3")
    again = M3(tmp_path / "again.m3")
    assert (
        len(again.bones),
        again.clip("GLstand")["length"],
        again.clip("GLstand")["sets"][0]["ids"],
    ) == (2, 1000, [])


def test_a_batch_follows_the_visibility_of_its_bone(tmp_path):
    blink = {channel(0, VISIBILITY): {0: 255, 400: 0}}
    scene, _ = read(tmp_path, BONES, {"Stand": [TrackSet("full", blink)]}, triangle_on=1, switch=0)
    assert scene.parents[scene.node("Mesh of Body")] == scene.node("Body")
    assert scene.accessor(scene.clips[0]["samplers"][0]["output"]).ravel().tolist() == [1, 0, 0]


def test_what_is_not_carried_is_counted(tmp_path):
    _, report = read(
        tmp_path, BONES, {"Stand": [TrackSet("full", {**LIFT, 77: {0: (1, 1, 1)}})]}, particles=2
    )
    (lost,) = diagnostics(report, "not-carried")
    assert lost["message"].endswith("1 material or effect track, 2 particle emitters")


def test_a_texture_is_used_where_it_is_found_and_noted_where_not(tmp_path):
    scene, report = read(tmp_path, BONES, {}, triangle_on=1)
    assert "images" not in scene.json and diagnostics(report, "m3-texture-elsewhere")
    Image.new("RGB", (8, 8), "red").save(tmp_path / "hull_diff.DDS", pixel_format="DXT1")
    scene, report = read(tmp_path, BONES, {}, triangle_on=1)
    assert scene.json["images"][0]["mimeType"] == "image/png" and not diagnostics(
        report, "m3-texture-elsewhere"
    )


def test_an_unknown_vertex_layout_costs_only_the_mesh(tmp_path):
    scene, report = read(
        tmp_path, BONES, {"Stand": [TrackSet("full", LIFT)]}, triangle_on=1, vertex_flags=0x0182407D
    )
    assert "meshes" not in scene.json and len(scene.clips) == 1
    assert diagnostics(report, "m3-unsupported")[0]["severity"] == "warning"


def test_clips_bind_to_their_model_by_id_from_either_side(tmp_path):
    stepped = [Bone("Body", linear=0), Bone("Arm", 0, translation=(0, 0, 1), linear=0)]
    model = write(tmp_path / "unit.m3", stepped, {"Stand": [TrackSet("full", TURN)]}, triangle_on=1)
    bones = [
        Bone("Tail", first_id=40),
        Bone("Renamed", translation=(9, 9, 9), first_id=channel(0, 0)),
    ]
    clips = write(
        tmp_path / "more.m3a", bones, {"Walk": [TrackSet("full", {**LIFT, 40: {0: (1, 2, 3)}})]}
    )
    for source, options, names in (
        (clips, {"base": model}, ["Walk"]),
        (model, {"animations": clips}, ["Stand", "Walk"]),
    ):
        report = convert(source, tmp_path / "pair.glb", **options)
        scene = Gltf(tmp_path / "pair.glb")
        assert [clip["name"] for clip in scene.clips] == names and "meshes" in scene.json
        assert at(scene, "Body", 0.25, "Walk")[:3] == pytest.approx([0, 0.5, 0])
        assert at(scene, "Arm", 0.25, "Walk")[:3] == pytest.approx([0, 1, 0])
        assert '"Tail"' in diagnostics(report, "m3-missing-bone")[0]["message"]


def test_clips_for_another_model_are_refused(tmp_path):
    model = write(tmp_path / "unit.m3", BONES, {})
    clips = write(
        tmp_path / "more.m3a",
        [Bone("Body", first_id=40)],
        {"Walk": [TrackSet("full", {40: {0: (1, 2, 3)}})]},
    )
    assert diagnostics(
        convert(clips, tmp_path / "pair.glb", base=model, status=1), "m3-missing-bone"
    )


@pytest.mark.parametrize(
    ("damage", "code", "words"),
    [
        (lambda data: b"33DM" + data[4:], "m3-unsupported", "beta"),
        (lambda data: data[:-4] + struct.pack("<I", 31), "m3-unsupported", "version 31"),
        (lambda data: data[:500], "m3-damaged", "ends at byte 500"),
        (lambda data: data.replace(b"3CEV", b"2CEV"), "m3-damaged", 'clip "Stand"'),
    ],
)
def test_a_bad_file_is_told_apart_by_its_cause(tmp_path, damage, code, words):
    path = write(tmp_path / "unit.m3", BONES, {"Stand": [TrackSet("full", LIFT)]})
    path.write_bytes(damage(path.read_bytes()))
    (problem,) = diagnostics(convert(path, tmp_path / "unit.glb", status=1), code)
    assert words in problem["message"] and "unit.m3" in problem["message"]


def test_a_small_file_cannot_unfold_to_gigabytes(tmp_path):
    long = {channel(0, TRANSLATION): {time: (0, 0, time) for time in range(5000)}}
    path = write(tmp_path / "unit.m3", BONES, {"Stand": [TrackSet("full", long)]}, repeats=50_000)
    assert diagnostics(convert(path, tmp_path / "unit.glb", status=1), "too-large")


def test_corrupted_files_get_a_diagnostic_or_convert(tmp_path):
    clips = {"Stand": [TrackSet("top", TURN, 3), TrackSet("full", LIFT)]}
    whole, draw = (
        write(tmp_path / "unit.m3", BONES, clips, triangle_on=1, switch=0).read_bytes(),
        random.Random(3),
    )
    (tmp_path / "in").mkdir()
    for number in range(600):
        data = bytearray(whole[: draw.randrange(4, len(whole))] if number % 20 == 0 else whole)
        for at in (
            draw.choice([i for i, byte in enumerate(data) if byte])
            for _ in range(draw.randint(1, 3))
        ):
            data[at : at + 2] = draw.choice(
                [b"\xff\xff", b"\0\0", b"\x80\x7f", b"\x02\0", draw.randbytes(2)]
            )
        (tmp_path / f"in/{number}.m3").write_bytes(data)
    for target in "glb", "m3":
        done = run(
            "convert", tmp_path / "in", "-o", tmp_path / target, "--to", target, "--json", status=1
        )
        assert "m3-damaged" in done.stdout and "internal-error" not in done.stdout
    assert_valid(*(tmp_path / "glb").glob("*.glb"))

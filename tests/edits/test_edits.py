"""The clip edits, judged by the tests' own glTF player and the Khronos validator."""

import shutil

import numpy as np
import pytest
from edits.rigs import SWAY, TIMES, Figure
from glb import Glb, turn
from PIL import Image
from players import Gltf
from support import DATA, EXAMPLES, assert_valid, convert, diagnostics, needs_corpus, report

PROBES = np.linspace(0, 2, 47)
COLOUR = "/materials/0/pbrMetallicRoughness/baseColorFactor"


def names(path):
    return [clip.get("name") for clip in Gltf(path).clips]


def played(path, clip, times=PROBES):
    gltf = Gltf(path)
    return gltf.vertices(gltf.clip(clip), times)


def messages(file, code):
    return [found["message"] for found in diagnostics(file, code)]


def fading(g, opacities):
    """A track of the first material's opacity, over two seconds."""
    g.json["extensionsUsed"] = ["KHR_animation_pointer"]
    track = g.track(0, "scale", [0, 2], [[1, 1, 1, opacity] for opacity in opacities])
    target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": COLOUR}}}
    return track | {"target": target}


@pytest.fixture
def hero(tmp_path):
    return Figure("mixamorig:").bow("Idle", 5).walk().save(tmp_path / "hero.glb")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.glb"


@pytest.mark.parametrize(
    "prefix",
    ["mixamorig:", "mixamorig1:", "mixamorig", "Rig|", "Character1_", "CC_Base_", "Bip01 ", ""],
)
def test_added_clips_bind_whatever_their_prefix(hero, out, tmp_path, prefix):
    clips = Figure(prefix, skin=False).bow("Armature|mixamo.com|Layer0").save(tmp_path / "Bow.glb")
    file = convert(hero, out, "--strict", add_clips=clips)
    assert names(out) == ["Idle", "Walk", "Bow"] and str(clips) in file["dependencies"]
    wanted = Figure().bow("Bow").save(tmp_path / "wanted.glb")
    assert np.abs(played(out, "Bow") - played(wanted, "Bow")).max() < 1e-6
    assert_valid(out)


def test_parts_that_only_begin_alike_are_not_taken_for_each_other(out, tmp_path):
    def car(kind):
        g = Glb()
        body = g.node("Car", mesh=g.box())
        parts = [g.node(f"{kind}_{side}", body, mesh=0) for side in ("left", "right", "rear")]
        g.clip("Turn", g.track(parts[0], "rotation", TIMES, turn([1, 0, 0], 90 * SWAY)))
        return g.save(tmp_path / f"{kind}.glb")

    file = convert(car("door"), out, add_clips=car("wheel"), status=1)
    assert diagnostics(file, "unmatched-node")


@pytest.mark.parametrize("stock", ["CINEMA_4D_Main", "All Animations", "HipsAction.001"])
def test_a_stock_name_becomes_the_files(hero, out, tmp_path, stock):
    convert(hero, out, add_clips=Figure(skin=False).bow(stock).save(tmp_path / "Bow.glb"))
    assert names(out) == ["Idle", "Walk", "Bow"]


def test_the_files_name_goes_to_the_clip_that_moves(hero, out, tmp_path):
    clips = Figure(skin=False).bow("Take 001", 0).bow("mixamo.com").save(tmp_path / "Bow.glb")
    convert(hero, out, add_clips=clips)
    assert np.ptp(played(out, "Bow"), axis=1).max() > 0.1


def test_a_wildcard_passes_over_the_model_the_output_and_other_files(hero, out, tmp_path):
    Figure(skin=False).bow("mixamo.com").save(tmp_path / "Bow.glb")
    (tmp_path / "notes.txt").write_text("to do")
    convert(hero, out, "--incremental", add_clips=tmp_path / "*")
    assert names(out) == ["Idle", "Walk", "Bow"]
    Figure(skin=False).bow("Take 001", 10).save(tmp_path / "Nod.glb")
    convert(hero, out, "--incremental", add_clips=tmp_path / "*")
    assert names(out) == ["Idle", "Walk", "Bow", "Nod"]
    assert convert(hero, out, "--incremental", add_clips=tmp_path / "*")["status"] == "skipped"


def test_adding_a_clip_again_replaces_it(hero, tmp_path):
    for degrees in (20, 60):
        clips = Figure(skin=False).bow("Bow", degrees).save(tmp_path / "moves/a.glb")
        convert(hero, hero, add_clips=clips)
    assert names(hero) == ["Idle", "Walk", "Bow"]
    wanted = Figure().bow("Bow", 60).save(tmp_path / "wanted.glb")
    assert np.abs(played(hero, "Bow") - played(wanted, "Bow")).max() < 1e-6


def test_another_rig_is_reported(hero, out, tmp_path):
    g = Figure(skin=False, spine_degrees=35).bow("Bow")
    g.clip("Wag", g.track(g.node("Tail", g.hips), "rotation", TIMES, turn([0, 1, 0], 9 * SWAY)))
    file = convert(hero, out, add_clips=g.save(tmp_path / "dog.glb"))
    assert names(out) == ["Idle", "Walk", "Bow"]
    assert messages(file, "unmatched-node") == [
        'the model has no match for "Tail", which "dog.glb" animates'
    ]
    assert messages(file, "other-rest-pose")[0].endswith("is turned by 35 degrees")


def test_files_that_cannot_be_added_are_named_and_nothing_is_written(hero, out, tmp_path):
    (tmp_path / "cut.glb").write_bytes(hero.read_bytes()[:200])
    for path in (tmp_path / "cut.glb", tmp_path / "none.glb", EXAMPLES / "windmill.glb"):
        file = convert(hero, out, add_clips=path, status=1)
        assert path.name in file["diagnostics"][-1]["message"] and not out.exists()
    assert diagnostics(convert(hero, out, add_clips=tmp_path / "x*.glb", status=1), "no-input")


def test_clips_go_into_a_game_and_come_from_one(hero, out, tmp_path):
    clips = Figure(skin=False).bow("mixamo.com").save(tmp_path / "Attack.glb")
    convert(hero, tmp_path / "hero.m3", add_clips=clips)
    convert(hero, out, "--clip", "Attack", add_clips=tmp_path / "hero.m3")
    assert names(out) == ["Attack"]


def crane(path):
    g = Glb()
    turret = g.node("Turret", mesh=g.box(material=g.material()))
    hook = g.node("Hook", turret, mesh=g.box(), translation=[1, 0, 0])
    g.clip("Turn", g.track(turret, "rotation", TIMES, turn([0, 1, 0], 80 * SWAY)))
    g.clip("Reach", g.track(hook, "translation", [0, 1], [[1, 0, 0], [4, 0, 0]]), fading(g, [1, 0]))
    g.clip("Back", g.track(turret, "rotation", TIMES, turn([0, 1, 0], -80 * SWAY)))
    return g.save(path)


def test_clips_that_play_together_merge_and_one_that_clashes_stays(out, tmp_path):
    source = Gltf(crane(tmp_path / "crane.glb"))
    file = convert(tmp_path / "crane.glb", out, merge_clips="Work")
    assert names(out) == ["Work", "Back"] == [clip["name"] for clip in file["clips"]]
    assert [found["clip"] for found in diagnostics(file, "not-merged")] == ["Back"]
    together = source.vertices(source.clips[:2], PROBES[:-1])
    assert np.abs(played(out, "Work", PROBES[:-1]) - together).max() < 1e-6
    assert Gltf(out).channels(Gltf(out).clip("Work"), [0.5])[COLOUR][0, 3] == 0.75
    assert_valid(out)


@pytest.mark.parametrize("trim", ["1.25..1.75", "Work:1.25..1.75"])
def test_a_merged_clip_is_trimmed_as_a_whole(out, tmp_path, trim):
    source, whole = crane(tmp_path / "crane.glb"), tmp_path / "whole.glb"
    convert(source, whole, merge_clips="Work")
    convert(source, out, merge_clips="Work", trim=trim)
    times = np.linspace(0, 0.5, 9)
    assert np.abs(played(out, "Work", times) - played(whole, "Work", times + 1.25)).max() < 1e-5


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["--clip", "walk*"], ["Walk", "Walk [left]"]),
        (["--clip", "* [left]"], ["Walk [left]"]),
        (["--clip", "W??k"], ["Walk"]),
        (["--clip", "Hit*"], ["Hit*"]),
        (["--exclude-clip", "W*", "--exclude-clip", "Swim"], ["Hit*", "Hit 2"]),
        (["--clip", "Walk*", "--exclude-clip", "0"], ["Walk [left]"]),
    ],
)
def test_clips_are_chosen_by_pattern(out, tmp_path, flags, kept):
    g = Figure()
    for name in ("Walk", "Walk [left]", "Hit*", "Hit 2"):
        g.bow(name)
    convert(g.save(tmp_path / "a.glb"), out, "--strict", *flags)
    assert names(out) == kept


def test_without_meshes_the_nodes_and_clips_stay_as_they_were(out, tmp_path):
    Image.new("RGB", (64, 64), "red").save(tmp_path / "red.png")
    g = Figure().walk()
    g.node(
        "Sign", g.spine, mesh=g.box(material=g.material(png=(tmp_path / "red.png").read_bytes()))
    )
    g.json["nodes"][g.leg]["extras"] = {"side": "left"}
    g.clip("Fade", fading(g, [1, 0]))
    source = Gltf(g.save(tmp_path / "a.glb"))
    file = convert(tmp_path / "a.glb", out, "--tolerance", "0.1mm", meshes=False)
    result = Gltf(out)
    assert not {"meshes", "materials", "images", "textures"} & set(result.json)
    assert b"PNG" not in out.read_bytes() and result.nodes[g.leg]["extras"] == {"side": "left"}
    assert [found["clip"] for found in diagnostics(file, "not-carried")] == ["Fade"]
    poses = [gltf.pose(gltf.clip("Walk"), PROBES)[0] for gltf in (source, result)]
    assert np.abs(poses[0] - poses[1]).max() < 1e-4
    assert_valid(out)


@pytest.mark.parametrize("options", [{}, {"file_per_clip": True}, {"pack": "quantize"}])
def test_clips_without_meshes_keep_the_tolerance_on_their_model(out, tmp_path, options):
    g = Figure().bow("Bow")
    g.node("Pike", g.spine, mesh=g.box([5, 5, 600], [0, 0, -300]))
    model = g.save(tmp_path / "guard.glb")
    clips = tmp_path / "clips/guard.glb"
    file = convert(model, clips, "--tolerance", "1cm", meshes=False, **options)
    convert(model, out, add_clips=clips.parent)
    error = np.linalg.norm(played(out, "Bow") - played(model, "Bow"), axis=-1).max()
    assert 0 < error <= file["clips"][0]["max_error"] <= 0.01


def test_a_clip_that_only_faded_disturbs_no_other_without_meshes(out, tmp_path):
    g = Figure().walk()
    g.material()
    g.clip("Fade", fading(g, [1, 0]))
    source = Gltf(g.save(tmp_path / "a.glb"))
    convert(source.path, out, meshes=False)
    result = Gltf(out)
    assert result.duration(result.clip("Fade")) == 2
    poses = [gltf.pose(gltf.clips, PROBES)[0] for gltf in (source, result)]
    assert np.abs(poses[0] - poses[1]).max() < 1e-6


def test_leaving_meshes_out_tells_what_may_miss_them(out, tmp_path):
    g = Figure().walk()
    g.material()
    rough = fading(g, [1, 0])
    rough["sampler"]["output"] = g.accessor([1, 0])
    pointer = "/materials/0/pbrMetallicRoughness/roughnessFactor"
    rough["target"]["extensions"]["KHR_animation_pointer"]["pointer"] = pointer
    g.clip("Wet", rough, g.track(g.leg, "rotation", TIMES, turn([1, 0, 0], 9 * SWAY)))
    g.json["extensionsUsed"].append("VRM")
    g.json["extensions"] = {"VRM": {"firstPerson": {"meshAnnotations": [{"mesh": 0}]}}}
    file = convert(g.save(tmp_path / "a.vrm"), out, meshes=False)
    assert pointer in messages(file, "not-carried")[0]
    assert messages(file, "gltf-unknown-extension")[0].startswith("meshes were removed")
    assert len(Gltf(out).clip("Wet")["samplers"]) == 1
    assert_valid(out)


def test_clips_in_files_of_their_own_keep_the_tolerance_together(out, tmp_path):
    g = Glb()
    turret = g.node("Turret", mesh=g.box())
    hook = g.node("Hook", turret, mesh=0)
    resting = g.track(turret, "scale", TIMES, np.ones((len(TIMES), 3)))
    g.clip("Turn", g.track(turret, "rotation", TIMES, turn([0, 1, 0], 20 * SWAY)), resting)
    g.clip("Reach", g.track(hook, "translation", TIMES, np.outer(SWAY, [20, 0, 0])))
    source = Gltf(g.save(tmp_path / "crane.glb"))
    convert(source.path, tmp_path / "clips/a.glb", "--tolerance", "2cm", file_per_clip=True)
    convert(source.path, out, add_clips=tmp_path / "clips")
    result = Gltf(out)
    gaps = result.vertices(result.clips, PROBES) - source.vertices(source.clips, PROBES)
    assert np.linalg.norm(gaps, axis=-1).max() <= 0.02
    assert len(result.clip("Turn")["channels"]) == 2


@pytest.mark.parametrize("extension", ["glb", "gltf", "m3"])
def test_each_clip_gets_a_file(tmp_path, extension):
    source = Figure().bow("Stand").walk().bow("../Stand: low").save(tmp_path / "hero.glb")
    for _ in range(2):
        file = convert(source, tmp_path / f"clips/hero.{extension}", file_per_clip=True)
    written = sorted(path.stem for path in (tmp_path / "clips").glob(f"*.{extension}"))
    assert len(written) == 3 == len(file["clips"]) and not list(tmp_path.rglob("*.bak"))
    convert(tmp_path / f"clips/hero_Walk.{extension}", tmp_path / "back.glb")
    assert names(tmp_path / "back.glb") == ["Walk"]


@pytest.mark.parametrize(
    "options", [{"trim": "0.5..1.25"}, {"trim": "W*:12f..30f", "fps": 24}, {"trim": "500ms..1.25s"}]
)
def test_a_trimmed_clip_plays_that_part(hero, out, options):
    convert(hero, out, "--strict", **options)
    assert Gltf(out).duration(Gltf(out).clip("Walk")) == pytest.approx(0.75)
    times = np.linspace(0, 0.75, 23)
    assert np.abs(played(out, "Walk", times) - played(hero, "Walk", times + 0.5)).max() < 1e-5
    assert_valid(out)


def test_material_tracks_are_trimmed_joined_and_split(out, tmp_path):
    def opacity(path, clip, time):
        return Gltf(path).channels(Gltf(path).clip(clip), [time])[COLOUR][0, 3]

    source = crane(tmp_path / "crane.glb")
    convert(source, out, "--strict", trim="Reach:1..")
    assert opacity(out, "Reach", 0.5) == pytest.approx(0.25)
    convert(source, tmp_path / "joined.glb", "--strict", timeline="join")
    convert(tmp_path / "joined.glb", out, "--strict", timeline="split")
    assert opacity(out, "Reach", 0.5) == pytest.approx(0.75)
    assert COLOUR not in Gltf(out).channels(Gltf(out).clip("Turn"), [0])


LIGHT = "/extensions/KHR_lights_punctual/lights/0/color"
ZOOM = "/cameras/0/perspective/yfov"
SWITCH = "/nodes/0/extensions/KHR_node_selectability/selectable"


def studio(path):
    """A turntable, a lamp and a camera, each with a clip of its own."""

    def pointing(pointer, values, mode="LINEAR"):
        target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}
        return g.track(0, "scale", [0, 1, 2], values, mode) | {"target": target}

    g = Glb()
    table = g.node("Table", mesh=g.box(), extensions={"KHR_node_selectability": {}})
    g.node("Lamp", extensions={"KHR_lights_punctual": {"light": 0}})
    lens = {"type": "perspective", "perspective": {"yfov": 0.7, "znear": 0.1}}
    g.node("Camera", camera=g.add("cameras", lens))
    g.json["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "point"}]}}
    g.json["extensionsUsed"] = [
        f"KHR_{name}" for name in ("animation_pointer", "lights_punctual", "node_selectability")
    ]
    switch = pointing(SWITCH, [1, 0, 1], "STEP")
    switch["sampler"]["output"] = g.accessor([1, 0, 1], "uint8")
    g.clip("Turn", g.track(table, "rotation", TIMES, turn([0, 1, 0], 80 * SWAY)), switch)
    g.clip("Dusk", pointing(LIGHT, [[1, 1, 1], [1, 0.5, 0], [0, 0, 0.2]]))
    g.clip("Zoom", pointing(ZOOM, [0, 0.7, 0, -0.1, 0.5, -0.1, 0, 0.2, 0], "CUBICSPLINE"))
    g.json["animations"][0]["extras"] = {"author": "Ann"}
    return g.save(path)


@pytest.mark.parametrize("options", [{}, {"merge_clips": "All"}, {"pack": "quantize"}])
def test_lamps_lenses_and_extras_are_trimmed_and_merged_too(out, tmp_path, options):
    source, times = Gltf(studio(tmp_path / "a.glb")), np.linspace(0, 0.99, 12)
    file = convert(source.path, out, "--tolerance", "1mm", trim="0.5..1.5", **options)
    result = Gltf(out)
    assert not diagnostics(file, "not-carried") and result.clips[0]["extras"] == {"author": "Ann"}
    (warning,) = (it for it in file["diagnostics"] if it["severity"] == "warning")
    assert "keeps the extras" in warning["message"]
    assert {result.duration(clip) for clip in result.clips} == {1}
    wanted, found = source.channels(source.clips, times + 0.5), result.channels(result.clips, times)
    assert set(found) == set(wanted)
    for pointer in (LIGHT, ZOOM, SWITCH):
        assert np.abs(found[pointer] - wanted[pointer]).max() < 1e-6
    assert_valid(out)


def test_a_range_takes_its_part_of_a_lamps_channel(out, tmp_path):
    (tmp_path / "ranges.csv").write_text("Late,30,60")
    convert(studio(tmp_path / "a.glb"), out, ranges=tmp_path / "ranges.csv")
    colours = Gltf(out).channels(Gltf(out).clip("Late"), [0, 1])[LIGHT]
    assert np.abs(colours - [[1, 0.5, 0], [0, 0, 0.2]]).max() < 1e-6


def test_a_channel_that_cannot_be_trimmed_goes_with_a_warning(out, tmp_path):
    g = Figure().walk()
    del g.json["animations"][0]["channels"][1]["target"]["node"]
    file = convert(g.save(tmp_path / "a.glb"), out, trim="..1")
    assert diagnostics(file, "not-carried") and Gltf(out).duration(Gltf(out).clip(0)) == 1


@pytest.mark.parametrize(("how", "sway"), [("remove", 0), ("remove_drift", 0.05)])
def test_root_motion_goes_and_the_bobbing_stays(hero, out, how, sway):
    file = convert(hero, out, root_motion=how)
    gltf = Gltf(out)
    hips = gltf.pose(gltf.clip("Walk"), TIMES)[0][gltf.node("mixamorig:Hips")][:, :3, 3]
    assert np.abs(hips - np.c_[sway * SWAY, 1 + 0.04 * SWAY**2, 0 * SWAY]).max() < 1e-5
    assert messages(file, "edited")[0].endswith("move the model at 1.5 m/s")
    assert np.array_equal(played(out, "Idle"), played(hero, "Idle"))


def test_a_part_that_slides_is_no_root_unless_it_is_named(out, tmp_path):
    g = Glb()
    house = g.node("House", mesh=g.box())
    door, _ = (g.node(name, house, mesh=0) for name in ("Door", "Roof"))
    g.clip("Open", g.track(door, "translation", [0, 2], [[0, 0, 0], [2, 0, 0]]))
    source = g.save(tmp_path / "house.glb")
    convert(source, out, root_motion="remove")
    assert np.array_equal(played(out, 0), played(source, 0))
    convert(source, out, root_motion="remove", root_node="Door")
    assert np.ptp(played(out, 0), axis=1).max() == 0


@pytest.mark.parametrize(
    ("options", "matrix"),
    [
        ({"resize": 0.5}, 0.5 * np.eye(3)),
        ({"height": "90cm"}, 0.5 * np.eye(3)),
        ({"turn": 180}, np.diag([-1, 1, -1])),
        ({"facing": "+x"}, [[0, 0, -1], [0, 1, 0], [1, 0, 0]]),
        ({"turn": "-90,90,0", "resize": 2}, [[0, -2, 0], [0, 0, 2], [-2, 0, 0]]),
    ],
)
def test_the_whole_model_is_turned_and_resized(out, tmp_path, options, matrix):
    g = Figure().walk()
    ball = g.node("Ball", mesh=g.box((0.2, 0.2, 0.2)), translation=[1, 0, 0])
    roll = g.track(ball, "translation", [0, 2], [[1, 0, 0], [1, 0, 3]])
    g.clip("Roll", roll, g.track(ball, "rotation", TIMES, turn([1, 0, 0], 200 * TIMES)))
    source = g.save(tmp_path / "a.glb")
    convert(source, out, "--strict", **options)
    for clip in ("Walk", "Roll"):
        assert np.abs(played(out, clip) - played(source, clip) @ np.transpose(matrix)).max() < 1e-5
    assert_valid(out)


def test_a_game_gets_the_height_without_a_scaled_bone(hero, out, tmp_path):
    convert(hero, tmp_path / "unit.m3", height=0.6)
    convert(tmp_path / "unit.m3", out)
    wanted, result = played(hero, "Walk") / 3, played(out, "Walk")
    for extreme in (np.min, np.max):
        assert np.abs(extreme(result, axis=0) - extreme(wanted, axis=0)).max() < 1e-3
    armature = Gltf(out).nodes[Gltf(out).node("Armature")]
    assert armature["scale"] == pytest.approx([0.01] * 3)


@pytest.mark.parametrize(
    "options",
    [
        {"trim": "1-2"},
        {"trim": "5.."},
        {"trim": "nan..1"},
        {"turn": "1,2"},
        {"resize": 0},
        {"resize": 2, "height": 1},
        {"height": "tall"},
        {"root_motion": "remove", "root_node": "Hip"},
    ],
)
def test_a_wrong_value_is_refused(hero, out, options):
    assert diagnostics(convert(hero, out, status=2, **options), "bad-option") and not out.exists()


@pytest.mark.parametrize("options", [{"fps": 24}, {"gap": 5}, {"root_node": "Hips"}])
def test_an_option_that_does_nothing_says_so(hero, out, options):
    (message,) = messages(convert(hero, out, **options), "unused-option")
    assert message.startswith(f"the option {next(iter(options))} was not used")


@pytest.mark.parametrize("options", [{"facing": "+z"}, {"turn": 360}, {"trim": "Walk:..9"}])
def test_an_edit_that_changes_nothing_says_so(hero, out, options):
    (message,) = messages(convert(hero, out, **options), "edited")
    assert "not turned" in message or "keeps all" in message
    assert np.array_equal(played(out, "Walk"), played(hero, "Walk"))


@needs_corpus
def test_a_real_character_comes_apart_and_together_again(out, tmp_path):
    knight = shutil.copy(DATA / "gltf/characters/Knight.glb", tmp_path)
    clips, model = tmp_path / "clips", tmp_path / "model.glb"
    convert(knight, clips / "k.glb", "--clip", "Walking_*", meshes=False, file_per_clip=True)
    convert(knight, model, "--exclude-clip", "*")
    convert(model, out, "--strict", add_clips=clips)
    assert len(names(out)) == 4
    assert np.array_equal(played(out, "Walking_A", [0.3]), played(knight, "Walking_A", [0.3]))
    assert report("info", model)["clips"] == []
    assert_valid(out, model, *clips.iterdir())

"""Clips added to somebody's model."""

import shutil

import numpy as np
import pytest
from glb import Glb, turn
from support import EXAMPLES, convert, diagnostics, snapshot
from tpf.game import (
    IDENTITY,
    Model,
    file_ref,
    from_gltf,
    inline,
    inserted,
    load,
    play,
    save,
    transf,
)
from tpf.mods import HINGE, leaf, level, model, position, sliding, tf2_model

RAILCAR = "content/vehicle/train/railcar/railcar.mdl"


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")],
)
def test_only_the_entry_is_inserted_and_only_once(tmp_path, encoding, newline):
    path = shutil.copytree(EXAMPLES / "railcar", tmp_path / "mod") / RAILCAR
    original = ("-- Tür\n" + path.read_text()).replace("\n", newline)
    path.write_bytes(original.encode(encoding))
    convert(EXAMPLES / "railcar/fan.glb", path)
    new = inserted(original, path.read_bytes().decode(encoding))
    assert all(line.endswith(newline) for line in new)
    assert " ".join("".join(new).split()) == (
        'animations = { forever = { params = { id = "ani/railcar/fan_forever.ani", }, '
        'type = "FILE_REF", }, },'
    )
    assert path.with_suffix(".mdl.bak").read_bytes() == original.encode(encoding)
    before = snapshot(tmp_path)
    convert(EXAMPLES / "railcar/fan.glb", path)
    assert snapshot(tmp_path) == before


def test_an_import_added_back_changes_nothing(tmp_path):
    path = shutil.copytree(EXAMPLES / "railcar", tmp_path / "mod") / RAILCAR
    before = snapshot(tmp_path / "mod")
    convert(path, tmp_path / "railcar.glb")
    convert(tmp_path / "railcar.glb", path)
    assert snapshot(tmp_path / "mod") == before


def test_a_changed_clip_replaces_its_entry_and_no_other(tmp_path):
    path = model(
        tmp_path, leaf("door", animations={"open": HINGE, "close": HINGE | {"forward": False}})
    )
    expected = load(path)
    expected["lods"][0]["node"]["children"][0]["animations"]["close"] = file_ref(
        "ani/model/door_close.ani"
    )
    file = convert(sliding(tmp_path / "in.glb", "close"), path)
    assert load(path) == expected
    assert '"close" of "door"' in diagnostics(file, "tpf-edited-file")[0]["message"]


NODES = {
    "one line": '{ name = "door" }',
    "empty animations": '{ name = "door", animations = {} }',
    "comments": '{ --[[ { \n ]] name = "door", -- animations = {\n x = "}" }',
    "in a variable": "door",
    "made by a function once": 'part("door")',
    "nil animations": '{ name = "door", animations = nil }',
}
SOURCE = """local function part(name) return {{ name = name }} end
local door = {{ name = "door" }}
function data() return {{ version = 2, lods = {{ {{ node = {{ children = {{ {} }} }} }} }} }} end"""


@pytest.mark.parametrize("node", NODES.values(), ids=NODES)
def test_any_layout_of_a_node_takes_the_entry(tmp_path, node):
    path = save(tmp_path / "model.mdl", SOURCE.format(node))
    convert(sliding(tmp_path / "in.glb", 'wischer "ü"'), path)
    assert Model(path).named["door"]["animations"] == {
        'wischer "ü"': file_ref("ani/model/door_wischer.ani")
    }


@pytest.mark.parametrize("nodes", ['part("door"), part("other")', 'require("parts.lua")'])
def test_a_computed_node_gets_a_snippet_to_paste(tmp_path, nodes):
    path = save(tmp_path / "model.mdl", SOURCE.format(nodes))
    save(tmp_path / "parts.lua", 'return { name = "door" }')
    (problem,) = diagnostics(convert(sliding(tmp_path / "in.glb", "open"), path), "tpf-paste")
    assert path.read_text() == SOURCE.format(nodes)
    save(path, SOURCE.format('{ name = "door", ' + problem["help"].split("\n", 1)[1] + " }"))
    assert Model(path).pose("open", 1)[1][:3, 3].tolist() == [1, 0, 0]


def test_each_level_moves_alike_whatever_its_frames_and_groups(tmp_path):
    door = leaf("door", at=(1, 0, 0))
    near = level(
        {"name": "pivot", "transf": transf((0, 2, 0)), "children": [door]},
        leaf("rad"),
        leaf("rad", at=(3, 0, 0)),
    )
    far = level(leaf("rad", at=(3, 0, 0)), leaf("door", transf=transf((1, 2, 0), 90)), start=100)
    path, scene = tf2_model(tmp_path, lods=[near, far]), Glb()
    pivot, wheel = (
        scene.node("pivot", translation=[0, 0, -2]),
        scene.node("rad_2", translation=[3, 0, 0]),
    )
    scene.node("door", pivot, translation=[1, 0, 0])
    lift = scene.track(wheel, "translation", [0, 1], [(3, 0, 0), (3, 1, 0)])
    scene.clip("open", lift, scene.track(pivot, "rotation", [0, 1], turn((0, 1, 0), [0, 90])))
    convert(scene.save(tmp_path / "in.glb"), path)
    first, second = Model(path).pose("open", 1), Model(path, 1).pose("open", 1)
    assert np.array([first[2], second[2], first[3], first[4], second[1]])[
        :, :3, 3
    ] == pytest.approx(np.array([(0, 3, 0), (0, 3, 0), (0, 0, 0), (3, 0, 1), (3, 0, 1)]), abs=1e-5)


@pytest.mark.parametrize(
    ("rest", "start"),
    [
        ({"translation": [2, 0, 0]}, 2),
        ({"translation": [2.5, 0, 0], "rotation": [0, 1, 0, 0]}, 2),
        ({"rotation": [0, 1, 0, 0]}, 0),
    ],
    ids=["with its rotation applied", "saved half way", "at the origin"],
)
def test_a_node_that_rests_otherwise_than_in_the_model(tmp_path, rest, start):
    path, scene = model(tmp_path, leaf("door", transf=transf((2, 0, 0), 180))), Glb()
    door = scene.node("door.001", **rest)
    scene.clip("open", scene.track(door, "translation", [0, 1], [(start, 0, 0), (start + 1, 0, 0)]))
    convert(scene.save(tmp_path / "in.glb"), path)
    assert [Model(path).pose("open", time)[1][0, 3] for time in (0, 1)] == pytest.approx([2, 3])


def test_the_reported_error_is_on_the_models_own_mesh(tmp_path):
    path, scene = model(tmp_path, leaf("door")), Glb()
    corners = [(0, 0, 0), (0.8, 0, 0), (0.8, 2, 0), (0, 2, 0)]
    door = scene.node("door", mesh=scene.mesh(scene.primitive(corners, [0, 1, 2, 0, 2, 3])))
    scene.clip("open", scene.track(door, "rotation", [0, 1], turn((1, 0, 1), [0, 170])))
    (clip,) = convert(scene.save(tmp_path / "in.glb"), path)["clips"]
    assert (
        clip["max_error"] / 2
        < from_gltf(Model(path), "open", tmp_path / "in.glb", count=99)
        <= clip["max_error"]
    )


def test_metadata_is_asked_for_and_not_written(tmp_path):
    path = model(tmp_path, leaf("door"))
    save(
        path,
        path.read_text().replace(
            "return {", "return { boundingInfo = { bbMin = { 0, 0, 0 }, bbMax = { 1, 1, 2 } },"
        ),
    )
    before = load(path)
    file = convert(sliding(tmp_path / "in.glb", "wipers", extras=position("inner_forward")), path)
    helps = [problem["help"] for problem in diagnostics(file, "tpf-paste")]
    assert '"model.trf"' in helps[0] and "bbMax = { 1.8" in helps[1]
    assert load(path) | {"lods": 0} == before | {"lods": 0}
    assert Model(path).events == ["inner_forward_parts_off", "inner_forward_parts_on", "wipers"]

    convert(sliding(tmp_path / "more.glb", "rod"), path, drivers="rod:distance")
    assert load(path.with_suffix(".script.lua"))["drivers"] == {
        "rod": {"by": "distance"},
        "wipers": {"by": "time"},
    }


def test_a_clip_that_fits_no_node_changes_nothing_unless_asked(tmp_path):
    path = model(tmp_path, leaf("door", animations={"drive": inline((0, IDENTITY))}))
    source = sliding(tmp_path / "in.glb", "open", node="dor")
    before = snapshot(tmp_path)
    (problem,) = convert(source, path, status=1)["diagnostics"]
    assert (problem["code"], problem["help"]) == ("tpf-unknown-node", 'did you mean "door"?')
    assert diagnostics(convert(source, path, game="tf2", status=1), "tpf-not-editable")
    assert diagnostics(
        convert(source, tmp_path / "absent.mdl", mode="add", status=1), "tpf-not-editable"
    )
    assert snapshot(tmp_path) == before
    convert(source, path, mode="replace")
    assert (
        "dor" in Model(path).named
        and path.with_suffix(".mdl.bak").read_bytes() == before["content/things/model.mdl"]
    )


def test_names_that_make_the_same_file_name_keep_their_own_tracks(tmp_path):
    path = model(tmp_path, leaf("門"), leaf("窓"))
    for node, distance in [("門", 1), ("窓", 2), ("門", 3)]:
        convert(sliding(tmp_path / "in.glb", "open", node=node, to=(distance, 0, 0)), path)
    assert [pose[0, 3] for pose in Model(path).pose("open", 1)] == [0, 3, 2]


def test_a_small_sign_on_a_large_model_keeps_swinging(tmp_path):
    ground = leaf("ground", transf=transf(scale=(500, 1, 1)))
    path, scene, times = model(tmp_path, ground, leaf("door")), Glb(), np.arange(31) / 15
    sway = turn((1, 0, 0), 2 * np.sin(np.pi * times))
    scene.clip("forever", scene.track(scene.node("door"), "rotation", times, sway))
    (clip,) = convert(scene.save(tmp_path / "in.glb"), path)["clips"]
    top = Model(path).pose("forever", 0.5)[2] @ [0, 0, 2, 1]
    assert (
        top[1] == pytest.approx(-2 * np.sin(np.radians(2)), abs=0.002) and clip["max_error"] < 0.002
    )
    file = convert(tmp_path / "in.glb", path, "--tolerance=1m")
    top = Model(path).pose("forever", 0.5)[2] @ [0, 0, 2, 1]
    assert top[1] < -0.035 or diagnostics(file, "motion-lost")


def test_entries_go_past_gaps_in_a_list_of_children(tmp_path):
    nodes = '{ name = "a" }, false and { name = "b" } or nil, false, { name = "door" }'
    path = save(tmp_path / "model.mdl", SOURCE.format(nodes))
    convert(sliding(tmp_path / "in.glb", "drive"), path)
    assert path.read_text().count("door_drive.ani") == 1
    convert(path, tmp_path / "back.glb")
    gltf, door = play(tmp_path / "back.glb", "door")
    assert [node["name"] for node in gltf.nodes][1:] == ["a", "door"]
    assert gltf.pose(gltf.clip("drive"), np.array([1.0]))[0][door, 0, 0, 3] == pytest.approx(1)

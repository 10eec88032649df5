"""Models to glTF."""

import numpy as np
import pytest
from PIL import Image
from support import assert_valid, convert, diagnostics, run
from tpf.game import (
    HIDDEN,
    IDENTITY,
    Model,
    file_ref,
    from_gltf,
    gltf_json,
    inline,
    lua,
    play,
    save,
    save_leaf,
    save_mesh,
    transf,
)
from tpf.mods import DOOR_OPEN, DOOR_REST, HINGE, leaf, model, tf2_model


def test_the_worked_door_gives_its_numbers(tmp_path):
    path = model(
        tmp_path,
        leaf("door", transf=DOOR_REST, animations={"open_doors_left": file_ref("open.ani")}),
    )
    save(path.parent / "open.ani", {"times": [0, 1000], "transfs": [IDENTITY, DOOR_OPEN]})
    convert(path, tmp_path / "out.glb", "--tolerance=0.1mm")
    gltf, node = play(tmp_path / "out.glb", "door")
    clip, times = gltf.clip("open_doors_left"), np.array([0, 0.5, 1.0])
    channels = gltf.channels(clip, times)
    assert channels[node, "translation"][[0, 2]] == pytest.approx(
        np.array([[2, 0.5, -1.4], [1.2, 0.5, -1.5]])
    )
    expected = np.array([[0, 1, 0, 0], [0, 0.707107, 0, -0.707107]])
    assert channels[node, "rotation"][[0, 2]] == pytest.approx(expected, abs=1e-6)
    corner = gltf.pose(clip, times)[0][node] @ [0.8, 0, 0, 1]
    assert corner[1:, :3] == pytest.approx(
        np.array([[1.2, 0.5, -1.05], [1.2, 0.5, -0.7]]), abs=1e-4
    )


def test_the_worked_hinge_gives_its_numbers(tmp_path):
    convert(
        model(tmp_path, leaf("door", animations={"open": HINGE})),
        tmp_path / "out.glb",
        "--tolerance=0.01mm",
    )
    gltf, node = play(tmp_path / "out.glb", "door")
    half, end = gltf.pose(gltf.clip("open"), np.array([0.5, 1]))[0][node]
    assert half[:3, 3] == pytest.approx([0.117157, 0.05, 0.282843], abs=1e-5)
    assert half[:3, 0] == pytest.approx([0.707107, 0, -0.707107], abs=1e-5)
    assert end[:3] == pytest.approx(
        np.array([[0, 0, 1, 0.4], [0, 1, 0, 0.1], [-1, 0, 0, 0.4]]), abs=1e-6
    )


SWING = [(100 * step, transf((0.1 * step, 0, 0), 12 * step, (1, 2, 3))) for step in range(8)]
SLANTED = [1, 0, 0, 0, 0.5, 1, 0, 0, 0.3, 0, 1, 0, 1, 2, 3, 1]
THREE_ANGLES = {
    "type": "KEYFRAME",
    "params": {
        "origin": [0.4, 0.1, 1],
        "keyframes": [
            {"time": 0, "rot": [0, 0, 0], "transl": [0, 0, 0]},
            {"time": 900, "rot": [720, 40, -100], "transl": [1, 0, 0]},
        ],
    },
}
MOTIONS = {
    "turn": (transf((1, 2, 3), 30), inline(*SWING)),
    "backwards": (transf((1, 2, 3), 30), inline(*SWING, forward=False)),
    "late and backwards": (IDENTITY, inline(*SWING[2:], forward=False)),
    "mirrored": (transf((1, 2, 3), 30, scale=(1, -1, 1)), inline(*SWING)),
    "stretched rest": (transf(scale=(3, 1, 0.5)), inline(*SWING)),
    "sheared rest": (SLANTED, inline(*SWING)),
    "sheared keys": (IDENTITY, inline((0, IDENTITY), (1000, SLANTED))),
    "one coarse step": (
        IDENTITY,
        inline((0, IDENTITY), (1000, transf(degrees=100, axis=(1, 1, 1)))),
    ),
    "two whole turns": (IDENTITY, THREE_ANGLES),
    "blink": (
        transf(degrees=70),
        inline((0, IDENTITY), (499, IDENTITY), (500, HIDDEN), (1000, HIDDEN)),
    ),
    "grow": (IDENTITY, inline((0, HIDDEN), (1000, transf((1, 0, 0), 120)))),
}


@pytest.mark.parametrize(("rest", "entry"), MOTIONS.values(), ids=MOTIONS)
def test_gltf_plays_as_the_game_does(tmp_path, rest, entry):
    path = model(
        tmp_path,
        leaf("arm", transf=rest, animations={"open": entry}, children=[leaf("tip", at=(1, 0, 0))]),
    )
    (clip,) = convert(path, tmp_path / "out.glb", "--tolerance=2mm")["clips"]
    assert from_gltf(Model(path), "open", tmp_path / "out.glb") <= clip["max_error"] + 1e-6 <= 0.002


def test_nearest_keys_hold(tmp_path):
    entry = inline(
        (0, IDENTITY), (100, transf((1, 0, 0))), (300, transf((5, 0, 0))), interpolation="NEAREST"
    )
    convert(model(tmp_path, leaf("lamp", animations={"open": entry})), tmp_path / "out.glb")
    gltf, node = play(tmp_path / "out.glb", "lamp")
    assert gltf.channels(gltf.clip(0), np.array([0.09, 0.29, 0.31]))[node, "translation"][
        :, 0
    ].tolist() == [0, 1, 5]


def test_a_lone_track_is_one_node_and_one_clip(tmp_path):
    path = save(
        tmp_path / "slide.ani", {"times": [0, 41.667], "transfs": [IDENTITY, transf((0, 2, 0))]}
    )
    convert(path, tmp_path / "out.glb")
    gltf, node = play(tmp_path / "out.glb", "slide")
    assert gltf.duration(gltf.clip("slide")) == pytest.approx(0.041667)
    assert gltf.channels(gltf.clip(0), np.array([1.0]))[node, "translation"].tolist() == [
        [0, 0, -2]
    ]


def test_front_z_turns_the_model(tmp_path):
    convert(model(tmp_path, leaf("lamp", at=(5, 1, 2))), tmp_path / "out.glb", front="z")
    assert gltf_json(tmp_path / "out.glb")["nodes"][1]["translation"] == [1, 2, 5]


def test_levels_are_chosen_by_distance(tmp_path):
    lods = [
        {"node": leaf("far"), "visibleFrom": 100, "visibleTo": 900},
        {"node": leaf("near"), "visibleFrom": 0, "visibleTo": 100},
    ]
    path = model(tmp_path, lods=lods)
    for options, names in [
        ({}, ["near"]),
        ({"lod": 0}, ["far"]),
        ({"lod": "all"}, ["near", "far_lod1"]),
    ]:
        file = convert(path, tmp_path / "out.glb", **options)
        assert [node["name"] for node in gltf_json(tmp_path / "out.glb")["nodes"]] == names
        assert bool(diagnostics(file, "tpf-other-lods")) == (not options)
    assert diagnostics(convert(path, tmp_path / "out.glb", lod=2, status=2), "bad-option")


def test_a_skin_counts_its_bones_through_its_subtree(tmp_path):
    bones = [
        {"name": "still"},
        {"name": "arm", "transf": transf((0, 0, 1)), "animations": {"walk": inline(*SWING)}},
    ]
    body = {
        "name": "body",
        "skin": "skin.msh",
        "skinMaterials": ["a.mtl"],
        "transf": transf((3, 0, 0), 40),
    }
    path = model(tmp_path, body | {"children": bones})
    weights = [(0.999, 0, 0, 0), (1.24975, 2.74925, 0, 0), (2.999, 0, 0, 0)]
    save_mesh(
        path.parent / "skin.msh",
        [0, 1, 2],
        position=[(0, 0, 0), (1, 0, 1), (0, 1, 2)],
        jointWeights=weights,
    )
    convert(path, tmp_path / "out.glb")
    assert_valid(tmp_path / "out.glb")
    assert from_gltf(Model(path), "walk", tmp_path / "out.glb") < 0.002


def test_dds_pictures_and_uvs_are_turned_upright(tmp_path):
    path = tf2_model(tmp_path, leaf("sign"))
    res = tmp_path / "res"
    save_mesh(
        res / "models/mesh/leaf.msh", [0, 1, 2], position=np.eye(3), uv0=[(0, 0), (1, 0), (0, 0.75)]
    )
    save(
        res / "models/material/a.mtl",
        {"type": "PHYSICAL", "params": {"map_albedo": {"fileName": "a.dds"}}},
    )
    picture = Image.new("RGB", (8, 8), "red")
    picture.paste("blue", (0, 4, 8, 8))
    (res / "textures").mkdir()
    picture.save(res / "textures/a.dds", pixel_format="DXT1")
    convert(path, tmp_path / "out.gltf")
    gltf, _ = play(tmp_path / "out.gltf", "sign")
    assert gltf.accessor(gltf.json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"])[
        :, 1
    ].tolist() == [
        1,
        1,
        0.25,
    ]
    assert Image.open(tmp_path / gltf.json["images"][0]["uri"]).convert("RGB").getpixel((0, 0)) == (
        0,
        0,
        255,
    )


def test_the_first_game_binds_tracks_by_child_position(tmp_path):
    models = tmp_path / "res/models"
    save_leaf(models / "mesh/leaf.msh")
    text = (models / "mesh/leaf.msh").read_text()
    save(
        models / "mesh/leaf.msh",
        text.replace("return {", f"return {{ animations = {lua({'swing': HINGE})},"),
    )
    mesh = {"type": "MESH", "id": "leaf.msh", "transf": IDENTITY}
    save(models / "group/pair.grp", {"children": [mesh, mesh]})
    lod = {
        "children": [{"type": "GROUP", "id": "pair.grp"}, mesh],
        "events": {"close": {2: {"name": "swing", "forward": False}}},
    }
    convert(save(models / "model/old.mdl", {"lods": [lod]}), tmp_path / "out.glb")
    gltf, node = play(tmp_path / "out.glb", "leaf_3")
    channels = gltf.channels(gltf.clip("close"), np.array([0, 1.0]))
    assert {moved for moved, _ in channels} == {node}
    assert channels[node, "translation"] == pytest.approx(
        np.array([[0.4, 0.1, 0.4], [0, 0, 0]]), abs=1e-6
    )

    save(models / "group/pair.grp", {"children": [{"type": "GROUP", "id": "pair.grp"}]})
    assert diagnostics(
        convert(models / "model/old.mdl", tmp_path / "out.glb", status=1), "too-large"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_model_reads_alike_however_it_was_saved(tmp_path, encoding, newline):
    path = model(tmp_path, leaf("Tür", animations={"open": HINGE}))
    convert(path, tmp_path / "clean.glb")
    path.write_bytes(("-- a comment\n" + path.read_text()).replace("\n", newline).encode(encoding))
    convert(path, tmp_path / "saved.glb")
    assert (tmp_path / "saved.glb").read_bytes() == (tmp_path / "clean.glb").read_bytes()


def test_all_faults_of_a_model_come_at_once_with_their_lines(tmp_path):
    backwards = inline((5, IDENTITY), (1, IDENTITY))
    path = model(
        tmp_path,
        leaf("a", transf=[1, 2, 3]),
        leaf("b", children=7),
        leaf("c", animations={"open": backwards}),
    )
    problems = convert(path, tmp_path / "out.glb", status=1)["diagnostics"]
    assert [problem["code"] for problem in problems] == [
        "tpf-malformed",
        "tpf-malformed",
        "tpf-bad-track",
    ]
    lines = path.read_text().splitlines()
    assert [lines[problem["location"]["line"] - 1][:8] for problem in problems] == [
        '["transf',
        '["childr',
        '["params',
    ]


def test_a_cut_blob_is_refused_and_a_reference_cannot_leave_the_mod(tmp_path):
    path = model(tmp_path, leaf("a"))
    (path.parent / "leaf.msh.blob").write_bytes(bytes(20))
    assert "blob has only 20" in run("convert", path, "-o", tmp_path / "out.glb", status=1).stderr
    save_leaf(tmp_path / "private.msh")
    path = model(tmp_path, leaf("a", mesh="../../private.msh"))
    assert diagnostics(convert(path, tmp_path / "out.glb", status=1), "outside-root")


@pytest.mark.parametrize("axis", [(-0.17, 0.98, -0.06), (1, 1, 0), (0, 0, 1)])
def test_a_tolerance_that_the_default_meets_is_met(tmp_path, axis):
    keys = [(10 * step, transf(degrees=27 * step, axis=axis)) for step in range(7)]
    rotor = leaf(
        "rotor", animations={"forever": inline(*keys)}, children=[leaf("tip", at=(2, 0, 0))]
    )
    path = model(tmp_path, rotor)
    reached = convert(path, tmp_path / "a.glb")["clips"][0]["max_error"]
    for times in (1.01, 1.3, 50):
        (clip,) = convert(path, tmp_path / "b.glb", f"--tolerance={times * reached:.9f}")["clips"]
        assert clip["max_error"] <= times * reached

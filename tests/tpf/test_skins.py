"""Skins of more bones than the game allows for a mesh."""

import numpy as np
import pytest
from glb import Glb, turn
from support import convert, diagnostics, report
from tpf.game import Model, apart, from_gltf, transf
from tpf.mods import export

TIMES = np.linspace(0, 1, 5)


def creature(path, limbs, joints, clip="forever", bent=0, has_mesh=True):
    """Limbs of `joints` bones each on one hub, with a band of triangles from bone to bone."""
    scene, random = Glb(), np.random.default_rng(2)
    bones, places, parents = [scene.node("hub")], [np.zeros(3)], [0]
    for limb in range(limbs):
        step = 0.1 * np.array([np.cos(limb), np.sin(limb), 0])
        for joint in range(joints):
            parent = len(bones) - 1 if joint else 0
            pose = {"translation": step, "rotation": turn((0, 0, 1), bent)}
            bones.append(scene.node(f"bone{limb}.{joint}", bones[parent], **pose))
            places.append(places[parent] + step)
            parents.append(parent)
    points = np.repeat(places, 2, 0) + random.normal(size=(2 * len(places), 3)) * 0.03
    slots = [(bone, parent, 0, 0) for bone, parent in enumerate(parents) for _ in range(2)]
    weights = [(1, 0, 0, 0)] * 2 + [(0.75, 0.25, 0, 0)] * (len(slots) - 2)
    triangles = [
        (2 * bone, 2 * bone + 1, 2 * parents[bone] + (bone == 1)) for bone in range(1, len(bones))
    ]
    if has_mesh:
        binds = scene.accessor([transf(-place) for place in places])
        mesh = scene.mesh(scene.primitive(points, triangles, JOINTS_0=slots, WEIGHTS_0=weights))
        scene.node(
            "body",
            mesh=mesh,
            skin=scene.add("skins", {"joints": bones, "inverseBindMatrices": binds}),
        )
    sway = turn((1, 2, 3), 4 * np.sin(2 * np.pi * TIMES))
    scene.clip(clip, *(scene.track(bone, "rotation", TIMES, sway) for bone in bones[::9]))
    return scene.save(path), len(triangles)


@pytest.mark.parametrize(("limbs", "joints"), [(1, 59), (8, 11)], ids=["snake", "octopus"])
def test_each_piece_numbers_its_bones_below_forty_and_all_play_as_the_whole_did(
    tmp_path, limbs, joints
):
    source, triangles = creature(tmp_path / "in.glb", limbs, joints)
    path, file = export(source, tmp_path)
    written = Model(path)
    pieces = [
        written.attribute(node["skin"], "jointWeights") for node in written.nodes if "skin" in node
    ]
    assert 1 < len(pieces) <= 3 and max(piece.max() for piece in pieces) < 40
    assert sum(map(len, pieces)) == 3 * triangles
    assert from_gltf(written, "forever", source, count=3) <= file["clips"][0]["max_error"] < 0.01
    assert [note["severity"] for note in diagnostics(file, "tpf-bad-skin")] == ["note"]
    assert not report("check", path)["diagnostics"]


def test_the_pieces_of_a_skin_saved_in_a_pose_rest_together(tmp_path):
    straight, bent = (
        Model(
            export(creature(tmp_path / "in.glb", 1, 45, bent=degrees)[0], tmp_path / str(degrees))[
                0
            ]
        )
        for degrees in (0, 2)
    )
    assert apart(straight.vertices(None, [0]), bent.vertices(None, [0])) < 0.001


def test_a_clip_that_is_added_later_moves_every_piece(tmp_path):
    path, _ = export(creature(tmp_path / "in.glb", 1, 45)[0], tmp_path)
    convert(creature(tmp_path / "more.glb", 1, 45, "walk", has_mesh=False)[0], path)
    written = Model(path)
    assert apart(written.vertices("walk", [0.3]), written.vertices("forever", [0.3])) < 0.01

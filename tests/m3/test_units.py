"""What makes a character a unit: its size, its shapes, its attachment points and its flags."""

from itertools import chain

import numpy as np
import pytest
from glb import Glb, turn
from m3.players import M3, TO_GLTF
from m3.sections import Sections
from m3.units import X, Y, Z, lamp, m3_extras
from support import EXAMPLES, convert, diagnostics
from support.scenes import CORNERS, shard

BOX, SPHERE, CAPSULE = range(3)


def shapes(path):
    """By purpose, each shape as its bone, form, sizes, and matrix in M3's axes."""
    file = Sections(path)
    names = list(file.bones())

    def shape(at, bone, form, matrix, size):
        return (
            names[file.get("H", at + bone)[0]],
            file.get("I", at + form)[0],
            pytest.approx(file.get("3f", at + size), abs=1e-3),
            np.reshape(file.get("16f", at + matrix), (4, 4)).T,
        )

    return {
        "selection": [shape(file.model + 588, 4, 0, 8, 96)],
        "hit": [shape(at, 4, 0, 8, 96) for at in file.records(file.model + 696)],
        "volume": [shape(at, 0, 8, 16, 104) for at in file.records(file.model + 708)],
    }


def round_mesh(glb, radius, length=0):
    """A capsule along X, or a ball."""
    around, along = np.meshgrid(
        np.radians(np.arange(0, 360, 30)), np.radians(np.arange(0, 181, 20))
    )
    points = (
        radius
        * np.c_[
            np.cos(along).ravel(),
            (np.sin(along) * [np.cos(around), np.sin(around)]).reshape(2, -1).T,
        ]
    )
    points[:, 0] += np.sign(points[:, 0]) * length / 2
    return glb.mesh(glb.primitive(points, range(len(points))))


@pytest.fixture
def shaped(tmp_path):
    glb = lamp(None)
    glb.node("HitTestTight", 0, mesh=round_mesh(glb, 0.3, 1))
    glb.node("HitTestFuzzy01", 0, mesh=glb.box((1, 2, 3), (0, 5, 0)), scale=[2, 2, 2])
    glb.node("Vol_Target.001", 0, mesh=round_mesh(glb, 0.25))
    glb.node("Vol_Shield", 0, extras=m3_extras(shape="box"))
    convert(glb.save(tmp_path / "unit.glb"), tmp_path / "unit.m3")
    return tmp_path / "unit.m3"


def test_named_objects_become_shapes_in_their_bones_space_and_are_not_drawn(shaped):
    (selection,), (hit,), (target, shield) = shapes(shaped).values()
    assert selection[:2] == ("HitTestTight", CAPSULE) and np.abs(selection[3][:3, 2]).tolist() == [
        1,
        0,
        0,
    ]
    assert selection[2].expected == pytest.approx([0.3, 1, 0], abs=0.11)
    assert hit[:3] == ("HitTestFuzzy01", BOX, (0.5, 1.5, 1)) and hit[3][:3, 3].tolist() == [0, 0, 5]
    assert target[:3] == ("Vol_Target.001", SPHERE, (0.25, 0, 0)) and shield[:3] == (
        "Vol_Shield",
        BOX,
        (1, 1, 1),
    )
    played = M3(shaped)
    assert len(played.mesh["regions"]) == 1
    assert played.attachments == [["Ref_Target 01", "Vol_Target.001"], ["Ref_Shield", "Vol_Shield"]]


@pytest.mark.parametrize("factor", [1, 3])
def test_shapes_survive_gltf_and_follow_a_resize(tmp_path, shaped, factor):
    convert(shaped, tmp_path / "back.glb")
    convert(tmp_path / "back.glb", tmp_path / "again.m3", resize=factor)
    before, after = (chain(*shapes(it).values()) for it in (shaped, tmp_path / "again.m3"))
    for old, new in zip(before, after, strict=True):
        assert new[:3] == (*old[:2], tuple(factor * np.array(old[2].expected)))
        assert new[3][:3] == pytest.approx(old[3][:3] * [1, 1, 1, factor], abs=1e-5)
    assert M3(tmp_path / "again.m3").attachments == M3(shaped).attachments


def test_the_default_selection_lies_around_the_body_whatever_its_bones_scale(tmp_path):
    glb = Glb()
    glb.node(
        "Body", mesh=glb.box((100, 200, 100), (0, 100, 0)), scale=[0.01] * 3, rotation=turn(X, 90)
    )
    convert(glb.save(tmp_path / "unit.glb"), tmp_path / "unit.m3")
    ((bone, form, size, matrix),) = shapes(tmp_path / "unit.m3")["selection"]
    assert (bone, form, size) == ("Body", SPHERE, (100, 0, 0))
    assert matrix[:3, 3] == pytest.approx([0, 0, 100], abs=1e-3) and np.linalg.det(
        matrix
    ) == pytest.approx(1)


def test_a_character_gets_its_height_its_facing_and_its_points(tmp_path):
    (note,) = diagnostics(
        convert(EXAMPLES / "gnome.glb", tmp_path / "a.m3", "--clip=idle"), "m3-attachment-points"
    )
    assert "Ref_Overhead" in note["message"] and "attachments=true" in note["help"]
    convert(
        EXAMPLES / "gnome.glb",
        tmp_path / "b.m3",
        "--clip=idle",
        height=0.8,
        facing="+x",
        attachments=True,
    )
    plain, unit = M3(tmp_path / "a.m3", 1), M3(tmp_path / "b.m3", 1)
    before, after = (it.vertices(it.clips[0])[:, 0] for it in (plain, unit))
    assert np.ptp(after[:, 1]) == pytest.approx(0.8, abs=0.02)
    scale = np.ptp(after[:, 1]) / np.ptp(before[:, 1])
    assert after[:, 2].max() == pytest.approx(scale * before[:, 0].max(), abs=0.005)

    def place(point):
        bone = unit.bones[unit.bone(dict(unit.attachments)[point])]
        return TO_GLTF @ np.linalg.inv(np.reshape(bone["inverse_bind"], (4, 4)).T)[:3, 3]

    heights = [place(f"Ref_{name}")[1] for name in ("Origin", "Center", "Target", "Overhead")]
    assert heights == pytest.approx([0, 0.4, 0.4, 1], abs=0.02)
    assert shapes(tmp_path / "b.m3")["volume"][0][:3] == ("Vol_Target", SPHERE, (0.24, 0, 0))


def test_bones_that_hide_have_the_flags_for_it(tmp_path):
    glb = lamp(None)
    blinker = glb.node("Blinker", 0, mesh=0)
    glb.node("Below", blinker)
    glb.node("Hidden", 0, extensions={"KHR_node_visibility": {"visible": False}})
    glb.clip("Stand", glb.track(blinker, "visible", [0, 1], [1, 0]))
    convert(glb.save(tmp_path / "unit.glb"), tmp_path / "unit.m3")
    file = Sections(tmp_path / "unit.m3")
    flags = {name: file.get("I", at + 16)[0] & 0xC200 for name, at in file.bones().items()}
    assert flags == {"Lamp": 0, "Blinker": 0xC000, "Below": 0x8000, "Hidden": 0xC000}


def test_a_mirrored_skin_still_faces_outward(tmp_path):
    glb = Glb()
    joint = glb.node("Joint", glb.node("Mirror", scale=[-1, 1, 1]))
    mesh = shard(glb, JOINTS_0=[[0] * 4] * 4, WEIGHTS_0=[[1, 0, 0, 0]] * 4)
    glb.node("Skin", mesh=mesh, skin=glb.add("skins", {"joints": [joint]}))
    convert(glb.save(tmp_path / "unit.glb"), tmp_path / "unit.m3")
    played = M3(tmp_path / "unit.m3")
    points = played.vertices(played.clips[0])[:, 0]
    a, b, c = points[np.reshape(played.mesh["regions"][0]["indices"], (-1, 3))].transpose(1, 0, 2)
    assert points[:, 0].min() == pytest.approx(-0.9)
    assert np.sum(np.cross(a, b) * c) == pytest.approx(np.linalg.det(CORNERS[1:]))


@pytest.mark.parametrize(
    ("uvs", "along", "handedness"),
    [([(0, 1), (1, 1), (0, 0)], X, 0), ([(0, 1), (0, 0), (1, 1)], Y, 255)],
)
def test_tangents_follow_the_uvs(tmp_path, uvs, along, handedness):
    glb = Glb()
    glb.node("Wall", mesh=glb.mesh(glb.primitive([0 * X, X, Y], [0, 1, 2], TEXCOORD_0=uvs)))
    convert(glb.save(tmp_path / "unit.glb"), tmp_path / "unit.m3")
    vertex = M3(tmp_path / "unit.m3").stored_vertices()[0]
    normal, tangent = (TO_GLTF @ (vertex[name][:3] / 127.5 - 1) for name in ("normal", "tangent"))
    assert [*normal, *tangent] == pytest.approx([*Z, *along], abs=0.01) and vertex["normal"][
        3
    ] == handedness


def test_a_model_without_clips_stands(tmp_path):
    report = convert(lamp().save(tmp_path / "statue.glb"), tmp_path / "statue.m3")
    (clip,) = M3(tmp_path / "statue.m3").clips
    assert (clip["name"], clip["flags"]) == ("Stand", 0) and diagnostics(report, "m3-added-stand")

"""Skins play in Blender and come back out as they were, whatever pose they were bound in."""

import json

import numpy as np
import pytest
from blender.harness import distance
from glb import Glb, turn
from players import Gltf
from scipy.spatial.transform import Rotation
from support import assert_valid, convert, report

POINTS = np.array([(x, y, z) for y in (0, 1, 2) for x, z in ((0.3, 0), (-0.1, 0.2), (0, -0.4))])
TRIANGLES = [(row + n, row + (n + 1) % 3, row + 3 + n) for row in (0, 3) for n in range(3)] + [
    (6, 7, 8)
]
WEIGHTS = np.repeat([(1, 0, 0, 0), (0.6, 0.4, 0, 0), (0, 1, 0, 0)], 3, axis=0)
LEAN = Rotation.from_rotvec([0.3, 0.2, 0.5]).as_matrix()


def arm(path, *elbows):
    """A sleeve over two joints for each of `elbows`, which is how the second joint stood when it
    was bound.
    """
    glb = Glb()
    shoulder = glb.node("Shoulder")
    elbow = glb.node("Elbow", shoulder, translation=[0, 1, 0], scale=[1.2, 1.2, 1.2])
    for number, linear in enumerate(elbows):
        bound = np.eye(4)
        bound[:3, :3], bound[1, 3] = linear, 1
        binds = glb.accessor([np.eye(4).ravel(), np.linalg.inv(bound).T.ravel()])
        skin = glb.add("skins", {"joints": [shoulder, elbow], "inverseBindMatrices": binds})
        joints = np.where(WEIGHTS > 0, (0, 1, 0, 0), 0)
        sleeve = glb.primitive(
            POINTS + np.array([number, 0, 0]), TRIANGLES, JOINTS_0=joints, WEIGHTS_0=WEIGHTS
        )
        glb.node(f"Sleeve {number}", mesh=glb.mesh(sleeve), skin=skin)
    glb.clip("Bend", glb.track(elbow, "rotation", [0, 1], turn((1, 0, 0), [0, 80])))
    return glb.save(path)


def load(kit, path):
    import bpy

    kit.succeed("import_scene.keyferry", filepath=path)
    return kit.play(step=2), [bone.name for bone in bpy.data.objects["Armature"].data.bones]


def export(kit, path):
    kit.succeed("export_scene.keyferry_glb", filepath=path, tolerance=0.001)
    return kit.play(step=2)


def apart(played, path):
    model = Gltf(path)
    return distance(played, lambda times: model.vertices(model.clip(0), times))


@pytest.mark.parametrize(
    "elbows",
    [
        pytest.param([1.2 * np.eye(3)], id="scaled"),
        pytest.param([LEAN @ np.diag([1.5, 1, 0.7]) @ LEAN], id="sheared"),
        pytest.param([np.diag([-1, 1, 1])], id="mirrored"),
        pytest.param([np.eye(3), LEAN], id="two-poses"),
    ],
)
def test_a_skin_bound_in_any_pose_plays_and_comes_back(blender, tmp_path, elbows):
    source, result = arm(tmp_path / "arm.glb", *elbows), tmp_path / "again.glb"
    played, _ = blender(load, source)
    assert apart(played, source) < 0.0002
    blender(export, result)
    assert_valid(result)
    assert report("diff", source, result, "--tolerance", "1.1mm")["status"] == "ok"
    assert b"(bind)" not in result.read_bytes()


def test_a_skin_that_bones_can_hold_gets_no_helpers(blender, tmp_path):
    assert blender(load, arm(tmp_path / "arm.glb", LEAN))[1] == ["Shoulder", "Elbow"]


@pytest.mark.parametrize("edit", ["paint", "key"])
def test_a_helper_that_the_artist_builds_on_is_exported_as_a_bone(blender, tmp_path, edit):
    def change(kit, edit):
        import bpy

        if edit == "paint":
            bpy.data.objects["Sleeve 0"].vertex_groups.new(name="Elbow").add(
                [0, 4, 8], 0.5, "REPLACE"
            )
        else:
            kit.key(
                bpy.data.objects["Armature"].pose.bones["Elbow (bind)"],
                "location",
                0,
                {0: 0, 24: 0.5},
            )

    blender(load, arm(tmp_path / "arm.glb", 1.2 * np.eye(3)))
    blender(change, edit)
    played = blender(export, tmp_path / "again.glb")
    assert_valid(tmp_path / "again.glb")
    assert apart(played, tmp_path / "again.glb") <= 0.001


@pytest.mark.parametrize("clips", [1, 2])
def test_bones_that_hide_come_back_so(blender, tmp_path, clips):
    def again(kit, source, result, clips):
        kit.succeed("import_scene.keyferry", filepath=source)
        kit.succeed("export_scene.keyferry_glb", filepath=result, clips=clips)

    glb = Glb()
    root = glb.node("Root")
    spark = glb.node("Spark", root, translation=[0, 1, 0])
    spare = glb.node("Spare", root, extensions={"KHR_node_visibility": {"visible": False}})
    skin = glb.add("skins", {"joints": [root, spark, spare]})
    sleeve = glb.primitive(
        POINTS, TRIANGLES, JOINTS_0=np.zeros((9, 4)), WEIGHTS_0=np.tile((1, 0, 0, 0), (9, 1))
    )
    glb.node("Sleeve", mesh=glb.mesh(sleeve), skin=skin)
    for number in range(clips):
        sway = glb.track(root, "rotation", [0, 1], turn((1, 0, 0), [0, 10]))
        glb.clip(
            f"Clip {number}",
            sway,
            *([] if number else [glb.track(spark, "visible", [0, 0.5], [1, 0])]),
        )
    source, result = glb.save(tmp_path / "arm.glb"), tmp_path / "again.glb"
    blender(again, source, result, "NLA" if clips > 1 else "SCENE")
    convert(result, tmp_path / "again.gltf")
    model = json.loads((tmp_path / "again.gltf").read_text(encoding="utf-8"))
    nodes = {node["name"]: node for node in model["nodes"]}
    assert nodes["Spare"]["extensions"]["KHR_node_visibility"] == {"visible": False}
    paths = [
        sorted(channel["target"]["path"] for channel in clip["channels"])
        for clip in model["animations"]
    ]
    assert paths == [["pointer", "rotation"], ["rotation"]][:clips]
    assert report("diff", source, result)["status"] == "ok"

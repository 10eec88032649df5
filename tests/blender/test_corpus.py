"""The corpus's artist scenes, judged by the independent player."""

from functools import partial

import numpy as np
import pytest
from blender.harness import distance, problems
from players import Gltf, Track
from support import corpus

CANNOT_PLAY = {"messy_transforms": "Sheared", "marker_clips": "Turret"}
MODELS = ("Fox", "CesiumMan", "RiggedSimple", "BoxAnimated")
TURNS = {"windmill": [3600], "fast_fans": [2400, 4320, 7200, 8640]}


def export(kit, blend, folder, left_out):
    import bpy

    bpy.ops.wm.open_mainfile(filepath=blend)
    if left_out == "Sheared":
        bpy.data.objects.remove(bpy.data.objects[left_out])
    elif left_out:
        # It ends before the shrinking. The prefix would have the rules drop this object's mesh.
        bpy.context.scene.frame_end, bpy.data.objects["bone_Root"].name = 105, "Root"
    return kit.call("export_scene.keyferry_rvgl", directory=folder), kit.play()


@pytest.mark.parametrize("blend", corpus("blender/*.blend"))
def test_an_artists_scene_plays_within_tolerance(blender, tmp_path, blend):
    outcome, played = blender(export, blend, tmp_path, None)
    if culprit := CANNOT_PLAY.get(blend.stem):
        assert outcome["error"]
        assert culprit in [problem["object"] for problem in problems(outcome, "not-rigid")]
        outcome, played = blender(export, blend, tmp_path, culprit)
    assert not outcome["error"]
    track, (clip,) = Track(tmp_path), outcome["clips"]
    measured = distance(played, track.vertices)
    print(
        f"{blend.stem}: {clip['keys_out']} keyframes, {measured:.6f} m of {clip['tolerance']:.6f}"
    )
    assert measured <= clip["tolerance"]
    if turns := TURNS.get(blend.stem):
        speeds = [
            abs(bone.number("rotationamount", 0)) / keyframe.number("time", 1) * clip["duration"]
            for slot in track.animations.slots
            for keyframe in track.animations.keyframes(slot)
            for bone in keyframe.all("BONE")
        ]
        assert sorted(speeds) == pytest.approx(turns, rel=1e-4)


def import_and_export(kit, source, output):
    import bpy

    kit.succeed("import_scene.keyferry", filepath=source)
    stacked = any(obj.animation_data and obj.animation_data.nla_tracks for obj in bpy.data.objects)
    outcome = kit.succeed(
        "export_scene.keyferry_glb", filepath=output, clips="NLA" if stacked else "SCENE"
    )
    return kit.play(end=int(24 * outcome["clips"][0]["duration"]), step=5.3)


@pytest.mark.parametrize("model", corpus(*(f"gltf/**/{name}.glb" for name in MODELS)))
def test_a_real_model_plays_in_blender_and_after_it(blender, tmp_path, model):
    played = blender(import_and_export, model, tmp_path / "model.glb")
    size = np.linalg.norm(np.ptp(played["vertices"][0], axis=0))
    for path, allowed in ((model, size / 5000), (tmp_path / "model.glb", size / 1000)):
        player = Gltf(path)
        assert distance(played, partial(player.vertices, player.clip(0))) <= allowed

"""Whatever drives an object, the export plays as Blender does, and the import of that export does
too.
"""

import pytest
from blender import scenes
from blender.harness import distance, distance_between
from players import Gltf, Track
from support import assert_valid

TOLERANCE = 0.002


def export_and_reimport(kit, operator, destination, path, tolerance):
    import bpy

    report = kit.succeed(operator, tolerance=tolerance, **destination)
    original = kit.play()
    scene = bpy.context.scene
    timing = scene.render.fps, scene.render.fps_base, scene.frame_start, scene.frame_end
    kit.clear()
    scene = bpy.context.scene
    scene.render.fps, scene.render.fps_base, scene.frame_start, _ = timing
    kit.succeed("import_scene.keyferry", filepath=path)
    assert scene.frame_end == timing[3]
    return report, original, kit.play()


@pytest.mark.parametrize("scene", scenes.RIGID)
def test_rvgl_plays_as_blender_does(blender, tmp_path, scene):
    blender(scene)
    path = tmp_path / "custom_animations.txt"
    report, original, imported = blender(
        export_and_reimport, "export_scene.keyferry_rvgl", {"directory": tmp_path}, path, TOLERANCE
    )
    assert report["clips"][0]["max_error"] <= TOLERANCE
    assert distance_between(original, imported) <= TOLERANCE
    assert distance(original, Track(tmp_path).vertices) <= TOLERANCE


@pytest.mark.parametrize(
    "scene", [scenes.blinking, scenes.parent_inverses, scenes.rigid_skin, *scenes.DEFORMING]
)
def test_gltf_carries_skins_shape_keys_and_scale(blender, tmp_path, scene):
    blender(scene)
    path = tmp_path / "scene.glb"
    _, original, imported = blender(
        export_and_reimport, "export_scene.keyferry_glb", {"filepath": path}, path, TOLERANCE
    )
    assert distance_between(original, imported) <= TOLERANCE
    assert_valid(path)
    model = Gltf(path)
    assert distance(original, lambda times: model.vertices(model.clip(0), times)) <= TOLERANCE

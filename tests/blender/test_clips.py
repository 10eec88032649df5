"""Where clips come from, and which objects go with them."""

import json
import struct

import pytest
from blender import scenes
from blender.harness import distance, distance_between, problems
from players import Gltf
from support import EXAMPLES, assert_valid, convert, report


def export(kit, path, settings):
    return kit.call("export_scene.keyferry_glb", filepath=path, tolerance=0.001, **settings)


def lengths(outcome):
    return {clip["name"]: round(clip["duration"], 5) for clip in outcome["clips"]}


def document(path):
    content = path.read_bytes()
    return json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])


def node_names(path):
    return sorted({node["name"] for node in document(path)["nodes"]})


def two_actions(kit):
    """Open turns the door and Lift raises it. Each sits in a track; the frame is one where Lift has
    raised it.
    """
    import bpy

    door = kit.box("Door")
    for name, path, values in (
        ("Open", "rotation_euler", {0: 0, 12: 1.5}),
        ("Lift", "location", {6: 0, 30: 2}),
    ):
        kit.key(door, path, 2, values)
        action, door.animation_data.action = door.animation_data.action, None
        action.name = name
        track = door.animation_data.nla_tracks.new()
        track.name = f"{name} track"
        track.strips.new(name, min(values), action)
    tracks = door.animation_data.nla_tracks
    tracks[1].mute, door.location.z = True, 0
    alone = kit.play(end=12)
    tracks[1].mute = False
    bpy.context.scene.frame_set(20)
    return alone


@pytest.mark.parametrize(("source", "suffix"), [("ACTIONS", ""), ("NLA", " track")])
def test_each_action_or_track_plays_alone(blender, tmp_path, source, suffix):
    alone = blender(two_actions)
    outcome = blender(export, tmp_path / "door.glb", {"clips": source})
    assert lengths(outcome) == {f"Open{suffix}": 0.5, f"Lift{suffix}": 1.0}
    model = Gltf(tmp_path / "door.glb")
    assert (
        distance(alone, lambda times: model.vertices(model.clip(f"Open{suffix}"), times)) <= 0.001
    )


def test_an_action_takes_only_the_trees_that_it_moves(blender, tmp_path):
    def two_machines(kit, folder):
        for name in ("Fan", "Wheel"):
            kit.spin(kit.box(name), 2, {0: 0, 24: 360})
        return kit.succeed("export_scene.keyferry_rvgl", directory=folder, clips="ACTIONS")["clips"]

    assert [clip["budgets"][0]["used"] for clip in blender(two_machines, tmp_path)] == [1, 1]


def test_unassigned_actions_of_an_armature_are_clips(blender, tmp_path):
    def character(kit):
        arm = kit.armature("Arm", {"Bone": ((0, 0, 0), (0, 0, 1), None)})
        kit.box("Body", parent=arm)
        for name, end in (("Wave", 12), ("Bow", 24)):
            arm.animation_data_create().action = None
            kit.spin(arm.pose.bones["Bone"], 0, {0: 0, end: 45})
            arm.animation_data.action.name = name

    blender(character)
    assert lengths(blender(export, tmp_path / "arm.glb", {"clips": "ACTIONS"})) == {
        "Wave": 0.5,
        "Bow": 1.0,
    }


def test_a_marker_clip_ends_at_its_last_key_the_next_marker_or_an_end_marker(blender, tmp_path):
    def timeline(kit):
        import bpy

        bpy.context.scene.frame_end = 120
        kit.key(
            kit.box("Crate"), "location", 2, {0: 0, 6: 1, 12: 0, 24: 0, 36: 1, 48: 0, 54: 1, 120: 0}
        )
        for name, frame in {"Gap after": 0, "Runs on": 24, "Cut": 48, "end": 66}.items():
            bpy.context.scene.timeline_markers.new(name, frame=frame)

    blender(timeline)
    outcome = blender(export, tmp_path / "crate.glb", {"clips": "MARKERS"})
    assert lengths(outcome) == {"Gap after": 0.5, "Runs on": 1.0, "Cut": 0.75}


def test_a_marker_beyond_the_scenes_range_runs_to_the_last_key(blender, tmp_path):
    def timeline(kit):
        import bpy

        kit.key(kit.box("Crate"), "location", 2, {0: 0, 24: 1, 48: 0, 60: 1})
        for name, frame in {"Rise": 0, "Sink": 24, "Hop": 48}.items():
            bpy.context.scene.timeline_markers.new(name, frame=frame)

    blender(timeline)
    assert lengths(blender(export, tmp_path / "crate.glb", {"clips": "MARKERS"})) == {
        "Rise": 1,
        "Sink": 1,
        "Hop": 0.5,
    }


def test_a_source_without_clips_says_so(blender, tmp_path):
    blender(scenes.windmill)
    assert (
        "no timeline markers"
        in blender(export, tmp_path / "mill.glb", {"clips": "MARKERS"})["error"]
    )


def level(kit):
    import bpy

    kit.box("Ground")
    kit.spin(kit.box("Sails", parent=kit.box("Tower")), 1, {0: 0, 24: 360})
    kit.box("Roof", parent=(hut := kit.box("Hut")))
    bpy.ops.object.camera_add()
    kit.key(bpy.context.object, "location", 0, {0: 0, 24: 1})
    props = bpy.data.collections.new("Props")
    bpy.context.scene.collection.children.link(props)
    props.objects.link(bpy.data.objects["Ground"])
    kit.select(hut)


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({}, ["Ground", "Hut", "Roof", "Sails", "Tower"]),
        ({"scope": "MOVING"}, ["Sails", "Tower"]),
        ({"scope": "SELECTION"}, ["Hut", "Roof"]),
        ({"scope": "COLLECTION", "collection": "Props"}, ["Ground"]),
    ],
)
def test_scope(blender, tmp_path, settings, names):
    blender(level)
    assert not blender(export, tmp_path / "level.glb", settings)["error"]
    assert node_names(tmp_path / "level.glb") == names


def test_a_collection_exporter_exports_its_collection(blender, tmp_path):
    def export_all(kit, path):
        import bpy

        layer = bpy.context.view_layer.layer_collection.children["Props"]
        bpy.context.view_layer.active_layer_collection = layer
        bpy.ops.collection.exporter_add(name="KEYFERRY_FH_glb")
        layer.collection.exporters[0].export_properties.filepath = path
        bpy.ops.collection.export_all()

    blender(level)
    blender(export_all, tmp_path / "props.glb")
    assert node_names(tmp_path / "props.glb") == ["Ground"]


def test_hidden_objects_move_and_unrendered_ones_are_named(blender, tmp_path):
    def hidden(kit):
        import bpy

        kit.key(slider := kit.box("Slider"), "location", 0, {0: 0, 24: 3})
        slider.modifiers.new("Array", "ARRAY")
        kit.spin(fan := kit.box("Fan", (0, 3, 0)), 2, {0: 0, 24: 90})
        kit.box("Cutter").hide_render = True
        played = kit.play()
        slider.hide_viewport = True
        bpy.context.scene.collection.children.link(away := bpy.data.collections.new("Away"))
        away.objects.link(fan)
        bpy.context.scene.collection.objects.unlink(fan)
        bpy.context.view_layer.layer_collection.children["Away"].exclude = True
        return played

    played = blender(hidden)
    outcome = blender(export, tmp_path / "hidden.glb", {})
    assert [problem["object"] for problem in problems(outcome, "not-rendered")] == ["Cutter"]
    model = Gltf(tmp_path / "hidden.glb")
    assert distance(played, lambda times: model.vertices(model.clip(0), times)) <= 0.001


def test_what_a_mesh_cannot_hold_is_named(blender, tmp_path):
    def flag(kit):
        kit.box("Leaf", parent=(bush := kit.box("Bush")))
        bush.instance_type = "VERTS"

    blender(flag)
    outcome = blender(export, tmp_path / "flag.glb", {})
    assert [problem["object"] for problem in problems(outcome, "not-carried")] == ["Bush"]


def test_several_clips_import_as_tracks_and_come_back(blender, tmp_path):
    def through_blender(kit, source, output):
        import bpy

        kit.succeed("import_scene.keyferry", filepath=source)
        (armature,) = (obj for obj in bpy.data.objects if obj.type == "ARMATURE")
        tracks = [(track.name, track.mute) for track in armature.animation_data.nla_tracks]
        kit.succeed("export_scene.keyferry_glb", filepath=output, clips="NLA", tolerance=0.001)
        return tracks, kit.play(end=24, step=1)

    source, output = EXAMPLES / "gnome.glb", tmp_path / "gnome.glb"
    tracks, played = blender(through_blender, source, output)
    assert tracks == [["idle", False], ["Walk_Fwd", True], ["attack_01", True], ["die", True]]
    assert node_names(output) == node_names(source)
    assert_valid(output)
    assert report("diff", source, output, "--tolerance", "1.1mm")["status"] == "ok"
    model = Gltf(source)
    assert distance(played, lambda times: model.vertices(model.clip("idle"), times)) <= 0.0002


def test_a_joined_timeline_imports_as_markers_that_cut_it_again(blender, tmp_path):
    def through_blender(kit, source):
        import bpy

        bpy.context.scene.render.fps = 30
        kit.succeed("import_scene.keyferry", filepath=source)
        return kit.succeed("keyferry.check")

    source, joined = EXAMPLES / "gnome.glb", tmp_path / "joined.glb"
    convert(source, joined, timeline="join")
    expected = lengths(convert(joined, tmp_path / "split.glb", timeline="split"))
    assert len(expected) == 4
    assert lengths(blender(through_blender, joined)) == expected


def test_one_clip_keeps_a_length_that_is_no_whole_frame(blender, tmp_path):
    def again(kit, path):
        import bpy

        first = kit.play(step=1)
        kit.clear()
        bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 30, 1.001
        kit.succeed("import_scene.keyferry", filepath=path)
        outcome = kit.succeed("export_scene.keyferry_glb", filepath=path)
        kit.clear()
        kit.succeed("import_scene.keyferry", filepath=path)
        return outcome, first, kit.play(step=1)

    blender(scenes.windmill)
    blender(export, tmp_path / "mill.glb", {})
    outcome, first, second = blender(again, tmp_path / "mill.glb")
    assert lengths(outcome) == {"Tower": 4.0}
    assert distance_between(first, second) <= 0.005


def test_textures_colours_and_extras_survive_a_round_trip(blender, tmp_path):
    def painted(kit, path):
        import bpy

        def surface(obj):
            mesh, material = obj.data, obj.material_slots[0].material
            (image,) = (node.image for node in material.node_tree.nodes if node.type == "TEX_IMAGE")
            colors = mesh.color_attributes[0].data
            corners = {
                (
                    *mesh.vertices[loop.vertex_index].co,
                    *mesh.uv_layers[0].uv[loop.index].vector,
                    *colors[loop.index].color,
                )
                for loop in mesh.loops
            }
            extras = [owner["keyferry"].to_dict() for owner in (obj, material)]
            return (
                sorted([round(number, 3) for number in corner] for corner in corners),
                image.pixels[:],
                extras,
            )

        crate = kit.box("Crate")
        crate.data.uv_layers.new()
        for index, corner in enumerate(
            crate.data.color_attributes.new("Shade", "FLOAT_COLOR", "CORNER").data
        ):
            corner.color = (index / 25, 0.5, 1, 1)
        material, image = bpy.data.materials.new("Paint"), bpy.data.images.new("Flag", 2, 2)
        image.pixels = [1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1, 1, 1, 1, 1]
        material.use_nodes = True
        tree = material.node_tree
        (texture := tree.nodes.new("ShaderNodeTexImage")).image = image
        tree.links.new(texture.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
        crate.data.materials.append(material)
        crate["keyferry"] = material["keyferry"] = {
            "version": 1,
            "later": {"list": [1, 2], "text": "é"},
        }
        before = surface(crate)
        for _ in range(2):
            kit.succeed("export_scene.keyferry_glb", filepath=path)
            kit.clear()
            kit.succeed("import_scene.keyferry", filepath=path)
        return before, surface(bpy.data.objects["Crate"])

    before, after = blender(painted, tmp_path / "crate.glb")
    assert after == before

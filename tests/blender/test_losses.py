"""What Blender plays and an export cannot carry is named, and nothing else is."""

import pytest
from blender import scenes
from blender.harness import problems


def check(kit, target="glb"):
    import bpy

    bpy.context.scene.keyferry.format = target
    return kit.succeed("keyferry.check")


def unparented(kit):
    import bpy

    bpy.data.objects["Body"].parent = None
    kit.key(bpy.data.objects["Arm"], "location", 0, {0: 0, 24: 2})


def sliding(kit):
    import bpy

    kit.key(bpy.data.objects["Body"], "location", 0, {0: 0, 24: 2})


def masked(kit):
    import bpy

    bpy.data.objects["Body"].modifiers["Armature"].vertex_group = "Tip"


def mirrored_last(kit):
    import bpy

    bpy.data.objects["Body"].modifiers.new("Mirror", "MIRROR")


def absolute_shape_keys(kit):
    import bpy

    body = bpy.data.objects["Body"]
    body.shape_key_add()
    body.shape_key_add().data[0].co.z -= 1
    body.data.shape_keys.use_relative = False
    kit.key(body.data.shape_keys, "eval_time", None, {0: 0, 24: 10})


def late_modifier(kit):
    import bpy

    bevel = bpy.data.objects["Body"].modifiers.new("Bevel", "BEVEL")
    kit.key(bevel, "show_viewport", None, {0: False, 22: True}, "CONSTANT")


def growing_curve(kit):
    import bpy

    bpy.ops.curve.primitive_bezier_curve_add()
    vine = bpy.context.object
    vine.parent, vine.data.bevel_depth = bpy.data.objects["Arm"], 0.1
    kit.key(vine.data, "bevel_factor_end", None, {0: 0.2, 24: 1})


def polishing(kit):
    import bpy

    *_, shader = kit.material(bpy.data.objects["Body"])
    kit.key(shader.inputs["Roughness"], "default_value", None, {0: 1, 24: 0})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (unparented, "moves apart from its armature"),
        (sliding, "moves apart from its armature"),
        (masked, 'to the group "Tip"'),
        (mirrored_last, '"Mirror" after its armature'),
        (absolute_shape_keys, "changes shape in a way"),
        (late_modifier, "changes shape in a way"),
        (polishing, '"Paint" has keys'),
    ],
)
def test_a_loss_gets_one_warning(blender, change, words):
    blender(scenes.bending_skin)
    blender(change)
    (problem,) = problems(blender(check), "not-carried")
    assert words in problem["message"] and problem["object"]


def test_a_game_without_morphs_names_a_changing_mesh(blender):
    blender(scenes.bending_skin)
    blender(growing_curve)
    (problem,) = problems(blender(check, "m3"), "shape-changes")
    assert problem["object"] and problem["frame"] is not None


def test_a_skin_that_keeps_up_with_its_armature_gets_no_warning(blender):
    def carried(kit):
        import bpy

        kit.key(cart := kit.empty("Cart"), "location", 0, {0: 0, 24: 30})
        bpy.data.objects["Arm"].parent = bpy.data.objects["Body"].parent = cart
        bpy.data.objects["Body"].modifiers.new("Smooth", "SUBSURF")

    blender(scenes.bending_skin)
    blender(scenes.shape_keys)
    blender(carried)
    assert not problems(blender(check), "not-carried")


def test_an_action_beside_the_exported_tracks_is_named(blender):
    def fan(kit):
        kit.spin(kit.box("Fan"), 2, {0: 0, 24: 360})

    blender(scenes.nla_strips)
    assert not problems(blender(check, "tpf"), "loose-action")
    blender(fan)
    assert [problem["object"] for problem in problems(blender(check, "tpf"), "loose-action")] == [
        "Fan"
    ]


def test_the_still_parts_of_a_model_are_missed_but_not_those_of_a_level(blender):
    def ground(kit):
        kit.box("Ground")

    def fix(kit, index):
        return kit.succeed("keyferry.fix", index=index)

    blender(scenes.windmill)
    blender(ground)
    assert not problems(blender(check, "rvgl"), "still-objects")
    outcome = blender(check, "m3")
    (problem,) = problems(outcome, "still-objects")
    assert problem["object"] == "Ground"
    assert not problems(blender(fix, outcome["problems"].index(problem)), "still-objects")

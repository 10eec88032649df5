"""With Each Object, every tree gets a loop of its own, whatever drives it."""

import math

import pytest
from blender.harness import distance, problems
from players import Track


def export(kit, folder, until):
    return kit.export_track(folder), kit.play(end=until, step=3.7)


def cycles(kit):
    kit.key(kit.box("Buoy"), "location", 2, {0: 0, 5: 1, 10: 0}, "BEZIER").modifiers.new("CYCLES")


def two_cycles(kit):
    arm = kit.box("Arm")
    kit.spin(arm, 2, {0: 0, 12: 360}).modifiers.new("CYCLES")
    swing = kit.spin(kit.box("Hand", (2, 0, 0), arm), 0, {0: 0, 9: 40}).modifiers.new("CYCLES")
    swing.mode_after = "MIRROR"


def extrapolated(kit):
    kit.spin(kit.box("Wheel"), 2, {0: 0, 10: 90}).extrapolation = "LINEAR"


def ticking(kit):
    tick = kit.spin(kit.box("Hand"), 2, {0: 0, 4: 60, 6: 60}).modifiers.new("CYCLES")
    tick.mode_after = "REPEAT_OFFSET"


def driven(kit):
    kit.box("Rotor").driver_add("rotation_euler", 2).driver.expression = "frame * 0.4"


def driven_slowly(kit):
    kit.box("Wheel").driver_add("rotation_euler", 2).driver.expression = "-radians(frame - 1) * 4"


def driven_by_waves(kit):
    boat = kit.box("Boat")
    boat.driver_add("location", 2).driver.expression = "0.5 * sin(frame / 10)"
    boat.driver_add("rotation_euler", 0).driver.expression = "cos(frame / 15 + pi) / 4"


def driven_by_a_remainder(kit):
    kit.box("Bucket").driver_add("location", 0).driver.expression = "abs(fmod(frame, 70) - 35) / 9"


def generated_wave(kit):
    wave = kit.key(kit.box("Buoy"), "location", 2, {0: 0}).modifiers.new("FNGENERATOR")
    wave.phase_multiplier = 0.1


def stepped_cycles(kit):
    curve = kit.spin(kit.box("Hand"), 2, {0: 0, 72: 360})
    curve.modifiers.new("CYCLES")
    curve.modifiers.new("STEPPED").frame_step = 6


def offset_along_a_path(kit):
    import bpy

    bpy.ops.curve.primitive_bezier_circle_add(radius=3)
    path = bpy.context.object
    (follow := kit.box("Car").constraints.new("FOLLOW_PATH")).target = path
    kit.key(follow, "offset", None, {0: 0, 8: -10}).extrapolation = "LINEAR"


def driven_by_another(kit):
    kit.spin(lever := kit.empty("Lever"), 2, {0: 0, 15: 60, 30: 0}).modifiers.new("CYCLES")
    driver = kit.box("Gate").driver_add("location", 2).driver
    target = driver.variables.new().targets[0]
    driver.type, target.id, target.data_path = "SUM", lever, "rotation_euler.z"


def on_a_path(kit):
    import bpy

    bpy.ops.curve.primitive_bezier_circle_add(radius=3)
    path = bpy.context.object
    path.data.path_duration = 60
    kit.key(path.data, "eval_time", None, {0: 0, 60: 60}).modifiers.new("CYCLES")
    follow = kit.box("Car").constraints.new("FOLLOW_PATH")
    follow.target, follow.use_curve_follow = path, True


def on_an_animated_path(kit):
    import bpy

    bpy.ops.curve.primitive_bezier_circle_add(radius=3)
    path, car = bpy.context.object, kit.box("Car")
    (follow := car.constraints.new("FOLLOW_PATH")).target = path
    kit.select(car)
    bpy.ops.constraint.followpath_path_animate(constraint=follow.name, owner="OBJECT", length=50)


def in_strips(kit):
    kit.spin(lift := kit.box("Lift"), 2, {0: 0, 20: 360})
    action, lift.animation_data.action = lift.animation_data.action, None
    lift.animation_data.nla_tracks.new().strips.new("Spin", 10, action)


def seamless(kit):
    import bpy

    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 1, 96
    kit.spin(kit.box("Fan"), 2, {1: 0, 97: 360})


def seamless_from_0(kit):
    import bpy

    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 1, 96
    kit.spin(kit.box("Fan"), 2, {0: 0, 96: 360})


@pytest.mark.parametrize(
    ("scene", "frames", "until"),
    [
        (cycles, 10, 100),
        (two_cycles, 36, 100),
        (extrapolated, 40, 100),
        (ticking, 36, 100),
        (driven, math.tau / 0.4, 100),
        (driven_slowly, 90, 200),
        (driven_by_waves, 30 * math.tau, 400),
        (driven_by_a_remainder, 70, 150),
        (generated_wave, 10 * math.tau, 150),
        (stepped_cycles, 72, 150),
        (offset_along_a_path, 80, 170),
        (driven_by_another, 30, 100),
        (on_a_path, 60, 130),
        (on_an_animated_path, 50, 130),
        (in_strips, 30, 30),
        (seamless, 96, 96),
        (seamless_from_0, 96, 96),
    ],
)
def test_a_tree_loops_as_blender_plays_it(blender, tmp_path, scene, frames, until):
    blender(scene)
    outcome, played = blender(export, tmp_path, until)
    (clip,) = outcome["clips"]
    assert not problems(outcome, "open-loop")
    # The library writes one period of what repeats within a loop.
    repeats = frames / 24 / clip["duration"]
    assert repeats == pytest.approx(max(round(repeats), 1), abs=1e-3)
    assert distance(played, Track(tmp_path).vertices) <= 0.01


def test_props_under_one_still_parent_keep_their_own_loops(blender, tmp_path):
    def fairground(kit, folder):
        props = kit.box("Props", (4, 2, 0))
        props.rotation_euler.z, props.keyferry_rvgl.animation.hide_in_time_trial = 0.5, True
        props.keyferry_rvgl.collision = True
        for x, (name, frames) in enumerate({"Fan": 35, "Wheel": 70, "Buoy": 53}.items()):
            prop = kit.box(name, (3 * x, 0, 1), props, (1, 0.6 + x / 9, 0.3))
            kit.spin(prop, 2, {0: 0, frames: 360}).modifiers.new("CYCLES")
        kit.export_track(folder)
        return kit.succeed("keyferry.export_again"), kit.play(end=160, step=3.7)

    outcome, played = blender(fairground, tmp_path)
    track = Track(tmp_path)
    lengths = {clip["name"]: round(24 * clip["duration"]) for clip in outcome["clips"]}
    assert lengths == {"Props": 70, "Buoy": 53} and not problems(outcome, "open-loop")
    assert distance(played, track.vertices) <= 0.01
    assert (track.records["flags"][:, 1:] != 0).any(axis=1).all(), "hidden in time trials"
    assert len(list(tmp_path.glob("custom/*.ncp"))) == 4


def test_props_in_a_collection_instance_keep_their_own_loops(blender, tmp_path):
    def stalls(kit, folder):
        import bpy

        source = bpy.data.collections.new("Stall")
        for x, frames in enumerate((0, 48, 74)):
            prop = kit.box("Prop", (3 * x, 0, 1))
            if frames:
                kit.spin(prop, 2, {0: 0, frames: 360}).modifiers.new("CYCLES")
            source.objects.link(prop)
            bpy.context.scene.collection.objects.unlink(prop)
        for y in (0, 5):
            instance = kit.empty("Stall", (0, y, 0))
            instance.instance_type, instance.instance_collection = "COLLECTION", source
        return kit.export_track(folder), kit.play(end=160, step=3.7)

    outcome, played = blender(stalls, tmp_path)
    assert not problems(outcome, "open-loop")
    assert distance(played, Track(tmp_path).vertices) <= 0.01
    assert len(Track(tmp_path).vertices([0])) == 3 * len(played["vertices"][0])


def test_parts_that_are_keyed_to_play_once_stay_in_step(blender, tmp_path):
    def gate(kit, folder):
        frame = kit.box("Gate")
        kit.spin(kit.box("Left", (-2, 0, 0), frame), 2, {0: 0, 10: 90, 20: 0})
        kit.spin(kit.box("Right", (2, 0, 0), frame), 2, {5: 0, 15: -90, 27: 0})
        return kit.export_track(folder)["clips"]

    assert [round(24 * clip["duration"]) for clip in blender(gate, tmp_path)] == [27]


def test_start_end_and_tolerance_are_each_trees_own(blender, tmp_path):
    def three(kit, folder):
        late, seamless, coarse = (kit.box(name, (x, 0, 0)) for x, name in enumerate("ABC"))
        kit.key(late, "location", 2, {0: 5, 10: 0, 16: 1, 22: 0, 40: 3})
        late.keyferry_tree.frame_start, late.keyferry_tree.frame_end = 10, 22
        kit.spin(seamless, 2, {0: 0, 48: 360})
        seamless.keyferry_tree.frame_end = 47
        kit.key(coarse, "location", 2, {0: 0, 12: 2, 24: 0}, "BEZIER")
        coarse.keyferry_tree.tolerance = 0.05
        kit.select(late)
        return kit.export_track(folder), kit.sidebar()["RVGL Animation"]

    outcome, panel = blender(three, tmp_path)
    assert [clip["duration"] for clip in outcome["clips"]] == [0.5, 2, 1]
    assert [clip["tolerance"] > 0.01 for clip in outcome["clips"]] == [False, False, True]
    assert not problems(outcome, "open-loop")
    assert panel[0] == "A" and "Deform" in panel and "Separate Slot" not in panel


def test_linked_duplicates_and_instances_are_copies_of_one_slot(blender, tmp_path):
    def flags(kit):
        import bpy

        kit.spin(flag := kit.box("Flag", (0, 0, 1), pole := kit.box("Pole")), 2, {0: 0, 24: 360})
        for place in (1, 2):
            twins = pole.copy(), flag.copy()
            twins[1].parent, twins[0].location.x, twins[0].rotation_euler.z = twins[0], 5 * place, 1
            for twin in twins:
                bpy.context.scene.collection.objects.link(twin)
        source = bpy.data.collections.new("Pole")
        for obj in (pole, flag):
            source.objects.link(obj)
        for place in (1, 2):
            instance = kit.empty("Instance", (0, 7 * place, 0))
            instance.instance_type, instance.instance_collection = "COLLECTION", source

    blender(flags)
    _, played = blender(export, tmp_path, 24)
    track = Track(tmp_path)
    assert (len(track.animations.slots), len(track.records)) == (1, 5)
    assert distance(played, track.vertices) <= 0.01


def test_the_sidebar_takes_each_object_and_a_script_the_scenes_range(blender, tmp_path):
    def both(kit, folder):
        kit.fan("Fan", 0), kit.fan("Mill", 5, 48)
        checked = kit.succeed("keyferry.check")
        exported = kit.succeed("export_scene.keyferry_rvgl", directory=folder)
        again = kit.succeed("keyferry.export_again")
        return [
            sorted({clip["name"] for clip in one["clips"]}) for one in (checked, exported, again)
        ]

    assert blender(both, tmp_path) == [["Fan", "Mill"], ["Fan"], ["Fan"]]

"""Scenes that take the ways in which artists animate. Each function builds one in Blender."""


def windmill(kit):
    import bpy

    bpy.context.scene.frame_end = 96
    kit.spin(kit.box("Sails", (0, -1, 3), kit.box("Tower")), 1, {0: 0, 96: 3600})


def aliasing_fans(kit):
    for place, degrees in enumerate((4320, 7200, -8640)):
        kit.spin(kit.box(f"Fan {place}", (2 * place, 0, 0)), 2, {0: 0, 24: degrees})


def drivers(kit):
    import bpy

    leader, follower = kit.box("Leader"), kit.box("Follower", (2, 0, 0))
    leader.driver_add("rotation_euler", 2).driver.expression = "frame * 0.1"
    driver = follower.driver_add("location", 2).driver
    variable = driver.variables.new()
    variable.targets[0].id_type, variable.targets[0].id = "SCENE", bpy.context.scene
    variable.targets[0].data_path, driver.expression = "frame_float", "sin(var / 4)"


def path_and_constraint(kit):
    import bpy

    bpy.ops.curve.primitive_bezier_circle_add(radius=3)
    follow = (cart := kit.box("Cart")).constraints.new("FOLLOW_PATH")
    follow.target, follow.use_curve_follow, follow.use_fixed_location = (
        bpy.context.object,
        True,
        True,
    )
    kit.key(follow, "offset_factor", None, {0: 0, 24: 0.5})
    kit.box("Watcher", (0, 0, 2)).constraints.new("TRACK_TO").target = cart


def modifiers_and_steps(kit):
    kit.key(kit.box("Piston"), "location", 2, {0: 0, 3: 1, 6: 0}, "BEZIER").modifiers.new("CYCLES")
    kit.spin(kit.box("Hand", (3, 0, 0)), 1, {0: 0, 7.5: 90, 16: 180}, "CONSTANT")


def inverse_kinematics(kit):
    bones = {"Upper": ((0, 0, 0), (0, 0.2, 1), None), "Lower": ((0, 0.2, 1), (0, 0, 2), "Upper")}
    arm, target = kit.armature("Arm", bones), kit.empty("Target", (0, -1, 1))
    kit.key(target, "location", 0, {0: -1, 24: 1}, "BEZIER")
    arm.pose.bones["Lower"].constraints.new("IK").target = target
    for name in bones:
        shell = kit.box(f"{name} shell", parent=arm)
        shell.parent_type, shell.parent_bone = "BONE", name


def rigid_skin(kit):
    bones = {"Base": ((0, 0, 0), (0, 0, 1), None), "Tip": ((0, 0, 1), (1, 0, 2), "Base")}
    arm, mesh = kit.armature("Arm", bones), kit.box("Body", (0.5, 0, 1))
    kit.spin(arm.pose.bones["Base"], 1, {0: 20, 24: 200})
    kit.key(arm, "location", 0, {0: 1, 24: 2})
    mesh.parent, mesh.modifiers.new("Armature", "ARMATURE").object = arm, arm
    mesh.vertex_groups.new(name="Tip").add(range(8), 0.5, "REPLACE")


def nla_strips(kit):
    lift = kit.box("Lift")
    kit.spin(lift, 2, {0: 0, 4: 360})
    action, lift.animation_data.action = lift.animation_data.action, None
    strip = lift.animation_data.nla_tracks.new().strips.new("Spin", 3, action)
    strip.scale, strip.repeat = 1.5, 3


def blinking(kit):
    for place, flag in enumerate(("hide_render", "hide_viewport")):
        parent = kit.box(flag, (0, 3 * place, 0))
        parent.modifiers.new("Bevel", "BEVEL")
        kit.key(parent, "location", 0, {0: 0, 24: 6})
        kit.key(parent, flag, None, {0: place == 1, 8: place == 0, 16: place == 1}, "CONSTANT")
        kit.box(f"Child of {flag}", (0, 0, 1), parent)
        kit.key(
            kit.box(f"Lamp {place}", (0, 3 * place, 4)), flag, None, {0: True, 5: False}, "CONSTANT"
        )


def parent_inverses(kit):
    import bpy

    base = kit.box("Base", (1, 2, 0))
    base.scale, base.rotation_euler.z = (3, 1, -1), 0.5
    bpy.context.view_layer.update()
    arm = kit.box("Arm", (0, 0, 2), base)
    arm.matrix_parent_inverse = base.matrix_world.inverted()
    kit.spin(arm, 2, {0: 0, 24: 720})


def instances(kit):
    import bpy

    source = bpy.data.collections.new("Fan")
    source.instance_offset = (0, 0, 1)
    blade = kit.box("Blade", (0, 0, 2), stand := kit.box("Stand", (0, 0, 1)))
    kit.spin(blade, 2, {0: 0, 24: 1080})
    for obj in (stand, blade):
        bpy.context.scene.collection.objects.unlink(obj)
        source.objects.link(obj)
    for place in (0, 3):
        instance = kit.empty(f"Fan {place}", (place, 0, 0))
        instance.instance_type, instance.instance_collection = "COLLECTION", source
    kit.key(instance, "location", 1, {0: 0, 24: 2})


def falling_body(kit):
    import bpy

    kit.select(kit.box("Crate", (0, 0, 3)))
    bpy.ops.rigidbody.object_add()
    bpy.context.scene.frame_start = 1


def centimetres_at_ntsc(kit):
    import bpy

    scene = bpy.context.scene
    scene.unit_settings.scale_length, scene.render.fps, scene.render.fps_base = 0.01, 30, 1.001
    scene.frame_start, scene.frame_end = 1, 31
    kit.key(kit.box("Slider", size=(100, 60, 30)), "location", 0, {1: 0, 31: 200})


RIGID = [
    windmill,
    aliasing_fans,
    drivers,
    path_and_constraint,
    modifiers_and_steps,
    inverse_kinematics,
    rigid_skin,
    nla_strips,
    blinking,
    parent_inverses,
    instances,
    falling_body,
    centimetres_at_ntsc,
]


def bending_skin(kit):
    bones = {"Base": ((0, 0, 0), (0, 0, 1), None), "Tip": ((0, 0, 1), (1, 0, 2), "Base")}
    arm, mesh = kit.armature("Arm", bones), kit.box("Body", (0.5, 0, 1))
    arm.scale = (0.5, 0.5, 0.5)
    kit.spin(arm.pose.bones["Tip"], 0, {0: 10, 24: 80}, "BEZIER")
    mesh.parent, mesh.modifiers.new("Armature", "ARMATURE").object = arm, arm
    mesh.vertex_groups.new(name="Base").add(range(5), 0.7, "REPLACE")
    mesh.vertex_groups.new(name="Tip").add(range(2, 7), 0.6, "REPLACE")


def shape_keys(kit):
    blob = kit.box("Blob")
    blob.shape_key_add(name="Basis")
    pulled = blob.shape_key_add(name="Pulled")
    pulled.data[0].co.z -= 1
    blob.modifiers.new("Mirror", "MIRROR").use_mirror_merge = False
    kit.key(pulled, "value", None, {0: 0.2, 12: 1, 24: 0}, "BEZIER")


def swelling(kit):
    kit.key(kit.box("Balloon"), "scale", 0, {0: 1, 12: 2, 24: 1})


def skin_through_its_parent(kit):
    arm, mesh = (
        kit.armature("Arm", {"Tip": ((0, 0, 1), (1, 0, 2), None)}),
        kit.box("Body", (0.5, 0, 1)),
    )
    kit.spin(arm.pose.bones["Tip"], 0, {0: 10, 24: 80})
    mesh.parent, mesh.parent_type = arm, "ARMATURE"
    mesh.vertex_groups.new(name="Tip").add(range(4), 1, "REPLACE")


def skin_behind_idle_modifiers(kit):
    arm, mesh = (
        kit.armature("Arm", {"Tip": ((0, 0, 1), (1, 0, 2), None)}),
        kit.box("Body", (0.5, 0, 1)),
    )
    kit.spin(arm.pose.bones["Tip"], 0, {0: 10, 24: 80})
    empty, disabled, active = (mesh.modifiers.new("Armature", "ARMATURE") for _ in range(3))
    mesh.parent, empty.object, disabled.object, active.object, disabled.show_viewport = (
        arm,
        None,
        arm,
        arm,
        False,
    )
    mesh.vertex_groups.new(name="Tip").add(range(4), 1, "REPLACE")


def skin_growing_from_nothing(kit):
    arm, mesh = (
        kit.armature("Arm", {"Tip": ((0, 0, 1), (1, 0, 2), None)}),
        kit.box("Body", (0.5, 0, 1)),
    )
    for axis in range(3):
        kit.key(arm, "scale", axis, {0: 0, 24: 1})
    mesh.parent, mesh.modifiers.new("Armature", "ARMATURE").object = arm, arm
    mesh.vertex_groups.new(name="Tip").add(range(8), 1, "REPLACE")


DEFORMING = [
    bending_skin,
    shape_keys,
    swelling,
    skin_through_its_parent,
    skin_behind_idle_modifiers,
    skin_growing_from_nothing,
]


def dressed_track(kit):
    """90 s of a level: a train of seven carriages with four wheels each, ten cars, a big wheel with
    twelve upright gondolas, a pendulum and two buoys.
    """
    import math

    import bpy

    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 1, 2161
    bends = [(0, 0, 0), (40, -5, 0), (70, 20, 1), (55, 50, 3), (25, 35, 2), (0, 60, 1)]
    bends += [(-35, 45, 0), (-30, 10, 0)]
    meshes = {}

    def repeat(curve):
        curve.modifiers.new("CYCLES")

    def circuit(name, frames, height):
        curve = bpy.data.curves.new(name, "CURVE")
        curve.dimensions, curve.twist_mode, curve.path_duration = "3D", "Z_UP", frames
        spline = curve.splines.new("BEZIER")
        spline.bezier_points.add(len(bends) - 1)
        spline.use_cyclic_u = curve.use_path = True
        for point, place in zip(spline.bezier_points, bends, strict=True):
            point.co, point.handle_left_type, point.handle_right_type = place, "AUTO", "AUTO"
        repeat(kit.key(curve, "eval_time", None, {1: 0, frames + 1: frames}))
        path = bpy.data.objects.new(name, curve)
        path.location = (70, 40, height)
        scene.collection.objects.link(path)
        return path

    def twin(kind, size, location=(0, 0, 0), parent=None):
        made = kit.box(kind, location, parent, size)
        made.data = meshes.setdefault(kind, made.data)
        return made

    def drive(vehicle, path, frames_behind):
        follow = vehicle.constraints.new("FOLLOW_PATH")
        follow.target, follow.use_curve_follow, follow.offset = path, True, frames_behind
        return vehicle

    rails, road = circuit("Rails", 2160, 7), circuit("Road", 720, 1)
    for number in range(7):
        carriage = drive(twin("Carriage", (1.6, 4, 1.6)), rails, 32 * number)
        for place in ((x, y, 0.5) for x in (-0.9, 0.9) for y in (-1.3, 1.3)):
            repeat(kit.spin(twin("Wheel", (0.15, 1, 1), place, carriage), 0, {1: 0, 25: -360}))
    for number in range(10):
        drive(twin("Car", (1.6, 4, 1.2)), road, 72 * number)
    wheel = kit.box("Big wheel", (40, 45, 9), size=(14, 0.4, 14))
    repeat(kit.spin(wheel, 1, {1: 0, 721: 360}))
    for angle in (math.tau * number / 12 for number in range(12)):
        gondola = twin(
            "Gondola", (1.2, 1.2, 1), (7 * math.cos(angle), 1, 7 * math.sin(angle)), wheel
        )
        upright = gondola.constraints.new("LIMIT_ROTATION")
        upright.use_limit_x = upright.use_limit_y = upright.use_limit_z = True
    kit.box("Weight", (0, 0, -4), pendulum := kit.empty("Pendulum", (39, 30, 6)), (2, 2, 2))
    repeat(kit.spin(pendulum, 1, {1: -57, 37: 57, 73: -57}, "BEZIER"))
    for x in (20, 150):
        buoy = kit.box("Buoy", (x, 20, 0), size=(0.4, 0.4, 0.4))
        repeat(kit.key(buoy, "location", 2, {1: 0, 25: 0.15, 49: 0}, "BEZIER"))

"""What tests use inside Blender: to build scenes, drive the add-on, and record Blender's own
playback.
"""

import importlib
import json
import math
from types import SimpleNamespace

import bpy
import numpy as np

ADDON = "bl_ext.user_default.keyferry"
CORNERS = [(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)]
FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def install(archive):
    bpy.ops.extensions.package_install_files(
        filepath=archive, repo="user_default", enable_on_install=True
    )
    assert ADDON in bpy.context.preferences.addons


def addon(module):
    return importlib.import_module(f"{ADDON}.{module}")


def clear():
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end, scene.frame_current = 0, 24, 0


def box(name, location=(0, 0, 0), parent=None, size=(1, 0.6, 0.3)):
    """A lopsided box, so that no turn but a whole one maps it onto itself."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata((np.array(CORNERS) + np.array([0.3, 0.1, 0.2])) * size, [], FACES)
    return _linked(name, mesh, location, parent)


def empty(name, location=(0, 0, 0), parent=None):
    return _linked(name, None, location, parent)


def armature(name, bones):
    """`bones` gives each name a head, a tail and a parent."""
    obj = bpy.context.view_layer.objects.active = _linked(
        name, bpy.data.armatures.new(name), (0, 0, 0), None
    )
    bpy.ops.object.mode_set(mode="EDIT")
    for bone_name, (head, tail, parent) in bones.items():
        bone = obj.data.edit_bones.new(bone_name)
        bone.head, bone.tail, bone.parent = head, tail, parent and obj.data.edit_bones[parent]
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone in obj.pose.bones:
        bone.rotation_mode = "XYZ"
    return obj


def _linked(name, data, location, parent):
    obj = bpy.data.objects.new(name, data)
    obj.location, obj.parent = location, parent
    bpy.context.scene.collection.objects.link(obj)
    return obj


def curves(block):
    return addon("curves").active_curves(block)


def key(owner, path, index, values, interpolation="LINEAR"):
    """Keys one channel with `{frame: value}`, and returns its curve. `index` is `None` for a single
    value.
    """
    for frame, value in values.items():
        if index is None:
            setattr(owner, path, value)
        else:
            getattr(owner, path)[index] = value
        owner.keyframe_insert(path, index=-1 if index is None else index, frame=frame)
    wanted = (owner.path_from_id(path), index or 0)
    curve = next(
        curve for curve in curves(owner.id_data) if (curve.data_path, curve.array_index) == wanted
    )
    for point in curve.keyframe_points:
        point.interpolation = interpolation
    return curve


def spin(owner, axis, degrees, interpolation="LINEAR"):
    """Keys an Euler angle with `{frame: degrees}`."""
    return key(
        owner,
        "rotation_euler",
        axis,
        {f: math.radians(angle) for f, angle in degrees.items()},
        interpolation,
    )


def select(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def call(operator, **properties):
    """Runs an operator by its name. Returns the add-on's report, with the operator's error message
    as `error`.
    """
    group, name = operator.split(".")
    error = None
    try:
        getattr(getattr(bpy.ops, group), name)("EXEC_DEFAULT", True, **properties)
    except RuntimeError as raised:
        error = str(raised)
        assert "Traceback" not in error and "fault of its own" not in error, error
    return json.loads(bpy.context.window_manager.keyferry_report or "{}") | {"error": error}


def succeed(operator, **properties):
    report = call(operator, **properties)
    assert not report["error"], report["error"]
    return report


def play(objects=None, start=None, end=None, step=0.25, offset=0.0625):
    """Blender's playback: `times`, and at each the visible `vertices` in glTF's axes and metres.

    The times lie a little after each step, clear of the millisecond that a jump may take.
    """
    scene = bpy.context.scene
    start, end = (
        scene.frame_start if start is None else start,
        scene.frame_end if end is None else end,
    )
    frames = np.arange(start + offset, end, step)
    vertices = []
    modifiers = {modifier.type for obj in scene.objects for modifier in obj.modifiers}
    for frame in range(start, end + 1) if scene.rigidbody_world or "CLOTH" in modifiers else ():
        scene.frame_set(frame)
    for frame in frames:
        scene.frame_set(math.floor(frame), subframe=frame % 1)
        vertices.append(
            _vertices(objects)[:, [0, 2, 1]] * (1, 1, -1) * scene.unit_settings.scale_length
        )
    return {
        "times": (frames - start) * scene.render.fps_base / scene.render.fps,
        "vertices": vertices,
    }


def _vertices(objects):
    found = [np.zeros((0, 3))]
    for entry in bpy.context.evaluated_depsgraph_get().object_instances:
        shown = entry.parent if entry.is_instance else entry.object
        if (
            entry.object.type == "MESH"
            and not entry.object.hide_render
            and (not objects or shown.original in objects)
        ):
            local = np.empty((len(entry.object.data.vertices), 3), np.float32)
            entry.object.data.vertices.foreach_get("co", local.ravel())
            matrix = np.array(entry.matrix_world)
            found.append(local @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(found)


class Layout:
    """Stands in for Blender's layout, which needs a window. It checks names and icons, and collects
    what is shown.
    """

    def __init__(self):
        self.shown = []

    def _nested(self, *_arguments, **_details):
        return self

    row = column = box = split = separator = grid_flow = template_list = _nested

    def panel(self, *_arguments, **_details):
        return self, self

    def label(self, text="", icon="NONE", **_details):
        assert icon in bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items, (
            icon
        )
        self.shown.append(text)

    progress = label

    def prop(self, owner, name, *_source, text=None, **details):
        self.label(owner.bl_rna.properties[name].name if text is None else text, **details)

    prop_search = prop_menu_enum = prop

    def enum_item_name(self, owner, name, identifier):
        return owner.bl_rna.properties[name].enum_items[identifier].name

    def operator(self, name, *_property, text=None, **details):
        group, verb = name.split(".")
        label = getattr(getattr(bpy.ops, group), verb).get_rna_type().name
        self.label(label if text is None else text, **details)
        return SimpleNamespace()

    operator_menu_enum = operator


class _Context:
    region = SimpleNamespace(width=10_000)

    def __getattr__(self, name):
        return getattr(bpy.context, name)


def sidebar():
    """Draws the Keyferry tab, and returns the texts of each panel by its title."""
    drawn = {}
    for panel in (
        getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("KEYFERRY_PT_")
    ):
        if panel.poll(_Context()):
            bases = tuple(base for base in panel.__bases__ if base is not bpy.types.Panel)
            members = {
                name: value for name, value in vars(panel).items() if not name.startswith("__")
            }
            stand_in = type("StandIn", bases, members | {"layout": Layout()})()
            stand_in.draw(_Context())
            drawn[panel.bl_label] = stand_in.layout.shown
    return drawn


def export_track(folder, **options):
    """As RVGL's dialog does for a new scene."""
    usual = {"scope": "MOVING", "clips": "OBJECTS"}
    return succeed("export_scene.keyferry_rvgl", directory=folder, **usual | options)


def fan(name, x=0, frames=24):
    """Each has its own size, so that none is a copy of another."""
    spin(made := box(name, (x, 0, 1), size=(1, 0.6 + x / 50, 0.3)), 2, {0: 0, frames: 360})
    return made


def material(obj, name="Paint"):
    """Gives an object a new material, and returns its nodes, its links and its shader."""
    made = bpy.data.materials.new(name)
    if bpy.app.version < (5, 0):
        made.use_nodes = True
    obj.data.materials.append(made)
    tree = made.node_tree
    return tree.nodes, tree.links, tree.nodes["Principled BSDF"]


def grid(name, across=6):
    """A square from -1 to 1, with UVs."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=across, y_subdivisions=across)
    bpy.context.object.name = name
    return bpy.context.object


def image(rows, name="Picture"):
    """From rows of R, G, B, A between 0 and 1, the top row first, with 16 pixels for each."""
    pixels = np.kron(np.array(rows, np.float32)[::-1], np.ones((16, 16, 1), np.float32))
    made = bpy.data.images.new(name, pixels.shape[1], pixels.shape[0], alpha=True)
    made.pixels.foreach_set(pixels.ravel())
    made.pack()
    return made


def geometry_nodes(obj):
    """Gives an object a new node group, and returns it with its input and its output."""
    group = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    obj.modifiers.new("Nodes", "NODES").node_group = group
    start, end = (group.nodes.new(kind) for kind in ("NodeGroupInput", "NodeGroupOutput"))
    return group, start.outputs[0], end.inputs[0]

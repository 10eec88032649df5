"""Has Cycles paint what a simple material cannot say into pictures, which are remembered."""

import hashlib
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from . import shaders
from .pictures import pixels_of
from .surfaces import read, render_uv_map

_NAME = "Keyferry bake"
_PIXELS_PER_METRE = 64
_SIDES = (256, 1024)
_MOST_REMEMBERED = 32
_READ_THE_WORLD = {"NEW_GEOMETRY", "OBJECT_INFO", "VECT_TRANSFORM"}
_WITHOUT_DIFFUSE = {"BSDF_GLOSSY", "BSDF_METALLIC", "BSDF_GLASS", "BSDF_REFRACTION", "BSDF_SHEEN"}
_NO_SETTINGS = {"rna_type", "select", "location", "location_absolute", "dimensions", "width"}


@dataclass
class Baked:
    uvs: Any
    """Of every corner of the mesh, as Blender counts them."""
    keeps_uvs: bool
    """They are the mesh's own."""
    pixels: dict[str, Any]
    """By the name of their layer: bytes R, G, B, A, top row first."""


_remembered: dict[bytes, Baked] = {}


def bake(obj: Any, mesh: Any, material: Any, faces: Any) -> Baked:
    """Bakes a material on those `faces` of an object's evaluated mesh that have it.

    Raises RuntimeError if Blender cannot.
    """
    key = _fingerprint(obj, mesh, material, faces)
    if key is None:
        return _bake(obj, mesh, material, faces)
    # Entered anew, so that the first entry is always the one longest unused.
    earlier = _remembered.pop(key, None)
    _remembered[key] = earlier or _bake(obj, mesh, material, faces)
    if len(_remembered) > _MOST_REMEMBERED:
        del _remembered[next(iter(_remembered))]
    return _remembered[key]


def _bake(obj: Any, mesh: Any, material: Any, faces: Any) -> Baked:
    if "cycles" not in bpy.context.preferences.addons:
        raise RuntimeError("Cycles is switched off under Preferences > Add-ons")
    made: list[Any] = []

    def temporary(block: Any) -> Any:
        made.append(block)
        return block

    with ExitStack() as stack:
        stack.callback(lambda: bpy.data.batch_remove(made))
        paint = temporary(material.copy())
        paint.node_tree.animation_data_clear()
        look = shaders.look_of(paint)
        if look.color.socket is None:
            _make_matte(paint.node_tree, temporary)
        model = temporary(bpy.data.objects.new(_NAME, temporary(mesh.copy())))
        model.matrix_world, model.color = obj.matrix_world, obj.color
        for name in set(shaders.object_properties(material)) & set(obj.keys()):
            model[name] = obj[name]
        _give_material(model.data, paint, temporary(bpy.data.materials.new(_NAME)), faces)
        scene = temporary(bpy.data.scenes.new(_NAME))
        stack.enter_context(_alone_in(scene, model))

        keeps_uvs = _has_room_for_each_face(model.data, faces)
        uv_map = render_uv_map(model.data).name if keeps_uvs else _unwrap(model.data, faces)
        side = _side(model, paint, faces)
        pixels = {}
        for name, kind in _passes(paint, look):
            image = temporary(bpy.data.images.new(_NAME, side, side, is_data=name == "opacity"))
            _bake_into(image, paint, kind, uv_map)
            pixels[name] = pixels_of(image)
        return Baked(
            read(model.data.uv_layers[uv_map].uv, "vector", np.float32, 2), keeps_uvs, pixels
        )


def _make_matte(tree: Any, temporary: Callable[[Any], Any]) -> None:
    """Cycles bakes the diffuse colour, of which metal and glass have none. Groups are copied."""
    for node in list(tree.nodes):
        if getattr(node, "node_tree", None):
            node.node_tree = temporary(node.node_tree.copy())
            _make_matte(node.node_tree, temporary)
        elif node.type == "BSDF_PRINCIPLED":
            for name in ("Metallic", "Transmission Weight"):
                for link in node.inputs[name].links:
                    tree.links.remove(link)
                node.inputs[name].default_value = 0
        elif node.type in _WITHOUT_DIFFUSE and not node.mute:
            matte = tree.nodes.new("ShaderNodeBsdfDiffuse")
            matte.inputs[0].default_value = node.inputs[0].default_value
            if fed := shaders.source(node.inputs[0]):
                tree.links.new(fed, matte.inputs[0])
            for target in [link.to_socket for link in node.outputs[0].links]:
                tree.links.new(matte.outputs[0], target)


def _give_material(mesh: Any, paint: Any, other: Any, faces: Any) -> None:
    """Cycles bakes only the materials that have an image to bake into."""
    mesh.materials.clear()
    mesh.materials.append(other)
    mesh.materials.append(paint)
    mesh.polygons.foreach_set("material_index", faces.astype(np.int32))


def _alone_in(scene: Any, model: Any) -> Any:
    scene.collection.objects.link(model)
    scene.render.engine = "CYCLES"
    scene.cycles.device, scene.cycles.samples, scene.cycles.use_denoising = "CPU", 1, False
    layer = scene.view_layers[0]
    layer.update()
    layer.objects.active = model
    model.select_set(True, view_layer=layer)
    return bpy.context.temp_override(
        scene=scene,
        view_layer=layer,
        object=model,
        active_object=model,
        edit_object=None,
        selected_objects=[model],
        selected_editable_objects=[model],
    )


def _has_room_for_each_face(mesh: Any, faces: Any) -> bool:
    """Whether the mesh's own UVs lie within the picture, fill some of it, and do not overlap."""
    if not (layer := render_uv_map(mesh)):
        return False
    owners = read(mesh.loop_triangles, "polygon_index", np.int32)
    corners = read(mesh.loop_triangles, "loops", np.int32, 3)[faces[owners]]
    uvs = read(layer.uv, "vector", np.float32, 2)[corners]
    first, second = uvs[:, 1] - uvs[:, 0], uvs[:, 2] - uvs[:, 0]
    areas = (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2
    is_inside = uvs.min() > -1e-4 and uvs.max() < 1 + 1e-4
    is_stacked = len(np.unique(uvs.mean(axis=1).round(5), axis=0)) < len(uvs)
    return bool(is_inside and not is_stacked and 0.05 < np.abs(areas).sum() < 1.001)


def _unwrap(mesh: Any, faces: Any) -> str:
    """Adds a UV map for these faces. The nodes go on reading the one that they did."""
    if not mesh.uv_layers:
        mesh.uv_layers.new()
    layer = mesh.uv_layers.new(name=_NAME, do_init=False)
    if layer is None:
        raise RuntimeError("its mesh has no room for another UV map")
    name, mesh.uv_layers.active = layer.name, layer
    for items in (mesh.vertices, mesh.edges, mesh.polygons):
        for flag in ("hide", "select"):
            items.foreach_set(flag, np.zeros(len(items), bool))
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        with bpy.context.temp_override(edit_object=bpy.context.object):
            bpy.context.object.active_material_index = 1
            bpy.context.scene.tool_settings.mesh_select_mode = (False, False, True)
            bpy.ops.object.material_slot_select()
            bpy.ops.uv.smart_project(island_margin=0.02, correct_aspect=False)
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
    return str(name)


def _side(model: Any, paint: Any, faces: Any) -> int:
    """Enough pixels for the size of the faces, and for the images that the material mixes."""
    area = read(model.data.polygons, "area", np.float32)[faces].sum()
    wanted = _PIXELS_PER_METRE * math.sqrt(area) * max(model.matrix_world.to_scale())
    images = (getattr(node, "image", None) for node in paint.node_tree.nodes)
    wanted = max([wanted, *(max(image.size) for image in images if image)])
    return int(2 ** round(math.log2(np.clip(wanted, *_SIDES))))


def _passes(paint: Any, look: shaders.Look) -> Iterator[tuple[str, str]]:
    """Wires up each layer that must be baked in turn, and gives its name and Cycles' pass."""
    tree, output = paint.node_tree, shaders.output_of(paint)
    for node in [node for node in tree.nodes if node.type == output.type and node != output]:
        tree.nodes.remove(node)
    output.target = "ALL"
    for name, layer in look.layers.items():
        if layer.must_bake and layer.socket is None:
            yield name, "DIFFUSE" if name == "color" else "EMIT"
        elif layer.must_bake:
            lamp = tree.nodes.new("ShaderNodeEmission")
            tree.links.new(shaders.source(layer.socket), lamp.inputs["Color"])
            tree.links.new(lamp.outputs[0], output.inputs["Surface"])
            yield name, "EMIT"


def _bake_into(image: Any, paint: Any, kind: str, uv_map: str) -> None:
    nodes = paint.node_tree.nodes
    target = nodes.new("ShaderNodeTexImage")
    target.image = image
    for node in nodes:
        node.select = node == target
    nodes.active = target
    # The margin fills the gaps, which in some games would be holes if they stayed black.
    bpy.ops.object.bake(
        type=kind,
        pass_filter={"COLOR"},
        uv_layer=uv_map,
        margin=image.size[0] // 16,
        margin_type="EXTEND",
        target="IMAGE_TEXTURES",
        use_selected_to_active=False,
    )


def tints(obj: Any, material: Any) -> str:
    """Differs for objects that give one material other colours, and so cannot share its bake."""
    readers = (node for node in shaders.nodes_of(material) if node.type == "OBJECT_INFO")
    values = [obj.get(name) for name in shaders.object_properties(material)]
    if any(node.outputs[name].is_linked for node in readers for name in ("Color", "Alpha")):
        values.append(obj.color)
    return repr([np.array(value).tolist() for value in values])


def _fingerprint(obj: Any, mesh: Any, material: Any, faces: Any) -> bytes | None:
    """Differs wherever the bake would. `None` while an image holds unsaved paint."""
    trees, nodes = shaders.trees_of(material), shaders.nodes_of(material)
    if any(image.is_dirty for node in nodes if (image := getattr(node, "image", None))):
        return None
    links = [
        (link.from_socket.path_from_id(), link.to_socket.path_from_id(), link.is_muted)
        for tree in trees
        for link in tree.links
    ]
    is_placed = any(node.type in _READ_THE_WORLD or getattr(node, "object", None) for node in nodes)
    place = (np.array(obj.matrix_world).tolist() if is_placed else None, tints(obj, material))
    digest = hashlib.sha256(repr((links, place, [_settings(node) for node in nodes])).encode())
    digest.update(faces.tobytes())
    for array in _mesh_arrays(mesh):
        digest.update(array.tobytes())
    return digest.digest()


def _settings(owner: Any, depth: int = 4) -> Any:
    """The values of a node, and of its sockets, ramps and curves."""
    if isinstance(owner, bpy.types.Image):
        path = Path(bpy.path.abspath(owner.filepath, library=owner.library))
        saved = path.stat().st_mtime_ns if path.is_file() else None
        packed = owner.packed_file and hashlib.sha256(owner.packed_file.data).digest()
        made = owner.generated_type, tuple(owner.generated_color)
        return owner.name_full, str(path), saved, packed, made, owner.colorspace_settings.name
    if isinstance(owner, bpy.types.Object):
        return np.array(owner.matrix_world).tolist()
    if owner is None or depth == 0 or isinstance(owner, bpy.types.ID):
        return None
    values = []
    for field in owner.bl_rna.properties:
        if field.identifier in _NO_SETTINGS | {"node", "internal_links"}:
            continue
        value = getattr(owner, field.identifier)
        if field.type == "COLLECTION":
            value = [_settings(item, depth - 1) for item in value]
        elif field.type == "POINTER":
            value = _settings(value, depth - 1)
        elif getattr(field, "is_array", False):
            value = np.array(value).tolist()
        values.append(value)
    return values


def _mesh_arrays(mesh: Any) -> Iterator[Any]:
    yield read(mesh.loops, "vertex_index", np.int32)
    yield read(mesh.corner_normals, "vector", np.float32, 3)
    fields = {
        "FLOAT": ("value", 1),
        "FLOAT2": ("vector", 2),
        "FLOAT_VECTOR": ("vector", 3),
        "FLOAT_COLOR": ("color", 4),
        "BYTE_COLOR": ("color", 4),
    }
    for attribute in (one for one in mesh.attributes if one.data_type in fields):
        name, width = fields[attribute.data_type]
        yield read(attribute.data, name, np.float32, width)

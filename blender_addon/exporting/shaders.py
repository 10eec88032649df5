"""Reads a material's nodes as the simple material that games have, and tells what does not fit."""

from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix

from .. import records

_COLOR_INPUTS = {
    "BSDF_PRINCIPLED": "Base Color",
    "BSDF_DIFFUSE": "Color",
    "BSDF_GLOSSY": "Color",
    "BSDF_TOON": "Color",
    "EMISSION": "Color",
    "BACKGROUND": "Color",
}
_UNLIT = ("EMISSION", "BACKGROUND")
_WRAPS = {"EXTEND": "clamp", "CLIP": "clamp", "MIRROR": "mirror"}
_ARITHMETIC = {"ADD": np.add, "SUBTRACT": np.subtract, "MULTIPLY": np.multiply}


class _TooComplex(Exception):
    """The nodes do more than multiply one picture by constants."""


@dataclass
class Picture:
    """An image node, and where it is looked up."""

    node: Any
    uv_map: str
    """Empty for the one that is used for rendering."""
    matrix: Any
    """From Blender's u, v, 1 to the picture's."""

    @property
    def wrap(self) -> str:
        return _WRAPS.get(self.node.extension, "repeat")

    def is_placed_like(self, other: "Picture") -> bool:
        """But for an offset."""
        same_map = self.uv_map == other.uv_map
        return same_map and np.allclose(self.matrix[:, :2], other.matrix[:, :2], atol=1e-6)


@dataclass
class Layer:
    """What feeds one input of a shader: constants, times at most one picture."""

    factor: Any
    picture: Picture | None = None
    must_bake: bool = False
    socket: Any = None
    """The input. A layer that must be baked has none where the whole shader is too complex."""
    constants: list[Any] = field(default_factory=list)
    """The sockets that `factor` was read from."""
    attribute: str = ""
    """The mesh's colour attribute that it is multiplied by, if it names one."""


@dataclass
class Look:
    color: Layer
    opacity: Layer = field(default_factory=lambda: Layer(1.0))
    emission: Layer = field(default_factory=lambda: Layer(np.zeros(3)))
    emission_strength: float = 1.0
    cutoff: float | None = None
    """Where opacity is all or nothing."""
    is_unlit: bool = False
    shader: Any = None

    @property
    def layers(self) -> dict[str, Layer]:
        return {"color": self.color, "opacity": self.opacity, "emission": self.emission}

    @property
    def must_bake(self) -> bool:
        return any(layer.must_bake for layer in self.layers.values())

    @property
    def main_picture(self) -> Picture | None:
        """The one whose lookup all others share."""
        found = (layer.picture for layer in self.layers.values())
        return next(filter(None, found), None) or picture_at(self.input("Normal"))

    def input(self, name: str) -> Any:
        return self.shader.inputs.get(name) if self.shader else None


def output_of(material: Any) -> Any:
    """The output node that the viewport shows, or else the one for Cycles."""
    uses_nodes = bpy.app.version >= (5, 0) or material.use_nodes
    tree = material.node_tree if uses_nodes else None
    outputs = (tree.get_output_node(target) for target in ("EEVEE", "CYCLES")) if tree else ()
    return next((node for node in outputs if node and source(node.inputs["Surface"])), None)


def source(socket: Any) -> Any:
    """The output that feeds an input, past reroutes and muted nodes."""
    while socket is not None and socket.is_linked:
        link = socket.links[0]
        node = link.from_node
        if link.is_muted:
            return None
        if node.type != "REROUTE" and not node.mute:
            return link.from_socket
        inside = (own for own in node.internal_links if own.to_socket == link.from_socket)
        passed = next((own.from_socket for own in inside), None)
        socket = node.inputs[0] if node.type == "REROUTE" else passed
    return None


def upstream(socket: Any) -> list[Any]:
    """The nodes that feed an input, nearest first."""
    nodes = [fed.node] if (fed := source(socket)) else []
    for node in nodes:
        feeding = (fed.node for own in node.inputs if own.enabled and (fed := source(own)))
        nodes += [other for other in dict.fromkeys(feeding) if other not in nodes]
    return nodes


def trees_of(material: Any) -> list[Any]:
    """Its nodes' tree, and those of the groups in it."""
    trees = [material.node_tree] if material and material.node_tree else []
    for tree in trees:
        inner = (getattr(node, "node_tree", None) for node in tree.nodes)
        trees += [group for group in dict.fromkeys(inner) if group and group not in trees]
    return trees


def nodes_of(material: Any) -> list[Any]:
    return [node for tree in trees_of(material) for node in tree.nodes]


def object_properties(material: Any) -> list[str]:
    """The names of what Attribute nodes read from the object."""
    readers = (node for node in nodes_of(material) if node.type == "ATTRIBUTE")
    return [node.attribute_name for node in readers if node.attribute_type != "GEOMETRY"]


def is_see_through(material: Any) -> bool:
    def lets_through(node: Any) -> bool:
        if node.type == "BSDF_PRINCIPLED":
            return number(node.inputs["Alpha"], 0) < 1
        return bool(node.type == "BSDF_TRANSPARENT")

    used = (node for node in nodes_of(material) if any(own.is_linked for own in node.outputs))
    return any(map(lets_through, used))


def look_of(material: Any) -> Look:
    if not (output := output_of(material)):
        *color, opacity = material.diffuse_color
        return Look(Layer(np.array(color)), Layer(opacity))
    try:
        look = _read_surface(output.inputs["Surface"])
    except _TooComplex:
        return Look(Layer(np.ones(3), must_bake=True), emission=Layer(np.ones(3), must_bake=True))
    look.is_unlit |= bool(material.get(records.UNLIT))
    _share_one_lookup(look)
    return look


def _read_surface(socket: Any) -> Look:
    node = fed.node if (fed := source(socket)) else None
    if node and node.type in _COLOR_INPUTS:
        return _read_shader(node)
    if not node or node.type not in ("MIX_SHADER", "ADD_SHADER"):
        raise _TooComplex
    sides = [own for own in node.inputs if own.type == "SHADER"]
    kinds = [fed.node.type if (fed := source(side)) else None for side in sides]
    if node.type == "MIX_SHADER" and "BSDF_TRANSPARENT" in kinds:
        is_inverted = kinds[1] == "BSDF_TRANSPARENT"
        look = _read_surface(sides[0 if is_inverted else 1])
        look.opacity, look.cutoff = _read_opacity(node.inputs[0])
        if is_inverted and (look.opacity.picture or look.opacity.must_bake):
            # A factor below 0 has the baked picture inverted.
            look.opacity = Layer(-1.0, must_bake=True, socket=node.inputs[0])
        elif is_inverted:
            look.opacity.factor = 1 - look.opacity.factor
        return look
    if node.type == "ADD_SHADER" and kinds.count("EMISSION") == 1:
        glowing = kinds.index("EMISSION")
        if kinds[1 - glowing] in _COLOR_INPUTS:
            look = _read_surface(sides[1 - glowing])
            _read_emission(look, *source(sides[glowing]).node.inputs[:2])
            return look
    raise _TooComplex


def _read_shader(shader: Any) -> Look:
    look = Look(_read_color(shader.inputs[_COLOR_INPUTS[shader.type]]), shader=shader)
    if shader.type in _UNLIT:
        look.is_unlit = True
        look.color.factor = look.color.factor * np.clip(number(look.input("Strength"), 1), 0, 1)
    if shader.type == "BSDF_PRINCIPLED":
        look.opacity, look.cutoff = _read_opacity(shader.inputs["Alpha"])
        _read_emission(look, shader.inputs["Emission Color"], shader.inputs["Emission Strength"])
    return look


def _read_emission(look: Look, color: Any, strength: Any) -> None:
    look.emission = _read_color(color)
    look.emission_strength = max(number(strength, 1), 0)


def _share_one_lookup(look: Look) -> None:
    """Games have one set of UVs, and opacity is part of the colour's picture."""
    color, opacity, emission = (layer.picture for layer in look.layers.values())
    is_own_alpha = opacity and not (
        color
        and color.node.image == opacity.node.image
        and np.allclose(color.matrix, opacity.matrix)
    )
    is_own_lookup = color and emission and not color.is_placed_like(emission)
    if is_own_alpha or is_own_lookup or look.must_bake:
        for layer in (layer for layer in look.layers.values() if layer.picture):
            layer.factor, layer.picture, layer.must_bake = np.ones_like(layer.factor), None, True


def _constant(socket: Any, seen: list[Any]) -> Any:
    """The value at an input that no texture feeds. The sockets that hold it go to `seen`."""
    fed = source(socket)
    if not fed or fed.node.type in ("VALUE", "RGB"):
        seen.append(holder := fed or socket)
        return np.array(holder.default_value, float)
    node = fed.node
    if node.type == "COMBXYZ":
        return np.array([np.mean(_constant(own, seen)) for own in node.inputs])
    if node.type in ("MATH", "VECT_MATH") and node.operation in _ARITHMETIC:
        return _ARITHMETIC[node.operation](*(_constant(own, seen) for own in node.inputs[:2]))
    raise _TooComplex


def number(socket: Any, otherwise: float) -> float:
    try:
        return otherwise if socket is None else float(np.mean(_constant(socket, [])))
    except _TooComplex:
        return otherwise


def _factors(socket: Any) -> list[Any]:
    """The inputs whose product arrives at an input."""
    node = fed.node if (fed := source(socket)) else None
    if node and node.type == "MATH" and node.operation == "MULTIPLY":
        return [factor for own in node.inputs[:2] for factor in _factors(own)]
    if node and node.type in ("MIX", "MIX_RGB") and node.blend_type == "MULTIPLY":
        sides = [own for own in node.inputs if own.enabled and own.type == "RGBA"]
        if sides and number(node.inputs[0], 0) == 1:
            return [factor for own in sides for factor in _factors(own)]
    return [socket]


def _read_product(socket: Any, output: str, factor: Any) -> Layer:
    """Takes the `output` of one image node and of the mesh's colours, which are exported anyway."""
    layer = Layer(factor, socket=socket)
    try:
        for own in _factors(socket):
            fed = source(own)
            kind = fed.node.type if fed and fed.name == output else None
            if kind == "TEX_IMAGE" and not layer.picture:
                layer.picture = _picture(fed.node) if fed.node.image else None
            elif kind == "VERTEX_COLOR":
                layer.attribute = fed.node.layer_name
            elif kind == "ATTRIBUTE" and fed.node.attribute_type == "GEOMETRY":
                layer.attribute = fed.node.attribute_name
            else:
                value = np.atleast_1d(_constant(own, layer.constants))[:3]
                layer.factor = layer.factor * (value if np.ndim(factor) else value.mean())
    except _TooComplex:
        return Layer(factor, must_bake=True, socket=socket)
    return layer


def _read_color(socket: Any) -> Layer:
    return _read_product(socket, "Color", np.ones(3))


def _read_opacity(socket: Any) -> tuple[Layer, float | None]:
    """Also the cutoff, where a test makes it all or nothing."""
    node = fed.node if (fed := source(socket)) else None
    operation = node.operation if node and node.type == "MATH" else None
    if node and operation == "SUBTRACT" and number(node.inputs[0], 0) == 1:
        # Blender's glTF importer spells the test as 1 - (alpha < cutoff).
        inner = fed.node if (fed := source(node.inputs[1])) else None
        if getattr(inner, "operation", None) == "LESS_THAN":
            node, operation = inner, "GREATER_THAN"
    if node and operation in ("GREATER_THAN", "ROUND"):
        cutoff = 0.5 if operation == "ROUND" else number(node.inputs[1], 0.5)
        return _read_product(node.inputs[0], "Alpha", 1.0), cutoff
    return _read_product(socket, "Alpha", 1.0), None


def picture_at(socket: Any) -> Picture | None:
    """The nearest image behind an input, whatever is done to it on the way."""
    node = next((one for one in upstream(socket) if one.type == "TEX_IMAGE" and one.image), None)
    try:
        return _picture(node) if node else None
    except _TooComplex:
        return None


def _picture(node: Any) -> Picture:
    if node.projection != "FLAT" or node.image.source == "TILED":
        raise _TooComplex
    return Picture(node, *_lookup(node.inputs["Vector"]))


def _lookup(socket: Any) -> tuple[str, Any]:
    """The UV map that arrives at an input, and what has been done to it."""
    fed = source(socket)
    if not fed or (fed.node.type, fed.name) == ("TEX_COORD", "UV"):
        return "", np.eye(3)[:2]
    node = fed.node
    if node.type == "UVMAP":
        return node.uv_map, np.eye(3)[:2]
    step = _vector_step(node)
    uv_map, matrix = _lookup(node.inputs[0])
    return uv_map, np.array(step)[:2, [0, 1, 3]] @ np.vstack([matrix, [0, 0, 1]])


def _vector_step(node: Any) -> Any:
    def vector(own: Any) -> Any:
        return np.broadcast_to(_constant(own, []), 3).tolist()

    if not source(node.inputs[0] if node.inputs else None):
        raise _TooComplex
    if node.type == "VECT_MATH" and node.operation == "ADD":
        return Matrix.Translation(vector(node.inputs[1]))
    if node.type == "VECT_MATH" and node.operation == "MULTIPLY":
        return Matrix.Diagonal([*vector(node.inputs[1]), 1])
    if node.type != "MAPPING" or node.vector_type == "NORMAL":
        raise _TooComplex
    location, rotation, scale = (vector(own) for own in node.inputs[1:4])
    step = Matrix.LocRotScale(
        None if node.vector_type == "VECTOR" else location, Euler(rotation), scale
    )
    return step.inverted_safe() if node.vector_type == "TEXTURE" else step

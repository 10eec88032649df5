"""Materials and images, in the form that the export reads back."""

from typing import Any

import bpy

from .. import games, records
from ..library import keyferry

COLORS = "Color"
"""The name of an imported mesh's colour attribute."""


def make_image(image: keyferry.Image) -> Any:
    if not image.data:
        return None
    made = bpy.data.images.new(image.name or "Image", 1, 1)
    made.pack(data=image.data, data_len=len(image.data))
    made.source = "FILE"
    records.keep_name(made, image.name)
    return made


def make_material(source: keyferry.Material, images: list[Any], has_colors: bool) -> Any:
    material = bpy.data.materials.new(source.name or "Material")
    records.keep_name(material, source.name)
    extras = dict(source.extras)
    for game in games.every():
        game.import_material(material, extras)
    records.keep_extras(material, extras)
    if source.unlit:
        material[records.UNLIT] = True
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    opacity = 1.0 if source.alpha == "opaque" else source.color[3]
    material.diffuse_color = (*source.color[:3], opacity)
    material.use_backface_culling = not source.double_sided

    graph = _Graph(material.node_tree)
    for name, value in (
        ("Metallic", source.metallic),
        ("Roughness", source.roughness),
        ("Alpha", opacity),
    ):
        graph.shader.inputs[name].default_value = value
    normals = None if source.normal_texture is None else images[source.normal_texture]
    if normals:
        graph.add_normal_map(normals)
    texture = None if source.texture is None else images[source.texture]
    graph.add_color(source, texture, has_colors)
    return material


class _Graph:
    def __init__(self, tree: Any) -> None:
        self._tree = tree
        self.shader = next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED")

    def _node(self, kind: str, column: int, row: int, **properties: Any) -> Any:
        node = self._tree.nodes.new(f"ShaderNode{kind}")
        node.location = (self.shader.location.x - 300 * column, self.shader.location.y - 300 * row)
        for name, value in properties.items():
            setattr(node, name, value)
        return node

    def _feed(self, socket: Any, source: Any) -> None:
        if isinstance(source, bpy.types.NodeSocket):
            self._tree.links.new(source, socket)
        else:
            socket.default_value = source

    def add_normal_map(self, image: Any) -> None:
        image.colorspace_settings.is_data = True
        mapping = self._node("NormalMap", 1, 2)
        self._feed(
            mapping.inputs["Color"], self._node("TexImage", 2, 2, image=image).outputs["Color"]
        )
        self._feed(self.shader.inputs["Normal"], mapping.outputs["Normal"])

    def add_color(self, source: keyferry.Material, image: Any, has_colors: bool) -> None:
        factors = (
            [self._node("VertexColor", 3, -1, layer_name=COLORS).outputs["Color"]]
            if has_colors
            else []
        )
        if image:
            texture = self._tree.nodes.active = self._node("TexImage", 3, 0, image=image)
            factors.append(texture.outputs["Color"])
            if source.alpha != "opaque":
                self._add_alpha(source, texture.outputs["Alpha"])
        if not factors or min(source.color[:3]) < 1:
            factors.append((*source.color[:3], 1))
        color = factors[0]
        for column, factor in zip((2, 1), factors[1:], strict=False):
            mix = self._node("Mix", column, 0, data_type="RGBA", blend_type="MULTIPLY")
            mix.inputs[0].default_value = 1
            for socket, value in zip(
                (one for one in mix.inputs if one.type == "RGBA"), (color, factor), strict=True
            ):
                self._feed(socket, value)
            color = next(socket for socket in mix.outputs if socket.type == "RGBA")
        self._feed(self.shader.inputs["Base Color"], color)

    def _add_alpha(self, source: keyferry.Material, alpha: Any) -> None:
        steps = [("MULTIPLY", source.color[3], 2)] * (source.color[3] < 1)
        steps += [("GREATER_THAN", source.alpha_cutoff, 1)] * (source.alpha == "mask")
        for operation, number, column in steps:
            node = self._node("Math", column, 1, operation=operation)
            self._feed(node.inputs[0], alpha)
            self._feed(node.inputs[1], number)
            alpha = node.outputs[0]
        self._feed(self.shader.inputs["Alpha"], alpha)

"""Materials and images, in the form that the export reads back."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy

from .. import games, records
from ..library import keyferry

COLORS = "Color"
"""The name of an imported mesh's colour attribute."""
_EXTENSIONS = {"clamp": "EXTEND", "mirror": "MIRROR"}


@dataclass
class Keyable:
    """A socket's number, which a track's column sets after being multiplied by `sign`."""

    socket: Any
    index: int | None
    column: int
    sign: float = 1.0


@dataclass
class Made:
    material: Any
    keyable: dict[str, list[Keyable]] = field(default_factory=dict)
    """By the channel of the tracks that drive them."""


def make_materials(scene: keyferry.Scene, as_in_game: bool = False) -> list[Made]:
    """With `as_in_game`, a material that ignores light in its game does so in Blender too."""
    images = [_make_image(image) for image in scene.images]
    painted = {one.material for mesh in scene.meshes for one in mesh.primitives if len(one.colors)}
    tracks = [track for clip in scene.clips for track in clip.material_tracks]
    made = []
    for index, source in enumerate(scene.materials):
        keyed = {track.channel for track in tracks if track.material == index}
        graph = _Graph(_make_material(source), source, images, keyed)
        graph.add_color(index in painted, as_in_game and source.unlit)
        graph.add_glow()
        graph.add_maps()
        made.append(graph.made)
    return made


def _make_image(image: keyferry.Image) -> Any:
    if not image.data:
        return None
    made = bpy.data.images.new(image.name or "Image", 1, 1)
    made.pack(data=image.data, data_len=len(image.data))
    made.source = "FILE"
    records.keep_name(made, image.name)
    return made


def _make_material(source: keyferry.Material) -> Any:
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
    material.diffuse_color = (*source.color[:3], 1 if source.alpha == "opaque" else source.color[3])
    material.use_backface_culling = not source.double_sided
    return material


class _Graph:
    def __init__(
        self, material: Any, source: keyferry.Material, images: list[Any], keyed: set[str]
    ) -> None:
        self.made = Made(material)
        self._tree, self._source, self._images = material.node_tree, source, images
        self._keyed = keyed
        self._shader = next(node for node in self._tree.nodes if node.type == "BSDF_PRINCIPLED")
        self._lookups: dict[str, Any] = {}

    def _node(self, kind: str, column: int, row: int, **properties: Any) -> Any:
        node = self._tree.nodes.new(f"ShaderNode{kind}")
        x, y = self._shader.location
        node.location = (x - 300 * column, y - 300 * row)
        for name, value in properties.items():
            setattr(node, name, value)
        return node

    def _feed(self, socket: Any, source: Any) -> None:
        if isinstance(source, bpy.types.NodeSocket):
            self._tree.links.new(source, socket)
        else:
            socket.default_value = source

    def _allow_keys(self, channel: str, keyable: Iterator[Keyable] | list[Keyable]) -> None:
        self.made.keyable.setdefault(channel, []).extend(keyable)

    def _picture(self, index: int | None, row: int, offset: str = "uv_offset") -> Any:
        """The node of an image, if there is one. The channel `offset` slides it."""
        if index is None or not (image := self._images[index]):
            return None
        # One setting serves both directions, and only repeating shows the wrong part if it is lost.
        wrap = "repeat" if "repeat" in self._source.wrap else self._source.wrap[0]
        node = self._node(
            "TexImage", 3, row, image=image, extension=_EXTENSIONS.get(wrap, "REPEAT")
        )
        if offset in self._keyed:
            if offset not in self._lookups:
                self._lookups[offset] = self._sliding_lookup(offset, row)
            self._feed(node.inputs["Vector"], self._lookups[offset])
        return node

    def _sliding_lookup(self, channel: str, row: int) -> Any:
        mapping = self._node("Mapping", 4, row)
        self._feed(mapping.inputs["Vector"], self._node("TexCoord", 5, row).outputs["UV"])
        location = mapping.inputs["Location"]
        # Blender's V runs up the picture.
        self._allow_keys(channel, [Keyable(location, 0, 0), Keyable(location, 1, 1, -1)])
        return mapping.outputs[0]

    def _tint(self, target: Any, factors: list[Any], color: Any, channel: str, row: int) -> None:
        """Feeds an input the product of some outputs and a colour that `channel` may key."""
        is_needed = not factors or min(color) < 1 or channel in self._keyed
        factors = [*factors, (*color, 1)] if is_needed else factors
        product, last = factors[0], target
        for column, factor in zip((2, 1), factors[1:], strict=False):
            mix = self._node("Mix", column, row, data_type="RGBA", blend_type="MULTIPLY")
            mix.inputs[0].default_value = 1
            first, last = (one for one in mix.inputs if one.type == "RGBA")
            self._feed(first, product)
            self._feed(last, factor)
            product = next(socket for socket in mix.outputs if socket.type == "RGBA")
        self._feed(target, product)
        self._allow_keys(channel, (Keyable(last, index, index) for index in range(3)))

    def _times(self, value: Any, number: Any, column: int, row: int) -> Any:
        node = self._node("Math", column, row, operation="MULTIPLY")
        self._feed(node.inputs[0], value)
        self._feed(node.inputs[1], number)
        return node

    def add_color(self, has_colors: bool, ignores_light: bool) -> None:
        source, inputs = self._source, self._shader.inputs
        colors = self._node("VertexColor", 3, -1, layer_name=COLORS) if has_colors else None
        texture = self._picture(source.texture, 0)
        if texture:
            self._tree.nodes.active = texture
        nodes = [node for node in (colors, texture) if node]
        if ignores_light:
            inputs["Base Color"].default_value = (0, 0, 0, 1)
            inputs["Specular IOR Level"].default_value = 0
            inputs["Emission Strength"].default_value = 1
        target = inputs["Emission Color" if ignores_light else "Base Color"]
        self._tint(target, [node.outputs["Color"] for node in nodes], source.color[:3], "color", 0)
        if source.alpha != "opaque":
            self._add_opacity([node.outputs["Alpha"] for node in nodes])

    def _add_opacity(self, factors: list[Any]) -> None:
        source, target = self._source, self._shader.inputs["Alpha"]
        if len(factors) == 2:
            factors = [self._times(factors[0], factors[1], 2, 1).outputs[0]]
        opacity, holder = (factors or [source.color[3]])[0], None
        if factors and (source.color[3] < 1 or "color" in self._keyed):
            node = self._times(opacity, source.color[3], 2, 2)
            opacity, holder = node.outputs[0], node.inputs[1]
        if source.alpha == "mask":
            test = self._node("Math", 1, 1, operation="GREATER_THAN")
            self._feed(test.inputs[1], source.alpha_cutoff)
            self._feed(target, test.outputs[0])
            target = test.inputs[0]
        self._feed(target, opacity)
        self._allow_keys("color", [Keyable(holder or target, None, 3)])

    def add_glow(self) -> None:
        source, inputs = self._source, self._shader.inputs
        is_keyed = self._keyed & {"emission", "emission_strength"}
        if not (any(source.emission) or is_keyed) or inputs["Emission Strength"].default_value:
            return
        texture = self._picture(source.emission_texture, 3, "emission_uv_offset")
        factors = [texture.outputs["Color"]] if texture else []
        self._tint(inputs["Emission Color"], factors, source.emission, "emission", 3)
        inputs["Emission Strength"].default_value = source.emission_strength
        self._allow_keys("emission_strength", [Keyable(inputs["Emission Strength"], None, 0)])

    def _data(self, index: int | None, row: int) -> Any:
        if node := self._picture(index, row):
            node.image.colorspace_settings.is_data = True
        return node

    def add_maps(self) -> None:
        source, inputs = self._source, self._shader.inputs
        if normals := self._data(source.normal_texture, 4):
            mapping = self._node("NormalMap", 1, 4)
            self._feed(mapping.inputs["Color"], normals.outputs["Color"])
            self._feed(inputs["Normal"], mapping.outputs["Normal"])
        if specular := self._picture(source.specular_texture, 5):
            self._feed(inputs["Specular Tint"], specular.outputs["Color"])
        if occlusion := self._data(source.occlusion_texture, 6):
            occlusion.name = occlusion.label = records.OCCLUSION
        numbers = {"Metallic": source.metallic, "Roughness": source.roughness}
        for name, number in numbers.items():
            inputs[name].default_value = number
        if packed := self._data(source.metal_roughness_texture, 7):
            channels = self._node("SeparateColor", 2, 7)
            self._feed(channels.inputs[0], packed.outputs["Color"])
            for row, (name, channel) in enumerate((("Metallic", "Blue"), ("Roughness", "Green"))):
                scaled = self._times(channels.outputs[channel], numbers[name], 1, 7 + row)
                self._feed(inputs[name], scaled.outputs[0])

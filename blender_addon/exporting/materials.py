"""Hands materials to the builder, and paints meshes with them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import curves, games, records
from ..library import keyferry
from ..problems import Problem
from . import baking, shaders
from .pictures import Pictures, pixels_of
from .shaders import Look, Picture
from .surfaces import FaceStyle, Surface, corner_colors, read, render_uv_map

_CHANNELS = {"Red": 0, "Green": 1, "Blue": 2, "Alpha": 3}


@dataclass
class Paint:
    """One of the builder's materials, and the UVs that it needs."""

    index: int = -1
    material: Any = None
    """The one in Blender, if its keys apply."""
    look: Look | None = None
    baked_uvs: Any = None
    has_own_colors: bool = False
    """The mesh's colours are part of its pictures."""


class Materials:
    def __init__(
        self, builder: keyferry.Builder, game: games.Game, problems: list[Problem]
    ) -> None:
        self._builder, self._game, self._problems = builder, game, problems
        self._pictures = Pictures(builder, problems)
        self._looks: dict[Any, Look] = {}
        self._paints: dict[Any, Paint] = {(None, None, None): Paint()}
        self.used: dict[Any, dict[int, Paint]] = {}
        """By the object that shows them."""

    def paint(self, surface: Surface, mesh: Any, slots: list[Any], obj: Any) -> None:
        """Gives the surface of an object's evaluated mesh its materials, UVs and colours."""
        slots = slots or [None]
        in_slots = read(mesh.polygons, "material_index", np.int32).clip(0, len(slots) - 1)
        styling = self._game.styling(mesh)
        styles: list[Any] = styling.styles if styling else [None]
        groups = in_slots * len(styles) + (styling.of_faces if styling else 0)
        of_triangles = groups[read(mesh.loop_triangles, "polygon_index", np.int32)]
        of_corners = np.repeat(groups, read(mesh.polygons, "loop_total", np.int32))

        if styling and styling.colors is not None:
            surface.colors = styling.colors
        elif attributes := mesh.color_attributes:
            surface.colors = corner_colors(mesh, attributes[max(attributes.render_color_index, 0)])
        for group in np.unique(groups).tolist():
            material, style = slots[group // len(styles)], styles[group % len(styles)]
            paint = self._paint_for(material, style, obj, mesh, groups == group)
            self.used.setdefault(obj, {})[paint.index] = paint
            surface.materials[of_triangles == group] = paint.index
            corners = of_corners == group
            if (uvs := _uvs(paint, mesh)) is not None:
                if surface.uvs is None:
                    surface.uvs = np.zeros((len(of_corners), 2), np.float32)
                surface.uvs[corners] = uvs[corners] * (1, -1) + (0, 1)
            if surface.colors is not None and paint.has_own_colors:
                surface.colors[corners] = 1
            elif surface.colors is not None and not styling and (named := _colors(paint, mesh)):
                surface.colors[corners] = corner_colors(mesh, named)[corners]

    def _paint_for(
        self, material: Any, style: FaceStyle | None, obj: Any, mesh: Any, faces: Any
    ) -> Paint:
        material = None if style and style.is_blank else material
        if material and material not in self._looks:
            self._looks[material] = shaders.look_of(material)
        look = self._looks.get(material)
        # A baked picture fits one mesh only.
        key = material, style, obj if look and look.must_bake else None
        if key not in self._paints:
            paint = Paint(material=material, look=look)
            fields = self._fields(paint, obj, mesh, faces) if material else {"extras": {}}
            name = records.name_of(material) if material else ""
            if style:
                name = name or style.name
                _restyle(fields, style)
            paint.index = self._builder.add_material(name, **fields)
            self._paints[key] = paint
        return self._paints[key]

    def _fields(self, paint: Paint, obj: Any, mesh: Any, faces: Any) -> dict[str, Any]:
        material, look = paint.material, paint.look
        assert look
        extras = records.extras_of(material)
        for game in games.every():
            game.export_material(material, extras)
        main, values = look.main_picture, channels_of(look)
        fields = {
            "color": values["color"],
            "texture": self._image(look.color.picture, obj),
            "metallic": shaders.number(look.input("Metallic"), 0),
            "roughness": shaders.number(look.input("Roughness"), 1),
            "alpha": _alpha_mode(material, look),
            "alpha_cutoff": 0.5 if look.cutoff is None else look.cutoff,
            "double_sided": not material.use_backface_culling,
            "unlit": look.is_unlit,
            "wrap": [main.wrap if main else "repeat"] * 2,
            "extras": extras,
        }
        if look.emission_strength or curves.changing(material.node_tree):
            fields["emission"] = values["emission"]
            fields["emission_strength"] = values["emission_strength"][0]
            fields["emission_texture"] = self._image(look.emission.picture, obj)
        baked = self._bake(paint, obj, mesh, faces) if look.must_bake else None
        if baked:
            fields |= self._baked_fields(f"{obj.name} {material.name}", look, baked)
        if not baked or baked.keeps_uvs:
            fields |= self._maps(material, look, obj)
        elif shaders.picture_at(look.input("Normal")):
            message = "is baked onto new UVs, which its normal map does not fit"
            self._warn(material, obj, message, "unwrap the mesh so that no faces overlap")
        return fields

    def _warn(self, material: Any, obj: Any, message: str, help_text: str) -> None:
        message = f'the material "{material.name}" of "{obj.name}" {message}'
        self._problems.append(Problem("not-carried", "warning", message, help_text, obj.name))

    def _image(self, picture: Picture | None, obj: Any) -> int | None:
        return self._pictures.index(picture and picture.node.image, obj)

    def _bake(self, paint: Paint, obj: Any, mesh: Any, faces: Any) -> baking.Baked | None:
        material = paint.material
        try:
            baked = baking.bake(obj, mesh, material, faces)
        except RuntimeError as error:
            message = f"cannot be baked, so its pattern is lost: {str(error).strip()}"
            self._warn(material, obj, message, "connect one image to Base Color")
            return None
        paint.baked_uvs = baked.uvs
        assert paint.look
        color = paint.look.color
        kinds = {node.type for node in shaders.nodes_of(material)}
        paint.has_own_colors = color.must_bake and bool(kinds & {"VERTEX_COLOR", "ATTRIBUTE"})
        if color.must_bake and not color.socket and shaders.is_see_through(material):
            help_text = "give its transparency to the Alpha of one Principled BSDF, in no group"
            self._warn(material, obj, "is baked without its transparency", help_text)
        side = len(next(iter(baked.pixels.values())))
        message = (
            f'the material "{material.name}" of "{obj.name}" is baked to {side} by {side} pixels'
        )
        self._problems.append(Problem("baked", "note", message, "", obj.name))
        return baked

    def _baked_fields(self, name: str, look: Look, baked: baking.Baked) -> dict[str, Any]:
        fields: dict[str, Any] = {"wrap": ["clamp"] * 2}
        color, opacity, emission = (baked.pixels.get(layer) for layer in look.layers)
        if opacity is not None:
            color = np.full_like(opacity, 255) if color is None else color.copy()
            color[..., 3] = opacity[..., 0] if look.opacity.factor > 0 else 255 - opacity[..., 0]
        if color is not None:
            fields["texture"] = self._pictures.add_pixels(name, color)
        if emission is not None and emission[..., :3].any():
            fields["emission_texture"] = self._pictures.add_pixels(f"{name} glow", emission)
        elif emission is not None:
            fields["emission"] = (0, 0, 0)
        return fields

    def _maps(self, material: Any, look: Look, obj: Any) -> dict[str, Any]:
        nodes = material.node_tree.nodes if look.shader else {}
        occlusion = getattr(nodes.get(records.OCCLUSION), "image", None)
        return {
            "normal_texture": self._image(shaders.picture_at(look.input("Normal")), obj),
            "specular_texture": self._image(shaders.picture_at(look.input("Specular Tint")), obj),
            "occlusion_texture": self._pictures.index(occlusion, obj),
            **self._metal_and_roughness(material, look, obj),
        }

    def _metal_and_roughness(self, material: Any, look: Look, obj: Any) -> dict[str, Any]:
        """They share one picture, in which roughness is green and metal is blue."""
        found = {
            place: (name.lower(), *read)
            for place, name in ((1, "Roughness"), (2, "Metallic"))
            if (read := _channel_at(look.input(name)))
        }
        if not found:
            return {}
        fields: dict[str, Any] = {name: factor for name, _, _, factor in found.values()}
        images = list({image for _, image, _, _ in found.values()})
        if len(found) == 2 and len(images) == 1 and all(found[at][2] == at for at in found):
            return fields | {"metal_roughness_texture": self._pictures.index(images[0], obj)}
        width, height = np.max([image.size for image in images], axis=0)
        packed = np.full((height, width, 4), 255, np.uint8)
        for place, (_, image, channel, _) in found.items():
            rows = np.arange(height) * image.size[1] // height
            columns = np.arange(width) * image.size[0] // width
            packed[..., place] = pixels_of(image)[..., channel][np.ix_(rows, columns)]
        index = self._pictures.add_pixels(f"{material.name} metal", packed)
        return fields | {"metal_roughness_texture": index}


def channels_of(look: Look) -> dict[str, Any]:
    """The values that keys can change, but for the offsets of pictures."""
    emission = np.maximum(look.emission.factor, 0)
    excess = max(emission.max(), 1)
    return {
        "color": np.append(look.color.factor, abs(look.opacity.factor)).clip(0, 1),
        "emission": emission / excess,
        "emission_strength": np.array([look.emission_strength * excess]),
    }


def _channel_at(socket: Any) -> tuple[Any, int, float] | None:
    """The image behind a number, which of its channels it is, and what that is multiplied by."""
    picture = shaders.picture_at(socket)
    if not picture or not all(picture.node.image.size):
        return None
    fed, factor = shaders.source(socket), 1.0
    if fed.node.type == "MATH" and fed.node.operation == "MULTIPLY":
        factor = shaders.number(fed.node.inputs[1], 1)
        fed = shaders.source(fed.node.inputs[0]) or fed
    return picture.node.image, _CHANNELS.get(fed.name, 1), factor


def _alpha_mode(material: Any, look: Look) -> str:
    if look.cutoff is not None:
        return "mask"
    opacity = look.opacity
    paths = {socket.path_from_id("default_value") for socket in opacity.constants}
    fades = any(curve.data_path in paths for curve in curves.changing(material.node_tree)) or any(
        curves.address(curve) == "diffuse_color[3]" and not look.shader
        for curve in curves.changing(material)
    )
    return "blend" if fades or opacity.factor < 1 or shaders.source(opacity.socket) else "opaque"


def _restyle(fields: dict[str, Any], style: FaceStyle) -> None:
    extras = fields["extras"]
    for game, own in style.extras.items():
        extras[game] = records.entry(extras, game) | own
    fields["double_sided"] = style.is_double_sided
    if style.is_blended:
        fields["alpha"] = "blend"


def _colors(paint: Paint, mesh: Any) -> Any:
    """The colour attribute that this paint asks for by name, if the mesh has it."""
    return paint.look and mesh.color_attributes.get(paint.look.color.attribute)


def _uvs(paint: Paint, mesh: Any) -> Any:
    """Of all corners, where this paint looks its pictures up."""
    if paint.baked_uvs is not None and len(paint.baked_uvs) == len(mesh.loops):
        return paint.baked_uvs
    picture = paint.look and paint.look.main_picture
    layer = (picture and mesh.uv_layers.get(picture.uv_map)) or render_uv_map(mesh)
    if not layer:
        return None
    uvs = read(layer.uv, "vector", np.float32, 2)
    return uvs @ picture.matrix[:, :2].T + picture.matrix[:, 2] if picture else uvs

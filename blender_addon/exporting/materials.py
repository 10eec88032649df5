"""Hands materials and their images to the builder."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import games, records
from ..library import keyferry
from ..problems import Problem
from .losses import changing

_PASSED_AS_THEY_ARE = {"PNG", "JPEG", "BMP", "TARGA", "TARGA_RAW", "WEBP"}
_COLOR_INPUTS = {
    "BSDF_PRINCIPLED": "Base Color",
    "BSDF_DIFFUSE": "Color",
    "EMISSION": "Color",
    "BACKGROUND": "Color",
}
_WHITE = (1.0, 1.0, 1.0)


class Materials:
    def __init__(self, builder: keyferry.Builder, problems: list[Problem]) -> None:
        self._builder, self._problems = builder, problems
        self._materials: dict[Any, int] = {None: -1}
        self._images: dict[Any, int | None] = {None: None}

    def index(self, material: Any, user: Any) -> int:
        """The builder's number for a material of the object `user`; -1 for an empty slot."""
        if material not in self._materials:
            self._materials[material] = self._add(material, user)
        return self._materials[material]

    def _add(self, material: Any, user: Any) -> int:
        extras = records.extras_of(material)
        for game in games.every():
            game.export_material(material, extras)
        if changing(material) or changing(material.node_tree):
            message = f'the material "{material.name}" has keys or drivers, which are left out'
            help_text = "to make a part come and go, key its Disable in Renders instead"
            self._problems.append(Problem("not-carried", "warning", message, help_text, user.name))
        shader = _shader(material)
        plain = {
            "color": tuple(material.diffuse_color),
            "alpha": "blend" if material.diffuse_color[3] < 1 else "opaque",
        }
        return self._builder.add_material(
            records.name_of(material),
            double_sided=not material.use_backface_culling,
            extras=extras,
            **self._surface(material, shader, user) if shader else plain,
        )

    def _surface(self, material: Any, shader: Any, user: Any) -> dict[str, Any]:
        color = shader.inputs[_COLOR_INPUTS[shader.type]]
        painted = [
            node
            for node in _upstream(color)
            if node.type.startswith("TEX_") and node.type != "TEX_COORD"
        ]
        is_mapped = any(node.type == "MAPPING" and _moves(node) for node in _upstream(color))
        if is_mapped or len(painted) > 1 or any(node.type != "TEX_IMAGE" for node in painted):
            message = (
                f'the material "{material.name}" mixes, moves or computes its texture, '
                "which is lost"
            )
            help_text = "bake it to an image, and connect that to Base Color"
            self._problems.append(Problem("not-carried", "warning", message, help_text, user.name))
        opacity, alpha, cutoff = _opacity(shader.inputs.get("Alpha"))
        return {
            "color": (*_factor(color), opacity),
            "texture": self._image(_first_image(color), user),
            "normal_texture": self._image(_first_image(shader.inputs.get("Normal")), user),
            "metallic": _number(shader.inputs.get("Metallic"), 0.0),
            "roughness": _number(shader.inputs.get("Roughness"), 1.0),
            "alpha": alpha,
            "alpha_cutoff": cutoff,
            "unlit": shader.type in ("EMISSION", "BACKGROUND") or bool(material.get(records.UNLIT)),
        }

    def _image(self, image: Any, user: Any) -> int | None:
        if image not in self._images:
            self._images[image] = self._add_image(image, user)
        return self._images[image]

    def _add_image(self, image: Any, user: Any) -> int | None:
        name = records.name_of(image)
        if data := _file_content(image):
            return self._builder.add_image(name, data)
        width, height = image.size
        if not width or not height:
            message = f'the image "{image.name}" is missing, so "{user.name}" goes without it'
            help_text = "use File > External Data > Find Missing Files"
            self._problems.append(
                Problem("unreadable-texture", "warning", message, help_text, user.name)
            )
            return None
        pixels = np.empty((height, width, image.channels), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        rgba = np.ones((height, width, 4), np.float32)
        rgba[..., : max(image.channels, 3)] = pixels[::-1].clip(0, 1)
        if image.is_float and not image.colorspace_settings.is_data:
            linear = rgba[..., :3]
            rgba[..., :3] = np.where(
                linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055
            )
        return self._builder.add_image(
            name, (rgba * 255).round().astype(np.uint8), width=width, height=height
        )


def _file_content(image: Any) -> bytes:
    """The image as its file holds it, unless it was painted on or is in a form that games do not
    read.
    """
    if image.source != "FILE" or image.is_dirty or image.file_format not in _PASSED_AS_THEY_ARE:
        return b""
    # Blender knows an image's form only once it has loaded it.
    if not image.size[0] or image.file_format not in _PASSED_AS_THEY_ARE:
        return b""
    if image.packed_file:
        return bytes(image.packed_file.data)
    try:
        return Path(bpy.path.abspath(image.filepath, library=image.library)).read_bytes()
    except OSError:
        return b""


def _shader(material: Any) -> Any:
    uses_nodes = bpy.app.version >= (5, 0) or material.use_nodes
    output = (
        material.node_tree.get_output_node("ALL") if uses_nodes and material.node_tree else None
    )
    shaders = [
        node
        for node in _upstream(output and output.inputs["Surface"])
        if node.type in _COLOR_INPUTS
    ]
    return shaders[0] if shaders else None


def _upstream(socket: Any) -> list[Any]:
    """The nodes that feed a socket, nearest first."""
    nodes = [link.from_node for link in socket.links] if socket else []
    for node in nodes:
        feeding = (
            link.from_node for source in node.inputs for link in source.links if not link.is_muted
        )
        nodes += [other for other in dict.fromkeys(feeding) if other not in nodes]
    return nodes


def _moves(mapping: Any) -> bool:
    still = {"Location": (0, 0, 0), "Rotation": (0, 0, 0), "Scale": (1, 1, 1)}
    return any(
        tuple(socket.default_value) != still[socket.name]
        for socket in mapping.inputs
        if socket.name in still
    )


def _first_image(socket: Any) -> Any:
    return next(
        (node.image for node in _upstream(socket) if node.type == "TEX_IMAGE" and node.image), None
    )


def _number(socket: Any, otherwise: float) -> float:
    return float(socket.default_value) if socket and not socket.is_linked else otherwise


def _factor(socket: Any) -> tuple[float, ...]:
    """The constant colour at a socket, or the one that multiplies its texture."""
    if not socket.is_linked:
        return tuple(socket.default_value[:3])
    node = socket.links[0].from_node
    if node.type == "RGB":
        return tuple(node.outputs[0].default_value[:3])
    if node.type in ("MIX", "MIX_RGB") and node.blend_type == "MULTIPLY":
        factors = [
            _factor(source) for source in node.inputs if source.enabled and source.type == "RGBA"
        ]
        return tuple(np.prod([_WHITE, *factors], axis=0).tolist())
    return _WHITE


def _opacity(socket: Any) -> tuple[float, str, float]:
    """The constant opacity, what alpha means, and the cutoff of a mask."""
    if not socket or not socket.is_linked:
        opacity = _number(socket, 1.0)
        return opacity, "blend" if opacity < 1 else "opaque", 0.5
    operations = {node.operation: node for node in _upstream(socket) if node.type == "MATH"}
    opacity = _number(operations["MULTIPLY"].inputs[1], 1.0) if "MULTIPLY" in operations else 1.0
    if test := operations.get("GREATER_THAN") or operations.get("LESS_THAN"):
        return opacity, "mask", _number(test.inputs[1], 0.5)
    return opacity, "mask" if "ROUND" in operations else "blend", 0.5

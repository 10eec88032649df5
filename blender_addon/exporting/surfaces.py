"""A Blender mesh as the arrays that the builder takes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..records import Extras


@dataclass
class Surface:
    """Normals, UVs and colours are per corner, and materials per triangle."""

    positions: NDArray[np.float32]
    corners: NDArray[np.int32]
    triangles: NDArray[np.int32]
    normals: NDArray[np.float32]
    materials: NDArray[np.int32]
    uvs: NDArray[np.float32] | None = None
    colors: NDArray[np.float32] | None = None
    joints: NDArray[np.uint16] | None = None
    weights: NDArray[np.float32] | None = None
    morphs: NDArray[np.float32] | None = None

    @staticmethod
    def of(mesh: Any) -> "Surface":
        """Its shape, with no paint yet."""
        return Surface(
            read(mesh.vertices, "co", np.float32, 3),
            read(mesh.loops, "vertex_index", np.int32),
            read(mesh.loop_triangles, "loops", np.int32, 3),
            read(mesh.corner_normals, "vector", np.float32, 3),
            np.full(len(mesh.loop_triangles), -1, np.int32),
        )


@dataclass(frozen=True)
class FaceStyle:
    """What a game's own attributes say about some faces, over their material."""

    name: str
    """For faces without a material."""
    key: tuple[Any, ...]
    """Tells it from the others."""
    extras: Extras = field(compare=False)
    is_blank: bool
    """The material has no say in their colour."""
    is_double_sided: bool
    is_blended: bool


@dataclass
class Styling:
    """The styles of a mesh's faces."""

    styles: list[FaceStyle]
    of_faces: NDArray[np.intp]
    """Each face's place in `styles`."""
    colors: NDArray[np.float32] | None
    """Of each corner, in place of the mesh's own."""


def read(items: Any, name: str, kind: type, width: int = 1) -> Any:
    values: Any = np.empty((len(items), width), kind)
    if len(items):
        items.foreach_get(name, values.ravel())
    return values if width > 1 else values.ravel()


def render_uv_map(mesh: Any) -> Any:
    layers = mesh.uv_layers
    return next((layer for layer in layers if layer.active_render), layers[0] if layers else None)


def corner_colors(mesh: Any, attribute: Any, name: str = "color") -> Any:
    colors = read(attribute.data, name, np.float32, 4)
    is_on_points = attribute.domain == "POINT"
    return colors[read(mesh.loops, "vertex_index", np.int32)] if is_on_points else colors

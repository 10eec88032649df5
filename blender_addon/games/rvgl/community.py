"""Working beside the community's Re-Volt add-on: its mesh attributes, and its export of
the world.
"""

import re
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ...exporting.scope import tree_of
from ...exporting.surfaces import FaceStyle, Styling, corner_colors, read
from ...problems import Problem, counted

_QUAD, _DOUBLE_SIDED, _TRANSLUCENT = 0x1, 0x2, 0x4
_KEPT_OUT = "is_bbox"
"""The custom property with which its world and collision exports skip a mesh."""
_PAGES, _NO_PAGE = "Texture Number", -1
_ITS_MATERIALS = re.compile(r"(\.bmp|_Col|_Alpha|_Env|_RGBModelColor|_NCP)(\.\d+)?$", re.IGNORECASE)
"""The names of the materials through which it shows its attributes."""


def _layer(mesh: Any, name: str, *kinds: str) -> Any:
    found = mesh.attributes.get(name)
    return found if found and found.data_type in kinds else None


def _face_numbers(mesh: Any, name: str) -> Any:
    layer = _layer(mesh, name, "INT")
    return read(layer.data, "value", np.int32) if layer and layer.domain == "FACE" else None


def styling(mesh: Any) -> Styling | None:
    """The flags, pages, colours and alpha that it keeps on a mesh, if it does."""
    flags, pages = _face_numbers(mesh, "Type"), _face_numbers(mesh, _PAGES)
    has_pages = pages is not None and bool((pages != _NO_PAGE).any())
    has_colors = pages is not None and any(name in mesh.attributes for name in ("Col", "Alpha"))
    if flags is None and not (has_pages or has_colors):
        return None
    count = len(mesh.polygons)
    flags = np.zeros(count, np.int32) if flags is None else flags & 0xFFFF & ~_QUAD
    pages = np.full(count, _NO_PAGE) if pages is None else pages.clip(_NO_PAGE)
    kinds, of_faces = np.unique(np.c_[flags, pages], axis=0, return_inverse=True)
    colors = _colors(mesh)
    is_painted = colors is not None and bool((colors[:, :3] < 1).any())
    styles = [_style(own_flags, page, is_painted) for own_flags, page in kinds.tolist()]
    return Styling(styles, of_faces.ravel(), colors)


def _style(flags: int, page: int, is_painted: bool) -> FaceStyle:
    fields: dict[str, Any] = {"flags": flags}
    if page >= 0:
        fields["page"] = page
    elif not is_painted:
        # The add-on gives its attributes to any mesh that is edited, so they are no choice yet.
        fields["shaded"] = True
    return FaceStyle(
        name=f"Page {page}" if page >= 0 else "Untextured",
        key=tuple(fields.items()),
        extras={"rvgl": fields},
        is_blank=page >= 0,
        is_double_sided=bool(flags & _DOUBLE_SIDED),
        is_blended=bool(flags & _TRANSLUCENT),
    )


def _colors(mesh: Any) -> Any:
    color, alpha = (_layer(mesh, name, "BYTE_COLOR", "FLOAT_COLOR") for name in ("Col", "Alpha"))
    if not (color or alpha):
        return None
    colors = corner_colors(mesh, color) if color else np.ones((len(mesh.loops), 4), np.float32)
    colors[:, 3] = corner_colors(mesh, alpha, "color_srgb")[:, 0] if alpha else 1
    return colors


def _in_its_world(objects: Any) -> list[Any]:
    meshes = (obj for obj in objects if obj.type == "MESH" and not obj.library)
    return [obj for obj in meshes if not obj.get(_KEPT_OUT)]


def frozen_props(objects: list[Any]) -> Iterator[Problem]:
    """Its exports take every mesh as it stands, so a prop would be in the track twice."""
    if not hasattr(bpy.types.Scene, "texture_animations"):
        return
    if props := _in_its_world(objects):
        others = f" and {counted(len(props) - 1, 'other object')}" if props[1:] else ""
        message = (
            f'the Re-Volt add-on would also export "{props[0].name}"{others} as part of the '
            "world, standing still"
        )
        help_text = "mark them as boundary boxes, which it skips unless it exports with WorldCut"
        yield Problem("frozen-in-world", "warning", message, help_text, tree_of(props[0]).name)


def keep_out_of_world(objects: list[Any]) -> None:
    for obj in _in_its_world(objects):
        obj[_KEPT_OUT] = True
        if hasattr(obj, _KEPT_OUT):
            setattr(obj, _KEPT_OUT, True)
        if _PAGES not in obj.data.attributes and not obj.data.library:
            # Its exports give page 0 to every mesh that has no pages, even to one that they skip.
            layer = obj.data.attributes.new(_PAGES, "INT", "FACE")
            layer.data.foreach_set("value", np.full(len(layer.data), _NO_PAGE, np.int32))


def _overruled_faces(mesh: Any) -> Any:
    """Those on page 0, which it gives to faces unasked, that show a material of the artist's."""
    pages = _face_numbers(mesh, _PAGES)
    if pages is None or len(pages) != len(mesh.polygons) or not mesh.materials:
        return np.zeros(0, bool)
    is_own = np.array([bool(one) and not _ITS_MATERIALS.search(one.name) for one in mesh.materials])
    slots = read(mesh.polygons, "material_index", np.int32).clip(0, len(is_own) - 1)
    return (pages == 0) & is_own[slots]


def overruled_materials(objects: list[Any]) -> Iterator[Problem]:
    users = {obj.data: obj for obj in reversed(objects) if obj.type == "MESH"}
    for obj in reversed(users.values()):
        if _overruled_faces(obj.data).any():
            message = (
                f'"{obj.name}" shows the track\'s first texture page instead of its material, '
                "because the Re-Volt add-on's Texture Number of its faces is 0"
            )
            help_text = "set that number to -1 to use the material"
            yield Problem("page-over-material", "warning", message, help_text, obj.name)


def use_own_materials(mesh: Any) -> None:
    if (faces := _overruled_faces(mesh)).any():
        pages = np.where(faces, _NO_PAGE, _face_numbers(mesh, _PAGES))
        mesh.attributes[_PAGES].data.foreach_set("value", pages.astype(np.int32))

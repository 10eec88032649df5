"""What the add-on shows beside the artist's work, and takes away again without a trace."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

_KINDS = (
    "objects",
    "meshes",
    "hair_curves",
    "node_groups",
    "armatures",
    "actions",
    "materials",
    "images",
    "collections",
)


def _blocks() -> set[Any]:
    return {block for kind in _KINDS for block in getattr(bpy.data, kind)}


@contextmanager
def marked_as(context: Any, mark: str) -> Iterator[None]:
    """Marks all that is made meanwhile, and leaves the selection as it was."""
    before = _blocks()
    active, selected = context.view_layer.objects.active, set(context.selected_objects)
    try:
        yield
    finally:
        for block in _blocks() - before:
            block[mark] = True
        for obj in set(context.selected_objects) - selected:
            obj.select_set(False)
        context.view_layer.objects.active = active


def remove(mark: str) -> None:
    """What the artist has put to use in their own work stays."""
    marked = {block for block in _blocks() if mark in block}
    lendable = [one for one in marked if isinstance(one, bpy.types.Material | bpy.types.Image)]
    users = bpy.data.user_map(subset=lendable) if lendable else {}
    # Materials come first, since one that stays keeps its images.
    for block in sorted(lendable, key=lambda one: isinstance(one, bpy.types.Image)):
        if users[block] - marked:
            marked.remove(block)
            del block[mark]
    bpy.data.batch_remove(marked)


def collection_of(scene: Any, mark: str) -> Any:
    return next((child for child in scene.collection.children_recursive if mark in child), None)


def corners_of(objects: list[Any]) -> Any:
    """Of the objects' boxes, in the world."""
    boxes = (
        np.c_[np.array(obj.bound_box), np.ones(8)] @ np.array(obj.matrix_world).T for obj in objects
    )
    return np.concatenate(list(boxes))[:, :3]


def viewport(context: Any) -> Any:
    """The 3D viewport that the artist works in, if there is a window."""
    if bpy.app.background or not context.screen:
        return None
    areas = [area for area in context.screen.areas if area.type == "VIEW_3D"]
    if context.area in areas:
        return context.area.spaces.active
    return max(areas, key=lambda area: area.width * area.height).spaces.active if areas else None


def show_materials(space: Any) -> None:
    if space and space.shading.type == "SOLID":
        space.shading.type = "MATERIAL"


def bring_into_view(space: Any, points: Any) -> None:
    """Moves the view only if some of the points are outside it."""
    view = space.region_3d
    seen = np.c_[points, np.ones(len(points))] @ np.array(view.perspective_matrix).T
    # The sidebar covers the right of the view.
    is_inside = (np.abs(seen[:, :3]) < seen[:, 3:]).all() and (seen[:, 0] < 0.5 * seen[:, 3]).all()
    if is_inside or view.view_perspective == "CAMERA":
        return
    size = float(np.linalg.norm(np.ptp(points, axis=0)))
    middle = Vector((points.min(axis=0) + points.max(axis=0)) / 2)
    view.view_location = middle + view.view_rotation @ Vector((0.2 * size, 0, 0))
    view.view_distance = 1.4 * size
    space.clip_end = max(space.clip_end, 4 * size)

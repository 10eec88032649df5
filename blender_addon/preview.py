"""A ghost of the exported result, played from the written files."""

import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from . import games, scenery
from .exporting import Export
from .exporting.scope import tree_of
from .importing import Model
from .importing.materials import Made, make_materials
from .library import keyferry
from .problems import Outcome
from .records import PREVIEW
from .timebase import metres_per_unit
from .work import Steps

_NAME = "Keyferry Preview"
_COLOR = (0.1, 0.65, 1.0, 0.6)
_GAP = 1.15
"""How far the ghost stands from the original, in widths of the model."""


def ghost_in(scene: Any) -> Any:
    """The object that the ghost hangs from, if there is one."""
    collection = scenery.collection_of(scene, PREVIEW)
    return collection and next((obj for obj in collection.objects if not obj.parent), None)


def remove() -> None:
    scenery.remove(PREVIEW)


def show(context: Any, export: Export) -> Steps[Outcome]:
    """Exports to a folder of its own, so that the artist's track stays as it is, and imports what
    was written.
    """
    with tempfile.TemporaryDirectory(prefix="keyferry-") as folder:
        path = export.scratch_destination(Path(folder))
        target, options = export.request.target, export.request.options
        for name in games.of(target).place_options:
            options.pop(name, None)
        outcome = yield from export.write("preview", path)
        outcome.outputs.clear()
        remove()
        if not outcome.with_severity("error"):
            unit = metres_per_unit(context.scene)
            # What was written at another scale, or for a base model, must be read so.
            shared = {name: value for name, value in options.items() if name in target.read_options}
            with keyferry.Scene.load(
                path, from_=target.name, up="z", unit=unit, options=shared
            ) as scene:
                _add_ghost(context, export, scene)
    return outcome


def _add_ghost(context: Any, export: Export, scene: keyferry.Scene) -> None:
    settings, space = context.scene.keyferry, scenery.viewport(context)
    is_ghostly = settings.preview_look == "GHOST"
    with scenery.marked_as(context, PREVIEW):
        paint = _ghostly_material() if is_ghostly else None
        materials = (
            [Made(paint)] * len(scene.materials)
            if paint
            else make_materials(scene, as_in_game=True)
        )
        sources = (export.clips_called(clip.name) for clip in scene.clips)
        frames = [found[0].start if found else context.scene.frame_start for found in sources]
        model = Model(context, _NAME, scene, export.request.target, materials, frames, True)
        anchor = bpy.data.objects.new(_NAME, None)
        for obj in model.collection.objects:
            obj.parent, obj.hide_select = obj.parent or anchor, True
            if paint:
                _make_ghostly(obj, paint)
        model.collection.objects.link(anchor)
        model.collection.hide_render = True
    if not is_ghostly:
        scenery.show_materials(space)
    corners = scenery.corners_of(_tree_in_focus(context, export.objects))
    if settings.preview_place == "BESIDE":
        anchor.location = _beside(corners, space)
    if space:
        scenery.bring_into_view(space, np.r_[corners, corners + anchor.location])


def _ghostly_material() -> Any:
    material = bpy.data.materials.new(_NAME)
    material.diffuse_color = _COLOR
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value = _COLOR
    shader.inputs["Alpha"].default_value = _COLOR[3]
    material.surface_render_method = "BLENDED"
    return material


def _make_ghostly(obj: Any, paint: Any) -> None:
    """Also where the game's file has no material."""
    obj.color = _COLOR
    if obj.type == "MESH":
        obj.data.materials.clear()
        obj.data.materials.append(paint)
    groups = (modifier.node_group for modifier in obj.modifiers if modifier.type == "NODES")
    for node in (node for group in groups for node in group.nodes if node.type == "SET_MATERIAL"):
        node.inputs["Material"].default_value = paint


def _tree_in_focus(context: Any, objects: list[Any]) -> list[Any]:
    """The active object's tree, else the one nearest to the middle of the view. A whole track's
    width would put the ghost out of sight.
    """
    trees: dict[Any, list[Any]] = {}
    for obj in objects:
        if obj.data or obj.instance_collection or obj.children:
            trees.setdefault(tree_of(obj), []).append(obj)
    if context.object and (active := trees.get(tree_of(context.object))):
        return active
    space = scenery.viewport(context)
    middle = space.region_3d.view_location if space else Vector()
    nearest = min(
        trees, key=lambda root: (root.matrix_world.translation - middle).length, default=None
    )
    return trees.get(nearest, objects)


def _beside(corners: Any, space: Any) -> Any:
    """To the right on the screen, by the longest side: a part that spins can reach that far."""
    right = space.region_3d.view_rotation @ Vector((1, 0, 0)) if space else Vector((1, 0, 0))
    return right * _GAP * (float(np.ptp(corners, axis=0).max()) or 1.0)

"""A ghost of the exported result, played from the written files beside the original."""

import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from . import games
from .exporting import Export
from .importing import Model
from .library import keyferry
from .problems import Outcome
from .records import PREVIEW
from .timebase import metres_per_unit

_NAME = "Keyferry Preview"
_COLOR = (0.1, 0.65, 1.0, 0.6)
_KINDS = ("objects", "meshes", "armatures", "actions", "materials", "collections")
_GAP = 1.15
"""How far the ghost stands from the original, in widths of the model."""


def ghost_in(scene: Any) -> Any:
    """The object that the ghost hangs from, if there is one."""
    collection = next((child for child in scene.collection.children if PREVIEW in child), None)
    return collection and next((obj for obj in collection.objects if not obj.parent), None)


def remove() -> None:
    bpy.data.batch_remove(
        [block for kind in _KINDS for block in getattr(bpy.data, kind) if PREVIEW in block]
    )


def show(context: Any, export: Export) -> Outcome:
    """Exports to a folder of its own, so that the artist's track stays as it is, and imports what
    was written.
    """
    with tempfile.TemporaryDirectory(prefix="keyferry-") as folder:
        path = export.scratch_destination(Path(folder))
        target, options = export.request.target, export.request.options
        for name in games.of(target).place_options:
            options.pop(name, None)
        outcome = export.write("preview", path)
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
    before = {block for kind in _KINDS for block in getattr(bpy.data, kind)}
    active, selected = context.view_layer.objects.active, list(context.selected_objects)
    try:
        material = _ghostly_material()
        sources = (export.clips_called(clip.name) for clip in scene.clips)
        frames = [found[0].start if found else context.scene.frame_start for found in sources]
        model = Model(
            context, _NAME, scene, export.request.target, [material] * len(scene.materials), frames
        )
        _dress(model.collection, material, _width(export.objects))
    finally:
        for block in {block for kind in _KINDS for block in getattr(bpy.data, kind)} - before:
            block[PREVIEW] = True
        for obj in set(context.selected_objects) - set(selected):
            obj.select_set(False)
        context.view_layer.objects.active = active


def _ghostly_material() -> Any:
    material = bpy.data.materials.new(_NAME)
    material.diffuse_color = _COLOR
    for shader in (
        node for node in getattr(material.node_tree, "nodes", ()) if node.type == "BSDF_PRINCIPLED"
    ):
        shader.inputs["Base Color"].default_value, shader.inputs["Alpha"].default_value = (
            _COLOR,
            _COLOR[3],
        )
    return material


def _dress(collection: Any, material: Any, width: float) -> None:
    anchor = bpy.data.objects.new(_NAME, None)
    anchor.location.x = _GAP * width
    for obj in collection.objects:
        obj.parent, obj.color, obj.hide_select = obj.parent or anchor, _COLOR, True
        if obj.type == "MESH":
            obj.data.materials.clear()
            obj.data.materials.append(material)
    collection.objects.link(anchor)
    collection.hide_render = True


def _width(objects: list[Any]) -> float:
    """The longest side of the objects' bounds: a part that spins can reach that far along X."""
    corners = [
        np.c_[np.array(obj.bound_box), np.ones(8)] @ np.array(obj.matrix_world).T for obj in objects
    ]
    return float(np.ptp(np.concatenate(corners), axis=0).max()) or 1.0

"""Scenes that were set up before trees had ids and loops of their own keep what they had."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy

from .registration import add_callback

_VERSION = 1


def is_older(scene: Any) -> bool:
    """Also holds for a file that was open already when this add-on was installed."""
    return not scene.keyferry.version and bool(scene.keyferry_export_rvgl.directory)


def mark_current(scene: Any) -> None:
    if not scene.library and scene.keyferry.version != _VERSION:
        scene.keyferry.version = _VERSION


def upgrade(scene: Any) -> None:
    """Writes down the old default, and the name by which a track knows the scene's exports."""
    saved = scene.keyferry_export_rvgl
    if not saved.is_property_set("clips"):
        saved.clips = "SCENE"
    if saved.directory:
        scene.keyferry.former_name = scene.keyferry.export_name or Path(bpy.data.filepath).stem
    mark_current(scene)


def _unmarked_scenes() -> list[Any]:
    """Those that are set up for RVGL, and have no version."""

    def is_set_up(scene: Any) -> bool:
        groups = (scene.keyferry_export_rvgl, scene.keyferry_rvgl)
        return bool(scene.keyferry.clip_name) or any(group.keys() for group in groups)

    own = (scene for scene in bpy.data.scenes if not scene.library)
    return [scene for scene in own if not scene.keyferry.version and is_set_up(scene)]


@bpy.app.handlers.persistent
def _after_loading(*_arguments: Any) -> None:
    for scene in _unmarked_scenes():
        upgrade(scene)


@bpy.app.handlers.persistent
def _before_saving(*_arguments: Any) -> None:
    for scene in _unmarked_scenes():
        if is_older(scene):
            upgrade(scene)
        mark_current(scene)


def register(stack: ExitStack) -> None:
    add_callback(stack, bpy.app.handlers.load_post, _after_loading)
    add_callback(stack, bpy.app.handlers.save_pre, _before_saving)

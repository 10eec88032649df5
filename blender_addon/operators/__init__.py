"""The operators, and the ways to reach them: the File menu, drag and drop, and a collection's
exporters.
"""

from contextlib import ExitStack
from typing import Any

import bpy
from bpy_extras.io_utils import poll_file_object_drop

from ..library import Format, formats
from ..registration import add_callback, add_classes
from . import exports, imports, sidebar

_LEFT_TO_BLENDER = ("gltf", "glb")
"""Dropping these stays with Blender's own importer, which would otherwise turn into a menu."""


def _file_handler(
    name: str, label: str, handled: list[Format], takes_drops: bool, **operators: str
) -> type:
    found = (imports.extensions_of(one) if takes_drops else one.extensions for one in handled)
    extensions = dict.fromkeys(f".{extension}" for own in found for extension in own)
    members = {
        "bl_idname": f"KEYFERRY_FH_{name}",
        "bl_label": label,
        "bl_file_extensions": ";".join(extensions),
        "poll_drop": classmethod(
            lambda _cls, context: takes_drops and bool(poll_file_object_drop(context))
        ),
    }
    return type(f"KEYFERRY_FH_{name}", (bpy.types.FileHandler,), members | operators)


def _drop_handler() -> type:
    """One for all formats: several share `.txt`, and Blender would ask which is meant."""
    games = [source for source in formats().values() if source.name not in _LEFT_TO_BLENDER]
    return _file_handler(
        "drop", "Keyferry", games, True, bl_import_operator="import_scene.keyferry"
    )


def _collection_exporter(target: Format) -> type:
    label, operator = f"Keyferry {target.short_title}", f"export_scene.keyferry_{target.name}"
    return _file_handler(target.name, label, [target], False, bl_export_operator=operator)


def _import_menu(menu: Any, _context: Any) -> None:
    menu.layout.operator("import_scene.keyferry", text="Keyferry: Game Animation (RVGL and others)")


def _export_menu(menu: Any, _context: Any) -> None:
    for target in formats().values():
        place = "folder" if target.main_file else f".{target.extensions[0]}"
        menu.layout.operator(
            f"export_scene.keyferry_{target.name}", text=f"Keyferry: {target.title} ({place})"
        )


def register(stack: ExitStack) -> None:
    add_classes(stack, imports.operator(), _drop_handler(), *sidebar.CLASSES)
    for target in formats().values():
        add_classes(stack, exports.operator_for(target), _collection_exporter(target))
    add_callback(stack, bpy.types.TOPBAR_MT_file_import, _import_menu)
    add_callback(stack, bpy.types.TOPBAR_MT_file_export, _export_menu)

"""The operators, and the ways to reach them: the File menu, drag and drop, and a collection's exporters."""

from contextlib import ExitStack
from typing import Any

import bpy
from bpy_extras.io_utils import poll_file_object_drop

from ..library import Format, formats
from ..registration import add_callback, add_classes
from . import exports, imports, sidebar

_LEFT_TO_BLENDER = ("gltf", "glb")
"""Dropping these stays with Blender's own importer, which would otherwise turn into a menu."""


def _file_handler(target: Format) -> type:
    takes_drops = target.name not in _LEFT_TO_BLENDER
    name = f"KEYFERRY_FH_{target.name}"
    return type(
        name,
        (bpy.types.FileHandler,),
        {
            "bl_idname": name,
            "bl_label": f"Keyferry {target.short_title}",
            "bl_import_operator": "import_scene.keyferry",
            "bl_export_operator": f"export_scene.keyferry_{target.name}",
            "bl_file_extensions": ";".join(f".{extension}" for extension in target.extensions),
            "poll_drop": classmethod(lambda _cls, context: takes_drops and bool(poll_file_object_drop(context))),
        },
    )


def _import_menu(menu: Any, _context: Any) -> None:
    menu.layout.operator("import_scene.keyferry", text="Keyferry: Game Animation (RVGL and others)")


def _export_menu(menu: Any, _context: Any) -> None:
    for target in formats().values():
        place = "folder" if target.main_file else f".{target.extensions[0]}"
        menu.layout.operator(f"export_scene.keyferry_{target.name}", text=f"Keyferry: {target.title} ({place})")


def register(stack: ExitStack) -> None:
    add_classes(stack, imports.operator(), *sidebar.CLASSES)
    for target in formats().values():
        add_classes(stack, exports.operator_for(target), _file_handler(target))
    add_callback(stack, bpy.types.TOPBAR_MT_file_import, _import_menu)
    add_callback(stack, bpy.types.TOPBAR_MT_file_export, _export_menu)

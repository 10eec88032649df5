"""Adds things to Blender, each with its removal, so that disabling the add-on leaves nothing
behind.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import bpy


def add_classes(stack: ExitStack, *classes: type) -> None:
    for added in classes:
        bpy.utils.register_class(added)
        stack.callback(bpy.utils.unregister_class, added)


def add_property(stack: ExitStack, owner: type, name: str, definition: Any) -> None:
    setattr(owner, name, definition)
    stack.callback(delattr, owner, name)


def add_settings(stack: ExitStack, owner: type, name: str, group: type) -> None:
    """Makes a registered property group appear on every `owner` as `name`."""
    add_property(stack, owner, name, bpy.props.PointerProperty(type=group))


def add_callback(stack: ExitStack, menu_or_handlers: Any, callback: Callable[..., None]) -> None:
    menu_or_handlers.append(callback)
    stack.callback(menu_or_handlers.remove, callback)

"""Keyferry for Blender: samples the scene, hands it to the library, and shows what the library
says.

It holds no conversion logic. Formats and their options come from the library's registry.
"""

from contextlib import ExitStack

from . import games, identity, library, operators, panels, problems, settings, upgrading

_registered = ExitStack()


def register() -> None:
    with ExitStack() as stack:
        for module in (library, problems, settings, operators, panels, games, identity, upgrading):
            module.register(stack)
        _registered.push(stack.pop_all())


def unregister() -> None:
    _registered.close()

"""Settings in panels, and their way to and from a game's extras.

A property that was never set stays out of the extras: a game may tell "absent" from "default".
"""

from typing import Any

from .records import Extras, entry
from .timebase import typed

Fields = dict[str, Any]
USUAL = "usual"
"""The choice that leaves the matter to the library."""


def fixed(make: Any, name: str, description: str, **details: Any) -> Any:
    """A property that cannot be keyed, since the game would not play that."""
    return make(name=name, description=description, options=set(), **details)


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return typed(value)
    return value if isinstance(value, (str, int)) else [typed(number) for number in value]


def given(settings: Any, names: dict[str, str]) -> Fields:
    return {
        key: _plain(getattr(settings, name))
        for key, name in names.items()
        if settings.is_property_set(name)
    }


def take(settings: Any, names: dict[str, str], fields: Fields) -> None:
    """Moves fields into properties. One that its property cannot hold stays, for the library to
    judge on export.
    """
    for key in names.keys() & fields.keys():
        try:
            setattr(settings, names[key], fields[key])
        except (TypeError, ValueError):
            continue
        del fields[key]


def same_names(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def export_settings(settings: Any, names: tuple[str, ...], extras: Extras, key: str) -> None:
    """Puts the properties that are set into a game's entry, under their own names."""
    chosen = given(settings, same_names(*names))
    if chosen := {name: value for name, value in chosen.items() if value != USUAL}:
        extras[key] = entry(extras, key) | chosen


def import_settings(settings: Any, names: tuple[str, ...], extras: Extras, key: str) -> None:
    """The other way."""
    if fields := entry(extras, key):
        take(settings, same_names(*names), fields)
        extras[key] = fields

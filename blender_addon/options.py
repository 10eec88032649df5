"""A format's options as Blender properties, made from the library's JSON Schema."""

import json
import re
from dataclasses import dataclass
from typing import Any

import bpy

from .problems import Refusal
from .timebase import typed
from .wording import Wording

_UNSET = "AUTOMATIC"
_BLANK = (_UNSET, "Automatic", "As set on the objects, or else the usual choice")
_LARGEST_INTEGER = 2**31 - 1
PATH_FLAGS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
"""For a property that takes paths relative to the .blend."""


@dataclass(frozen=True)
class Option:
    """One option. It is passed on only once the artist has set it, so the library's defaults and
    extras apply.
    """

    name: str
    schema: dict[str, Any]
    wording: Wording

    @property
    def label(self) -> str:
        return str(self.schema.get("title") or self.wording.label(self.name))

    @property
    def _switch(self) -> str | None:
        """A number or flag without a default cannot show that it is unset, so a second property
        does.
        """
        has_no_blank = self._kind in ("boolean", "integer", "number")
        return f"use_{self.name}" if has_no_blank and self.schema.get("default") is None else None

    def properties(self, flags: set[str], can_browse: bool) -> dict[str, Any]:
        """Within a file dialog Blender cannot open another, so a path gets no button there."""
        common = {"name": self.label, "description": _tooltip(self.schema), "options": flags}
        if self._is_path and can_browse:
            common |= {"subtype": "FILE_PATH", "options": flags | PATH_FLAGS}
        made = {self.name: self._property(common)}
        return made | ({self._switch: self._switch_property(common)} if self._switch else {})

    def _switch_property(self, common: dict[str, Any]) -> Any:
        """It stores nothing. It comes after the option, so that a preset that unsets it has the
        last word.
        """
        name, is_flag = self.name, self._kind == "boolean"

        def get(owner: Any) -> int:
            is_set = bool(owner.is_property_set(name))
            return is_set * (1 if getattr(owner, name) else 2) if is_flag else is_set

        def put(owner: Any, state: int) -> None:
            if state:
                setattr(owner, name, state == 1 if is_flag else getattr(owner, name))
            else:
                owner.property_unset(name)

        if is_flag:
            return bpy.props.EnumProperty(
                items=[_BLANK, ("YES", "Yes", ""), ("NO", "No", "")], get=get, set=put, **common
            )
        return bpy.props.BoolProperty(get=get, set=put, **common)

    def value(self, owner: Any) -> Any:
        """What to pass to the library; `None` for nothing."""
        if not owner.is_property_set(self.name):
            return None
        value = getattr(owner, self.name)
        if isinstance(value, float):
            return typed(value)
        if value in ("", _UNSET) or value == self.schema.get("default"):
            return None
        if self._is_path:
            return bpy.path.abspath(value)
        return (
            self._parsed(value)
            if self._kind in ("array", "object") and value.lstrip()[:1] in "[{"
            else value
        )

    def draw(self, layout: Any, owner: Any) -> None:
        if not self._switch or self._kind == "boolean":
            layout.prop(owner, self._switch or self.name)
            return
        row = layout.row(heading=self.label, align=True)
        row.prop(owner, self._switch, text="")
        if getattr(owner, self._switch):
            row.prop(owner, self.name, text="")

    def _parsed(self, text: str) -> Any:
        try:
            return json.loads(text)
        except ValueError as error:
            raise Refusal(f"The option {self.label} cannot be read: {error}") from error

    @property
    def _is_path(self) -> bool:
        return self.schema.get("format") == "path"

    @property
    def _kind(self) -> str:
        """The one JSON type that it takes. Text stands for any mixture, since the library parses
        text.
        """
        kinds = {kind for form in _forms(self.schema) for kind in _listed(form.get("type", []))} - {
            "null"
        }
        return kinds.pop() if len(kinds) == 1 else "string"

    @property
    def choices(self) -> list[tuple[str, str, str]]:
        """The items of an enumeration; empty for other options."""
        forms = [form for form in _forms(self.schema) if "string" in _listed(form.get("type", []))]
        named = [(form.get("enum") or _listed(form.get("const", [])), form) for form in forms]
        if not all(names for names, _ in named):
            return []
        # The description of a whole enumeration is already the property's.
        return [
            (name, self.wording.choice(self.name, name), _tooltip(form) if len(names) == 1 else "")
            for names, form in named
            for name in names
            if name
        ]

    def _property(self, common: dict[str, Any]) -> Any:
        default, kind = self.schema.get("default"), self._kind
        if choices := self.choices:
            default = default or next((name for name, _, _ in choices if name == "auto"), None)
            blank = [] if default else [_BLANK]
            first = self.wording.first_choices.get(self.name, ())
            numbered = list(dict.fromkeys([*first, *(name for name, _, _ in blank + choices)]))
            items = [(*item, numbered.index(item[0])) for item in blank + choices]
            return bpy.props.EnumProperty(items=items, default=default or _UNSET, **common)
        if kind == "boolean":
            return bpy.props.BoolProperty(default=bool(default), **common)
        if kind not in ("integer", "number"):
            return bpy.props.StringProperty(
                default=default if isinstance(default, str) else "", **common
            )
        bounds = {
            key: form[name] for form in _forms(self.schema) for key, name in _BOUNDS if name in form
        }
        if kind == "number":
            return bpy.props.FloatProperty(
                default=default or max(bounds.get("min", 0), 0), precision=4, **bounds, **common
            )
        bounds = {key: min(int(bound), _LARGEST_INTEGER) for key, bound in bounds.items()}
        return bpy.props.IntProperty(
            default=default or max(bounds.get("min", 0), 0), **bounds, **common
        )


_BOUNDS = (("min", "minimum"), ("max", "maximum"))


def options_of(schemas: dict[str, Any], wording: Wording) -> list[Option]:
    return [Option(name, schema, wording) for name, schema in schemas.items()]


def values(options: list[Option], owner: Any) -> dict[str, Any]:
    return {option.name: value for option in options if (value := option.value(owner)) is not None}


def _forms(schema: dict[str, Any]) -> list[dict[str, Any]]:
    alternatives = schema.get("anyOf", []) + schema.get("oneOf", [])
    return [form for alternative in alternatives for form in _forms(alternative)] or [schema]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tooltip(schema: dict[str, Any]) -> str:
    """Blender shows a tooltip as plain text, and adds the last full stop itself."""
    return (
        re.sub(r"\s+", " ", schema.get("description", "").replace("`", ""))
        .strip()
        .removesuffix(".")
    )

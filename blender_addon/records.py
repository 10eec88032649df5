"""What an import leaves in custom properties, so that an export can hand it back."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

Extras = dict[str, Any]

EXTRAS = "keyferry"
"""Where Blender's own glTF add-on puts `extras.keyferry` too, so the settings survive a trip
through it.
"""
HOLDER = "keyferry_holder"
"""Marks an object that only Blender needs: an armature around imported bones, a pivot's parent."""
BIND_HELPER = "keyferry_bind_helper"
"""Marks a pose bone that only holds what its parent's rest cannot say of the pose that a skin was
bound in.
"""
HIDDEN = "keyferry_hidden"
"""Whether a pose bone is hidden in its game. Blender has no switch for that which takes keys."""
PREVIEW = "keyferry_preview"
"""Marks everything that the preview made."""
BACKDROP = "keyferry_backdrop"
"""Marks everything that shows a game's level around the artist's work."""
OCCLUSION = "Occlusion"
"""The name of the image node that holds a material's occlusion, for which shaders have no input."""
UNLIT = "keyferry_unlit"
"""Marks an imported material that ignores light in its game."""
_CLIP = "keyferry_clip"
_NAME = "keyferry_name"
_REST = "keyferry_rest"


def _read(owner: Any, key: str) -> dict[str, Any]:
    value = owner.get(key)
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            return {}
    value = value.to_dict() if hasattr(value, "to_dict") else value
    return value if isinstance(value, dict) else {}


def is_scenery(obj: Any) -> bool:
    """Whether it is part of the ghost or the backdrop, which must have no say in an export."""
    return PREVIEW in obj or BACKDROP in obj


def own_objects(scene: Any) -> list[Any]:
    return [obj for obj in scene.objects if not is_scenery(obj)]


def entry(extras: Extras, key: str) -> dict[str, Any]:
    """A copy of one game's part of some extras."""
    found = extras.get(key)
    return dict(found) if isinstance(found, dict) else {}


def extras_of(owner: Any) -> Extras:
    """A copy of the extras on an object, a pose bone or a material."""
    extras = _read(owner, EXTRAS)
    extras.pop("version", None)
    return extras


def keep_extras(owner: Any, extras: Extras) -> None:
    if not extras:
        return
    versioned = {"version": 1, **extras}
    try:
        owner[EXTRAS] = versioned
    except (TypeError, KeyError, OverflowError, ValueError):
        # Custom properties hold no long key, mixed list or large integer.
        owner[EXTRAS] = json.dumps(versioned)


def name_of(owner: Any) -> str:
    """The name to export: the file's, while it still has the name that Blender gave it instead."""
    record = _read(owner, _NAME)
    return str(
        record.get("original", owner.name) if record.get("given") == owner.name else owner.name
    )


def is_renamed(owner: Any) -> bool:
    """Whether the artist has changed the name that an import gave."""
    return bool(_read(owner, _NAME).get("given") != owner.name)


def keep_name(owner: Any, original: str) -> None:
    """Blender numbers namesakes and cuts long names short, but games look parts up by name."""
    if original and original != owner.name:
        owner[_NAME] = {"given": owner.name, "original": original}


def hidden_path(bone: Any) -> str:
    """From the armature to a pose bone's `HIDDEN`."""
    return f'{bone.path_from_id()}["{HIDDEN}"]'


def rest_values(block: Any) -> dict[str, float]:
    """What the animated channels of an imported object hold while no clip drives them, by
    `path[index]`.
    """
    return _read(block, _REST)


def keep_rest_values(block: Any, values: dict[str, float]) -> None:
    block[_REST] = json.dumps(values)


@dataclass
class ClipRecord:
    """What frames and actions cannot hold of an imported clip. It sits on an action, a root object
    or the scene.
    """

    name: str = ""
    seconds: float = 0.0
    extras: Extras = field(default_factory=dict)

    @staticmethod
    def of(owner: Any) -> "ClipRecord | None":
        try:
            return ClipRecord(**stored) if (stored := _read(owner, _CLIP)) else None
        except TypeError:
            return None

    def keep(self, owner: Any) -> None:
        owner[_CLIP] = json.dumps(asdict(self))

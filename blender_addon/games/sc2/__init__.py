"""StarCraft II: a list of clips named with tokens, and repairs for what the export rules find."""

from collections.abc import Iterable
from typing import Any

import bpy

from ... import curves
from ...exporting import Export
from ...exporting.clips import Clip
from ...fields import export_settings, import_settings
from ...records import ClipRecord, Extras, own_objects
from ...settings import Request
from ...timebase import Timebase
from ...wording import Wording
from .. import Game
from . import clip_list, fixes, names, panels, parts

_KEY = "m3"
_ATTACHMENTS = ("ref_", *parts.SHAPE_NAMES)


class StarCraft(Game):
    formats = panels.FORMATS
    classes = (
        clip_list.KeyferrySc2Clip,
        clip_list.KeyferrySc2Scene,
        parts.KeyferrySc2Part,
        parts.KeyferrySc2Material,
        parts.KEYFERRY_PT_sc2_part,
        *panels.CLASSES,
    )
    settings = {
        "Scene": clip_list.KeyferrySc2Scene,
        "Object": parts.KeyferrySc2Part,
        "Material": parts.KeyferrySc2Material,
    }
    further_options = {
        "height": {
            "type": "number",
            "minimum": 0.001,
            "description": "Resizes the model to this height. A Marine is about 0.8 tall",
        },
        "facing": {
            "type": "string",
            "enum": ["+z", "-z", "+x", "-x"],
            "description": "The way that the model faces in Blender. It is turned to the game's",
        },
    }
    place_options = frozenset(("mode",))
    fixes = fixes.FIXES
    is_whole_model = True
    has_morphs = False
    wording = Wording(
        labels={
            "base": "Base Model",
            "animations": "Clips (.m3a)",
            "collapse": "Collapse Empties",
            "mode": "Existing Model",
            "mode=add": "Add Clips",
            "attachments": "Usual Attachments",
            "facing=+z": "-Y",
            "facing=-z": "+Y",
        },
        places={
            "rename": "Game Name in the Clips panel",
            "collapse": "Collapse Empties in the Clips panel",
        },
    )

    def clip_source(self, scene: Any) -> str:
        if any(not marker.camera for marker in scene.timeline_markers):
            return "MARKERS"
        animated = [obj for obj in own_objects(scene) if obj.animation_data]
        # Tracks that are all switched on make one animation together; a stack of clips has the
        # others muted.
        is_stack = any(track.mute for obj in animated for track, _ in curves.strips_of(obj))
        if is_stack or (clip_list.still_clips(scene) and not ClipRecord.of(scene)):
            return "NLA"
        is_character = any(obj.type == "ARMATURE" and obj.animation_data.action for obj in animated)
        return "ACTIONS" if is_character and not ClipRecord.of(scene) else "SCENE"

    def companions(self, scene: Any, request: Request, objects: list[Any]) -> Iterable[Any]:
        """Attachment points are empties, which an export would take for the artist's helpers."""
        chosen = set(objects)
        points = (
            obj
            for obj in own_objects(scene)
            if obj.type == "EMPTY" and obj.name.lower().startswith(_ATTACHMENTS)
        )
        return [
            obj
            for obj in points
            if obj not in chosen and (obj.parent is None or obj.parent in chosen)
        ]

    def export_clips(self, export: Export, clips: list[Clip]) -> list[Clip]:
        return clip_list.as_listed(export.scene, clips)

    def exported_name(self, clip_name: str) -> str:
        return names.exported(clip_name)

    def export_options(self, export: Export, options: dict[str, Any]) -> None:
        if export.scene.keyferry_sc2.collapse:
            options["collapse"] = True

    def is_collider(self, obj: Any) -> bool:
        return parts.is_shape(obj)

    def export_node(self, owner: Any, extras: Extras, timebases: dict[str, Timebase]) -> None:
        if isinstance(owner, bpy.types.Object):
            export_settings(owner.keyferry_sc2, ("shape",), extras, _KEY)

    def import_node(self, owner: Any, extras: Extras, timebase: Timebase) -> None:
        if isinstance(owner, bpy.types.Object):
            import_settings(owner.keyferry_sc2, ("shape",), extras, _KEY)

    def export_material(self, material: Any, extras: Extras) -> None:
        export_settings(material.keyferry_sc2, parts.MATERIAL_FIELDS, extras, _KEY)

    def import_material(self, material: Any, extras: Extras) -> None:
        import_settings(material.keyferry_sc2, parts.MATERIAL_FIELDS, extras, _KEY)

    def import_clip(self, scene: Any, clip: ClipRecord, actions: list[Any]) -> None:
        clip_list.add_imported(scene, clip, has_actions=bool(actions))


GAME = StarCraft()

"""StarCraft II: a list of clips named with tokens, and repairs for what the export rules find."""

from collections.abc import Iterable
from typing import Any

from ... import curves
from ...exporting import Export
from ...exporting.clips import Clip
from ...records import ClipRecord, own_objects
from ...settings import Request
from ...wording import Wording
from .. import Game
from . import clip_list, fixes, names, panels

_ATTACHMENTS = ("ref_", "vol_")


class StarCraft(Game):
    formats = panels.FORMATS
    classes = (clip_list.KeyferrySc2Clip, clip_list.KeyferrySc2Scene, *panels.CLASSES)
    settings = {"Scene": clip_list.KeyferrySc2Scene}
    fixes = fixes.FIXES
    is_whole_model = True
    has_morphs = False
    wording = Wording(
        labels={"base": "Base Model", "animations": "Clips (.m3a)", "collapse": "Collapse Empties"},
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

    def import_clip(self, scene: Any, clip: ClipRecord, actions: list[Any]) -> None:
        clip_list.add_imported(scene, clip, has_actions=bool(actions))


GAME = StarCraft()

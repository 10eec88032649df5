"""The sidebar's clip list, and a field to try what the game would play."""

from typing import Any

import bpy

from ...library import keyferry
from ...operators.base import Guarded
from ...panels import Sidebar, paragraph
from . import clip_list, names

FORMATS = ("m3", "m3a")


class KEYFERRY_OT_sc2_find_clips(Guarded, bpy.types.Operator):
    bl_idname = "keyferry.sc2_find_clips"
    bl_label = "Find Clips"
    bl_description = (
        "List the markers, actions or tracks that the export finds. Listed clips keep "
        "their settings"
    )
    bl_options = {"UNDO"}

    def run(self, context: Any) -> bool:
        clip_list.refresh(context)
        return True


class KEYFERRY_UL_sc2_clips(bpy.types.UIList):
    def draw_item(
        self,
        _context: Any,
        layout: Any,
        _data: Any,
        entry: Any,
        _icon: int,
        _active: Any,
        _property: str,
    ) -> None:
        name = names.exported(clip_list.game_name(entry))
        row = layout.row(align=True)
        row.prop(entry, "use", text="")
        text = name if name == entry.name else f"{entry.name} → {name}"
        row.label(text=text, icon="NONE" if names.is_usable(name) else "ERROR", translate=False)


class KEYFERRY_PT_sc2_clips(Sidebar, bpy.types.Panel):
    bl_label = "Clips"
    bl_order = 10
    formats = FORMATS

    def draw(self, context: Any) -> None:
        settings = context.scene.keyferry_sc2
        self.layout.operator("keyferry.sc2_find_clips", icon="FILE_REFRESH")
        if settings.clips:
            self.layout.template_list(
                "KEYFERRY_UL_sc2_clips", "", settings, "clips", settings, "active", rows=4
            )
        layout = self.form()
        if settings.active < len(settings.clips):
            _draw_entry(layout, context, settings.clips[settings.active])
        layout.prop(settings, "collapse")


def _draw_entry(layout: Any, context: Any, entry: Any) -> None:
    name = names.exported(clip_list.game_name(entry))
    layout.prop(entry, "tokens", placeholder=name)
    if not names.is_usable(name):
        guess = names.better(name)
        advice = f'Perhaps "{guess}"?' if guess else "Type a name such as Stand, Walk or Attack 01."
        paragraph(
            layout, context, f"The game may never play a clip of this name. {advice}", "ERROR"
        )
    for setting in ("looping", "frequency", "move_speed"):
        layout.prop(entry, setting)


class KEYFERRY_PT_sc2_request(Sidebar, bpy.types.Panel):
    bl_label = "Try a Request"
    bl_order = 11
    bl_options = {"DEFAULT_CLOSED"}
    formats = FORMATS

    def draw(self, context: Any) -> None:
        layout, settings = self.form(), context.scene.keyferry_sc2
        layout.prop(settings, "request", placeholder="Stand")
        clips = [
            {"name": names.exported(clip_list.game_name(entry)), "frequency": entry.frequency}
            for entry in settings.clips
            if entry.use
        ]
        if not clips:
            paragraph(layout, context, "Click Find Clips first.")
            return
        found = keyferry.match(clips, settings.request)
        for name, odds in zip(found["clips"], found["odds"], strict=True):
            layout.label(text=f"{name} ({odds:.0%})", icon="PLAY", translate=False)
        if not found["clips"]:
            layout.label(text="No clip plays", icon="CANCEL")
        for reason in found["reasons"]:
            paragraph(layout, context, reason)


CLASSES = (
    KEYFERRY_OT_sc2_find_clips,
    KEYFERRY_UL_sc2_clips,
    KEYFERRY_PT_sc2_clips,
    KEYFERRY_PT_sc2_request,
)

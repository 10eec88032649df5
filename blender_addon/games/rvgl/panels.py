"""RVGL's panels in the sidebar, and their buttons."""

from typing import Any

import bpy

from ...exporting.scope import has_own_clip, tree_of
from ...operators.base import Guarded, select_only
from ...panels import Sidebar, paragraph
from ...problems import Refusal
from .effects import is_effect
from .settings import EFFECT_FIELDS, ICONS, MATERIAL_FIELDS, kind_property
from .slots import free_trigger_id, sidebar_source, slot_settings

_NEEDS_VERSION = "Needs RVGL 21.0905a or later."

_PLAINER = {"spark_type": "spark_kind", "color": "picked_color"}
"""Properties that show a field's numbers as a name or a colour."""
_NEW_EFFECTS: dict[str, dict[str, Any]] = {
    "sound": {"sound": "", "range": 1, "looping": False},
    "spark": {"spark_type": 0, "average_speed": 50, "variable_speed": 20, "frequency": 20},
    "light": {
        "light_type": "0",
        "color": (255, 255, 255),
        "reach": 1000,
        "cone_size": 45,
        "flicker_speed": 0,
    },
}


def _part(context: Any) -> Any:
    owner = context.active_pose_bone or context.object
    return owner and owner.keyferry_rvgl


def add_trigger_box(context: Any, trigger_id: int) -> Any:
    """An empty cube at the 3D cursor: it is drawn just as large as the game will have it."""
    box = bpy.data.objects.new("Trigger Box", None)
    box.empty_display_type, box.show_name, box.location = (
        "CUBE",
        True,
        context.scene.cursor.location,
    )
    box.keyferry_rvgl.is_trigger_box, box.keyferry_rvgl.box_id = True, trigger_id
    context.collection.objects.link(box)
    select_only(context, box)
    return box


class KEYFERRY_OT_rvgl_add_trigger_box(Guarded, bpy.types.Operator):
    bl_idname = "keyferry.rvgl_add_trigger_box"
    bl_label = "Add Trigger Box"
    bl_description = (
        "Add a box at the 3D cursor that starts this animation. Move and scale it across the road"
    )
    bl_options = {"UNDO"}

    def run(self, context: Any) -> bool:
        scene, obj = context.scene, context.object
        if obj and obj.keyferry_rvgl.is_trigger_box:
            obj = obj.keyferry_rvgl.starts
        if not obj and sidebar_source(scene) == "OBJECTS":
            raise Refusal("Select the object that the box is to start")
        slot = slot_settings(scene, obj, sidebar_source(scene))
        slot.trigger_id, slot.needs_trigger = free_trigger_id(scene, slot), True
        box = add_trigger_box(context, slot.trigger_id)
        box.keyferry_rvgl.starts = obj and tree_of(obj)
        return True


class _OnPart(Guarded):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(_part(context))


class KEYFERRY_OT_rvgl_add_effect(_OnPart, bpy.types.Operator):
    bl_idname = "keyferry.rvgl_add_effect"
    bl_label = "Add Effect"
    bl_description = "Start a sound, sparks or a light on this part at the current frame"
    __annotations__ = {"kind": kind_property()}

    def run(self, context: Any) -> bool:
        part = _part(context)
        effect = part.effects.add()
        effect.kind, effect.frame = self.properties.kind, context.scene.frame_current
        for name, value in _NEW_EFFECTS[effect.kind].items():
            setattr(effect, name, value)
        part.active_effect = len(part.effects) - 1
        return True


class KEYFERRY_OT_rvgl_remove_effect(_OnPart, bpy.types.Operator):
    bl_idname = "keyferry.rvgl_remove_effect"
    bl_label = "Remove Effect"
    bl_description = "Remove the chosen effect"

    def run(self, context: Any) -> bool:
        part = _part(context)
        part.effects.remove(part.active_effect)
        part.active_effect = max(part.active_effect - 1, 0)
        return True


class KEYFERRY_UL_rvgl_effects(bpy.types.UIList):
    def draw_item(
        self,
        _context: Any,
        layout: Any,
        _part: Any,
        effect: Any,
        _icon: int,
        _data: Any,
        _name: str,
    ) -> None:
        kind = layout.enum_item_name(effect, "kind", effect.kind)
        layout.label(
            text=effect.sound if effect.kind == "sound" and effect.sound else kind,
            icon=ICONS[effect.kind],
        )
        layout.label(text=f"Frame {round(effect.frame, 1):g}")


class _RvglPanel(Sidebar):
    formats = ("rvgl",)


class KEYFERRY_PT_rvgl_slot(_RvglPanel, bpy.types.Panel):
    bl_label = "RVGL Animation"
    bl_order = 10

    def draw(self, context: Any) -> None:
        layout, scene, obj = self.form(), context.scene, context.object
        if obj and obj.keyferry_rvgl.is_trigger_box:
            obj = obj.keyferry_rvgl.starts
        root, source = obj and tree_of(obj), sidebar_source(scene)
        if source == "OBJECTS" and not root:
            paragraph(layout, context, "Select an object to set how it plays.")
            return
        slot = slot_settings(scene, root, source)
        name = "The scene's animation" if slot == scene.keyferry_rvgl else root.name
        layout.label(text=name, icon="ACTION", translate=False)
        if root and source != "OBJECTS":
            layout.prop(root.keyferry_tree, "own_clip", text="Separate Slot")
        if root and has_own_clip(root, source):
            _draw_tree(layout, root.keyferry_tree)
            layout.prop(slot, "deform")
        layout.prop(slot, "use_slot")
        if slot.use_slot:
            layout.prop(slot, "slot")
        layout.prop(slot, "mode")
        layout.prop(slot, "start_delay")
        column = layout.column(align=True)
        for name in ("hide_in_time_trial", "pre_countdown", "needs_trigger"):
            column.prop(slot, name)
        if slot.needs_trigger:
            column.prop(slot, "trigger_once")
            if slot.trigger_once:
                paragraph(layout, context, _NEEDS_VERSION, "INFO")
            layout.prop(slot, "trigger_id")
        layout.operator("keyferry.rvgl_add_trigger_box", icon="CUBE")


def _draw_tree(layout: Any, tree: Any) -> None:
    for end in ("start", "end"):
        row = layout.row(heading=end.title(), align=True)
        is_chosen = getattr(tree, f"use_{end}")
        row.prop(tree, f"use_{end}", text="" if is_chosen else "Choose Frame")
        if is_chosen:
            row.prop(tree, f"frame_{end}", text="")
    layout.prop(tree, "tolerance", text="Tolerance (m)" if tree.tolerance else "Tolerance: Auto")


class KEYFERRY_PT_rvgl_part(_RvglPanel, bpy.types.Panel):
    bl_label = "RVGL Part"
    bl_order = 11

    def draw(self, context: Any) -> None:
        layout, part = self.form(), _part(context)
        if not part:
            paragraph(
                layout, context, "Select an object to give it collision, sounds, sparks or lights."
            )
            return
        owner = context.active_pose_bone or context.object
        layout.label(
            text=owner.name,
            icon="BONE_DATA" if context.active_pose_bone else "OBJECT_DATA",
            translate=False,
        )
        if part.is_trigger_box:
            for name in ("is_trigger_box", "starts", "box_id", "box_lap"):
                if not (name == "box_id" and part.starts):
                    layout.prop(part, name)
        elif getattr(owner, "type", "") in ("LIGHT", "SPEAKER"):
            _draw_lamp_or_speaker(layout, context, owner)
        else:
            layout.prop(part, "collision")
            if part.collision:
                layout.prop(part, "surface")
            if material := getattr(owner, "active_material", None):
                column = layout.column(heading=material.name, align=True)
                for name in MATERIAL_FIELDS:
                    column.prop(material.keyferry_rvgl, name)
            _draw_effects(layout, part)
            if part.effects:
                paragraph(layout, context, _NEEDS_VERSION, "INFO")


def _draw_lamp_or_speaker(layout: Any, context: Any, obj: Any) -> None:
    if obj.type == "SPEAKER":
        layout.prop(obj.keyferry_rvgl, "loop_sound")
    if not obj.parent:
        text = "Parent it to a moving part, and it is exported with that."
    elif is_effect(obj):
        text = f'It is exported with "{obj.parent.name}". {_NEEDS_VERSION}'
    elif obj.type == "SPEAKER":
        text = "It is left out while it is muted or has no sound."
    else:
        text = "A sun, or a lamp that is disabled in renders, is left out."
    paragraph(layout, context, text, "INFO")


def _draw_effects(layout: Any, part: Any) -> None:
    if part.effects:
        layout.template_list(
            "KEYFERRY_UL_rvgl_effects", "", part, "effects", part, "active_effect", rows=2
        )
    row = layout.row(align=True)
    row.operator_menu_enum(
        "keyferry.rvgl_add_effect", "kind", text="Add Sound, Sparks or Light", icon="ADD"
    )
    if not 0 <= part.active_effect < len(part.effects):
        return
    row.operator("keyferry.rvgl_remove_effect", text="", icon="REMOVE")
    effect, column = part.effects[part.active_effect], layout.column()
    column.prop(effect, "frame")
    for name in EFFECT_FIELDS[effect.kind].values():
        # A field that an imported effect leaves out keeps its earlier value, until the artist sets
        # it.
        field = column.column()
        field.active = effect.is_property_set(name)
        if name in _PLAINER:
            field.prop(effect, _PLAINER[name])
        if name != "spark_type" or effect.spark_kind == "CUSTOM":
            field.prop(effect, name)


CLASSES = (
    KEYFERRY_OT_rvgl_add_trigger_box,
    KEYFERRY_OT_rvgl_add_effect,
    KEYFERRY_OT_rvgl_remove_effect,
    KEYFERRY_UL_rvgl_effects,
    KEYFERRY_PT_rvgl_slot,
    KEYFERRY_PT_rvgl_part,
)

"""RVGL's panels in the sidebar, and their buttons."""

from typing import Any

import bpy

from ...exporting.scope import root_of
from ...operators.base import Guarded, leave_edit_modes
from ...panels import Sidebar, paragraph
from .settings import EFFECT_FIELDS, ICONS, kind_property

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


def slot_settings(scene: Any, obj: Any) -> Any:
    """The settings of the slot that an object goes into: its own tree's, or else the scene's."""
    root = obj and root_of(obj)
    is_own = root and (root.keyferry_tree.own_clip or root.keyferry_rvgl.animation.keys())
    return root.keyferry_rvgl.animation if is_own else scene.keyferry_rvgl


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
    leave_edit_modes(context)
    for obj in context.selected_objects:
        obj.select_set(False)
    box.select_set(True)
    context.view_layer.objects.active = box
    return box


class KEYFERRY_OT_rvgl_add_trigger_box(Guarded, bpy.types.Operator):
    bl_idname = "keyferry.rvgl_add_trigger_box"
    bl_label = "Add Trigger Box"
    bl_description = (
        "Add a box at the 3D cursor that starts this animation. Move and scale it across the road"
    )
    bl_options = {"UNDO"}

    def run(self, context: Any) -> bool:
        slot = slot_settings(context.scene, context.object)
        slot.needs_trigger = True
        add_trigger_box(context, slot.trigger_id)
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
        layout, obj = self.form(), context.object
        root = root_of(obj) if obj and not obj.keyferry_rvgl.is_trigger_box else None
        slot = slot_settings(context.scene, root)
        is_scenes = slot == context.scene.keyferry_rvgl
        layout.label(
            text="The scene's animation" if is_scenes or not root else root.name, icon="ACTION"
        )
        if root:
            layout.prop(root.keyferry_tree, "own_clip", text="Separate Slot")
        if root and root.keyferry_tree.own_clip:
            layout.prop(root.keyferry_tree, "frame_start")
        layout.prop(slot, "use_slot")
        if slot.use_slot:
            layout.prop(slot, "slot")
        layout.prop(slot, "mode")
        column = layout.column(align=True)
        column.prop(slot, "pre_countdown")
        column.prop(slot, "needs_trigger")
        if slot.needs_trigger:
            column.prop(slot, "trigger_once")
            layout.prop(slot, "trigger_id")
            layout.operator("keyferry.rvgl_add_trigger_box", icon="CUBE")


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
            for name in ("is_trigger_box", "box_id", "box_lap"):
                layout.prop(part, name)
            return
        layout.prop(part, "collision")
        if part.collision:
            layout.prop(part, "surface")
        _draw_effects(layout, part)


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
        field = column.row()
        field.active = effect.is_property_set(name)
        field.prop(effect, name)


CLASSES = (
    KEYFERRY_OT_rvgl_add_trigger_box,
    KEYFERRY_OT_rvgl_add_effect,
    KEYFERRY_OT_rvgl_remove_effect,
    KEYFERRY_UL_rvgl_effects,
    KEYFERRY_PT_rvgl_slot,
    KEYFERRY_PT_rvgl_part,
)

"""Hit-test shapes and volumes, and the settings of materials."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty

from ...fields import fixed
from ...panels import Sidebar, paragraph
from .panels import FORMATS

SHAPE_NAMES = ("vol_", "hittest")
"""How the name of an object begins that the game takes for a shape, and never draws."""
MATERIAL_FIELDS = ("team_color", "additive")
_SHAPES = [
    ("usual", "Best Fit", "The one that fits its mesh best"),
    ("box", "Box", ""),
    ("sphere", "Sphere", ""),
    ("capsule", "Capsule", ""),
]


def is_shape(obj: Any) -> bool:
    return bool(obj.name.lower().startswith(SHAPE_NAMES))


class KeyferrySc2Part(bpy.types.PropertyGroup):
    __annotations__ = {
        "shape": fixed(EnumProperty, "Shape", "The form that the game tests", items=_SHAPES)
    }


class KeyferrySc2Material(bpy.types.PropertyGroup):
    __annotations__ = {
        "team_color": fixed(
            BoolProperty, "Team Color", "The alpha of the color image says where the team's shows"
        ),
        "additive": fixed(BoolProperty, "Additive", "Add its color to what lies behind"),
    }


class KEYFERRY_PT_sc2_part(Sidebar, bpy.types.Panel):
    bl_label = "Shape and Material"
    bl_order = 12
    formats = FORMATS

    def draw(self, context: Any) -> None:
        layout, obj = self.form(), context.object
        if obj and is_shape(obj):
            layout.prop(obj.keyferry_sc2, "shape")
        elif material := obj and obj.active_material:
            layout.label(text=material.name, icon="MATERIAL", translate=False)
            for name in MATERIAL_FIELDS:
                layout.prop(material.keyferry_sc2, name)
        else:
            text = "Select a mesh with a material, or an object named Vol_... or HitTest..."
            paragraph(layout, context, text)

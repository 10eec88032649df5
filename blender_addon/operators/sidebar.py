"""The sidebar's buttons.

They work on the settings that the .blend keeps for the sidebar's format.
"""

import math
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
from bpy.props import IntProperty

from .. import games, preview, settings
from ..exporting import Export
from ..library import explanations, formats
from ..panels import paragraph
from ..problems import Outcome, Problem, Refusal, counted, last_outcome
from ..settings import Request
from ..work import Steps, Stopped
from .base import Guarded, Lengthy, bones_posed, in_object_mode, select_only
from .exports import export

_POPUP_WIDTH = 420


def check(context: Any) -> Steps[Outcome]:
    """A whole export but for the writing: against the real folder, if one is chosen, since free
    slots depend on it.
    """
    with bones_posed(context), tempfile.TemporaryDirectory(prefix="keyferry-") as folder:
        work = Export(context, Request.of_sidebar(context))
        outcome = yield from work.write(
            "check", work.request.destination or work.scratch_destination(Path(folder))
        )
    outcome.outputs.clear()
    outcome.publish(context)
    return outcome


class KEYFERRY_OT_export_again(Lengthy, bpy.types.Operator):
    bl_idname = "keyferry.export_again"
    bl_label = "Export"
    bl_description = "Export with these settings, replacing your earlier export"

    def invoke(self, context: Any, _event: Any) -> set[str]:
        target = settings.current_format(context.scene)
        saved = settings.saved(context.scene, target)
        if getattr(saved, settings.destination_property(target)):
            return self.execute(context)
        # What was checked is what is exported, although visiting a problem has selected one object.
        getattr(bpy.ops.export_scene, f"keyferry_{target.name}")(
            "INVOKE_DEFAULT", scope=saved.scope
        )
        return {"FINISHED"}

    def steps(self, context: Any) -> Steps[bool]:
        return self.conclude(context, *(yield from export(context, Request.of_sidebar(context))))


class KEYFERRY_OT_check(Lengthy, bpy.types.Operator):
    bl_idname = "keyferry.check"
    bl_label = "Check"
    bl_description = "Find every problem that an export would have, without writing anything"

    def steps(self, context: Any) -> Steps[bool]:
        outcome = yield from check(context)
        count = len(outcome.problems) - len(outcome.with_severity("note"))
        self.report(
            {"WARNING" if count else "INFO"},
            f"Found {counted(count, 'problem')}" if count else "Ready to export",
        )
        return True


class KEYFERRY_OT_preview(Lengthy, bpy.types.Operator):
    bl_idname = "keyferry.preview"
    bl_label = "Preview"
    bl_description = "Show a copy that plays the exported files. Your own files are not touched"
    bl_options = {"UNDO"}

    def steps(self, context: Any) -> Steps[bool]:
        with in_object_mode(context):
            outcome = yield from preview.show(context, Export(context, Request.of_sidebar(context)))
        return self.conclude(
            context, outcome, "Play the animation to compare the ghost with your model"
        )


class KEYFERRY_OT_remove_preview(Guarded, bpy.types.Operator):
    bl_idname = "keyferry.remove_preview"
    bl_label = "Remove Preview"
    bl_description = "Remove the ghost"
    bl_options = {"UNDO"}

    def run(self, _context: Any) -> bool:
        preview.remove()
        return True


class KEYFERRY_OT_use_selection(Guarded, bpy.types.Operator):
    bl_idname = "keyferry.use_selection"
    bl_label = "Use Current Selection"
    bl_description = "From now on, export the objects that are selected now"
    bl_options = {"UNDO", "INTERNAL"}

    def run(self, context: Any) -> bool:
        settings.remember_selection(
            context, settings.saved(context.scene, settings.current_format(context.scene))
        )
        return True


class _OnProblem(Guarded):
    __annotations__ = {"index": IntProperty(description="The problem's place in the list", min=0)}

    def problem(self, context: Any) -> Problem:
        outcome, index = last_outcome(context), self.properties.index
        if not outcome or index >= len(outcome.problems):
            raise Refusal("That problem is no longer listed. Check again")
        return outcome.problems[int(index)]


class KEYFERRY_OT_show_problem(_OnProblem, bpy.types.Operator):
    bl_idname = "keyferry.show_problem"
    bl_label = "Show"
    bl_description = "Select the object and go to the frame where it happens"
    bl_options = {"UNDO"}

    def run(self, context: Any) -> bool:
        problem = self.problem(context)
        if problem.frame is not None:
            frame = round(problem.frame, 3)
            context.scene.frame_set(math.floor(frame), subframe=frame % 1)
        if problem.object:
            _select(context, problem)
        return True


def _select(context: Any, problem: Problem) -> None:
    obj = context.view_layer.objects.get(problem.object)
    if not obj:
        raise Refusal(
            f'"{problem.object}" was renamed or deleted, or its collection is switched off'
        )
    select_only(context, obj)
    if problem.bone and obj.pose and problem.bone in obj.pose.bones and obj.visible_get():
        bpy.ops.object.mode_set(mode="POSE")
        for bone in obj.pose.bones:
            (bone if bpy.app.version >= (5, 0) else bone.bone).select = bone.name == problem.bone
        obj.data.bones.active = obj.data.bones[problem.bone]


class KEYFERRY_OT_explain(_OnProblem, bpy.types.Operator):
    bl_idname = "keyferry.explain"
    bl_label = "Explain"
    bl_options = {"INTERNAL"}

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        outcome = last_outcome(context)
        listed = outcome.problems[properties.index :] if outcome else []
        text = explanations().get(listed[0].code, listed[0].message) if listed else ""
        source = formats().get(outcome.format if outcome else "") or settings.current_format(
            context.scene
        )
        return games.of(source).wording.explanation(text).removesuffix(".")

    def invoke(self, context: Any, _event: Any) -> Any:
        return context.window_manager.invoke_popup(self, width=_POPUP_WIDTH)

    def draw(self, context: Any) -> None:
        paragraph(
            self.layout,
            context,
            f"{self.description(context, self.properties)}.",
            width=_POPUP_WIDTH,
        )

    def run(self, context: Any) -> bool:
        self.report({"INFO"}, self.description(context, self.properties))
        return True


class KEYFERRY_OT_fix(Lengthy, _OnProblem, bpy.types.Operator):
    bl_idname = "keyferry.fix"
    bl_label = "Fix"
    bl_description = "Make this change and check again. Undo takes it back"
    bl_options = {"UNDO"}

    def steps(self, context: Any) -> Steps[bool]:
        problem = self.problem(context)
        fix = games.fix_for(context, problem)
        if not fix:
            raise Refusal("Keyferry has no safe fix for this problem")
        fix.apply(context, problem)
        # The change stands even if the check is stopped, and must be there to undo.
        with suppress(Stopped):
            yield from check(context)
        return True


CLASSES = (
    KEYFERRY_OT_export_again,
    KEYFERRY_OT_check,
    KEYFERRY_OT_preview,
    KEYFERRY_OT_remove_preview,
    KEYFERRY_OT_use_selection,
    KEYFERRY_OT_show_problem,
    KEYFERRY_OT_explain,
    KEYFERRY_OT_fix,
)

"""The sidebar's Keyferry tab, and the settings that it shares with the export dialogs."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import blf
import bpy

from . import games, preview, settings
from .library import Format, formats
from .options import Option
from .problems import SEVERITIES, Outcome, Problem, counted, distance_text, last_outcome, sentence
from .registration import add_classes

_ICONS = {"error": "CANCEL", "warning": "ERROR", "note": "INFO"}
_VERDICTS = {
    "export": ("Not exported", "Exported"),
    "import": ("Not imported", "Imported"),
    "open": ("Not opened", "Opened"),
    "remove": ("Not removed", "Removed"),
}
_MOST_LISTED = 100
_FEW_BUDGETS = 3


class Sidebar:
    """Mix it into a panel of the Keyferry tab. Games' panels take `bl_order` 3 to 99."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Keyferry"
    formats: tuple[str, ...] = ()
    """The panel shows only while the sidebar is set to one of these; empty for always."""
    if TYPE_CHECKING:
        layout: Any

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not cls.formats or context.scene.keyferry.format in cls.formats

    def form(self) -> Any:
        """The layout, with labels on the left and fields on the right."""
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        return self.layout


def paragraph(
    layout: Any, context: Any, text: str, icon: str = "NONE", width: int | None = None
) -> None:
    """Text over as many lines as it needs; Blender's labels would cut it short. `width` is a
    popup's.
    """
    scale = context.preferences.system.ui_scale or 1
    blf.size(0, context.preferences.ui_styles[0].widget.points * scale)
    room = (
        (width - 20) * scale
        if width
        else context.region.width - (68 if icon == "NONE" else 90) * scale
    )
    lines: list[str] = []
    for word in text.split():
        if lines and blf.dimensions(0, f"{lines[-1]} {word}")[0] <= room:
            lines[-1] += f" {word}"
        else:
            lines += _pieces(word, room)
    column = layout.column(align=True)
    column.scale_y = 0.8
    for number, line in enumerate(lines):
        column.label(
            text=line, icon="BLANK1" if number and icon != "NONE" else icon, translate=False
        )


def _pieces(word: str, room: float) -> list[str]:
    """A word as it is, or a long path cut into lines."""
    if blf.dimensions(0, word)[0] <= room:
        return [word]
    pieces = [word[0]]
    for letter in word[1:]:
        if blf.dimensions(0, pieces[-1] + letter)[0] > room:
            pieces.append("")
        pieces[-1] += letter
    return pieces


def _labelled(layout: Any, label: str) -> Any:
    """A row that lines up with the fields around it."""
    split = layout.split(factor=0.4)
    left = split.row()
    left.alignment = "RIGHT"
    left.label(text=label)
    return split.row(align=True)


def _draw_selection(layout: Any, context: Any, owner: Any) -> None:
    """Names what is selected, since it is easy to have only the last part that was keyed."""
    is_remembered = hasattr(owner, "selection")
    names = (
        settings.remembered_selection(owner)
        if is_remembered
        else [obj.name for obj in context.selected_objects]
    )
    row = _labelled(layout, "")
    row.label(text=names[0] if len(names) == 1 else counted(len(names), "object"), translate=False)
    if is_remembered:
        row.operator("keyferry.use_selection", text="", icon="FILE_REFRESH")


def draw_export_settings(
    layout: Any, context: Any, owner: Any, target: Format, with_scope: bool = True
) -> None:
    if with_scope:
        layout.prop(owner, "scope")
    if with_scope and owner.scope == "COLLECTION":
        layout.prop_search(owner, "collection", bpy.data, "collections")
    if with_scope and owner.scope == "SELECTION":
        _draw_selection(layout, context, owner)
    usual = settings.clip_source(context.scene, target, owner)
    if owner.is_property_set("clips") or usual == owner.clips:
        layout.prop(owner, "clips")
    else:
        _labelled(layout, "Animation").prop_menu_enum(
            owner, "clips", text=layout.enum_item_name(owner, "clips", usual)
        )
    layout.prop(owner, "tolerance", text="Tolerance (m)" if owner.tolerance else "Tolerance: Auto")


def shown_options(target: Format) -> list[Option]:
    return [
        option
        for option in settings.write_options(target)
        if option.name not in games.of(target).hidden_options
    ]


def draw_options(layout: Any, owner: Any, target: Format) -> None:
    for option in shown_options(target):
        option.draw(layout, owner)


def _takes_a_name(scene: Any) -> bool:
    """Actions, tracks and markers name their own clips."""
    target = settings.current_format(scene)
    return settings.clip_source(scene, target, settings.saved(scene, target)) == "SCENE"


class KEYFERRY_PT_export(Sidebar, bpy.types.Panel):
    bl_label = "Export"

    def draw(self, context: Any) -> None:
        layout, target = self.form(), settings.current_format(context.scene)
        saved, place = settings.saved(context.scene, target), settings.destination_property(target)
        layout.prop(context.scene.keyferry, "format", text="")
        layout.prop(saved, place)
        draw_export_settings(layout, context, saved, target)

        buttons = layout.column(align=True)
        row = buttons.row(align=True)
        row.operator("keyferry.check", icon="CHECKMARK")
        row.operator("keyferry.preview", icon="GHOST_ENABLED")
        if preview.ghost_in(context.scene):
            row.operator("keyferry.remove_preview", text="", icon="X")
        row = buttons.row(align=True)
        row.scale_y = 1.5
        row.operator(
            "keyferry.export_again",
            text="Export" if getattr(saved, place) else "Export...",
            icon="EXPORT",
        )


class KEYFERRY_PT_preview(Sidebar, bpy.types.Panel):
    bl_label = "Preview"
    bl_parent_id = "KEYFERRY_PT_export"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        for name in ("preview_look", "preview_place"):
            self.layout.row().prop(context.scene.keyferry, name, expand=True)
        if ghost := preview.ghost_in(context.scene):
            self.form().prop(ghost, "location", text="Ghost Offset")


class KEYFERRY_PT_options(Sidebar, bpy.types.Panel):
    bl_label = "Options"
    bl_parent_id = "KEYFERRY_PT_export"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(shown_options(settings.current_format(context.scene))) or _takes_a_name(
            context.scene
        )

    def draw(self, context: Any) -> None:
        layout, target = self.form(), settings.current_format(context.scene)
        if _takes_a_name(context.scene):
            layout.prop(
                context.scene.keyferry, "clip_name", text="Animation Name", placeholder="Automatic"
            )
        draw_options(layout, settings.saved(context.scene, target), target)


class KEYFERRY_PT_budgets(Sidebar, bpy.types.Panel):
    bl_label = "Budgets"
    # It comes last, since its bars would push the problems and the settings off the screen.
    bl_order = 100

    @classmethod
    def poll(cls, context: Any) -> bool:
        outcome = last_outcome(context)
        return bool(outcome and outcome.clips)

    def draw(self, context: Any) -> None:
        outcome = last_outcome(context)
        clips = outcome.clips if outcome else []
        if len(clips) > _FEW_BUDGETS:
            row, shows_all = self.layout.row(), context.scene.keyferry.all_budgets
            row.label(
                text=counted(len(clips), "animation")
                if shows_all
                else f"Fullest {_FEW_BUDGETS} of {len(clips)}"
            )
            row.prop(context.scene.keyferry, "all_budgets")
            clips = (
                clips if shows_all else sorted(clips, key=_fullness, reverse=True)[:_FEW_BUDGETS]
            )
        for clip in clips[:_MOST_LISTED]:
            column = self.layout.column(align=True)
            column.label(
                text=f"{clip['name']}, {clip['duration']:.4g} s", icon="ACTION", translate=False
            )
            for budget in clip["budgets"]:
                draw_budget(column, budget)
            if not clip["budgets"]:
                column.label(text=counted(clip["keys_out"], "key"))
            error, allowed = clip["max_error"], clip["tolerance"]
            text = f"Worst error: {distance_text(error)}" + (
                f" of {distance_text(allowed)}" if allowed else ""
            )
            column.progress(factor=min(error / allowed, 1) if allowed else 0, text=text)


def draw_budget(layout: Any, budget: dict[str, Any]) -> None:
    text = f"{sentence(budget['name'])}: {budget['used']} of {budget['limit']}"
    layout.progress(factor=min(budget["used"] / (budget["limit"] or 1), 1), text=text)


def _fullness(clip: dict[str, Any]) -> float:
    """The largest share that a clip takes of any limit."""
    shares = [budget["used"] / (budget["limit"] or 1) for budget in clip["budgets"]]
    return float(max([*shares, clip["max_error"] / (clip["tolerance"] or 1)]))


class KEYFERRY_PT_problems(Sidebar, bpy.types.Panel):
    bl_label = "Problems"
    bl_order = 2

    def draw(self, context: Any) -> None:
        layout, outcome = self.layout, last_outcome(context)
        if not outcome:
            paragraph(layout, context, "Click Check to see problems and budgets.")
            return
        if outcome.format not in ("", context.scene.keyferry.format):
            paragraph(layout, context, f"For {formats()[outcome.format].title}:")
        paragraph(
            layout,
            context,
            _summary(outcome),
            "CANCEL" if outcome.with_severity("error") else "CHECKMARK",
        )
        for index, problem in enumerate(outcome.problems[:_MOST_LISTED]):
            _draw_problem(layout.box(), context, index, problem)
        if len(outcome.problems) > _MOST_LISTED:
            layout.label(text=f"and {len(outcome.problems) - _MOST_LISTED} more")


def _summary(outcome: Outcome) -> str:
    found = ((severity, len(outcome.with_severity(severity))) for severity in SEVERITIES)
    counts = (
        ", ".join(counted(count, severity) for severity, count in found if count) or "no problems"
    )
    failed, passed = _VERDICTS.get(outcome.action, ("Cannot export", "Ready to export"))
    return f"{failed if outcome.with_severity('error') else passed}: {counts}"


def _draw_problem(box: Any, context: Any, index: int, problem: Problem) -> None:
    paragraph(box, context, sentence(problem.message), _ICONS[problem.severity])
    if problem.help:
        paragraph(box, context, sentence(problem.help), "FORWARD")
    place = [
        problem.bone or problem.object,
        None if problem.frame is None else f"frame {round(problem.frame, 1):g}",
    ]
    fix = games.fix_for(context, problem)
    if not (any(place) or fix):
        return
    column = box.column(align=True)
    row = column.row(align=True)
    if any(place):
        text = ", ".join(filter(None, place))
        row.operator(
            "keyferry.show_problem", text=text, icon="RESTRICT_SELECT_OFF", translate=False
        ).index = index
    if fix:
        (column if any(place) else row).operator(
            "keyferry.fix", text=f"Fix: {fix.label}", icon="MODIFIER"
        ).index = index
    row.operator("keyferry.explain", text="", icon="QUESTION").index = index


def register(stack: ExitStack) -> None:
    add_classes(
        stack,
        KEYFERRY_PT_export,
        KEYFERRY_PT_preview,
        KEYFERRY_PT_options,
        KEYFERRY_PT_budgets,
        KEYFERRY_PT_problems,
    )

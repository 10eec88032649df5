"""What every operator shares: it ends with a message, never with a traceback."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy

from ..library import keyferry
from ..problems import Outcome, Problem, Refusal, counted, sentence

_MOST_REPORTED = 5


class Guarded:
    """Mix it into an operator, and write `run` instead of `execute`."""

    if TYPE_CHECKING:
        # Blender takes every annotation of an operator for a property.
        layout: Any
        properties: Any
        report: Any

    def run(self, context: Any) -> bool:
        """Does the work, and says whether it was done. Raise `Refusal` to tell the artist why not."""
        raise NotImplementedError

    def execute(self, context: Any) -> set[str]:
        try:
            return {"FINISHED" if self.run(context) else "CANCELLED"}
        except (Refusal, keyferry.Error, keyferry.LibraryError, OSError) as error:
            self.report({"ERROR"}, sentence(str(error)))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
            self.report({"ERROR"}, f"Keyferry ran into a fault of its own; please report it. {fault}")
        return {"CANCELLED"}

    def conclude(self, context: Any, outcome: Outcome, success: str) -> bool:
        """Shows an outcome in the sidebar and the status bar, and says whether it is free of errors."""
        outcome.publish(context)
        errors, warnings = outcome.with_severity("error"), outcome.with_severity("warning")
        if errors:
            self.report({"ERROR"}, _listed(errors))
        elif warnings:
            self.report({"WARNING"}, f"{success}, with {counted(len(warnings), 'warning')}: see Sidebar > Keyferry")
        else:
            self.report({"INFO"}, success)
        return not errors


def _listed(errors: list[Problem]) -> str:
    lines = [str(error) for error in errors[:_MOST_REPORTED]]
    more = f"and {len(errors) - len(lines)} more. " if len(errors) > len(lines) else ""
    return "\n".join([*lines, f"{more}The Keyferry tab of the sidebar (N) lists every problem"])


@contextmanager
def bones_posed(context: Any) -> Iterator[None]:
    """Leaves an armature's Edit Mode for a while. Until then its edits reach no pose, and its pose no mesh."""
    is_editing = context.mode == "EDIT_ARMATURE"
    if is_editing:
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        if is_editing:
            bpy.ops.object.mode_set(mode="EDIT")


def leave_edit_modes(context: Any) -> None:
    """Making an armature changes modes, which works only from Object Mode."""
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")

"""What every operator shares: it ends with a message, never with a traceback."""

import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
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
        """Does the work, and says whether it was done.

        Raise `Refusal` to tell the artist why not.
        """
        raise NotImplementedError

    def execute(self, context: Any) -> set[str]:
        try:
            return {"FINISHED" if self.run(context) else "CANCELLED"}
        except (Refusal, keyferry.Error, keyferry.LibraryError, OSError) as error:
            self.report({"ERROR"}, sentence(str(error)))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = (
                f"{type(error).__name__}: {error} ({Path(place.filename).name}, line "
                f"{place.lineno})"
            )
            self.report(
                {"ERROR"}, f"Keyferry ran into a fault of its own; please report it. {fault}"
            )
        return {"CANCELLED"}

    def conclude(self, context: Any, outcome: Outcome, success: str) -> bool:
        """Shows an outcome in the sidebar and the status bar, and says whether it is free of
        errors.
        """
        outcome.publish(context)
        errors, warnings = outcome.with_severity("error"), outcome.with_severity("warning")
        if errors:
            self.report({"ERROR"}, _listed(errors))
        elif warnings:
            self.report(
                {"WARNING"},
                f"{success}, with {counted(len(warnings), 'warning')}: see Sidebar > Keyferry",
            )
        else:
            self.report({"INFO"}, success)
        return not errors


def _listed(errors: list[Problem]) -> str:
    lines = [str(error) for error in errors[:_MOST_REPORTED]]
    more = f"and {len(errors) - len(lines)} more. " if len(errors) > len(lines) else ""
    return "\n".join([*lines, f"{more}The Keyferry tab of the sidebar (N) lists every problem"])


@contextmanager
def in_object_mode(context: Any) -> Iterator[None]:
    """Afterwards the artist is back in their mode. The active object must be the same by then."""
    mode = context.object.mode if context.object else "OBJECT"
    leave_edit_modes(context)
    try:
        yield
    finally:
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


def bones_posed(context: Any) -> AbstractContextManager[None]:
    """Leaves an armature's Edit Mode for a while. Until then its edits reach no pose, and its pose
    no mesh.
    """
    return in_object_mode(context) if context.mode == "EDIT_ARMATURE" else nullcontext()


def leave_edit_modes(context: Any) -> None:
    """Making an armature changes modes, which works only from Object Mode."""
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")

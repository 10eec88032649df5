"""What every operator shares: it ends with a message, never with a traceback."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy

from ..library import keyferry
from ..problems import Outcome, Problem, Refusal, counted, sentence
from ..work import STEP_SECONDS, Progress, Steps, Stopped, finish

_MOST_REPORTED = 5
_SLICE_SECONDS = 0.1
"""How long the work goes on before Blender may draw again."""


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
        return self._guarded(lambda: {"FINISHED" if self.run(context) else "CANCELLED"})

    def _guarded(self, work: Callable[[], set[str]]) -> set[str]:
        try:
            return work()
        except Stopped:
            self.report({"WARNING"}, "Stopped. Nothing was written")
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


class Lengthy(Guarded):
    """Mix it into an operator, and write `steps` instead of `run`.

    Started from the interface, it shows its progress and stops on Esc. For a script it runs to its
    end at once.
    """

    if TYPE_CHECKING:
        options: Any

    def steps(self, context: Any) -> Steps[bool]:
        raise NotImplementedError

    def run(self, context: Any) -> bool:
        return finish(self.steps(context))

    def invoke(self, context: Any, _event: Any) -> set[str]:
        return self.execute(context)

    def execute(self, context: Any) -> set[str]:
        if not self.options.is_invoke or bpy.app.background or not context.window:
            return super().execute(context)
        manager = context.window_manager
        self._steps = self.steps(bpy.context)
        self._timer = manager.event_timer_add(STEP_SECONDS, window=context.window)
        manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        # All other events are swallowed: the scene must not change under the work.
        is_stop = event.type == "ESC" and event.value == "PRESS"
        if not (is_stop or event.type == "TIMER"):
            return {"RUNNING_MODAL"}
        state = self._guarded(lambda: self._advance(context, is_stop))
        if state != {"RUNNING_MODAL"}:
            self.cancel(context)
        return state

    def _advance(self, context: Any, is_stop: bool) -> set[str]:
        deadline = time.monotonic() + _SLICE_SECONDS
        try:
            progress = self._steps.throw(Stopped()) if is_stop else next(self._steps)
            while time.monotonic() < deadline:
                progress = next(self._steps)
        except StopIteration as done:
            return {"FINISHED" if done.value else "CANCELLED"}
        _show_progress(context, progress)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        """Blender also calls it when a dialog is closed, or the window goes."""
        if timer := getattr(self, "_timer", None):
            self._timer = None
            context.window_manager.event_timer_remove(timer)
            self._steps.close()
            _show_progress(context, None)


def _show_progress(context: Any, progress: Progress | None) -> None:
    def draw(header: Any, _context: Any) -> None:
        assert progress
        row = header.layout.row()
        row.ui_units_x = 24
        row.progress(factor=progress.share, text=f"{progress.doing}: {progress.share:.0%}")
        header.layout.label(text="Stop", icon="EVENT_ESC")

    if context.workspace:
        context.workspace.status_text_set(draw if progress else None)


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


def select_only(context: Any, obj: Any) -> None:
    leave_edit_modes(context)
    for other in context.selected_objects:
        other.select_set(False)
    obj.hide_set(False)
    obj.select_set(True)
    context.view_layer.objects.active = obj

"""What the last export, check or import found, kept for the sidebar and for scripts."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any

import bpy

from .library import keyferry
from .registration import add_callback, add_property
from .wording import Wording

SEVERITIES = ("error", "warning", "note")


class Refusal(Exception):
    """The work cannot start. The text is for the artist."""


class NothingToExport(Refusal):
    """No object is within the export's scope."""


@dataclass
class Problem:
    code: str
    severity: str
    message: str
    help: str = ""
    object: str | None = None
    """The name of the object in Blender."""
    bone: str | None = None
    clip: str | None = None
    frame: float | None = None
    distance: float | None = None
    """The size of the error, in metres."""
    advice: dict[str, str] = field(default_factory=dict)
    """The options that would help, and their values."""

    @staticmethod
    def of(diagnostic: keyferry.Diagnostic, wording: Wording) -> "Problem":
        """A diagnostic of the library, not yet tied to an object or a frame."""
        place = diagnostic.location
        message = diagnostic.message + (
            f" ({place['file']}, line {place['line']})" if place else ""
        )
        return Problem(
            diagnostic.code,
            diagnostic.severity,
            message,
            wording.help(diagnostic),
            clip=diagnostic.clip,
            distance=diagnostic.distance,
            advice={way.option: way.value or "" for way in diagnostic.advice if way.option},
        )

    @property
    def with_room(self) -> float:
        """A tolerance above its distance, since the next fit takes another path."""
        return float(f"{1.5 * (self.distance or 0):.2g}")

    def __str__(self) -> str:
        return ". ".join(sentence(part) for part in (self.message, self.help) if part)


@dataclass(frozen=True)
class Fix:
    """A safe repair for the problems of one code. It runs as one undo step, and the scene is
    checked again.
    """

    label: str
    """On the button: what it will do, in two or three words."""
    apply: Callable[[Any, Problem], None]
    """Called with the context and the problem."""
    offered: Callable[[Any, Problem], bool] = lambda _context, _problem: True
    """Whether it suits this problem.

    Called while drawing, so it must be quick and change nothing.
    """


@dataclass
class Outcome:
    """The result of one action, as `WindowManager.keyferry_report` holds it in JSON."""

    action: str
    """`export`, `check`, `preview`, `import`, `open` or `remove`."""
    format: str
    problems: list[Problem] = field(default_factory=list)
    clips: list[dict[str, Any]] = field(default_factory=list)
    """The clips of the library's report."""
    outputs: list[str] = field(default_factory=list)

    def with_severity(self, severity: str) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == severity]

    def publish(self, context: Any) -> None:
        self.problems.sort(key=lambda problem: SEVERITIES.index(problem.severity))
        context.window_manager.keyferry_report = json.dumps(asdict(self))
        for window in context.window_manager.windows:
            for area in window.screen.areas:
                area.tag_redraw()


def last_outcome(context: Any) -> Outcome | None:
    text = context.window_manager.keyferry_report
    return _parsed(text) if text else None


@lru_cache(maxsize=1)
def _parsed(text: str) -> Outcome:
    fields = json.loads(text)
    return Outcome(**fields | {"problems": [Problem(**problem) for problem in fields["problems"]]})


def sentence(text: str) -> str:
    """With a capital, unless it opens with the name of a file or an event."""
    first = text.partition(" ")[0].rstrip(".")
    return text if "." in first or "_" in first else text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def distance_text(metres: float) -> str:
    for unit, size in (("m", 1.0), ("cm", 0.01)):
        if metres >= size:
            return f"{metres / size:.1f} {unit}"
    return f"{metres * 1000:.2f} mm"


@bpy.app.handlers.persistent
def _forget(*_arguments: Any) -> None:
    for manager in bpy.data.window_managers:
        manager.keyferry_report = ""


def register(stack: ExitStack) -> None:
    report = bpy.props.StringProperty(
        description="The result of Keyferry's last export, check or import, as JSON"
    )
    add_property(stack, bpy.types.WindowManager, "keyferry_report", report)
    add_callback(stack, bpy.app.handlers.load_post, _forget)

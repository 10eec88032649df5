"""Reports, and the exceptions that carry them."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")


def _read(kind: type[T], data: Json, **parsed: Any) -> T:
    """Takes the fields that `kind` has; a later library may report more."""
    known = {item.name for item in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in (data | parsed).items() if name in known})


@dataclass(frozen=True)
class Advice:
    """One way out of a problem, and the option that does it, if one does."""

    action: str
    option: str | None = None
    value: str | None = None


@dataclass(frozen=True)
class Diagnostic:
    """One problem: what was found, where, and what to do. `time` is in seconds and `distance` in
    metres.
    """

    code: str
    severity: str
    message: str
    help: str = ""
    object: str | None = None
    clip: str | None = None
    time: float | None = None
    distance: float | None = None
    location: Json | None = None
    advice: tuple[Advice, ...] = ()
    """`help` again, one way out at a time, where any of them is an option."""

    def __str__(self) -> str:
        return f"{self.severity}[{self.code}]: {self.message}" + (
            f"\n  help: {self.help}" if self.help else ""
        )


@dataclass(frozen=True)
class Budget:
    """A limit of a format, and how much of it is used."""

    name: str
    used: int
    limit: int


@dataclass(frozen=True)
class ClipReport:
    """How one clip came out. `tolerance` and `max_error` are in metres."""

    name: str
    duration: float
    keys_in: int
    keys_out: int
    tolerance: float
    max_error: float
    budgets: list[Budget]


@dataclass(frozen=True)
class ExportInfo:
    """One export in a track, race or model: what `remove` takes, and its share of the budgets."""

    name: str
    clips: list[str]
    budgets: list[Budget]


@dataclass(frozen=True)
class FileReport:
    """What became of one input. `status` is "ok", "failed" or "skipped"; `format` is what it was
    read as.
    """

    input: str
    status: str
    outputs: list[str]
    clips: list[ClipReport]
    diagnostics: list[Diagnostic]
    format: str | None = None
    #: From `info`, and of the destination after a refused export.
    exports: list[ExportInfo] = field(default_factory=list)
    budgets: list[Budget] = field(default_factory=list)


def _read_diagnostic(found: Json) -> Diagnostic:
    advice = tuple(_read(Advice, one) for one in found.get("advice", ()))
    return _read(Diagnostic, found, advice=advice)


def _budgets(owner: Json) -> list[Budget]:
    return [_read(Budget, budget) for budget in owner.get("budgets", [])]


def _read_file(file: Json) -> FileReport:
    return _read(
        FileReport,
        file,
        clips=[_read(ClipReport, clip, budgets=_budgets(clip)) for clip in file["clips"]],
        exports=[_read(ExportInfo, it, budgets=_budgets(it)) for it in file.get("exports", [])],
        budgets=_budgets(file),
        diagnostics=[_read_diagnostic(found) for found in file["diagnostics"]],
    )


@dataclass(frozen=True)
class Report:
    """The result of a job. `json` is what `keyferry --json` prints; `contents` holds an export to
    memory, by path.
    """

    json: Json
    contents: dict[str, bytes] = field(default_factory=dict, repr=False)

    @cached_property
    def files(self) -> list[FileReport]:
        """One for each input, in their order."""
        return [_read_file(file) for file in self.json["files"]]

    @property
    def ok(self) -> bool:
        """Whether no input failed."""
        return all(file.status != "failed" for file in self.files)

    @property
    def outputs(self) -> list[str]:
        """Those of all inputs."""
        return [output for file in self.files for output in file.outputs]

    @property
    def clips(self) -> list[ClipReport]:
        """Those of all inputs."""
        return [clip for file in self.files for clip in file.clips]

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """Those of all inputs."""
        return [diagnostic for file in self.files for diagnostic in file.diagnostics]


class Error(Exception):
    """A job failed. Its text lists the errors, and `report` has all that was found."""

    def __init__(self, message: str, report: Report) -> None:
        # Both go to the base class, so that it can be pickled.
        super().__init__(message, report)
        self.report = report

    def __str__(self) -> str:
        return str(self.args[0])


class UsageError(Error, ValueError):
    """The call was wrong: an unknown format or option, a wrong index or array length. Nothing was
    done.
    """


class Cancelled(Error):
    """The progress callback stopped the job."""

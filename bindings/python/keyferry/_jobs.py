"""The commands of the command line.

Their keywords are its flags: `to`, `from_`, `clips`, `exclude_clips`, `tolerance`, `rules`,
`skip_rules`, `root`, `jobs`, `dry_run`, `strict`, `incremental` and `plugins`; and `progress`. Any
other keyword is an option, as with `--set`.
"""

import ctypes
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ._catalog import formats
from ._context import Files, paths, run
from ._library import StrPath
from ._report import Cancelled, Error, Json, Report, UsageError
from ._values import text

Inputs = StrPath | Iterable[StrPath]


def _inputs(inputs: Inputs) -> tuple[Any, int]:
    encoded = paths(inputs)
    return (ctypes.c_char_p * len(encoded))(*encoded), len(encoded)


def convert(inputs: Inputs, output: StrPath, **settings: Any) -> Report:
    """Converts a file, or several files, folders and wildcards. Raises `Error` if any of them
    fails.
    """
    return run("kf_convert", (*_inputs(inputs), text(output)), settings).report()


def convert_bytes(files: Files, input: str, output: str, **settings: Any) -> Report:
    """Converts `files[input]` without touching the disk, into the report's `contents`.

    `files` also holds the input's side files, and any that the output should merge into.
    """
    return run("kf_convert", (*_inputs(input), text(output)), settings, files).report()


def check(inputs: Inputs, **settings: Any) -> Report:
    """What a game, the profile `rules` or an export `to` a format would object to. Findings do not
    raise: see `ok`.
    """
    return run("kf_check", _inputs(inputs), settings).report(findings_raise=False)


def diff(first: StrPath, second: StrPath, **settings: Any) -> Report:
    """How far apart two files of any formats play. A difference does not raise: see `ok`."""
    return run("kf_diff", (text(first), text(second)), settings).report(findings_raise=False)


def info(input: StrPath, **settings: Any) -> Report:
    """What a file or a track holds. Its one `FileReport` has the `exports` and `budgets`."""
    return run("kf_info", (text(input),), settings).report()


def remove(destination: StrPath, name: str, **settings: Any) -> Report:
    """Takes an export, or only its `clips`, out of the track, race or model that it went into."""
    return run("kf_remove", (text(destination), text(name)), settings).report()


def preview(
    input: StrPath,
    output: StrPath,
    *,
    size: tuple[int, int] | None = None,
    time: float | None = None,
    seconds: float | None = None,
    view: tuple[float, float] | None = None,
    **settings: Any,
) -> Report:
    """Draws any input into a PNG or an animated GIF. `view` is degrees around and above."""
    settings["preview"] = {"size": size, "time": time, "seconds": seconds, "view": view}
    return run("kf_preview", (text(input), text(output)), settings).report()


def convert_many(
    pairs: Mapping[Any, Any] | Iterable[tuple[StrPath, StrPath]],
    executor: Executor | None = None,
    **settings: Any,
) -> Report:
    """Converts each input to its own output on any executor: threads (the default), processes or a
    cluster.

    Workers must see the same paths. Inputs that share an output, such as an RVGL track, run in
    order in one task. The report is in input order. One bad input fails alone, and `Error` is
    raised when all have finished.
    """
    if executor is None:
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return convert_many(pairs, threads, **settings)
    progress = settings.pop("progress", None)
    listed = [
        (os.fspath(a), os.fspath(b))
        for a, b in (pairs.items() if isinstance(pairs, Mapping) else pairs)
    ]
    # A format that lives in a folder may be named by that or by its main file.
    main_files = {found["main_file"] for found in formats(settings.get("plugins") or ())}
    groups: dict[Path, list[int]] = {}
    for place, (_, output) in enumerate(listed):
        path = Path(os.path.realpath(output).casefold())
        groups.setdefault(path.parent if path.name in main_files else path, []).append(place)
    # The executor supplies the parallelism.
    settings = {"jobs": 1} | settings
    tasks = [
        executor.submit(_convert_group, [listed[i] for i in group], main_files, settings)
        for group in groups.values()
    ]
    reports: dict[int, list[Json]] = {}
    try:
        for group, task in zip(groups.values(), tasks, strict=True):
            if progress and progress(len(reports) / len(listed)) is False:
                for waiting in tasks:
                    waiting.cancel()
            files = [[_refused(listed[i][0], "cancelled", "the job was cancelled")] for i in group]
            reports.update(zip(group, files if task.cancelled() else task.result(), strict=True))
    finally:
        for task in tasks:
            task.cancel()
    return _verdict(
        Report(
            {"schema": 1, "files": [file for place in sorted(reports) for file in reports[place]]}
        )
    )


def _convert_group(
    pairs: list[tuple[str, str]], main_files: set[str], settings: dict[str, Any]
) -> list[list[Json]]:
    """The file reports of each pair. All have one output, so that only one of them works on it at a
    time.
    """

    def attempt(source: str, output: str, **more: Any) -> list[Json]:
        try:
            report = run("kf_convert", (*_inputs(source), text(output)), settings | more).report(
                findings_raise=False
            )
        except UsageError as error:
            return [file | {"input": source} for file in error.report.json["files"]]
        return list(report.json["files"])

    def exports(files: list[Json]) -> set[tuple[str, str]]:
        """Each main output; and for a format that merges its inputs there, the name of each."""
        mains = (
            (Path(file["outputs"][0]).absolute(), Path(file["input"]))
            for file in files
            if file["outputs"]
        )
        return {
            (
                str(main).casefold(),
                source.stem.casefold() if main.name.casefold() in main_files else "",
            )
            for main, source in mains
        }

    reports: list[list[Json]] = []
    written: set[tuple[str, str]] = set()
    for source, output in pairs:
        if written and written & exports(attempt(source, output, plan_only=True)):
            reports.append(
                [
                    _refused(
                        source, "output-collision", f"it would replace an earlier input's {output}"
                    )
                ]
            )
        else:
            reports.append(attempt(source, output))
            written |= exports(reports[-1])
    return reports


def _refused(source: str, code: str, message: str) -> Json:
    problem = {"code": code, "severity": "error", "message": message, "help": ""}
    return {
        "input": source,
        "status": "failed",
        "outputs": [],
        "clips": [],
        "diagnostics": [problem],
    }


def _verdict(report: Report) -> Report:
    errors = [
        (file.input, found)
        for file in report.files
        for found in file.diagnostics
        if found.severity == "error"
    ]
    if not errors:
        return report
    codes = {found.code for _, found in errors}
    is_misuse = codes <= {"wrong-usage", "bad-option"} and not report.outputs
    kind = Cancelled if "cancelled" in codes else UsageError if is_misuse else Error
    raise kind("\n".join(f"{source}: {found}" for source, found in errors), report)

"""Finds the benchmarks, and times and prints for them.

A benchmark is a module `bench_NAME.py` in this folder with a function `run(folder)`, which is given
an empty scratch folder. The first line of its docstring is its heading.
"""

import importlib
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"
CLI = Path(os.environ.get("KEYFERRY_CLI", BUILD / "keyferry"))
TOOLS = Path(os.environ.get("KEYFERRY_TOOLS", Path.home() / ".cache/keyferry"))
SHARED = Path(os.environ.get("KEYFERRY_CORPUS", ROOT.parent / "shared"))
GLTF_TRANSFORM = TOOLS / "node/node_modules/.bin/gltf-transform"
NPM_GLTFPACK = TOOLS / "node/node_modules/.bin/gltfpack"

Command = Sequence[object]


@dataclass(frozen=True)
class Cost:
    """What one run of a command took."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    stdout: str

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.cpu_seconds:.2f} s of CPU, {self.megabytes:.0f} MB"


def cost(command: Command) -> Cost:
    """Runs a command once. Memory is its peak resident size, mapped files included."""
    # A child of this process would start out as large as Python is, so GNU time starts it.
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        words = ["/usr/bin/time", "-f", "%U %S %M", "-o", usage.name, *map(str, command)]
        done = subprocess.run(words, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{' '.join(words[5:])} failed:\n{done.stderr}")
        user, system, kibibytes = map(float, usage.read().split())
        return Cost(seconds, user + system, kibibytes * 1024 / 1e6, done.stdout)


def race(
    *commands: Command, runs: int = 5, before: Callable[[], None] = lambda: None
) -> list[Cost]:
    """The fastest run of each command. They take turns, so that a busy spell slows all alike.

    `before` runs ahead of each, untimed: to delete the last run's output, say.
    """

    def fresh(command: Command) -> Cost:
        before()
        return cost(command)

    rounds = [[fresh(command) for command in commands] for _ in range(runs)]
    return [min(costs, key=lambda one: one.seconds) for costs in zip(*rounds, strict=True)]


def fastest(call: Callable[[], object], runs: int = 5) -> float:
    """Seconds that the fastest of several calls took, for work inside this process."""

    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


def show(label: str, figure: object) -> None:
    """Prints one measurement."""
    print(f"  {label:<58} {figure}", flush=True)


def ratio(
    label: str, value: float, at_most: float | None = None, at_least: float | None = None
) -> None:
    """Prints a ratio, and whether it meets its target if it has one."""
    verdict = ""
    if at_most is not None:
        verdict = f"target at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"target at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    show(label, f"{value:<7.3f} {verdict}".rstrip())


def main(wanted: list[str]) -> None:
    names = sorted(
        path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
    )
    if unknown := set(wanted) - set(names):
        sys.exit(
            f"no benchmark is called {', '.join(sorted(unknown))}; there are {', '.join(names)}"
        )
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load "
        f"{os.getloadavg()[0]:.1f}"
    )
    for name in wanted or names:
        module = importlib.import_module(f"bench_{name}")
        print(f"\n{name}: {(module.__doc__ or '').splitlines()[0]}", flush=True)
        with tempfile.TemporaryDirectory(prefix="keyferry-bench-") as folder:
            module.run(Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])

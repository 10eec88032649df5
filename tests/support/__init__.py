"""What the tests share: where things are, the command line, and the independent judges."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"
CLI = Path(os.environ.get("KEYFERRY_CLI", BUILD / "keyferry"))
TOOLS = Path(os.environ.get("KEYFERRY_TOOLS", Path.home() / ".cache/keyferry"))
SHARED = Path(os.environ.get("KEYFERRY_CORPUS", ROOT.parent / "shared"))
DATA = SHARED / "data"

needs_corpus = pytest.mark.skipif(
    not DATA.is_dir(), reason="the corpus of real files is not beside this checkout"
)


def corpus(*patterns):
    """Parameters for the corpus files that match, or a single skipped one when there is
    no corpus.
    """
    if not DATA.is_dir():
        return [pytest.param(None, marks=needs_corpus)]
    paths = sorted(path for pattern in patterns for path in DATA.glob(pattern))
    assert paths, f"nothing in the corpus matches {patterns}"
    return [pytest.param(path, id=path.name) for path in paths]


def run(*arguments, status=0, cwd=None):
    """Runs the command line and checks its exit status; `None` accepts 0 and 1."""
    done = subprocess.run(
        [CLI, *map(str, arguments)], capture_output=True, text=True, timeout=120, cwd=cwd
    )
    assert done.returncode in ((0, 1) if status is None else (status,)), done.stderr
    assert "panicked" not in done.stderr, done.stderr
    return done


def report(*arguments, status=0, cwd=None):
    """The report of a command's only input."""
    (file,) = json.loads(run(*arguments, "--json", status=status, cwd=cwd).stdout)["files"]
    return file


def convert(source, output, *arguments, status=0, **options):
    """Converts one file, with keywords as `--set` options, and returns its report."""
    spelled = {
        key: value if isinstance(value, (str, Path)) else json.dumps(value)
        for key, value in options.items()
    }
    flags = [f"--set={key}={value}" for key, value in spelled.items()]
    return report("convert", source, "-o", output, *arguments, *flags, status=status)


def diagnostics(file, code):
    """The diagnostics of one code in a file's report."""
    return [diagnostic for diagnostic in file["diagnostics"] if diagnostic["code"] == code]


def snapshot(folder):
    """Every file under a folder, for telling whether anything changed."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def node(script, *arguments):
    """Runs a Node script with the test packages in reach, and parses what it prints as JSON."""
    environment = os.environ | {"NODE_PATH": str(TOOLS / "node/node_modules")}
    done = subprocess.run(
        ["node", script, *map(str, arguments)], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def validator_errors(*paths):
    """For each glTF file, the errors that the Khronos validator finds, as `CODE pointer`."""
    return node(Path(__file__).with_name("validate.js"), *paths)


def assert_valid(*paths):
    assert validator_errors(*paths) == [[] for _ in paths]

"""Keyferry installed from outside the checkout runs the main job.

The tests that build it afresh, in release mode and from the last commit, run only with
KEYFERRY_TEST_INSTALLS=1.
"""

import os
import shutil
import sys
import zipfile

import pytest
from capi.hosts import BINDINGS, LIBRARY, execute
from support import BUILD, EXAMPLES, ROOT, convert, snapshot

slow = pytest.mark.skipif(
    not os.environ.get("KEYFERRY_TEST_INSTALLS"), reason="set KEYFERRY_TEST_INSTALLS=1 to run it"
)

OUTSIDE = {
    name: value for name, value in os.environ.items() if not name.startswith(("KEYFERRY", "PYTHON"))
}
# One folder for all, so that the dependencies are built once.
WITH_RUST = OUTSIDE | {"CARGO_TARGET_DIR": str(BUILD.parent / "installs")}
JOB = (
    "import keyferry; assert keyferry.convert('windmill.glb', 'levels/x', "
    "to='rvgl').clips[0].keys_out == 1"
)


@pytest.fixture
def outside(tmp_path):
    """A folder with the input. Afterwards it must hold the export that the checkout's own program
    makes.
    """
    convert(EXAMPLES / "windmill.glb", tmp_path / "expected/x", "--to", "rvgl")
    shutil.copy(EXAMPLES / "windmill.glb", tmp_path)
    yield tmp_path
    assert snapshot(tmp_path / "levels") == snapshot(tmp_path / "expected")


def pip(*arguments, env):
    execute(sys.executable, "-m", "pip", *arguments, env=env, timeout=3600)


def install_and_run(folder, requirement, env):
    """In a new, empty environment, which then runs with nothing on PATH."""
    execute(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    pip("--python", folder / "venv/bin/python", "install", requirement, env=env)
    execute(folder / "venv/bin/python", "-c", JOB, cwd=folder, env={"PATH": ""})


@pytest.mark.parametrize(
    "prebuilt", [pytest.param(True, id="prebuilt"), pytest.param(False, marks=slow, id="built")]
)
def test_a_wheel_works_without_rust(outside, prebuilt):
    environment = OUTSIDE | {"KEYFERRY_PREBUILT": str(LIBRARY)} if prebuilt else WITH_RUST
    pip("wheel", BINDINGS / "python", "--wheel-dir", outside, env=environment)
    (wheel,) = outside.glob("keyferry-*-py3-none-linux_*.whl")
    assert {"keyferry/libkeyferry.so", "keyferry/py.typed"} <= set(
        zipfile.ZipFile(wheel).namelist()
    )
    install_and_run(outside, wheel, OUTSIDE | {"PATH": ""})


def head():
    return execute("git", "rev-parse", "HEAD", cwd=ROOT).stdout.strip()


@slow
def test_pip_installs_from_git(outside):
    install_and_run(
        outside, f"git+{ROOT.as_uri()}@{head()}#subdirectory=bindings/python", WITH_RUST
    )


@slow
def test_cargo_installs_from_git(outside):
    source = ["--git", ROOT.as_uri(), "--rev", head(), "keyferry-cli"]
    execute(
        "cargo",
        "install",
        "--locked",
        *source,
        "--root",
        outside,
        cwd=outside,
        env=WITH_RUST,
        timeout=3600,
    )
    execute(
        outside / "bin/keyferry",
        "convert",
        "windmill.glb",
        "-o",
        "levels/x",
        "--to",
        "rvgl",
        cwd=outside,
    )

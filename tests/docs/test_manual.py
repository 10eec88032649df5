"""The manual is true: its commands run, its links lead somewhere, and its reference is current."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support import CLI, EXAMPLES, ROOT

PAGES = [ROOT / "README.md", ROOT / "ARCHITECTURE.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = [pytest.param(page, id=page.name) for page in PAGES if page.exists()]
BLOCK = re.compile(r"^( *)```(sh|console)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
# A command that is meant to fail says so in a comment at its end.
STATUS = re.compile(r"#.*\bexits? (?:with )?(?:status )?(\d)")


def commands(page):
    """Those of every block that starts with `keyferry`. In a `console` block, lines without a
    prompt are output.
    """
    for _, kind, block in BLOCK.findall(page.read_text()):
        lines = [line.strip() for line in block.replace("\\\n", " ").splitlines()]
        if kind == "console":
            lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
        lines = [line for line in lines if line and not line.startswith("#")]
        if lines and lines[0].startswith("keyferry "):
            yield from lines


@pytest.mark.parametrize("page", PAGES)
def test_commands_run_as_typed_and_write_only_under_out(page, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    environment = os.environ | {"PATH": f"{CLI.resolve().parent}{os.pathsep}{os.environ['PATH']}"}
    for command in commands(page):
        shell = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(
            shell, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )
        expected = STATUS.search(command)
        assert done.returncode == (int(expected[1]) if expected else 0), f"{command}\n{done.stderr}"
    assert {path.name for path in tmp_path.iterdir()} <= {"examples", "out"}


def test_the_commands_of_the_manual_are_found():
    assert len(list(commands(ROOT / "docs/cli.md"))) > 10


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = [
        target.split("#")[0]
        for target in re.findall(r"\]\(([^)\s]+)\)", prose)
        if "://" not in target
    ]
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_current():
    made = subprocess.run(
        [sys.executable, ROOT / "docs/make_reference.py", CLI], capture_output=True, check=True
    ).stdout
    assert (ROOT / "docs/reference.md").read_bytes() == made, (
        "see docs/make_reference.py for how to renew it"
    )

"""The pages on C, Python and plug-ins quote real files, and their Python runs."""

import re
import shutil
import sys
import textwrap

import keyferry
import pytest
from capi.hosts import BINDINGS, HEADER, PYTHON_ENVIRONMENT, execute
from support import CLI, EXAMPLES, ROOT


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", ["c.md", "plugins.md"])
def test_all_c_is_quoted_from_the_examples(page):
    sources = [
        path.read_text() for pattern in ["*/*.c", "*/*.cpp"] for path in BINDINGS.glob(pattern)
    ]
    quotes = blocks(page, "c") + blocks(page, "cpp")
    assert quotes
    for quote in quotes:
        assert any(
            textwrap.indent(quote, indent) in source
            for source in sources
            for indent in ["", "    "]
        ), quote


def test_the_c_page_names_every_function_and_only_those():
    declared = set(re.findall(r"\b(kf_\w+)\(", HEADER.read_text()))
    named = set(re.findall(r"\bkf_\w+", (ROOT / "docs/c.md").read_text()))
    assert declared <= named <= set(re.findall(r"\bkf_\w+", HEADER.read_text()))


def test_the_python_page_names_all_that_is_public_and_its_examples_run(tmp_path):
    page = (ROOT / "docs/python.md").read_text()
    assert [name for name in keyferry.__all__ if not re.search(rf"\b{name}\b", page)] == []
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    # As a script, which Dask's workers import again; its example is guarded, so it goes alone.
    examples = blocks("python.md", "python")
    for name, script in [("page.py", "\n".join(examples[:-1])), ("cluster.py", examples[-1])]:
        (tmp_path / name).write_text(script)
        execute(sys.executable, name, cwd=tmp_path, env=PYTHON_ENVIRONMENT)


def test_the_commands_of_the_plug_in_page_run(tmp_path):
    for folder in [EXAMPLES, BINDINGS / "plugin", HEADER.parent]:
        shutil.copytree(folder, tmp_path / folder.relative_to(ROOT))
    environment = PYTHON_ENVIRONMENT | {
        "PATH": f"{CLI.resolve().parent}:{PYTHON_ENVIRONMENT['PATH']}"
    }
    execute("bash", "-ec", "".join(blocks("plugins.md", "sh")), cwd=tmp_path, env=environment)

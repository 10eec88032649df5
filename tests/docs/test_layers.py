"""The library's modules import one another only as ARCHITECTURE.md says."""

import re

from support import ROOT

SOURCE = ROOT / "rust/keyferry/src"


def layers():
    """The row of each module in the table of layers."""
    table = (ROOT / "ARCHITECTURE.md").read_text().split("| Module | Job |")[1].split("\n\n")[0]
    rows = [line.split("|")[1] for line in table.splitlines()[2:]]
    return {name: row for row, cell in enumerate(rows) for name in re.findall(r"`(\w+)", cell)}


def imports():
    """Each file that is no test, its module's path, and each path that it names from the root."""
    for path in sorted(SOURCE.rglob("*.rs")):
        if path.stem not in ("lib", "tests", "testing"):
            code = re.sub(r"//.*", "", path.read_text().split("#[cfg(test)]\nmod tests {")[0])
            module = path.relative_to(SOURCE).with_suffix("").parts
            assert "crate::{" not in code, f"{path} hides its imports in a group"
            for named in re.findall(r"crate::([\w:]+)", code):
                yield path.relative_to(SOURCE).as_posix(), module, named.split("::")


def test_the_table_names_every_module():
    assert set(layers()) == {path.stem for path in SOURCE.iterdir()} - {"lib"}


def test_no_module_uses_one_below_it():
    rows = layers()
    upward = {
        (file, named[0])
        for file, module, named in imports()
        if named[0] != "SHARED_CODES" and rows[named[0]] > rows[module[0]]
    }
    assert upward == set()


def test_the_modules_of_one_row_form_no_ring():
    uses = {(module[0], named[0]) for _, module, named in imports() if module[0] != named[0]}
    while leaves := {used for _, used in uses} - {user for user, _ in uses}:
        uses = {(user, used) for user, used in uses if used not in leaves}
    assert uses == set()


def test_no_format_is_known_outside_its_folder():
    strangers = {
        (file, named[1])
        for file, module, named in imports()
        if named[0] == "formats"
        and named[1:] not in ([], ["built_in"])
        and tuple(named[:2]) != module[:2]
    }
    assert strangers == set()

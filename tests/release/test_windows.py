"""The Windows files of a release, run under wine. Set KEYFERRY_DIST to their folder."""

import json
import os
import re
import subprocess
import zipfile
from pathlib import Path
from subprocess import PIPE

import pytest
from support import EXAMPLES, ROOT, diagnostics, report, run, snapshot

DIST = os.environ.get("KEYFERRY_DIST")
NUMBER = re.compile(rb"-?\d+(?:\.\d+)?")
# Wine 8 lacks this library of Windows, from which Rust takes random numbers.
RANDOM = """
int SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long count) {
    return SystemFunction036(bytes, count);
}
"""
# Opens a file as a game does, for reading and with no sharing of writes, until its input ends.
HOLD = """
#include <stdio.h>
#include <windows.h>
int main(int count, char **arguments) {
    HANDLE file = CreateFileA(arguments[1], GENERIC_READ, FILE_SHARE_READ, 0, OPEN_EXISTING, 0, 0);
    puts(file == INVALID_HANDLE_VALUE ? "failed" : "held");
    fflush(stdout);
    return getchar() != EOF;
}
"""

pytestmark = pytest.mark.skipif(
    not DIST, reason="KEYFERRY_DIST names no folder of cross-built archives"
)


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    """A folder with the command line, the add-on's DLL, and the C example linked against it."""
    folder = tmp_path_factory.mktemp("windows")
    (command_line,), (extension,) = (
        Path(DIST).glob(f"keyferry-{name}.zip") for name in ("cli-*-windows-x64", "[0-9]*")
    )
    zipfile.ZipFile(command_line).extractall(folder)
    with zipfile.ZipFile(extension) as archive:
        (library,) = (name for name in archive.namelist() if name.endswith(".dll"))
        (folder / "keyferry.dll").write_bytes(archive.read(library))
    (folder / "random.c").write_text(RANDOM)
    (folder / "hold.c").write_text(HOLD)
    for arguments in (
        ["hold.c", "-o", "hold.exe"],
        ["-shared", "random.c", "-ladvapi32", "-o", "bcryptprimitives.dll"],
        [
            ROOT / "bindings/c/convert.c",
            "-I",
            ROOT / "include",
            "keyferry.dll",
            "-o",
            "convert.exe",
        ],
    ):
        subprocess.run(["x86_64-w64-mingw32-gcc", *arguments], cwd=folder, check=True)
    return folder


def wine(windows, program, *arguments, **options):
    environment = os.environ | {"WINEPREFIX": str(windows / "prefix"), "WINEDEBUG": "-all"}
    return subprocess.Popen(["wine", windows / program, *arguments], env=environment, **options)


@pytest.mark.parametrize("example", ["windmill", "robot_arm"])
@pytest.mark.parametrize("program", ["keyferry.exe", "convert.exe"])
def test_windows_writes_what_linux_does(windows, tmp_path, program, example):
    source = EXAMPLES / f"{example}.glb"
    run("convert", source, "-o", tmp_path / "linux/farm", "--to", "rvgl")
    arguments = {
        "keyferry.exe": ["convert", f"Z:{source}", "-o", r"windows\farm", "--to", "rvgl"],
        "convert.exe": [f"Z:{source}", r"windows\farm", '{"to": "rvgl"}'],
    }[program]
    assert wine(windows, program, *arguments, cwd=tmp_path).wait(300) == 0

    theirs, ours = snapshot(tmp_path / "windows"), snapshot(tmp_path / "linux")
    assert theirs.keys() == ours.keys()
    texts = [
        re.sub(rb";.*", b"", files.pop("farm/custom_animations.txt")) for files in (theirs, ours)
    ]
    assert NUMBER.sub(b"0", texts[0]) == NUMBER.sub(b"0", texts[1])
    assert [*map(float, NUMBER.findall(texts[0]))] == pytest.approx(
        [*map(float, NUMBER.findall(texts[1]))], abs=1e-3
    )
    assert theirs == ours


def test_exports_at_once_all_land_and_can_be_removed(windows, tmp_path):
    names = ["one", "two", "three"]
    export = ["convert", f"Z:{EXAMPLES / 'train.glb'}", "-o", "farm", "--to", "rvgl"]
    jobs = [
        wine(windows, "keyferry.exe", *export, f"--set=name={it}", cwd=tmp_path) for it in names
    ]
    assert [job.wait(300) for job in jobs] == [0, 0, 0]
    assert {it["name"] for it in report("info", tmp_path / "farm")["exports"]} == set(names)
    for name in names:
        assert wine(windows, "keyferry.exe", "remove", "farm", name, cwd=tmp_path).wait(300) == 0
    assert [name for name in snapshot(tmp_path) if not name.endswith(".bak")] == []


def test_a_file_that_the_game_holds_open_is_named_and_nothing_changes(windows, tmp_path):
    run("convert", EXAMPLES / "windmill.glb", "-o", tmp_path / "farm", "--to", "rvgl")
    before = snapshot(tmp_path)
    pipes = {"cwd": tmp_path, "stdin": PIPE, "stdout": PIPE, "text": True}
    export = ["convert", f"Z:{EXAMPLES / 'train.glb'}", "-o", "farm", "--to", "rvgl", "--json"]
    with wine(windows, "hold.exe", r"farm\custom_animations.txt", **pipes) as game:
        assert game.stdout.readline().strip() == "held"
        (file,) = json.loads(wine(windows, "keyferry.exe", *export, **pipes).communicate()[0])[
            "files"
        ]
    (error,) = diagnostics(file, "unwritable-file")
    assert "custom_animations.txt" in error["message"] and "has it open" in error["help"]
    assert snapshot(tmp_path) == before

"""Exports that meet another writer, a kill, an open file or an odd drive.

strace makes a chosen system call of the command fail, or kills the command there.
"""

import fcntl
import itertools
import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from job.scenes import codes, painted, slider
from support import CLI, convert, run, snapshot

RENAMES = "rename,renameat,renameat2"
UNLINKS = "unlink,unlinkat"
MAINS = {
    "rvgl": "custom_animations.txt",
    "groove": "race.txt",
    "m3": "unit.m3",
    "tpf": "content/unit.mdl",
    "gltf": "unit.gltf",
}
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")


def disturbed(calls, fault, *arguments):
    command = ["strace", "-f", "-o", os.devnull, f"--trace={calls}", f"--inject={calls}:{fault}"]
    command += [CLI, *arguments, "--json"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def without_backups(folder):
    return {path: data for path, data in snapshot(folder).items() if not path.endswith(".bak")}


class Redo:
    """A folder with one export, and the command that replaces it by a different one."""

    def __init__(self, tmp_path, format):
        self.folder, self.original = tmp_path / "level", tmp_path / "original"
        self.main = self.folder / MAINS[format]
        convert(painted(tmp_path / "old/fan.glb", "red", parts=2), self.main)
        self.before = snapshot(self.folder)
        shutil.copytree(self.folder, self.original)
        source = painted(tmp_path / "new/fan.glb", "blue", size=2)
        self.command = ["convert", source, "-o", self.main, "--jobs=1"]
        run(*self.command)
        self.after = without_backups(self.folder)

    def disturb(self, calls, fault):
        """Disturbs each of those calls in turn, in a fresh copy of the folder."""
        for number in itertools.count(1):
            shutil.rmtree(self.folder)
            shutil.copytree(self.original, self.folder)
            done = disturbed(calls, fault.format(number), *self.command)
            if done.returncode == 0:
                assert number > 1, "nothing was disturbed"
                return
            yield done


@needs_strace
@pytest.mark.parametrize(
    ("format", "calls"),
    [(format, RENAMES) for format in MAINS]
    + [("rvgl", calls) for calls in [UNLINKS, "write", "link,linkat", "ftruncate"]],
)
def test_the_next_export_puts_a_killed_one_right(tmp_path, format, calls):
    redo = Redo(tmp_path, format)
    for _ in redo.disturb(calls, "signal=KILL:when={}"):
        run(*redo.command)
        assert without_backups(redo.folder) == redo.after


@needs_strace
@pytest.mark.parametrize("calls", [RENAMES, UNLINKS])
def test_any_later_writer_leaves_a_killed_export_whole_or_undone(tmp_path, calls):
    redo = Redo(tmp_path, "rvgl")
    for _ in redo.disturb(calls, "signal=KILL:when={}"):
        run("convert", tmp_path / "missing.glb", "-o", redo.main, status=1)
        assert without_backups(redo.folder) in (redo.before, redo.after)


@needs_strace
def test_a_recovery_may_itself_be_killed(tmp_path):
    redo = Redo(tmp_path, "rvgl")
    for _ in redo.disturb(RENAMES, "signal=KILL:when={}"):
        for calls in (RENAMES, UNLINKS):
            disturbed(calls, "signal=KILL:when=1", *redo.command)
        run(*redo.command)
        assert without_backups(redo.folder) == redo.after


@needs_strace
def test_an_edit_made_after_a_kill_is_not_taken_back(tmp_path):
    redo = Redo(tmp_path, "rvgl")
    for _ in redo.disturb(RENAMES, "signal=KILL:when={}"):
        edited = {}
        for path in [redo.main, *redo.folder.glob("custom/*.m")]:
            edited[path] = path.read_bytes() + b"; mine"
            path.unlink()
            path.write_bytes(edited[path])
        run("convert", tmp_path / "missing.glb", "-o", redo.main, status=1)
        assert {path: path.read_bytes() for path in edited} == edited


@needs_strace
def test_a_file_that_the_game_holds_open_is_named_and_nothing_changes(tmp_path):
    redo = Redo(tmp_path, "gltf")
    # Each rename is tried five times before it is given up.
    for first in (1, 2):
        shutil.rmtree(redo.folder)
        shutil.copytree(redo.original, redo.folder)
        done = disturbed(RENAMES, f"error=EBUSY:when={first}..{first + 4}", *redo.command)
        (problem,) = json.loads(done.stdout)["files"][0]["diagnostics"]
        assert problem["message"].startswith(str(redo.folder))
        assert "open in another program" in problem["message"] and "game" in problem["help"]
        assert snapshot(redo.folder) == redo.before


@needs_strace
def test_what_cannot_be_taken_back_at_once_is_taken_back_later(tmp_path):
    redo = Redo(tmp_path, "rvgl")
    for _ in redo.disturb(RENAMES, "error=EIO:when={}+"):
        run("convert", tmp_path / "missing.glb", "-o", redo.main, status=1)
        assert without_backups(redo.folder) == redo.before


@needs_strace
@pytest.mark.parametrize(
    ("calls", "fault"),
    [
        (RENAMES, "error=EBUSY:when=1..2"),
        (RENAMES, "error=EXDEV:when=1+2"),
        ("readlink,readlinkat", "error=ENOSYS"),
        ("flock", "error=ENOLCK"),
        ("link,linkat", "error=EPERM"),
    ],
    ids=["virus scanner", "two drives", "no real paths", "no locks", "no hard links"],
)
def test_odd_drives_give_the_same_files(tmp_path, calls, fault):
    redo = Redo(tmp_path, "rvgl")
    shutil.rmtree(redo.folder)
    shutil.copytree(redo.original, redo.folder)
    assert disturbed(calls, fault, *redo.command).returncode == 0
    assert without_backups(redo.folder) == redo.after


def test_simultaneous_exports_into_one_track_all_land(tmp_path):
    names = [f"prop{number}" for number in range(6)]
    sources = [slider(tmp_path / f"{name}.glb", clip=name, node=name) for name in names]
    main = tmp_path / "level/custom_animations.txt"
    commands = [[CLI, "convert", source, "-o", main] for source in sources]
    jobs = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    assert [job.wait(60) for job in jobs] == [0] * len(names)
    assert all(f'"{name}"' in main.read_text() for name in names)
    assert not list(tmp_path.rglob(".*"))


def test_two_batches_in_opposite_order_do_not_wait_for_each_other(tmp_path):
    sources = [slider(tmp_path / f"in/{number}.glb", number + 1) for number in range(12)]
    run("convert", *sources, "--to=gltf", "-o", tmp_path / "alone")
    flags = ["--to=gltf", "--jobs=4", "-o", tmp_path / "both"]
    jobs = [
        subprocess.Popen([CLI, "convert", *order, *flags], stderr=subprocess.DEVNULL)
        for order in (sources, sources[::-1])
    ]
    assert [job.wait(60) for job in jobs] == [0, 0]
    assert snapshot(tmp_path / "both") == snapshot(tmp_path / "alone")


@needs_strace
def test_a_waiting_export_changes_nothing_and_can_be_stopped(tmp_path):
    command = ["convert", slider(tmp_path / "a.glb"), "-o", tmp_path / "out/a.glb"]
    disturbed(RENAMES, "signal=KILL", *command)
    (lock,) = tmp_path.glob("out/.*lock")
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with subprocess.Popen([CLI, *command], stderr=subprocess.DEVNULL) as waiting:
            time.sleep(0.5)
            assert waiting.poll() is None
            waiting.send_signal(signal.SIGINT)
        assert waiting.returncode == 130 and not (tmp_path / "out/a.glb").exists()
    run(*command)
    assert list(snapshot(tmp_path / "out")) == ["a.glb"]


@needs_strace
def test_an_edit_saved_during_an_export_is_merged_with(tmp_path):
    main = tmp_path / "level/custom_animations.txt"
    convert(slider(tmp_path / "a.glb"), main)
    # The export has read the track by the time that it sets the mode of its new text.
    command = ["strace", "-f", "-o", os.devnull, "--inject=fchmod:delay_enter=1s:when=1", CLI]
    command += ["convert", slider(tmp_path / "b.glb"), "-o", main, "--jobs=1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as job:
        while len(list(main.parent.glob(".*"))) < 2 and job.poll() is None:
            time.sleep(0.005)
        main.write_bytes(main.read_bytes() + b"; saved meanwhile\n")
    assert job.returncode == 0
    assert "saved meanwhile" in main.read_text() and '"b"' in main.read_text()


@needs_strace
def test_a_journal_cannot_reach_outside_its_folder(tmp_path):
    redo = Redo(tmp_path, "rvgl")
    for _ in redo.disturb(RENAMES, "signal=KILL:when={}"):
        (lock,) = redo.folder.glob(".*lock")
        text = lock.read_text()
        break
    change = next(it for it in json.loads(text)["changes"] if it["old"])
    outside = tmp_path / "precious"
    outside.write_bytes(redo.before[change["path"]])
    lock.write_text(json.dumps({"changes": [change | {"path": "../precious", "new": None}]}))
    assert codes(convert(tmp_path / "new/fan.glb", redo.main)) == []
    assert outside.exists()

"""The Python package: jobs, scenes, names, and loading the library."""

import json
import os
import pickle
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import keyferry
import numpy as np
import pytest
from capi.hosts import BINDINGS, LIBRARY, PYTHON_ENVIRONMENT, compiled, execute
from players import Gltf
from support import EXAMPLES, run, snapshot

GNOME, WINDMILL = EXAMPLES / "gnome.glb", EXAMPLES / "windmill.glb"


def test_a_failure_raises_with_its_report_and_survives_pickling(tmp_path):
    with pytest.raises(keyferry.Error, match=r"none\.glb.*unreadable-file") as caught:
        keyferry.convert(
            [shutil.copy(WINDMILL, tmp_path), tmp_path / "none.glb"], tmp_path / "out", to="glb"
        )
    error = pickle.loads(pickle.dumps(caught.value))
    assert [file.status for file in error.report.files] == ["ok", "failed"] and not error.report.ok
    assert error.report.outputs == [str(tmp_path / "out/windmill.glb")] and str(error) == str(
        caught.value
    )
    with pytest.raises(keyferry.UsageError, match='did you mean "tolerance"'):
        keyferry.convert(WINDMILL, tmp_path / "a.glb", tolerence=1)
    with pytest.raises(keyferry.UsageError, match="not UTF-8"):
        keyferry.check(os.fsdecode(b"caf\xe9.glb"))
    with pytest.raises(ValueError, match="zero character"):
        keyferry.convert(WINDMILL, tmp_path / "a.glb\0.txt")


def test_findings_of_check_and_diff_do_not_raise():
    assert keyferry.check(GNOME, from_="glb").ok and not keyferry.check(GNOME, rules="sc2").ok
    assert keyferry.diff(GNOME, GNOME).ok and not keyferry.diff(WINDMILL, EXAMPLES / "train.glb").ok


@pytest.mark.parametrize(("to", "output"), [("gltf", "mill.gltf"), ("rvgl", "track")])
def test_memory_gives_the_bytes_of_the_disk_and_reads_them_back(tmp_path, monkeypatch, to, output):
    monkeypatch.chdir(tmp_path)
    files = {"windmill.glb": np.fromfile(WINDMILL, np.uint8)}
    made = keyferry.convert_bytes(files, "windmill.glb", output, to=to)
    assert snapshot(tmp_path) == {}
    keyferry.convert(WINDMILL, output, to=to)
    assert made.contents == snapshot(tmp_path)
    assert keyferry.Scene.load(WINDMILL).write_bytes(output, to=to).contents == made.contents
    assert keyferry.Scene.from_bytes(made.contents, made.outputs[0]).clips[
        0
    ].duration == pytest.approx(8)


def test_a_game_files_segments_come_as_authored_in_the_hosts_axes():
    made = keyferry.Scene.load(WINDMILL).write_bytes("track", to="rvgl")
    y_up, z_up = (
        keyferry.Scene.from_bytes(made.contents, made.outputs[0], up=up).clips[0].segments
        for up in "yz"
    )
    (spin,), (same,) = (
        [segment for segment in segments if segment.turns] for segments in (y_up, z_up)
    )
    assert (abs(spin.turns), spin.duration, spin.easing) == (
        pytest.approx(3),
        pytest.approx(8),
        "linear",
    )
    assert same.axis == pytest.approx((spin.axis[0], -spin.axis[2], spin.axis[1]))


def test_eight_threads_write_the_same_bytes_from_files_and_from_one_scene(tmp_path):
    scene = keyferry.Scene.load(GNOME)

    def work(index):
        output = tmp_path / f"{index}/gnome.glb"
        (scene.write if index % 4 == 0 else lambda *a, **k: keyferry.convert(GNOME, *a, **k))(
            output, tolerance="1mm"
        )
        return output.read_bytes()

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(work, range(16))) == {work(17)}


def test_progress_comes_on_the_calling_thread_and_can_cancel_between_files(tmp_path):
    heard = []

    def progress(share):
        heard.append((share, threading.current_thread()))
        return share < 0.5

    with pytest.raises(keyferry.Cancelled) as caught:
        keyferry.convert([WINDMILL, GNOME], tmp_path, to="gltf", jobs=1, progress=progress)
    assert [file.status for file in caught.value.report.files] == ["ok", "failed"]
    assert {name.split(".")[0] for name in snapshot(tmp_path)} == {"windmill"}
    assert {thread for _, thread in heard} == {threading.current_thread()} and heard[0][0] == 0


@pytest.mark.parametrize(
    ("progress", "raised"),
    [
        (lambda _: False, keyferry.Cancelled),
        (lambda _: 1 / 0, ZeroDivisionError),
        (lambda _: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
        (lambda _: keyferry.unload_library(), keyferry.LibraryError),
    ],
)
def test_a_cancelled_job_leaves_no_file(tmp_path, progress, raised):
    with pytest.raises(raised):
        keyferry.convert(WINDMILL, tmp_path / "new/mill.gltf", progress=progress)
    assert (
        list(tmp_path.iterdir()) == []
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )


def test_a_scene_cannot_be_freed_under_its_own_job(tmp_path):
    scene = keyferry.Scene.load(WINDMILL)
    with pytest.raises(RuntimeError, match="progress callback"):
        scene.write(tmp_path / "a.glb", progress=lambda _: scene.close())
    scene.close()
    scene.close()
    with pytest.raises(ValueError, match="scene is closed"):
        scene.write(tmp_path / "a.glb")


def test_a_loaded_scene_does_not_depend_on_its_file(tmp_path):
    path = shutil.copy(GNOME, tmp_path)
    scene = keyferry.Scene.load(path)
    open(path, "w").close()
    assert (
        scene.write_bytes("gnome.glb").contents
        == keyferry.Scene.load(GNOME).write_bytes("gnome.glb").contents
    )


def test_poses_are_those_of_an_independent_player():
    player, scene = Gltf(GNOME), keyferry.Scene.load(GNOME)
    for clip in range(len(scene.clips)):
        expected, _ = player.pose(player.clip(clip), np.array([0.37]))
        assert np.allclose(
            np.reshape(scene.sample(clip, 0.37).world, (-1, 4, 4)).swapaxes(1, 2),
            expected[:, 0],
            atol=1e-6,
        )


def test_extras_are_written_and_read_again():
    scene = keyferry.Scene.load(WINDMILL)
    assert scene.nodes[1].extras == {}
    for owner, index in [("node", 1), ("material", 0), ("clip", 0)]:
        scene.set_extras(owner, index, {"mine": {"owner": owner}})
    for seen in [scene, keyferry.Scene.from_bytes(scene.write_bytes("a.glb").contents, "a.glb")]:
        found = [
            part.extras["mine"]["owner"]
            for part in (seen.nodes[1], seen.materials[0], seen.clips[0])
        ]
        assert found == ["node", "material", "clip"]
    with pytest.raises(keyferry.UsageError, match="no clip 1, only 1"):
        scene.set_extras("clip", 1, {})
    with pytest.raises(IndexError):
        scene.sample(2**32)


def test_rules_are_listed_checked_and_fixed():
    listed = {rule["code"] for rule in keyferry.rules() if "sc2" in rule["profiles"]}
    assert listed <= {code["name"] for code in keyferry.codes()}
    scene = keyferry.Scene.load(GNOME)
    assert scene.clips[0].name == "idle"
    assert {found.code for found in scene.check(rules="sc2").diagnostics} & listed
    assert scene.fix(rules="sc2").diagnostics and scene.clips[0].name == "Stand"
    assert scene.check(rules="sc2").ok
    with pytest.raises(keyferry.UsageError, match="rule profile"):
        scene.fix(rules="sc3")


def test_names_match_as_on_the_command_line():
    names = [clip.name for clip in keyferry.Scene.load(GNOME).clips]
    expected = json.loads(run("match", GNOME, "Walk", "--json").stdout)
    assert keyferry.match(names, "Walk")["clips"] == expected["clips"]
    weighted = [
        {"name": "Stand 01", "frequency": 10},
        {"name": "Stand 02", "frequency": 30},
        "Walk",
    ]
    found = keyferry.match(weighted, "Stand", roll=0.3)
    assert (found["odds"], found["picked"]) == ([0.25, 0.75], "Stand 02")
    assert keyferry.match(weighted, "Stand Work", mode="full")["clips"] == []
    assert [keyferry.suggest(name) for name in ["idle_01", "Walk"]] == ["Stand 01", None]
    assert keyferry.describe("Walk Sideways")["unknown"] == ["Sideways"]
    assert "Attack" in [token["name"] for token in keyferry.tokens()]
    for wrong in [{"mode": "worst"}, {"roll": 1}]:
        with pytest.raises(keyferry.UsageError):
            keyferry.match(names, "Walk", **wrong)


VENDORED = """
import sys
from host import copy as keyferry
library, other, model = sys.argv[1:]
assert "keyferry" not in sys.modules and "numpy" not in sys.modules
keyferry.load_library(library)
assert library not in open("/proc/self/maps").read()
scene = keyferry.Scene.load(model)
assert library in open("/proc/self/maps").read()
for path in [other, other + ".missing"]:
    keyferry.load_library(path)
    try:
        keyferry.version()
    except keyferry.LibraryError as error:
        print(error)
try:
    scene.nodes
except ValueError as error:
    print(error)
keyferry.load_library(library)
print(keyferry.Scene.load(model).clips[0].name)
keyferry.unload_library()
"""


def test_a_copy_inside_another_package_loads_lazily_checks_the_abi_and_unloads(tmp_path):
    shutil.copytree(BINDINGS / "python/keyferry", tmp_path / "host/copy")
    (tmp_path / "other.c").write_text("unsigned kf_abi_version(void) { return 2; }\n")
    other = compiled(tmp_path / "other.c", tmp_path, "-shared")
    lines = execute(
        sys.executable, "-c", VENDORED, LIBRARY.resolve(), other, WINDMILL, cwd=tmp_path
    ).stdout.splitlines()
    assert "has ABI version 2, not 1" in lines[0] and "no such file" in lines[1]
    assert lines[2:] == ["the scene is closed", "Spin"]


def test_a_host_can_fork_after_a_job():
    script = """if True:
        import keyferry, os, sys
        check = lambda: keyferry.check(sys.argv[1], to="glb", tolerance="1mm").ok
        assert check()
        child = os.fork()
        os._exit(0 if check() and (child == 0 or os.waitpid(child, 0)[1] == 0) else 1)
    """
    execute(sys.executable, "-c", script, GNOME, env=PYTHON_ENVIRONMENT, timeout=60)


def test_a_dry_run_of_the_fixes_leaves_the_scene_as_it_is():
    scene = keyferry.Scene.load(GNOME)
    names = [clip.name for clip in scene.clips]
    assert (
        scene.fix(rules="sc2", dry_run=True).diagnostics
        and [clip.name for clip in scene.clips] == names
    )


def test_paths_in_memory_may_be_spelled_loosely_and_a_track_is_read_by_its_folder():
    made = keyferry.Scene.load(WINDMILL).write_bytes("levels/farm", to="rvgl").contents
    loose = {f"./{path}": content for path, content in made.items()}
    assert not keyferry.convert_bytes(loose, "levels/farm", "farm.glb").diagnostics
    with pytest.raises(keyferry.UsageError, match="must name a file"):
        keyferry.convert_bytes({"../a.glb": b""}, "../a.glb", "b.glb")

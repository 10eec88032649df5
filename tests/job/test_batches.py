"""Folders, wildcards and many inputs."""

import json
import os
import shutil
import signal
import subprocess
import time
from urllib.parse import quote

import pytest
from job.scenes import codes, files, loose, slider, wobbler
from support import CLI, report, run, snapshot


def test_the_output_mirrors_the_folder_and_leaves_out_what_is_no_model(tmp_path):
    for name in ["b.glb", "a/z.GLB", "a/deep/v1.2.glb", ".hidden/x.glb", "._b.glb"]:
        slider(tmp_path / "in" / name)
    (tmp_path / "in/readme.txt").write_text("Dear Sir")
    for _ in range(2):
        reports = files("convert", "in", "--to=glb", "-o", "in/out", cwd=tmp_path)
        assert [file["input"] for file in reports] == [
            "in/a/deep/v1.2.glb",
            "in/a/z.GLB",
            "in/b.glb",
        ]
    assert sorted(snapshot(tmp_path / "in/out")) == ["a/deep/v1.2.glb", "a/z.glb", "b.glb"]


def test_wildcards_are_expanded_unless_a_file_has_that_name(tmp_path):
    for name in ["a/x.glb", "b/x.GLB", "b/y.glb", "[x].glb"]:
        slider(tmp_path / name)
    run("convert", "*/x*.glb", "a/x.glb", "--to=glb", "-o", "out", cwd=tmp_path)
    assert sorted(snapshot(tmp_path / "out")) == ["a/x.glb", "b/x.glb"]
    assert report("check", "[x].glb", cwd=tmp_path)["input"] == "[x].glb"
    assert codes(report("check", "*.m3", cwd=tmp_path, status=1)) == ["no-input"]


def test_one_bad_file_fails_alone_and_the_order_holds(tmp_path):
    inputs = [
        wobbler(tmp_path / "slow.glb", keys=20_000),
        tmp_path / "bad.glb",
        tmp_path / "gone.glb",
        slider(tmp_path / "a.glb"),
    ]
    inputs[1].write_bytes(inputs[3].read_bytes()[:100])
    reports = files(
        "convert",
        *inputs,
        "--to=glb",
        "-o",
        tmp_path / "out",
        "--tolerance=1mm",
        "--jobs=4",
        status=1,
    )
    assert [file["input"] for file in reports] == list(map(str, inputs))
    assert [file["status"] for file in reports] == ["ok", "failed", "failed", "ok"]
    assert sorted(snapshot(tmp_path / "out")) == ["a.glb", "slow.glb"]


def test_inputs_that_would_share_an_output_are_both_refused(tmp_path):
    slider(tmp_path / "in/Door.glb"), slider(tmp_path / "in/lift.glb")
    (tmp_path / "in/data.bin").write_bytes(loose(tmp_path / "in/door.gltf"))
    reports = files("convert", tmp_path / "in", "--to=glb", "-o", tmp_path / "out", status=1)
    assert [codes(file) for file in reports] == [["output-collision"], ["output-collision"], []]
    assert list(snapshot(tmp_path / "out")) == ["lift.glb"]


def test_an_output_may_not_overwrite_another_input(tmp_path):
    slider(tmp_path / "x.glb"), slider(tmp_path / "out/x.glb", to=2)
    before = (tmp_path / "out/x.glb").read_bytes()
    reports = files(
        "convert", "x.glb", "out/x.glb", "--to=glb", "-o", "out", cwd=tmp_path, status=1
    )
    assert codes(reports[0]) == ["output-collision"]
    assert (tmp_path / "out/x.glb").read_bytes() == before


@pytest.mark.parametrize("format", ["gltf", "rvgl", "groove", "m3", "tpf"])
def test_any_number_of_threads_gives_the_same_bytes_and_report(tmp_path, format):
    for seed in range(6):
        wobbler(tmp_path / f"in/{seed}.glb", keys=1 + 60 * (2 - seed % 2), seed=seed)
    results = []
    for jobs in (1, 5):
        reports = files(
            "convert",
            "in",
            "--to",
            format,
            "-o",
            "res",
            "--tolerance=5mm",
            "--jobs",
            jobs,
            cwd=tmp_path,
        )
        results.append((reports, snapshot(tmp_path / "res")))
        shutil.rmtree(tmp_path / "res")
    assert results[0] == results[1]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_leaves_whole_files_and_running_it_again_finishes(tmp_path, stop):
    for seed in range(40):
        wobbler(tmp_path / f"in/{seed:02}.glb", keys=3000, seed=seed)
    command = ["convert", tmp_path / "in", "--to=glb", "--tolerance=1mm", "--jobs=2", "-o"]
    run(*command, tmp_path / "whole")
    whole = snapshot(tmp_path / "whole")

    with subprocess.Popen([CLI, *command, tmp_path / "out"], stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "out/00.glb").exists() and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(stop)
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    left = snapshot(tmp_path / "out")
    if stop == signal.SIGKILL:
        left = {
            name: content for name, content in left.items() if not name.startswith(".keyferry-")
        }
    assert 0 < len(left) < len(whole)
    assert left.items() <= whole.items()

    run(*command, tmp_path / "out")
    assert snapshot(tmp_path / "out") == whole


def test_incremental_redoes_what_changed_and_nothing_else(tmp_path):
    def statuses(*flags):
        reports = files(
            "convert", "in", "--to=glb", "-o", "out", "--incremental", *flags, cwd=tmp_path
        )
        assert all(file["clips"] and file["outputs"] for file in reports)
        return [file["status"] for file in reports]

    slider(tmp_path / "in/a.glb")
    (tmp_path / "in/data.bin").write_bytes(loose(tmp_path / "in/b.gltf"))
    assert statuses() == ["ok", "ok"]
    os.utime(tmp_path / "in/a.glb", (2e9, 2e9))
    assert statuses("--jobs=1") == ["skipped", "skipped"]
    (tmp_path / "in/data.bin").write_bytes(loose(tmp_path / "other.gltf", to=2))
    assert statuses() == ["skipped", "ok"]
    (tmp_path / "out/a.glb").write_bytes(b"edited")
    assert statuses() == ["ok", "skipped"]
    (tmp_path / "out/b.glb").unlink()
    assert statuses() == ["skipped", "ok"]
    assert statuses("--tolerance=1mm") == ["ok", "ok"]
    assert [path.read_bytes() for path in (tmp_path / "out").glob("*.bak")] == [b"edited"]

    (tmp_path / "names.csv").write_text("Slide,Glide\n")
    assert [statuses("--set=rename=names.csv") for _ in range(2)] == [
        ["ok", "ok"],
        ["skipped", "skipped"],
    ]
    (tmp_path / "names.csv").write_text("Slide,Skid\n")
    assert statuses("--set=rename=names.csv") == ["ok", "ok"]


BUILDS = {
    "ninja": (
        "build.ninja",
        "rule convert\n  command = {cli} convert $in -o $out --depfile $out.d && echo "
        ">> runs\n  depfile = $out.d\n"
        "  deps = gcc\nbuild out.glb: convert a.gltf\n",
    ),
    "make": (
        "Makefile",
        "out.glb: a.gltf\n\t{cli} convert $< -o $@ --depfile $@.d && echo >> runs\n"
        "-include out.glb.d\n",
    ),
}


@pytest.mark.parametrize(
    ("tool", "name"),
    [(tool, name) for tool in BUILDS for name in ["my $1 #data.bin", "a=b.bin", "100%.bin"]]
    + [("make", "a;b.bin")],
)
def test_a_build_tool_runs_again_only_when_a_side_file_changes_or_goes(tmp_path, tool, name):
    def runs():
        subprocess.run([tool], cwd=tmp_path, check=True, capture_output=True)
        return len((tmp_path / "runs").read_text())

    side = tmp_path / name
    side.write_bytes(loose(tmp_path / "a.gltf", quote(name)))
    (tmp_path / BUILDS[tool][0]).write_text(BUILDS[tool][1].format(cli=CLI))
    assert [runs(), runs()] == [1, 1]
    time.sleep(0.05)
    side.touch()
    assert [runs(), runs()] == [2, 2]
    time.sleep(0.05)
    side.unlink()
    (tmp_path / "other.bin").write_bytes(loose(tmp_path / "a.gltf", "other.bin"))
    assert [runs(), runs()] == [3, 3]


@pytest.mark.parametrize("name", ["take 12:30", "a;b", "a=b", "50%", "a|b"])
def test_make_reads_any_name_of_a_source(tmp_path, name):
    def is_remade():
        done = subprocess.run(["make", "-s"], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return "remade" in done.stdout

    source = slider(tmp_path / f"{name}.glb")
    run("convert", source.name, "-o", "out.glb", "--depfile=out.d", cwd=tmp_path)
    (tmp_path / "Makefile").write_text("out.glb:\n\t@echo remade\ninclude out.d\n")
    assert not is_remade()
    os.utime(source, (time.time() + 1,) * 2)
    assert is_remade()
    source.unlink()
    assert is_remade()


def test_the_report_file_holds_what_json_prints(tmp_path):
    printed = run(
        "check", slider(tmp_path / "a.glb"), "--json", "--report", tmp_path / "new/report.json"
    ).stdout
    assert (tmp_path / "new/report.json").read_text() == printed
    assert json.loads(printed)["schema"] == 1


def test_a_check_gives_the_largest_error_only_of_an_export(tmp_path):
    for name in "ab":
        run(
            "convert",
            wobbler(tmp_path / f"{name}.glb", keys=61),
            "-o",
            tmp_path / f"in/{name}.txt",
            "--to=groove",
        )
    assert any(
        clip["max_error"] > 0 for file in files("check", tmp_path / "in") for clip in file["clips"]
    )
    assert "largest error" not in run("check", tmp_path / "in").stderr
    assert (
        "largest error" in run("check", tmp_path / "a.glb", tmp_path / "b.glb", "--to=rvgl").stderr
    )


def test_a_wildcard_passes_over_the_output_folder(tmp_path):
    slider(tmp_path / "in/a/x.glb")
    for _ in range(2):
        assert len(files("convert", "in/**/*.glb", "--to=glb", "-o", "in/out", cwd=tmp_path)) == 1


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_batch_in_place_spares_a_buffer_that_two_inputs_share(tmp_path, jobs):
    run("convert", wobbler(tmp_path / "source.glb"), "-o", tmp_path / "in/fox.gltf")
    shutil.copy(tmp_path / "in/fox.gltf", tmp_path / "in/fox_copy.gltf")
    buffer = (tmp_path / "in/fox.bin").read_bytes()
    run("convert", "in", "--to=gltf", "-o", "in", "--tolerance=1cm", f"--jobs={jobs}", cwd=tmp_path)
    assert (tmp_path / "in/fox.bin").read_bytes() == buffer
    for name in ["fox", "fox_copy"]:
        run("diff", tmp_path / "source.glb", tmp_path / f"in/{name}.gltf", "--tolerance=1.1cm")


def test_a_batch_merges_as_one_input_at_a_time_does_even_beside_flawed_blocks(tmp_path):
    sources = [wobbler(tmp_path / f"{seed}.glb", keys=61, seed=seed) for seed in range(4)]
    theirs = (
        '{\nANIMATION {\n Slot 0\n Name "\u00e4 }"\n; }\n}\n'
        "ANIMATION {\n Slot 2\nBONE {\n BoneID 0\n}\n}\n"
        "ANIMATION {\n Slot 4 Mode 1\nANIMATION { Slot 5 }\n}\n"
    )
    mains = [tmp_path / way / "level/custom_animations.txt" for way in ("batch", "single")]
    for main in mains:
        main.parent.mkdir(parents=True)
        main.write_text(theirs)
    for _ in range(2):
        run("convert", *sources, "-o", mains[0])
        for source in sources:
            run("convert", source, "-o", mains[1])
        assert snapshot(tmp_path / "batch") == snapshot(tmp_path / "single")

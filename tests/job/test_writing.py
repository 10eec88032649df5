"""All or nothing, backups, and the root that nothing leaves."""

import os
import resource
import signal
import subprocess

import pytest
from job.scenes import codes, files, loose, slider, wobbler, yard
from support import CLI, EXAMPLES, convert, report, run, snapshot


def test_the_first_change_to_a_foreign_file_keeps_a_backup(tmp_path):
    output = tmp_path / "out.glb"
    output.write_bytes(b"a year of work")
    output.chmod(0o640)
    assert convert(slider(tmp_path / "a.glb"), output)["backups"] == [f"{output}.bak"]
    assert "backups" not in convert(slider(tmp_path / "a.glb", to=2), output)
    assert (tmp_path / "out.glb.bak").read_bytes() == b"a year of work"
    assert output.stat().st_mode & 0o777 == 0o640


def test_a_file_that_is_right_already_is_left_alone(tmp_path):
    source, output = slider(tmp_path / "a.glb"), tmp_path / "out/a.gltf"
    first = convert(source, output)
    before = [
        (path.stat().st_ino, path.stat().st_mtime_ns) for path in sorted(output.parent.iterdir())
    ]
    assert convert(source, output)["unchanged"] == first["outputs"]
    assert [
        (path.stat().st_ino, path.stat().st_mtime_ns) for path in sorted(output.parent.iterdir())
    ] == before


def test_a_mapped_file_converts_onto_itself(tmp_path):
    source = wobbler(tmp_path / "a.glb", keys=60_000)
    original = source.read_bytes()
    assert len(original) > 1 << 20
    convert(source, tmp_path / "elsewhere.glb", "--tolerance=1cm")
    convert(source, source, "--tolerance=1cm")
    assert source.read_bytes() == (tmp_path / "elsewhere.glb").read_bytes() != original
    assert (tmp_path / "a.glb.bak").read_bytes() == original


def test_a_dry_run_says_the_same_and_makes_not_even_a_folder(tmp_path):
    source, output = slider(tmp_path / "a.glb"), tmp_path / "new/a.gltf"
    rehearsed = convert(source, output, "--dry-run")
    assert not output.parent.exists()
    assert rehearsed == convert(source, output)


def test_strict_fails_on_a_warning_before_anything_is_written(tmp_path):
    flags = [EXAMPLES / "windmill.glb", tmp_path / "new/a.glb", "--rules=sc2", "--strict"]
    assert codes(convert(*flags, status=1)) == ["no-stand", "strict"]
    assert not (tmp_path / "new").exists()
    assert codes(convert(*flags, "--skip-rule=no-stand")) == []


@pytest.mark.parametrize(
    "obstacle",
    [os.mkdir, os.mkfifo, lambda path: path.touch(0o444)],
    ids=["folder", "pipe", "read-only"],
)
def test_one_unwritable_file_leaves_the_others_as_they_were(tmp_path, obstacle):
    source, out = slider(tmp_path / "a.glb"), tmp_path / "out"
    out.mkdir()
    obstacle(out / "a.gltf")
    (out / "a.bin").write_bytes(b"old")
    before = snapshot(out)
    file = convert(source, out / "a.gltf", status=1)
    assert (file["status"], file["outputs"], len(codes(file))) == ("failed", [], 1)
    assert snapshot(out) == before


def test_a_full_disk_fails_one_input_and_a_second_run_finishes_the_job(tmp_path):
    def allow_small_files_only():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (
        slider(tmp_path / "in/a.glb"),
        wobbler(tmp_path / "in/deep/b.glb", keys=5000),
        slider(tmp_path / "in/c.glb"),
    )
    command = ["convert", tmp_path / "in", "--to=gltf", "-o", tmp_path / "out"]
    done = subprocess.run(
        [CLI, *command], capture_output=True, text=True, preexec_fn=allow_small_files_only
    )
    assert done.returncode == 1
    assert "unwritable-file" in done.stderr
    assert sorted(os.listdir(tmp_path / "out")) == ["a.bin", "a.gltf", "c.bin", "c.gltf"]
    run(*command)
    assert len(snapshot(tmp_path / "out")) == 6


@pytest.mark.parametrize(
    "uri",
    ["../data.bin", "..%2Fdata.bin", "..\\data.bin", "{root}/data.bin", "file://{root}/data.bin"],
)
def test_a_reference_cannot_leave_the_root(tmp_path, uri):
    (tmp_path / "data.bin").write_bytes(loose(tmp_path / "in/a.gltf", uri.format(root=tmp_path)))
    assert codes(convert(tmp_path / "in/a.gltf", tmp_path / "out.glb", status=1)) == [
        "outside-root"
    ]


def test_a_link_cannot_leave_the_root_unless_that_is_widened(tmp_path):
    (tmp_path / "data.bin").write_bytes(loose(tmp_path / "in/a.gltf"))
    (tmp_path / "in/data.bin").symlink_to("../data.bin")
    loose(tmp_path / "in/b.gltf", "../data.bin")
    assert (
        "--root" in report("check", tmp_path / "in/a.gltf", status=1)["diagnostics"][0]["message"]
    )
    for file in files("check", "in/a.gltf", "in/b.gltf", "--root=.", cwd=tmp_path):
        assert all((tmp_path / path).is_file() for path in file["dependencies"])


def test_a_link_that_the_user_names_is_followed_but_not_one_found_in_a_folder(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.glb").symlink_to(slider(tmp_path / "private.glb"))
    assert report("check", tmp_path / "in/a.glb")["status"] == "ok"
    assert codes(report("check", tmp_path / "in", status=1)) == ["unreadable-file"]


def test_a_pipe_as_side_file_is_refused_without_waiting(tmp_path):
    loose(tmp_path / "a.gltf")
    os.mkfifo(tmp_path / "data.bin")
    assert codes(report("check", tmp_path / "a.gltf", status=1)) == ["unreadable-file"]


def test_a_link_in_the_output_folder_does_not_lead_a_write_outside(tmp_path):
    (tmp_path / "private").write_bytes(b"mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.bin").symlink_to(tmp_path / "private")
    convert(slider(tmp_path / "a.glb"), tmp_path / "out/a.gltf", status=1)
    assert (tmp_path / "private").read_bytes() == b"mine"


@pytest.mark.parametrize("format", ["gltf", "rvgl", "groove", "m3", "tpf"])
def test_no_name_in_an_input_places_an_output_outside(tmp_path, format):
    source = slider(tmp_path / "a.glb", clip="../../../Stand", node="..\\../../x")
    flags = ["--skip-rule=unknown-token", *["--set=open_loops=true"] * (format == "groove")]
    file = report("convert", source, "--to", format, "-o", f"{tmp_path}/a/b/c/res/", *flags)
    assert file["outputs"]
    assert {path for path in snapshot(tmp_path) if not path.startswith("a/b/c/res/")} == {"a.glb"}


def test_a_track_takes_several_inputs_in_order_and_a_dry_run_sees_them_too(tmp_path):
    inputs = [
        slider(tmp_path / f"{name}.glb", to, clip=name)
        for to, name in enumerate(["zebra", "apple", "mango"], 1)
    ]
    command = ["convert", *inputs, "--to=rvgl", "-o", tmp_path / "track"]
    rehearsed = files(*command, "--dry-run")
    assert not (tmp_path / "track").exists()
    assert [(file["outputs"], file["bytes_out"]) for file in rehearsed] == [
        (file["outputs"], file["bytes_out"]) for file in files(*command)
    ]
    assert [clip["name"] for clip in report("info", tmp_path / "track")["clips"]] == [
        "zebra",
        "apple",
        "mango",
    ]
    assert not list(tmp_path.rglob("*.bak"))
    run(*command, "--incremental")
    assert [file["status"] for file in files(*command, "--incremental")] == ["skipped"] * 3


def test_a_track_is_called_by_its_real_name_from_inside(tmp_path):
    source, track = slider(tmp_path / "a.glb"), tmp_path / "farm"
    convert(source, track, "--to=rvgl")
    before = snapshot(track)
    run("convert", source, "--to=rvgl", "-o", ".", cwd=track)
    assert snapshot(track) == before


def test_the_tree_of_an_unselected_clip_is_not_exported_as_scenery(tmp_path):
    convert(yard(tmp_path / "yard.glb"), tmp_path / "track", "--to=rvgl", "--clip=Open")
    assert (
        sum(node["triangles"] for node in report("info", tmp_path / "track")["scene"]["nodes"])
        == 2 * 12
    )


def test_a_depfile_never_replaces_an_input(tmp_path):
    source = slider(tmp_path / "a.glb")
    before = source.read_bytes()
    assert (
        "is an input"
        in run("convert", source, "-o", tmp_path / "b.glb", "--depfile", source, status=1).stderr
    )
    assert source.read_bytes() == before


def test_models_whose_names_differ_do_not_share_a_texture(tmp_path):
    for name in ["воин", "маг", "Hero A", "Hero-A"]:
        convert(EXAMPLES / "windmill.glb", tmp_path / f"{name}.m3")
    convert(EXAMPLES / "windmill.glb", tmp_path / "alone/a.m3")
    assert (
        len(list(tmp_path.glob("Assets/*/*.dds")))
        == 4 * len(list(tmp_path.glob("alone/Assets/*/*.dds")))
        > 0
    )

"""`convert_many` on threads, processes and a Dask cluster on this machine."""

import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import keyferry
import psutil
import pytest
from distributed import Client, LocalCluster
from support import EXAMPLES, run, snapshot

MODELS = sorted(EXAMPLES.glob("*.glb"))


@contextmanager
def dask():
    # Dask serves its health pages even without a dashboard, so those get a loopback address too.
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        own = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [
            socket
            for process in own
            for socket in process.net_connections()
            if socket.status == "LISTEN"
        ]
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        yield client.get_executor(pure=False)


def processes():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("pool", [nullcontext, processes, dask])
def test_any_executor_gives_the_bytes_of_the_command_line_and_one_bad_file_fails_alone(
    tmp_path, pool
):
    run("convert", *MODELS, "-o", tmp_path / "cli", "--to", "glb", "--tolerance", "1mm")
    (tmp_path / "bad.glb").write_text("not a model")
    pairs = [
        (model, tmp_path / "many" / model.name)
        for model in [MODELS[0], tmp_path / "bad.glb", *MODELS[1:]]
    ]
    with pool() as executor:
        with pytest.raises(keyferry.Error, match=r"bad\.glb") as caught:
            keyferry.convert_many(pairs, executor, tolerance="1mm")
        shutil.rmtree(tmp_path / "many")
        assert keyferry.convert_many(dict(pairs[:1] + pairs[2:]), executor, tolerance="1mm").ok
        with pytest.raises(keyferry.UsageError, match="tolerence"):
            keyferry.convert_many(pairs, executor, tolerence="1mm")
    files = caught.value.report.files
    assert [file.input for file in files] == [str(model) for model, _ in pairs]
    assert [file.status == "failed" for file in files] == [
        model.name == "bad.glb" for model, _ in pairs
    ]
    assert snapshot(tmp_path / "many") == snapshot(tmp_path / "cli")


def test_inputs_of_one_track_merge_in_order_and_those_of_one_file_collide(tmp_path):
    models = [EXAMPLES / "windmill.glb", EXAMPLES / "robot_arm.glb"]
    run("convert", *models, "-o", tmp_path / "cli/track", "--to", "rvgl")
    keyferry.convert_many([(model, tmp_path / "many/track") for model in models], to="rvgl")
    assert snapshot(tmp_path / "many") == snapshot(tmp_path / "cli")
    keyferry.convert_many(
        [(model, tmp_path / "named/track/custom_animations.txt") for model in models]
    )
    assert snapshot(tmp_path / "named") == snapshot(tmp_path / "cli")
    with pytest.raises(keyferry.Error, match="output-collision"):
        keyferry.convert_many([(models[0], tmp_path / "twice")] * 2, to="rvgl")
    with pytest.raises(keyferry.Error, match="output-collision"):
        keyferry.convert_many([(model, tmp_path / "one.glb") for model in models])


def test_progress_cancels_the_tasks_that_wait(tmp_path):
    pairs = [(MODELS[0], tmp_path / f"{index}.glb") for index in range(100)]
    with ThreadPoolExecutor(1) as thread, pytest.raises(keyferry.Cancelled) as caught:
        keyferry.convert_many(pairs, thread, tolerance="1mm", progress=lambda share: share == 0)
    report = caught.value.report
    assert len(report.files) == 100 > len(report.outputs) == len(snapshot(tmp_path)) > 0
    assert keyferry.convert_many([]).files == []


@pytest.mark.parametrize("dry_run", [False, True])
def test_folders_that_hold_namesakes_collide(tmp_path, dry_run):
    for folder, model in zip("ab", MODELS, strict=False):
        (tmp_path / folder).mkdir()
        shutil.copy(model, tmp_path / folder / "x.glb")
    with pytest.raises(keyferry.Error, match="output-collision"):
        keyferry.convert_many(
            [(tmp_path / folder, tmp_path / "out") for folder in "ab"], to="glb", dry_run=dry_run
        )


def test_a_track_named_in_two_ways_is_one_track(tmp_path):
    outputs = [tmp_path / "farm", tmp_path / "farm/custom_animations.txt"]
    keyferry.convert_many(
        zip([EXAMPLES / "windmill.glb", EXAMPLES / "train.glb"], outputs, strict=True), to="rvgl"
    )
    assert [clip.name for clip in keyferry.Scene.load(outputs[0]).clips] == ["Spin", "Drive"]


def test_an_output_of_no_known_format_fails_alone(tmp_path):
    with pytest.raises(keyferry.Error) as caught:
        keyferry.convert_many([(MODELS[0], tmp_path / name) for name in ["a.fbx", "b.glb"]])
    assert type(caught.value) is keyferry.Error and caught.value.report.outputs == [
        str(tmp_path / "b.glb")
    ]

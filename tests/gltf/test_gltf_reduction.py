"""Inputs that other tools reduce wrongly."""

import json

import numpy as np
import pytest
from glb import Glb, turn
from support import assert_valid, convert, diagnostics, report

from .documents import Document

TIMES = np.arange(121) / 30
SLIDE = TIMES[:, None] * [1, 0, 0]


def boxes(count=1):
    glb = Glb()
    mesh = glb.box()
    for index in range(count):
        glb.node(f"Box {index}", mesh=mesh)
    return glb


@pytest.fixture
def reduced(tmp_path):
    """Reduces at 1 mm, and checks the result with the validator and with `diff`, which measures its
    own way.
    """

    def reduce(glb):
        source, output = glb.save(tmp_path / "in.glb"), tmp_path / "out.glb"
        file = convert(source, output, "--tolerance", "1mm")
        assert_valid(output)
        compared = report("diff", source, output, "--tolerance", "1mm")
        for claimed, measured in zip(file["clips"], compared["clips"], strict=True):
            assert measured["max_error"] <= claimed["max_error"] * 1.03 + 1e-6
            assert claimed["max_error"] <= 0.001
        assert output.stat().st_size < source.stat().st_size
        return Document(output)

    return reduce


def test_a_channel_without_a_node_stays(reduced):
    glb = boxes()
    glb.clip(
        "A",
        glb.track(0, "translation", TIMES, SLIDE),
        glb.track(0, "scale", [0, 9], [[1] * 3, [2] * 3]),
    )
    del glb.json["animations"][0]["channels"][1]["target"]["node"]
    keys = reduced(glb).keys()
    assert keys[0, "translation"][0].tolist() == [0, 4]
    assert keys[None, "scale"][0].tolist() == [0, 9]


def test_weights_of_two_targets_stay_in_pairs(reduced):
    glb = boxes()
    offsets = [
        {"POSITION": glb.accessor([offset] * 8, bounds=True)} for offset in ([1, 0, 0], [0, 1, 0])
    ]
    glb.json["meshes"][0]["primitives"][0]["targets"] = offsets
    glb.clip("A", glb.track(0, "weights", TIMES, np.c_[TIMES / 4, np.minimum(TIMES, 1)].ravel()))
    times, values = reduced(glb).keys()[0, "weights"]
    assert (times.tolist(), values.reshape(-1, 2).tolist()) == (
        [0, 1, 4],
        [[0, 0], [0.25, 1], [1, 1]],
    )


def test_a_cubic_rotation_with_zero_tangents_is_untouched(reduced):
    glb, values = boxes(), np.zeros((9, 4), "f4")
    values[1::3] = turn([0, 1, 0], [0, 40, 80])
    glb.clip(
        "A",
        glb.track(0, "rotation", [0, 2, 4], values, "CUBICSPLINE"),
        glb.track(0, "translation", TIMES, SLIDE),
    )
    assert np.array_equal(reduced(glb).keys()[0, "rotation"][1], values)


def test_a_scale_of_zero_for_one_frame_survives(reduced):
    glb, scales = boxes(), np.ones((121, 3))
    scales[60] = 0
    glb.clip("A", glb.track(0, "scale", TIMES, scales))
    times, values = reduced(glb).keys()[0, "scale"]
    assert (np.round(times * 30).tolist(), values[:, 0].tolist()) == (
        [0, 59, 60, 61, 120],
        [1, 1, 0, 1, 1],
    )


def test_shared_keys_are_reduced_for_each_user(reduced):
    glb = Glb()
    small, large = (glb.node(str(size), mesh=glb.box([size] * 3, [0, 0, 0])) for size in (0.1, 10))
    track = glb.track(small, "rotation", TIMES, turn([0, 0, 1], 10 * np.sin(TIMES)))
    glb.clip("Small", track)
    glb.clip("Large", track | {"target": {"node": large, "path": "rotation"}})
    document = reduced(glb)
    assert 2 * len(document.keys(0)[small, "rotation"][0]) < len(
        document.keys(1)[large, "rotation"][0]
    )


def test_a_spin_keeps_its_turns(reduced):
    glb = boxes()
    glb.clip("A", glb.track(0, "rotation", TIMES, turn([0, 1, 0], 270 * TIMES)))
    _, keys = reduced(glb).keys()[0, "rotation"]
    steps = np.degrees(2 * np.arccos(np.abs(np.sum(keys[1:] * keys[:-1], axis=1))))
    assert (len(keys), round(steps.sum()), steps.max() <= 150) == (9, 1080, True)


def test_every_edge_of_a_stepped_track_stays_however_small(reduced):
    glb = boxes()
    glb.clip("A", glb.track(0, "translation", TIMES, np.floor(SLIDE / 1.5) * 1e-5, "STEP"))
    assert reduced(glb).keys()[0, "translation"][0].tolist() == [0, 1.5, 3, 4]


def test_constant_tracks_go_but_each_tree_stays_animated_to_the_end(reduced):
    glb, ones = boxes(2), np.ones((121, 3))
    resting = [glb.track(0, "scale", TIMES, ones), glb.track(0, "translation", TIMES, 0 * ones)]
    glb.clip("A", *resting, glb.track(1, "scale", TIMES, 2 * ones))
    keys = reduced(glb).keys()
    assert {target: times.tolist() for target, (times, _) in keys.items()} == {
        (0, "scale"): [0, 4],
        (1, "scale"): [0],
    }


def test_a_constant_channel_with_extras_stays(reduced):
    glb = boxes()
    glb.clip(
        "A",
        glb.track(0, "translation", TIMES, SLIDE),
        glb.track(0, "scale", TIMES, np.ones((121, 3))),
    )
    glb.json["animations"][0]["channels"][1]["extras"] = {"event": "start"}
    assert reduced(glb)["animations"][0]["channels"][1]["extras"] == {"event": "start"}


def test_instances_far_from_their_node_keep_every_key_that_matters(tmp_path):
    glb = boxes()
    instances = {"attributes": {"TRANSLATION": glb.accessor([[500, 0, 0]])}}
    glb.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": instances}
    glb.json["extensionsUsed"] = ["EXT_mesh_gpu_instancing"]
    glb.clip("A", glb.track(0, "rotation", TIMES, turn([0, 1, 0], np.sin(TIMES))))
    file = convert(glb.save(tmp_path / "in.glb"), tmp_path / "out.glb", "--tolerance", "1mm")
    assert (file["clips"][0]["keys_out"], len(diagnostics(file, "not-reduced"))) == (121, 1)


def test_a_file_never_grows(tmp_path):
    glb, random = boxes(20), np.random.default_rng(1)
    tracks = []
    for node in range(20):
        places = random.random((121, 3))
        places[node + 1] = (places[node] + places[node + 2]) / 2
        tracks.append(glb.track(node, "translation", TIMES, places))
        tracks[-1]["sampler"]["input"] = tracks[0]["sampler"]["input"]
    glb.clip("A", *tracks)
    file = convert(glb.save(tmp_path / "in.glb"), tmp_path / "out.glb", "--tolerance", "1mm")
    assert (file["clips"][0]["keys_out"], len(diagnostics(file, "not-reduced"))) == (20 * 121, 1)


def test_any_number_of_threads_gives_the_same_bytes_and_report(tmp_path):
    glb, times = boxes(3), np.arange(3000) / 30
    glb.clip(
        "A",
        *(
            glb.track(n, "rotation", times, turn([n, 1, 0], 30 * np.sin(times + n)))
            for n in range(3)
        ),
    )
    source, results = glb.save(tmp_path / "in.glb"), set()
    for jobs in (1, 4):
        file = convert(source, tmp_path / f"{jobs}.glb", "--tolerance", "1mm", "--jobs", jobs)
        results.add((json.dumps(file["clips"]), (tmp_path / f"{jobs}.glb").read_bytes()))
    assert len(results) == 1

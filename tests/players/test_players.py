"""The players themselves, against values worked out by hand and against a second set of players."""

import importlib
import struct

import numpy as np
import pytest
from glb import Glb, turn
from support import DATA, EXAMPLES, SHARED, convert, needs_corpus, rvgl

from players import Animations, Gltf, Track, distance, gap, moments, rvgl_files

CORNER = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
CART = """{
MODEL 0 "cart"
ANIMATION { Slot 3  Mode MODE
  BONE { BoneID 0  OffsetTranslation 0 -100 0 }
  BONE { BoneID 1  ModelID 0  OffsetTranslation 0 0 50 }
  KEYFRAME { FrameNr 1  Time 1
    BONE { BoneID 0  Translation 0 0 100  RotationAxis 1 0 0  RotationAmount 30 } }
  KEYFRAME { FrameNr 0  Time 2  Type EASING  ; the brace that closes this is missing
    BONE { BoneID 0  Translation 0 0 200  RotationAmount 90 }
"""


def cart(folder, mode=0, easing=0, records=()):
    """A track with one slot. A record is given as flags, position and look."""
    text = CART.replace("Mode MODE", f"Mode {mode}").replace("EASING", str(easing))
    (folder / rvgl.MAIN).write_text(text)
    rvgl.give_stand_ins(folder)
    placed = [(76, flags, position, (0, 1, 0), look) for flags, position, look in records]
    raw = np.array(placed, rvgl_files.OBJECT).tobytes()
    (folder / f"{folder.name}.fob").write_bytes(struct.pack("<i", len(placed)) + raw)
    return Track(folder)


def triangle(model, **fields):
    attributes = {"POSITION": model.accessor(CORNER, bounds=True)}
    return model.mesh({"attributes": attributes, **fields})


def test_steps_add_up_in_the_bones_own_axes(tmp_path):
    matrices, _ = cart(tmp_path).animations.pose(3, [1, 2, 3])[1]
    expected = [[35.355, -100, 135.355], [50, -100, 200], [143.301, -75, 200]]
    assert matrices[:, :3, 3] == pytest.approx(np.array(expected), abs=1e-3)


@pytest.mark.parametrize(
    ("easing", "share"), list(enumerate([0.25, 0.0625, 0.4375, 0.15625, -0.09968]))
)
def test_each_easing_at_a_quarter(tmp_path, easing, share):
    matrices, _ = cart(tmp_path, easing=easing).animations.pose(3, [0.5])[0]
    assert matrices[0, 2, 3] == pytest.approx(200 * share, abs=1e-2)


@pytest.mark.parametrize(("mode", "times"), [(0, [0, 1, 1]), (1, [0, 1, 3]), (2, [0, 1, 2])])
def test_each_mode_past_the_end(tmp_path, mode, times):
    assert cart(tmp_path, mode).animations.clock(3, np.array([-1, 1, 4])).tolist() == times


def test_a_record_turns_moves_and_delays_its_copy(tmp_path):
    track = cart(tmp_path, records=[((3, 5, 1, 0), (1000, 0, 0), (1, 0, 0))])
    # The first corner, 40 units along X, is at (50, -100, 160) two seconds after the start.
    assert track.vertices([2.5])[0, 0] == pytest.approx([11.6, 1, 0.5])
    assert not track.vertices([2.5], time_trial=True).size


def test_a_spline_scales_its_tangents_by_the_span(tmp_path):
    model, still = Glb(), [0, 0, 0]
    keys = [still, still, [1, 0, 0], still, [0, 4, 0], still]
    model.clip("A", model.track(model.node("A"), "translation", [1, 3], keys, "CUBICSPLINE"))
    gltf = Gltf(model.save(tmp_path / "a.glb"))
    positions = gltf.channels(gltf.clip("A"), [0, 2, 9])[0, "translation"]
    assert positions.tolist() == [still, [0.25, 2, 0], [0, 4, 0]]


def test_a_sparse_quantised_morph_target_moves_its_vertex(tmp_path):
    model = Glb()
    sparse = {
        "count": 1,
        "indices": {"bufferView": model.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": model.view(struct.pack("3b", 0, 0, -128))},
    }
    layout = {"componentType": 5120, "normalized": True, "type": "VEC3", "count": 3}
    target = model.add("accessors", layout | {"sparse": sparse})
    node = model.node("A", mesh=triangle(model, targets=[{"POSITION": target}]))
    model.clip("A", model.track(node, "weights", [0, 1], [0, 1]))
    gltf = Gltf(model.save(tmp_path / "a.glb"))
    assert gltf.vertices(gltf.clip(0), [0.5])[:, 0].tolist() == [*CORNER[:2], [0, 1, -0.5]]


def test_clips_play_alone_or_at_once_each_with_its_own_length(tmp_path):
    model = Glb()
    first, second = (model.node(name, mesh=triangle(model)) for name in "AB")
    model.clip("A", model.track(first, "rotation", [0, 4], turn([0, 0, 1], [0, 120])))
    model.clip("B", model.track(second, "translation", [0, 2], [[0, 0, 0], [0, 0, 2]]))
    gltf = Gltf(model.save(tmp_path / "a.glb"))
    assert len(gltf.vertices(gltf.clip("B"), [3])) == 3
    assert gltf.vertices(gltf.clips, [3])[[1, 4], 0] == pytest.approx(
        np.array([[0, 1, 0], [1, 0, 1]]), abs=1e-6
    )


def test_the_gap_counts_both_ways_and_what_is_hidden():
    one, two = np.zeros((1, 1, 3)), np.array([[[0, 0, 0]], [[0, 3, 4.0]]])
    assert gap(one, two) == gap(two, one) == 5
    assert gap(one, one * np.nan) == np.inf


def test_a_wrong_export_is_found_out(tmp_path):
    source = EXAMPLES / "windmill.glb"
    (clip,) = convert(source, tmp_path, "--to", "rvgl")["clips"]
    assert distance(Gltf(source), Track(tmp_path), loops=2) <= clip["max_error"]
    text = tmp_path / rvgl.MAIN
    text.write_text(text.read_text().replace("RotationAmount ", "RotationAmount 1"))
    assert distance(Gltf(source), Track(tmp_path)) > 0.1


@needs_corpus
def test_the_players_of_the_corpus_agree(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SHARED / "oracle")
    gltf_player, rvgl_player, track_player = (
        importlib.import_module(f"{name}_player") for name in ("gltf", "rvgl", "track")
    )
    truck = DATA / "gltf/khronos/CesiumMilkTruck/CesiumMilkTruck.gltf"
    for path in [DATA / "gltf/khronos/Fox.glb", truck, *EXAMPLES.glob("*.glb")]:
        ours, theirs = Gltf(path), gltf_player.Gltf(path)
        times = moments(ours.duration(ours.clip(0)), 7)
        assert (
            gap(ours.vertices(ours.clip(0), times), theirs.vertices(theirs.clip(0), times)) < 1e-4
        )

    for path in [DATA / "rvgl/official_template.txt", *DATA.glob("rvgl/real/*.txt")]:
        ours, theirs = Animations(path), rvgl_player.Rvgl(path)
        assert ours.slots.keys() == theirs.slots.keys(), path.name
        for slot in ours.slots:
            times = moments(ours.duration(slot), 23)
            expected = theirs.pose(slot, times)
            for bone, (matrices, shown) in ours.pose(slot, times).items():
                assert np.allclose(matrices, expected[bone][0], atol=1e-4), (path.name, slot, bone)
                assert np.array_equal(shown, expected[bone][1]), (path.name, slot, bone)

    convert(truck, tmp_path, "--to", "rvgl", placement="centre", mode="ping_pong")
    times = moments(9, 7)
    assert gap(Track(tmp_path).vertices(times), track_player.Track(tmp_path).vertices(times)) < 1e-6

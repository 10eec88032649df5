"""The builder's loops, changing meshes and materials, played back by the tests' own glTF player."""

import math

import keyferry
import numpy as np
import pytest
from players import Gltf, gap
from support import assert_valid

WEDGE = np.array([[0, 0, 0], [1, 0, 0], [0, 0.6, 0], [0.1, 0.2, 0.35]])
FACES = [0, 2, 1, 0, 1, 3, 1, 2, 3, 0, 3, 2]


def turn(radians, x=0.0):
    cos, sin = math.cos(radians), math.sin(radians)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def moved(matrix, points=WEDGE):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def built(place=lambda _: turn(0), shape=None, seconds=10, **sampling):
    """One wedge, at `place(time)` and in the `shape(time)` of positions and triangles."""
    builder = keyferry.Builder(tolerance="2mm")
    builder.add_node("Part", world=place(0).T, mesh=builder.add_mesh("Part", WEDGE, FACES))
    sampler = builder.add_sampled_clip("Clip", seconds, **sampling)
    for time in sampler:
        if shape:
            sampler.add_shape(0, "Part", *shape(time))
        sampler.add(place(time).T)
    return builder.finish()


def worst(scene, path, truth, times):
    scene.write(path)
    assert_valid(path)
    model = Gltf(path)
    played = model.vertices(model.clip(0), np.array(times) % scene.clips[0].duration)
    return max(gap(played[:, [place]], truth(time)[:, None]) for place, time in enumerate(times))


def codes(scene):
    return [found.code for found in scene.report.diagnostics]


@pytest.mark.parametrize(
    ("place", "period"),
    [
        (lambda time: turn(2.4 * time), math.tau / 2.4),
        (lambda time: turn(0, math.cos(5 * time)), math.tau / 5),
        (lambda time: turn(math.pi * time, math.sin(math.tau * time / 3)), 6),
        (lambda time: turn(0, (round(time * 24, 4) % 30) / 24), 1.25),
        (lambda time: turn(0, time), 10),
        (lambda time: turn(0, max(0, 1 - abs(time - 5))), 10),
        (lambda time: turn(2.4 * time + 0.001 * time**2), 10),
    ],
    ids=["spin", "swing", "two paces", "belt", "slide", "once", "speeding up"],
)
def test_a_clip_is_cut_to_the_loop_that_plays_all_of_it(tmp_path, place, period):
    scene = built(place, find_loop=True)
    assert scene.clips[0].duration == pytest.approx(period, abs=1e-3)
    times = np.arange(0.013, 10, 0.171)
    assert worst(scene, tmp_path / "a.glb", lambda time: moved(place(time)), times) < 0.001


def test_a_mesh_that_only_turns_moves_its_node(tmp_path):
    def shape(time):
        return moved(turn(9 * time), WEDGE + 1)

    scene = built(lambda time: turn(0, time), lambda time: (shape(time), FACES), seconds=2)
    assert not codes(scene) and not scene.meshes[0].primitives[0].morphs
    times = np.arange(0.01, 2, 0.07)
    assert (
        worst(scene, tmp_path / "a.glb", lambda time: moved(turn(0, time), shape(time)), times)
        < 5e-4
    )


def bent(time):
    return WEDGE + np.outer([0, 1, 0, 0], [0, 0.1 * math.sin(math.tau * time), 0])


def test_a_mesh_that_bends_gets_morph_targets_for_one_period(tmp_path):
    scene = built(shape=lambda time: (bent(time), FACES), find_loop=True, shape_rate=12)
    assert scene.clips[0].duration == pytest.approx(1)
    assert len(scene.meshes[0].primitives[0].morphs) <= 25
    assert worst(scene, tmp_path / "a.glb", bent, np.arange(0.01, 10, 0.37)) < 0.001


def test_without_a_shape_rate_it_keeps_its_first_shape_and_says_so():
    (found,) = built(shape=lambda time: (bent(time), FACES), seconds=0.5).report.diagnostics
    assert (found.code, found.object) == ("shape-changes", "Part")
    assert (found.time, found.distance) == pytest.approx((0.25, 0.1), abs=1e-5)


def test_a_mesh_that_changes_its_faces_becomes_stills(tmp_path):
    def pile(time):
        return np.concatenate([WEDGE + step for step in range(int(time + 1e-4) % 3 + 1)])

    def shape(time):
        points = pile(time)
        return points, np.add.outer(np.arange(0, len(points), 4), FACES).ravel().tolist()

    scene = built(shape=shape, find_loop=True, shape_rate=12)
    assert codes(scene) == ["shape-steps"] and scene.clips[0].duration == pytest.approx(3)
    assert worst(scene, tmp_path / "a.glb", pile, np.arange(0.1, 10, 0.4)) < 1e-6


def test_glow_maps_and_tracks_come_back_from_a_file(tmp_path):
    builder = keyferry.Builder()
    image = builder.add_image("Dot", bytes([9, 9, 9, 255]), width=1, height=1)
    glow = {"emission": (1, 0.5, 0), "emission_strength": 3, "wrap": ("clamp", "mirror")}
    material = builder.add_material("Lamp", texture=image, occlusion_texture=image, **glow)
    mesh = builder.add_mesh("Lamp", WEDGE, FACES, uvs=WEDGE[:, :2], materials=[material] * 4)
    builder.add_node("Lamp", mesh=mesh)
    sampler = builder.add_sampled_clip("Run", 2)
    for _ in sampler:
        sampler.add(np.eye(4))
    times = np.arange(49) / 24
    slide = np.c_[times / 2, 0 * times]
    builder.add_material_track(keyferry.MaterialTrack(0, "uv_offset", "linear", times, slide))
    builder.finish().write(tmp_path / "a.glb")
    assert_valid(tmp_path / "a.glb")

    scene = keyferry.Scene.load(tmp_path / "a.glb")
    assert {name: getattr(scene.materials[0], name) for name in glow} == glow
    assert scene.materials[0].occlusion_texture is not None
    (track,) = scene.clips[0].material_tracks
    assert (track.channel, list(track.times), list(track.values)) == (
        "uv_offset",
        [0, 2],
        [0, 0, 1, 0],
    )


def _sampled(builder, give):
    sampler = builder.add_sampled_clip("Clip", 1)
    for _ in sampler:
        give(sampler)


def _keyed(builder, values):
    builder.add_clip("Clip", [])
    builder.add_material_track(keyferry.MaterialTrack(0, "emission", "linear", [0], values))


NAN = math.nan
BOTTOM = np.where(np.arange(16) == 3, NAN, np.eye(4).ravel())


@pytest.mark.parametrize(
    "give",
    [
        lambda builder: builder.add_material("Bad", emission=(NAN, 0, 0)),
        lambda builder: builder.add_material("Bad", emission_strength=math.inf),
        lambda builder: builder.add_mesh("Bad", WEDGE, FACES, uvs=[NAN] * 8),
        lambda builder: builder.add_node("Bad", weights=[NAN]),
        lambda builder: builder.add_node("Bad", world=BOTTOM),
        lambda builder: builder.add_skin("Bad", [0], BOTTOM),
        lambda builder: builder.add_skin("Bad", [0], np.roll(BOTTOM, 9)),
        lambda builder: builder.add_sampled_clip("Bad", 1, hints=[NAN]),
        lambda builder: _sampled(builder, lambda sampler: sampler.add(BOTTOM)),
        lambda builder: _sampled(builder, lambda own: own.add_shape(0, "", WEDGE * NAN, FACES)),
        lambda builder: _keyed(builder, [0, NAN, 0]),
    ],
)
def test_a_number_that_is_not_finite_is_refused_as_it_arrives(give):
    builder = keyferry.Builder()
    builder.add_material("Paint")
    builder.add_node("Part")
    with pytest.raises(keyferry.Error, match="finite"):
        give(builder)

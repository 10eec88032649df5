"""The scene builder through Python, with hosts made of formulas. Its sampling is tested beside its
Rust code.
"""

import io
from array import array

import keyferry
import numpy as np
import pytest
from keyferry import Builder, Scene, Track, UsageError
from PIL import Image
from players import Gltf
from scipy.spatial.transform import Rotation
from support import assert_valid

TRIANGLE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0.5]])
Z_UP_TO_GLTF = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def matrix(at=(0, 0, 0), turn=(0, 0, 0), scale=(1, 1, 1)):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_rotvec(turn).as_matrix() * scale, at
    return result


def sampled(host, parents, duration=1.0, **space):
    """A scene of one triangle a node, from a function of time that gives their world matrices."""
    builder = Builder(**space)
    mesh = builder.add_mesh("part", TRIANGLE, [0, 1, 2])
    for index, (parent, world) in enumerate(zip(parents, host(0), strict=True)):
        builder.add_node(f"Part{index}", parent=parent, world=world.T, mesh=mesh)
    sampler = builder.add_sampled_clip("Move", duration)
    for time in sampler:
        sampler.add([world.T for world in host(time)])
    return builder.finish()


def arm(time):
    """A stretched parent, and a child that a parent inverse keeps rigid."""
    base = matrix((30, 0, 5), (0, 0, time))
    return [base @ matrix(scale=(3, 1, 0.5)), base @ matrix((2, 0, 0), (5 * time, 0, 0))]


def test_an_independent_player_finds_the_hosts_motion_in_gltf_axes(tmp_path):
    (clip,) = (
        sampled(lambda time: arm(time**2), [None, 0], up="z", unit=0.5)
        .write(tmp_path / "arm.glb")
        .clips
    )
    assert_valid(tmp_path / "arm.glb")
    player, times = Gltf(tmp_path / "arm.glb"), np.linspace(0, 1, 211)
    corners = np.c_[TRIANGLE, np.ones(3)].T
    expected = [
        np.hstack([Z_UP_TO_GLTF @ world @ corners for world in arm(t**2)])[:3].T * 0.5
        for t in times
    ]
    distances = np.linalg.norm(
        player.vertices(player.clip(0), times).swapaxes(0, 1) - expected, axis=2
    )
    assert distances.max() <= clip.max_error < 0.0005


def test_a_scene_plays_in_the_hosts_own_axes():
    played = np.reshape(
        sampled(arm, [None, 0], up="z", unit=0.01).sample(0, 0.4321).world, (-1, 4, 4)
    )
    assert np.allclose(played[:2].swapaxes(1, 2), arm(0.4321), atol=1e-4)


def test_rvgl_takes_the_rigid_child_in_one_keyframe_and_names_one_that_shears():
    (clip,) = sampled(arm, [None, 0]).write_bytes("track", to="rvgl").clips
    assert clip.keys_out == 1

    def squeezed(time):
        return [matrix(scale=(3, 1, 1)), matrix(scale=(3, 1, 1)) @ matrix(turn=(0, 0, time))]

    with pytest.raises(keyferry.Error) as caught:
        sampled(squeezed, [None, 0]).write_bytes("track", to="rvgl")
    assert {
        found.object for found in caught.value.report.diagnostics if found.severity == "error"
    } == {"Part1"}


def test_motion_that_never_settles_is_reported_with_its_size():
    random = np.random.default_rng(1)
    scene = sampled(lambda _: [matrix(random.uniform(-0.1, 0.1, 3))], [None], duration=0.05)
    (found,) = scene.report.diagnostics
    assert (found.code, found.object, found.clip) == ("unsteady-motion", "Part0", "Move")
    assert scene.write_bytes("a.glb").clips[0].max_error >= found.distance > 0.01


def test_everything_that_is_built_is_valid_and_reads_back(tmp_path):
    with Builder(up="z") as builder:
        image = builder.add_image(
            "dots", np.array([[[255, 0, 0, 255], [0, 0, 255, 128]]], np.uint8), width=2, height=1
        )
        material = builder.add_material(
            "glass", color=(1, 0.5, 0, 1), texture=image, alpha="mask", alpha_cutoff=0.25
        )
        weights = [[2, 2, 0, 0, 0], [0, 0, 0, 0, 3], [1, 1, 1, 1, 1]]
        skinned = {"joints": [range(5)] * 3, "weights": weights, "morphs": [np.ones((3, 3))]}
        cornered = {
            "corners": [2, 0, 1],
            "uvs": [0, 1, 0, 0, 1, 0],
            "normals": [0, 0, 2] * 3,
            "colors": [0.5] * 12,
        }
        mesh = builder.add_mesh(
            "sail", TRIANGLE, [1, 2, 0], materials=[material], **skinned, **cornered
        )
        skin = builder.add_skin("rig", range(1, 6), [np.eye(4)] * 5)
        body = builder.add_node(
            "Body", mesh=mesh, skin=skin, weights=[0.25], extras={"mine": [1, 2]}
        )
        joints = [builder.add_node(f"Joint{index}", parent=index or None) for index in range(5)]
        builder.add_node("Nothing", mesh=builder.add_mesh("nothing", [], []))
        builder.add_clip(
            "Keyed",
            [Track(joints[0], "translation", "linear", [0, 2], [0, 0, 0, 0, 0, 4])],
            extras={"a": 1},
        )
        sampler = builder.add_sampled_clip("Sampled", 1, nodes=[body], hints=[0.5], fps=10)
        for time in sampler:
            sampler.add(np.eye(4), [time < 0.5], [time])
        builder.finish().write(tmp_path / "all.glb")
    assert_valid(tmp_path / "all.glb")

    scene = Scene.load(tmp_path / "all.glb", up="z")
    (primitive,) = scene.meshes[0].primitives
    assert (list(primitive.positions), list(primitive.uvs)) == (
        list(TRIANGLE.flat),
        [0, 0, 1, 0, 0, 1],
    )
    assert list(primitive.normals) == [0, 0, 1] * 3 and list(primitive.morphs[0]) == [1] * 9
    assert (
        list(primitive.weights[:16]) == [0.5, 0.5, *[0] * 6, 1, *[0] * 7]
        and primitive.joints[8] == 4
    )
    assert (scene.materials[0].alpha, scene.materials[0].alpha_cutoff, scene.nodes[0].extras) == (
        "mask",
        0.25,
        {"mine": [1, 2]},
    )
    assert Image.open(io.BytesIO(scene.images[0].data)).getpixel((1, 0)) == (0, 0, 255, 128)
    assert scene.clips[0].extras == {"a": 1} and scene.sample(0, 1).world[16 * joints[4] + 14] == 2
    before, after = scene.sample(1, 0.499), scene.sample(1, 0.5)
    assert (before.visible[body], after.visible[body], list(after.weights)) == (1, 0, [0.5])


def test_a_tree_that_rests_is_in_the_cast_of_the_clip_that_samples_it():
    builder = Builder()
    nodes = [builder.add_node(name) for name in ["Still", "Moving", "Scenery"]]
    for name, node, duration in [("A", 0, 1), ("B", 1, 1), ("Pose", 0, 0)]:
        sampler = builder.add_sampled_clip(name, duration, nodes=[nodes[node]])
        for time in sampler:
            sampler.add(matrix((time * node, 0, 0)).T)
    sampler = builder.add_sampled_clip("Empty", 1, nodes=[])
    for _ in sampler:
        sampler.add([])
    assert [[track.node for track in clip.tracks] for clip in builder.finish().clips] == [
        [0],
        [1],
        [0],
        [],
    ]


def test_a_timeline_splits_the_first_clip():
    builder = Builder()
    builder.add_clip(
        "All", [Track(builder.add_node("Box"), "translation", "linear", [0, 2], [0, 0, 0, 2, 0, 0])]
    )
    builder.set_timeline({"fps": 10, "clips": [{"name": "Walk", "start": 1, "end": 10}]})
    scene = builder.finish()
    assert scene.timeline["clips"][0]["name"] == "Walk"
    assert [clip.duration for clip in scene.write_bytes("a.glb", clips="Walk").clips] == [
        pytest.approx(0.9)
    ]


@pytest.mark.parametrize(
    "positions",
    [
        TRIANGLE.astype(np.float32),
        TRIANGLE.astype(">f4"),
        TRIANGLE.astype(np.float16),
        np.asfortranarray(TRIANGLE.astype(np.float32)),
        np.repeat(TRIANGLE, 2, axis=0)[::2],
        TRIANGLE.tolist(),
        TRIANGLE.astype(np.float32).tobytes(),
        array("d", TRIANGLE.flat),
        memoryview(TRIANGLE.astype(np.float32).tobytes()).cast("f"),
        (float(number) for number in TRIANGLE.flat),
    ],
    ids=lambda positions: type(positions).__name__,
)
def test_any_buffer_or_sequence_serves(positions):
    builder = Builder()
    for kind in [np.int32, np.int64, np.uint8]:
        builder.add_mesh(
            "", TRIANGLE if kind is not np.int32 else positions, np.arange(3, dtype=kind)
        )
    assert [list(mesh.primitives[0].positions) for mesh in builder.finish().meshes] == [
        list(TRIANGLE.flat)
    ] * 3


@pytest.mark.parametrize(
    ("mistake", "expected"),
    [
        (lambda b: b.add_mesh("Roof", TRIANGLE, [0, 1, 3]), 'mesh "Roof" refers to corner 3'),
        (
            lambda b: b.add_mesh("Roof", TRIANGLE, np.array([0, 1, -1], np.int32)),
            "corner 4294967295",
        ),
        (
            lambda b: b.add_mesh("Roof", TRIANGLE, [0, 1, 2], uvs=[0, 0]),
            "has 2 numbers in uvs, but needs 6",
        ),
        (
            lambda b: b.add_mesh("Roof", TRIANGLE * np.nan, [0, 1, 2]),
            "in positions that is not finite",
        ),
        (lambda b: b.add_mesh("Roof", [], [], joints=[0], weights=[1]), "numbers in joints"),
        (lambda b: b.add_image("Sky", bytes(15), width=2, height=2), 'image "Sky" has 15 bytes'),
        (lambda b: b.add_image("Sky", b"", width=2**20, height=2**20), "each side must be"),
        (lambda b: b.add_material("Tin", metallic=np.inf), 'material "Tin"'),
        (lambda b: b.add_skin("Rig", [0], [1, 0]), 'skin "Rig" has 2 numbers'),
        (lambda b: b.add_node("Door", parent=5), '"Door" has a parent that was not added'),
        (
            lambda b: b.add_node("Door", rotation=(0, 0, 0, 0)),
            '"Door" has a pose that is not finite',
        ),
        (lambda b: b.add_sampled_clip("Open", np.nan), 'clip "Open" lasts NaN'),
        (lambda b: b.add_sampled_clip("Open", 1, fps=0), "0 frames a second"),
        (lambda b: b.add_sampled_clip("Open", 1, nodes=[0, 0]), 'samples "Box" twice'),
        (lambda b: b.add_sampled_clip("Open", 1, nodes=[1]), "samples node 1"),
        (lambda b: b.add_node("Door", mesh=3), '"Door" refers to mesh 3'),
        (lambda b: b.add_node("Door", world=matrix((1, 2, 3))), "transpose it"),
        (lambda b: b.add_material("Tin", texture=0), '"Tin" refers to image 0'),
        (
            lambda b: b.add_clip("Open", [Track(9, "scale", "step", [0], [1, 1, 1])]),
            "refers to node 9",
        ),
        (
            lambda b: b.add_clip("Open", [Track(0, "rotation", "linear", [0, 1], [0, 0, 0, 1, 0])]),
            "5 numbers for 2 keys",
        ),
        (lambda b: b.set_timeline({"fps": "fast"}), "timeline cannot be read"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, expected):
    builder = Builder()
    builder.add_node("Box")
    with pytest.raises(UsageError, match=expected):
        mistake(builder)
    scene = builder.finish()
    assert len(scene.nodes) == 1 and not (
        scene.meshes or scene.images or scene.materials or scene.skins or scene.clips
    )


def test_a_pose_that_is_not_finite_names_the_object_and_the_time():
    with pytest.raises(
        UsageError, match=r'"Part1" has a pose that is not finite at 0\.5 s of "Move"'
    ) as caught:
        sampled(lambda time: [matrix(), matrix((np.nan if time >= 0.5 else 0, 0, 0))], [None, 0])
    assert (caught.value.report.diagnostics[0].object, caught.value.report.diagnostics[0].time) == (
        "Part1",
        0.5,
    )


def test_faults_that_only_the_whole_shows_come_together_at_the_end():
    builder = Builder(up="z")
    builder.add_skin("Rig", [3], np.eye(4))
    builder.add_skin("Other", [4], np.eye(4))
    with pytest.raises(
        keyferry.Error, match=r"(?s)skin 0 refers to joint 3.*skin 1 refers to joint 4"
    ):
        builder.finish()


def test_a_sampled_clip_that_was_broken_off_can_be_taken_back():
    builder = Builder()
    builder.add_node("Box")
    sampler = builder.add_sampled_clip("Open", 1)
    with pytest.raises(UsageError, match="bottom row"):
        for _ in sampler:
            sampler.add(matrix((1, 2, 3)))
    builder.remove_clip()
    assert not builder.finish().clips


def test_a_view_of_packed_bytes_is_taken_as_those_bytes():
    builder = Builder()
    builder.add_mesh("part", memoryview(TRIANGLE.astype("f").tobytes()), [0, 1, 2])
    assert list(builder.finish().meshes[0].primitives[0].positions) == TRIANGLE.ravel().tolist()


def test_a_sampler_wants_each_time_once():
    builder = Builder()
    builder.add_node("Box")
    sampler = builder.add_sampled_clip("Open", 1)
    with pytest.raises(ValueError, match="must be called once"):
        list(sampler)
    with pytest.raises(ValueError, match="world has 3 numbers, but these nodes need 16"):
        sampler.add([1, 2, 3])
    with pytest.raises(keyferry.Error, match='"Open" still wants samples'):
        builder.finish()


def crane(time):
    """A base that swings, and an arm on it that nods."""
    base = matrix((1, 0, 0), (0, 1.5 * time, 0))
    return [base, base @ matrix((2, 1, 0), (np.sin(5 * time), 0, 0))]


def crane_builder():
    builder = Builder(tolerance="1mm")
    mesh = builder.add_mesh("part", TRIANGLE, [0, 1, 2])
    for index, (parent, world) in enumerate(zip([None, 0], crane(0), strict=True)):
        builder.add_node(f"Part{index}", parent=parent, world=world.T, mesh=mesh)
    return builder


def test_keyed_tracks_stay_as_they_are_above_a_sampled_node(tmp_path):
    turns = Rotation.from_rotvec([[0, 0, 0], [0, 1.5, 0]]).as_quat()
    keyed = [
        Track(0, "rotation", "linear", [0, 1], turns),
        Track(1, "visibility", "step", [0, 0.99], [1, 0]),
    ]
    builder = crane_builder()
    sampler = builder.add_sampled_clip("Move", 1, nodes=[1], tracks=keyed)
    for time in sampler:
        sampler.add(crane(time)[1].T)
    scene = builder.finish()
    times = {(track.node, track.property): list(track.times) for track in scene.clips[0].tracks}
    assert times[0, "rotation"] == [0, 1] and len(times[1, "visibility"]) == 2 and len(times) == 3
    error = scene.write(tmp_path / "a.glb").clips[0].max_error
    gltf, probes = Gltf(tmp_path / "a.glb"), np.linspace(0, 0.98, 173)
    points = np.c_[TRIANGLE, np.ones(3)].T
    wanted = np.array([crane(time) for time in probes]).transpose(1, 0, 2, 3) @ points
    played = gltf.pose(gltf.clip(0), probes)[0] @ points
    assert np.linalg.norm(played - wanted, axis=2).max() <= error < 0.0002


def test_a_keyed_track_cannot_move_a_sampled_node_or_outlast_its_clip():
    builder = crane_builder()
    for node, end, cause in [(1, 1, "which is sampled"), (0, 2, "Move")]:
        slide = Track(node, "translation", "linear", [0, end], np.eye(3)[:2])
        with pytest.raises(UsageError, match=cause):
            builder.add_sampled_clip("Move", 1, nodes=[1], tracks=[slide])
    assert builder.finish().clips == []


def test_a_host_of_whole_frames_is_asked_for_those_alone():
    builder, asked = crane_builder(), []
    sampler = builder.add_sampled_clip("Move", 0.99, fps=10, hints=[0.123], frames_only=True)
    for time in sampler:
        asked.append(time)
        sampler.add([world.T for world in crane(round(10 * time) / 10)])
    assert asked == pytest.approx(np.arange(11) / 10, abs=1e-6)
    scene = builder.finish()
    assert scene.report.diagnostics == []
    worlds = np.reshape(scene.sample_poses(0, asked).world, (11, 2, 4, 4)).transpose(0, 1, 3, 2)
    assert np.abs(worlds - [crane(time) for time in asked]).max() < 1e-5

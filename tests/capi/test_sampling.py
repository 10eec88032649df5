"""Many times in one call, and edits to a loaded scene, judged by the tests' own player."""

import keyferry
import numpy as np
import pytest
from edits.rigs import Figure
from glb import turn
from players import Gltf

TIMES = np.linspace(0, 2, 13)


@pytest.fixture
def hero(tmp_path):
    g = Figure().walk()
    target = g.accessor(np.outer(np.arange(6), [0.1, 0, 0]), bounds=True)
    g.json["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": target}]
    g.clip("Swell", g.track(len(g.json["nodes"]) - 1, "weights", [0, 2], [0, 1]))
    return g.save(tmp_path / "hero.glb")


@pytest.mark.parametrize("clip", [0, 1])
def test_vertices_are_morphed_and_skinned_in_the_hosts_space(hero, clip):
    gltf = Gltf(hero)
    x, y, z = gltf.vertices(gltf.clip(clip), TIMES).transpose(2, 1, 0)
    with keyferry.Scene.load(hero, up="z", unit=0.01) as scene:
        positions = scene.sample_vertices(clip, gltf.node("Body"), TIMES)
    wanted = 100 * np.stack([x, -z, y], axis=-1)
    assert np.abs(np.reshape(positions, wanted.shape) - wanted).max() < 1e-3


def test_poses_come_local_and_in_the_world_for_every_time(hero):
    gltf = Gltf(hero)
    with keyferry.Scene.load(hero) as scene:
        pose, weights = scene.sample_poses(0, TIMES), scene.sample_poses(1, TIMES).weights
        assert len(scene.sample_poses(0, []).world) == 0
    world = np.reshape(pose.world, (len(TIMES), -1, 4, 4)).transpose(1, 0, 3, 2)
    assert np.abs(world - gltf.pose(gltf.clip(0), TIMES)[0]).max() < 1e-6
    local, keyed = np.reshape(pose.local, (len(TIMES), -1, 10)), gltf.channels(gltf.clip(0), TIMES)
    hips, leg = gltf.node("Hips"), gltf.node("Leg")
    assert np.allclose(local[:, hips, :3], keyed[hips, "translation"])
    assert np.allclose(local[:, leg, 3:7], keyed[leg, "rotation"], atol=1e-6)
    assert np.allclose(local[:, 0], [0, 0, 0, *turn([1, 0, 0], 90), 0.01, 0.01, 0.01])
    assert np.allclose(weights, TIMES / 2) and all(pose.visible)


def test_wrong_arguments_are_refused(hero):
    with keyferry.Scene.load(hero) as scene:
        with pytest.raises(keyferry.UsageError, match="node 0 has no mesh"):
            scene.sample_vertices(0, 0, TIMES)
        with pytest.raises(keyferry.UsageError, match="not a number"):
            scene.sample_poses(0, [0, np.nan])
        with pytest.raises(keyferry.UsageError, match="there is no clip 7"):
            scene.sample_poses(7, TIMES)


def test_a_loaded_scene_takes_the_clip_edits(hero, tmp_path):
    bow = Figure("mixamorig:", skin=False).bow("mixamo.com").save(tmp_path / "Bow.glb")
    with keyferry.Scene.load(hero) as scene:
        scene.fix(add_clips=[bow], exclude_clips="S*", trim="Bow:..1", height=0.9, turn=180)
        bow.unlink()
        assert [(clip.name, clip.duration) for clip in scene.clips] == [("Walk", 2), ("Bow", 1)]
        at_rest = np.reshape(scene.sample_vertices(None, Gltf(hero).node("Body"), [0]), (-1, 3))
    assert np.allclose(at_rest[-1], [0, 0.9, -0.1], atol=1e-6)


def test_clips_are_added_from_memory(hero, tmp_path):
    bow = Figure(skin=False).bow("mixamo.com").save(tmp_path / "Bow.glb").read_bytes()
    files = {"hero.glb": hero.read_bytes(), "Bow.glb": bow, "moves/Nod.glb": bow, "a.txt": b"a"}
    report = keyferry.convert_bytes(files, "hero.glb", "out.glb", add_clips=["*", "moves/Nod.glb"])
    assert [clip.name for clip in report.clips] == ["Walk", "Swell", "Bow", "Nod"]

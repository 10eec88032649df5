"""Clips from a rig that an editor has bound anew must move the model as they moved that rig."""

import numpy as np
import pytest
from glb import Glb, turn
from m3.players import M3, Gltf
from m3.units import X, Y, Z, m3_extras
from players import gap
from scipy.spatial.transform import Rotation
from support import convert, diagnostics
from support.scenes import CORNERS, FACES

NAMES = ["Hip", "Knee", "Foot"]
TIMES = np.arange(31) / 30
SAME = [np.eye(4)] * 3


def matrix(axis=X, degrees=0, at=(0, 0, 0), scale=1):
    result = np.eye(4)
    result[:3, :3] = Rotation.from_quat(turn(axis, degrees)).as_matrix() * scale
    result[:3, 3] = at
    return result


def parts(local):
    scale = np.linalg.norm(local[:3, 0])
    rotation = Rotation.from_matrix(local[:3, :3] / scale).as_quat()
    return {"translation": local[:3, 3], "rotation": rotation, "scale": np.full(3, scale)}


def worlds(bend):
    """The leg's bones, when each joint is bent by so many degrees."""
    hip = matrix(X, bend, (0, 2, 0))
    knee = hip @ matrix(Z, bend, (0, -1, 0))
    return [hip, knee, knee @ matrix(Y, bend, (0, -0.8, 0.1))]


def leg(
    path, frames=SAME, *, bound_at=0, parents=(None, 0, 1), has_mesh=True, has_ids=True, size=1
):
    """A leg that bends. Each node is its bone times one of `frames`, and the mesh is bound with
    the joints bent by `bound_at`. None of that changes how it looks.
    """

    def locals_at(bend):
        nodes = [world @ frame for world, frame in zip(worlds(bend), frames, strict=True)]
        above = [np.eye(4) if parent is None else nodes[parent] for parent in parents]
        return [parts(np.linalg.inv(a) @ node) for a, node in zip(above, nodes, strict=True)]

    glb = Glb()
    for index, (name, parent, rest) in enumerate(
        zip(NAMES, parents, locals_at(bound_at), strict=True)
    ):
        ids = [f"{0x100 * (index + 1) + slot:x}" for slot in range(4)]
        glb.node(name, parent, **rest, **({"extras": m3_extras(ids=ids)} if has_ids else {}))
    if has_mesh:
        points = np.concatenate(
            [0.3 * size * CORNERS @ it[:3, :3].T + it[:3, 3] for it in worlds(bound_at)]
        )
        weights = {
            "JOINTS_0": np.repeat([[n, 0, 0, 0] for n in range(3)], 4, 0),
            "WEIGHTS_0": [[1, 0, 0, 0]] * 12,
        }
        mesh = glb.mesh(glb.primitive(points, [FACES + 4 * n for n in range(3)], **weights))
        binds = [
            np.linalg.inv(it @ frame).T for it, frame in zip(worlds(bound_at), frames, strict=True)
        ]
        glb.node(
            "Skin",
            mesh=mesh,
            skin=glb.add(
                "skins", {"joints": [0, 1, 2], "inverseBindMatrices": glb.accessor(binds)}
            ),
        )
    poses = [locals_at(60 * time) for time in TIMES]
    tracks = (
        glb.track(n, name, TIMES, [pose[n][name] for pose in poses])
        for n in range(3)
        for name in poses[0][0]
    )
    glb.clip("Walk", *tracks)
    return glb.save(path)


TURNED = [matrix(X, 90), matrix(Z, 35), matrix((1, 2, 3), 140)]
REBOUND = {
    "turned bones": {"frames": TURNED},
    "turned bones without extras": {"frames": TURNED, "has_ids": False},
    "turned bones without a mesh": {"frames": TURNED, "has_mesh": False},
    "moved origins": {"frames": [matrix(at=(0.1, 0, 0)), np.eye(4), matrix(Y, 20, (0, 0.2, 0))]},
    "centimetres": {"frames": [matrix(X, 90, scale=0.01)] * 3},
    "another bind pose": {"bound_at": 25},
    "another parent": {"parents": (None, 0, 0)},
}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    convert(leg(folder / "leg.glb"), folder / "leg.m3")
    return folder / "leg.m3"


@pytest.mark.parametrize("change", REBOUND)
def test_the_keys_are_corrected(tmp_path, base, change):
    source = leg(tmp_path / "a.glb", **REBOUND[change])
    report = convert(source, tmp_path / "a.m3a", "--tolerance=2mm", base=base)
    assert {it["severity"] for it in diagnostics(report, "m3-other-bind-pose")} <= {"note"}
    played = M3(tmp_path / "a.m3a", 40, base=base)
    shown = Gltf(source if REBOUND[change].get("has_mesh", True) else base.with_suffix(".glb"))
    wanted = shown.whole(shown.clips[0], np.array(played.clips[0]["times"]) / 1000)
    assert gap(wanted, played.vertices(played.clips[0])) <= report["clips"][0]["max_error"] + 1e-5


def test_another_mesh_on_other_bones_is_reported(tmp_path, base):
    report = convert(leg(tmp_path / "a.glb", TURNED, size=3), tmp_path / "a.m3a", base=base)
    (warning,) = diagnostics(report, "m3-other-bind-pose")
    assert warning["severity"] == "warning" and warning["distance"] > 0.1


def test_another_mesh_on_the_same_bones_is_no_fault(tmp_path, base):
    report = convert(leg(tmp_path / "a.glb", size=3), tmp_path / "a.m3a", base=base)
    assert not diagnostics(report, "m3-other-bind-pose")


def test_a_renamed_bone_is_known_by_its_ids(tmp_path, base):
    source = leg(tmp_path / "a.glb")
    source.write_bytes(source.read_bytes().replace(b'"Knee"', b'"Shin"'))
    assert not diagnostics(convert(source, tmp_path / "a.m3a", base=base), "m3-missing-bone")
    assert 0x201 in M3(tmp_path / "a.m3a", base=base).clips[0]["sets"][0]["ids"]

"""Compressed files, made and unpacked by gltf-transform, whose codecs are the reference ones."""

import numpy as np
import pytest
from glb import Glb, turn
from support import assert_valid, convert, report

from .documents import Document
from .figures import transform

JOINTS = 8


@pytest.fixture(scope="module")
def ribbon(tmp_path_factory):
    """A strip whose vertices each follow eight joints."""
    glb, random, times = Glb(), np.random.default_rng(1), np.arange(61) / 30
    joints = [glb.node("Joint 0")]
    for index in range(1, JOINTS):
        joints.append(glb.node(f"Joint {index}", joints[-1]))
    points = [(x / 5, y / 10, 0) for y in range(10) for x in range(2)]
    triangles = [
        corners for i in range(0, 18, 2) for corners in ((i, i + 1, i + 2), (i + 1, i + 3, i + 2))
    ]
    weights = random.permuted(np.tile(np.arange(1, JOINTS + 1) / 36, (20, 1)), axis=1)
    slots = np.tile(np.arange(JOINTS), (20, 1))
    skin = glb.add(
        "skins", {"joints": joints, "inverseBindMatrices": glb.accessor([np.eye(4)] * JOINTS)}
    )
    sets = {
        "JOINTS_0": slots[:, :4],
        "JOINTS_1": slots[:, 4:],
        "WEIGHTS_0": weights[:, :4],
        "WEIGHTS_1": weights[:, 4:],
    }
    glb.node("Ribbon", mesh=glb.mesh(glb.primitive(points, triangles, **sets)), skin=skin)
    glb.clip(
        "Stand",
        *(
            glb.track(j, "rotation", times, turn([1, j, 2], 20 * np.sin(np.pi * times)))
            for j in joints
        ),
    )
    return glb.save(tmp_path_factory.mktemp("ribbon") / "ribbon.glb")


@pytest.fixture(scope="module", params=["draco", "meshopt"])
def packed(ribbon, request):
    return transform(request.param, ribbon, ribbon.with_stem(request.param))


def distance(a, b):
    return report("diff", a, b, "--tolerance", "1m")["clips"][0]["max_error"]


def test_it_plays_as_the_plain_file_and_passes_through_packed(ribbon, packed, tmp_path):
    assert 0 < distance(ribbon, packed) < 0.004
    convert(packed, tmp_path / "out.gltf")
    assert Document(tmp_path / "out.gltf").content() == Document(packed).content()


def test_new_skin_weights_land_on_the_right_vertices(ribbon, packed, tmp_path):
    plain, fixed = tmp_path / "plain.glb", tmp_path / "fixed.glb"
    convert(ribbon, plain, "--rules", "sc2")
    convert(packed, fixed, "--rules", "sc2", "--tolerance", "1mm")
    assert_valid(fixed)
    assert "JOINTS_1" not in Document(fixed)["meshes"][0]["primitives"][0]["attributes"]
    assert (
        distance(plain, transform("dequantize", fixed, tmp_path / "unpacked.glb"))
        < 0.005
        < distance(plain, ribbon)
    )

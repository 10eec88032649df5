"""The committed example scenes are what their script writes."""

import make
import numpy as np
import pytest
from m3.players import Gltf
from support import EXAMPLES, assert_valid


@pytest.mark.parametrize("scene", make.SCENES, ids=lambda scene: scene.__name__)
def test_an_example_is_valid_and_up_to_date(tmp_path, scene):
    path = EXAMPLES / f"{scene.__name__}.glb"
    assert_valid(path)
    committed, fresh = Gltf(path), Gltf(scene().save(tmp_path / path.name))
    assert [node["name"] for node in committed.nodes] == [node["name"] for node in fresh.nodes]
    for index in range(len(fresh.json["accessors"])):
        assert np.allclose(committed.accessor(index), fresh.accessor(index), atol=1e-6)

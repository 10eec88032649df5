"""What an export leaves out, it says."""

import pytest
from glb import Glb
from job.scenes import yard
from support import convert, diagnostics


def spinner(material=None, **fields):
    glb = Glb()
    box = glb.node(
        "Box",
        glb.node("Holder", **fields),
        mesh=glb.box(material=material and glb.material(**material)),
    )
    glb.clip("Stand", glb.track(box, "rotation", range(5), [(0, s, 0, c) for s, c in QUARTERS]))
    return glb


QUARTERS = [(0, 1), (0.5**0.5, 0.5**0.5), (1, 0), (0.5**0.5, -(0.5**0.5)), (0, -1)]


def test_a_format_without_glow_tells_of_its_loss(tmp_path):
    source = spinner({"name": "Lamp", "emissiveFactor": [1, 1, 0]}).save(tmp_path / "a.glb")
    (warning,) = diagnostics(convert(source, tmp_path / "grooves.txt"), "not-carried")
    assert warning["message"] == 'left out of the material "Lamp": glow'


def test_joining_tells_of_an_animations_own_extras(tmp_path):
    glb = spinner()
    glb.json["animations"][0]["extras"] = {"events": [0.5]}
    file = convert(glb.save(tmp_path / "a.glb"), tmp_path / "b.glb", timeline="join")
    assert "loses the extras" in diagnostics(file, "not-carried")[0]["message"]


@pytest.mark.parametrize("extras", [{}, {"spawn": 3}])
def test_a_node_with_other_peoples_extras_is_not_collapsed(tmp_path, extras):
    convert(
        spinner(extras=extras).save(tmp_path / "a.glb"),
        tmp_path / "b.gltf",
        "--rules=sc2",
        collapse=True,
    )
    assert ("Holder" in (tmp_path / "b.gltf").read_text()) == bool(extras)


def test_settings_for_a_clip_that_is_not_there_are_reported(tmp_path):
    source = spinner(extras={"keyferry": {"clips": {"Stnad": {"looping": False}}}}).save(
        tmp_path / "a.glb"
    )
    assert (
        diagnostics(convert(source, tmp_path / "a.m3"), "gltf-bad-extras")[0]["help"]
        == 'did you mean "Stand"?'
    )


def test_choosing_a_clip_tells_what_went_with_the_others(tmp_path):
    file = convert(yard(tmp_path / "a.glb"), tmp_path / "a.m3", "--clip=Open")
    assert '"Lift"' in diagnostics(file, "not-carried")[0]["message"]

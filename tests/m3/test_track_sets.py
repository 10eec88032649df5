"""What a clip that plays over others covers must survive every step between glTF and M3."""

import pytest
from glb import Glb, turn
from m3.players import M3
from support import convert, diagnostics


def overlay(path, **settings):
    """`upper` holds the arm still and turns the head, while the hips move in the main set."""
    glb = Glb()
    sets = [{"name": "upper", "priority": 5, "concurrent": True, "channels": [0, 1]}]
    hips = glb.node(
        "Hips",
        extras={"keyferry": {"version": 1, "clips": {"Attack": {"track_sets": sets} | settings}}},
    )
    arm, head = (glb.node(name, hips, mesh=glb.box()) for name in ("Arm", "Head"))
    times = [key / 30 for key in range(301)]
    glb.clip(
        "Attack",
        glb.track(arm, "rotation", times, turn((0, 1, 0), [0] * 301)),
        glb.track(head, "rotation", times, turn((0, 1, 0), [time * 4 for time in times])),
        glb.track(hips, "translation", times, [(time, 0, 0) for time in times]),
    )
    return glb.save(path)


@pytest.mark.parametrize("step", ["--tolerance=1mm", "--set=timeline=join"])
def test_sets_keep_their_channels_through_reduction_and_joining(tmp_path, step):
    convert(overlay(tmp_path / "a.glb"), tmp_path / "b.glb", step)
    convert(tmp_path / "b.glb", tmp_path / "b.m3")
    written = M3(tmp_path / "b.m3")
    upper, main = written.clip("Attack")["sets"]
    ids = {name: written.bones[written.bone(name)]["ids"] for name in ("Hips", "Arm", "Head")}
    assert sorted(upper["ids"]) == sorted([ids["Arm"][1], ids["Head"][1]]) and main["ids"] == [
        ids["Hips"][0]
    ]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"loop": True}, 'did you mean "looping"'),
        ({"track_sets": [{"targets": ["Haed.rotation"]}]}, 'did you mean "Head"'),
        ({"track_sets": [{"channels": [3]}]}, "there are only 3"),
    ],
)
def test_a_slip_in_the_settings_is_reported(tmp_path, settings, advice):
    (warning,) = diagnostics(
        convert(overlay(tmp_path / "a.glb", **settings), tmp_path / "a.m3"), "bad-clip-property"
    )
    assert advice in warning["message"] + warning["help"]

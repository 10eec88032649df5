"""Exports that move, carry or hang from actors that the file already has."""

import numpy as np
import pytest
from glb import Glb, turn
from groove import game, samples
from groove.game import Actor, at, box
from support import convert, diagnostics, snapshot

TIMES = np.linspace(0, 1, 65)


def yard(folder):
    """Two gates of 2 m, the first with a long bar on it."""
    gates = [
        Actor("&A", model="GATE.DAT", children=[Actor("BAR", at(0.3, 0, 0), "BAR.DAT")]),
        Actor("&B", model="GATE.DAT"),
    ]
    models = [
        box("GATE.DAT", (0, 0, 0), (0.3, 0.2, 0.02)),
        box("BAR.DAT", (0, 0, 0), (1, 0.02, 0.02)),
    ]
    return game.save(folder / "yard.txt", game.section(), Actor("ROOT", children=gates), models)


def swing(path, name, degrees=360 * TIMES, with_mesh=False, **fields):
    glb = Glb()
    node = glb.node(name, **fields, **({"mesh": glb.box()} if with_mesh else {}))
    glb.clip("Swing", glb.track(node, "rotation", TIMES, turn((0, 1, 0), degrees)))
    return glb.save(path)


def test_an_empty_is_measured_on_what_its_actor_carries(tmp_path):
    path, degrees = yard(tmp_path), 20 * np.sin(2 * np.pi * TIMES) + 0.5 * np.sin(6 * np.pi * TIMES)
    still = game.vertices(path, [0])[:16, 0]
    file = convert(swing(tmp_path / "in.glb", "&A", degrees), path, "--tolerance=20cm", max_waves=1)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    wanted = np.stack(
        [[x * cos + z * sin, y + 0 * cos, z * cos - x * sin] for x, y, z in still]
    ).transpose(0, 2, 1)
    error = np.linalg.norm(game.vertices(path, TIMES)[:16] - wanted, axis=-1).max()
    assert 0.05 < error <= file["clips"][0]["max_error"] < 1.2 * error
    assert not diagnostics(file, "groove-actor-changed")


def test_a_namesake_says_what_it_changes_besides_the_motion(tmp_path):
    file = convert(
        swing(tmp_path / "in.glb", "&A", with_mesh=True, translation=[3, 0, 4]), yard(tmp_path)
    )
    moved, replaced = (found["message"] for found in diagnostics(file, "groove-actor-changed"))
    assert moved.endswith("moves it by 5 m") and replaced.endswith('replaces its model "GATE.DAT"')


def test_the_next_export_takes_its_groove_off_an_actor_that_it_no_longer_moves(tmp_path):
    path = yard(tmp_path)
    for name in ["&A", "&A", "&B"]:
        convert(swing(tmp_path / "in.glb", name), path)
        assert [groove[0] for groove in game.grooves_in(path)] == [name]


def test_inputs_of_nearly_the_same_name_do_not_replace_each_other(tmp_path):
    for stem in ["mill (1)", "mill_1", "mill 1"]:
        convert(swing(tmp_path / f"{stem}.glb", "Mill", with_mesh=True), tmp_path / "park.txt")
    assert len(game.grooves_in(tmp_path / "park.txt")) == 3


def test_a_part_added_to_a_pivot_leaves_its_wheel_the_last_child(tmp_path):
    wheel = Actor("FLWHEEL.ACT", at(-0.1, 0.05, -0.2), "BOX.DAT")
    root = Actor("ROOT", children=[Actor("FLPIVOT.ACT", children=[wheel])])
    host = samples.CAR_HEADER + game.section() + "START OF MECHANICS STUFF\r\n"
    path = game.save(tmp_path / "kart.txt", host, root, [samples.BOX])
    convert(
        swing(tmp_path / "in.glb", "Guard", with_mesh=True, translation=[0, 2, 0]),
        path,
        parent="FLPIVOT.ACT",
    )
    (pivot,) = game.root_of(tmp_path / "kart.act").children
    assert [child.name for child in pivot.children] == ["GUARD.ACT", "FLWHEEL.ACT"]
    assert pivot.children[1].matrix == pytest.approx(wheel.matrix) and not pivot.matrix[3].any()


def test_an_import_that_ticks_like_the_game_goes_back_unchanged(tmp_path):
    path = samples.fairground(tmp_path / "game")
    before = snapshot(path.parent)
    convert(path, tmp_path / "a.glb", exact=True)
    convert(tmp_path / "a.glb", path)
    assert snapshot(path.parent) == before

"""Wheels beyond the usual four, and what the games have no room for."""

import numpy as np
import pytest
from glb import Glb
from groove import game, samples
from support import convert, diagnostics, report
from support.scenes import fan, shard

CORNERS = {"Wheel.FL": (-1, -2), "Wheel.FR": (1, -2), "Wheel.RL": (-1, 2), "Wheel.RR": (1, 2)}
MECHANICS = "START OF MECHANICS STUFF\r\n"


def truck(path, more_wheels=None, parts=0, body=shard):
    glb = Glb()
    chassis = glb.node("Body", mesh=body(glb))
    wheel = glb.box((0.3, 0.8, 0.8), (0, 0, 0))
    for name, (x, z) in (CORNERS | (more_wheels or {})).items():
        glb.node(name, chassis, mesh=wheel, translation=[x, 0, z])
    for index in range(parts):
        glb.node(f"Part{index}", chassis, mesh=shard(glb, 1 + index))
    return glb.save(path)


def strip(vertices):
    """Makes a mesh of that many vertices."""
    points = [(index % 2, index / 500, 0) for index in range(vertices)]
    triangles = [(index, index + 1, index + 2) for index in range(vertices - 2)]
    return lambda glb: glb.mesh(glb.primitive(points, triangles))


def grooves(path):
    return {actor: (moves, turns) for actor, _, _, moves, turns in game.grooves_in(path)}


def test_a_third_axle_gets_actors_and_slots_of_its_own(tmp_path):
    source = truck(tmp_path / "a.glb", {"Wheel.RL.001": (-1, 1), "wheel_middle_right": (1, 1)})
    file = convert(source, tmp_path / "a.txt", preset="car")
    found = grooves(tmp_path / "a.txt")
    # The game negates the second slot of a left suspension.
    assert found["IRLWHEEL.ACT"] == (
        ["straight", "controlled", (0, 0, 0), 11, (0, -1, 0)],
        ["spin", "controlled", 12, (0, 0, 0), "x"],
    )
    assert found["IRRWHEEL.ACT"][0] == ["straight", "absolute", (0, 0, 0), 13, (0, 1, 0)]
    (note,) = diagnostics(file, "groove-preset")
    assert "6,11 and 5,13; driven wheels 12,14,2,1;" in note["help"]
    actors = {actor.name: actor for actor in game.root_of(tmp_path / "a.act").walk()}
    depths = [actors[name].matrix[3, 2] * game.UNIT for name in ("IRLWHEEL.ACT", "RLWHEEL.ACT")]
    assert np.allclose(depths, [1, 2])


def test_rear_wheels_can_steer_the_other_way(tmp_path):
    path = samples.one_part(tmp_path / "car", before=samples.CAR_HEADER, after=MECHANICS)
    file = convert(truck(tmp_path / "a.glb"), path, preset="car", rear_steering=True)
    found = grooves(path)
    assert found["FLPIVOT.ACT"][1] == ["rock", "absolute", 12, (0, 0, 0), "y", 0]
    assert found["RLPIVOT.ACT"][1] == ["rock", "controlled", 1, (0, 0, 0), "y", -1]
    assert (
        "4 steerable wheels, 11 and 12 and 1 and 2;"
        in diagnostics(file, "groove-preset")[0]["help"]
    )

    written = path.read_bytes()
    convert(tmp_path / "a.glb", path, preset="car", rear_steering=True)
    assert path.read_bytes() == written


def test_two_wheels_in_one_place_are_refused(tmp_path):
    source = truck(tmp_path / "a.glb", {"Wheel.RL.001": (-1.3, 2)})
    (error,) = diagnostics(
        convert(source, tmp_path / "a.txt", preset="car", status=1), "groove-setting"
    )
    assert "are each the rear left wheel" in error["message"]


@pytest.mark.parametrize(
    ("parts", "carmageddon", "warned"), [(25, "c1", 0), (26, "c1", 1), (26, "c2", 0)]
)
def test_a_car_past_the_games_table_of_models_is_told(tmp_path, parts, carmageddon, warned):
    source = truck(tmp_path / "a.glb", parts=parts)
    file = convert(source, tmp_path / "a.txt", preset="car", carmageddon=carmageddon)
    message = "the car has 31 models, and Carmageddon 1 stops loading at more than 30"
    assert [it["message"] for it in diagnostics(file, "groove-table-full")] == [message] * warned


def test_check_counts_the_other_levels_of_detail(tmp_path):
    path = samples.carmageddon_1(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"1 // models", b"2\r\nFAR.DAT"))
    models = [game.box(f"FAR{index}", (0, 0, 0), (1, 1, 1)) for index in range(30)]
    far = game.save(tmp_path / "far.txt", "", game.Actor(""), models).with_suffix(".dat")
    far.rename(tmp_path / "DATA/MODELS/FAR.DAT")
    assert "31 models" in diagnostics(report("check", path), "groove-table-full")[0]["message"]


@pytest.mark.parametrize(("vertices", "warned"), [(1024, False), (1025, True)])
def test_only_a_part_that_dents_has_a_limit_on_its_vertices(tmp_path, vertices, warned):
    source = truck(tmp_path / "a.glb", body=strip(vertices))
    file = convert(source, tmp_path / "car/a.txt", preset="car")
    assert bool(diagnostics(file, "groove-large-model")) == warned
    assert not diagnostics(convert(source, tmp_path / "track/a.txt"), "groove-large-model")

    file = convert(source, tmp_path / "car/a.txt", preset="car", idle_grooves=True)
    assert not diagnostics(file, "groove-large-model")
    assert grooves(tmp_path / "car/a.txt").get("BODY.ACT") == ((None, None) if warned else None)


def test_a_new_body_makes_the_crush_points_of_carmageddon_1_stale(tmp_path):
    path = samples.carmageddon_1(tmp_path)
    assert not diagnostics(convert(fan(tmp_path / "a.glb"), path), "groove-stale-crush-data")
    file = convert(fan(tmp_path / "b.glb", "BODY.ACT"), path)
    (warning,) = diagnostics(file, "groove-stale-crush-data")
    assert warning["location"]["excerpt"] == "1 // points"


@pytest.mark.parametrize(("kind", "warned"), [("flap", True), ("boring", False)])
def test_a_new_door_makes_its_hinges_stale(tmp_path, kind, warned):
    path = samples.car_with_door(tmp_path, kind)
    file = convert(fan(tmp_path / "a.glb", "&A"), path)
    assert bool(diagnostics(file, "groove-stale-crush-data")) == warned


def test_an_archive_that_hides_the_folder_is_named(tmp_path):
    folder = tmp_path / "DATA/CARS/kart"
    path = samples.one_part(folder, before=samples.CAR_HEADER, after=MECHANICS)
    assert not diagnostics(convert(fan(tmp_path / "a.glb"), path), "groove-not-loaded")
    folder.with_name("Kart.twt").write_bytes(game.twt({"part.txt": path.read_bytes()}))
    (warning,) = diagnostics(convert(tmp_path / "a.glb", path), "groove-not-loaded")
    assert '"Kart.twt"' in warning["message"]

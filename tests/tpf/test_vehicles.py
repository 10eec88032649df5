"""Whole vehicles: their metadata, their icons and their mod."""

import json
import random

import numpy as np
import pytest
from glb import Glb, turn
from job.samples import bundle
from job.test_mutations import MUTANTS, write_mutant
from PIL import Image
from support import convert, diagnostics, report, run, snapshot
from tpf.game import Model, load, save, square
from tpf.mods import edit, leaf, model

PLACES = {"tf3": "content/vehicle/{}/unit.mdl", "tf2": "res/models/model/vehicle/{}/unit.mdl"}


def railcar(path, *extra, far=False, length=12):
    """A red body with a blue nose, on two bogies. The first nodes in it are `extra` empties."""
    scene = Glb()
    body = scene.node(
        "body",
        mesh=scene.box((length, 3, 2.8), (0, 1.5, 0), scene.material((1, 0, 0, 1))),
        translation=[0, 1, 0],
    )
    for name in extra:
        scene.node(name, body)
    scene.node(
        "nose",
        body,
        mesh=scene.box((2, 3, 2), (length / 2 + 1, 1.5, 0), scene.material((0, 0, 1, 1))),
    )
    axle = scene.box((1, 1, 1.5), (0, 0, 0))
    for end, x in (("front", 4), ("rear", -4)):
        bogie = scene.node(f"bogie_{end}", body, translation=[x, -0.5, 0])
        for number in (1, 2):
            scene.node(f"axle_{end}_{number}", bogie, mesh=axle, translation=[2 * number - 3, 0, 0])
    scene.node("driver", body, translation=[5, 0.2, 0])
    scene.node("driver.001", body, translation=[-5, 0.2, 0], rotation=turn((0, 1, 0), 180))
    scene.node("Seat.001", body, translation=[1, 0.2, -0.5], scale=[0.1] * 3)
    door = scene.node("door", body, mesh=scene.box())
    scene.clip("open_all_doors", scene.track(door, "translation", [0, 2.5], [(0, 0, 0), (1, 0, 0)]))
    if far:
        scene.node("body_lod1", mesh=scene.box((length, 30, 2.8)))
    return scene.save(path)


def bus(path, **wheel_fields):
    scene = Glb()
    body, wheel = (
        scene.node("body", mesh=scene.box((10, 2, 2), (0, 1.5, 0))),
        scene.box((1, 1, 0.3), (0, 0, 0)),
    )
    wheels = [
        scene.node(f"Wheel.{name}", body, mesh=wheel, translation=[x, 0.5, z], **wheel_fields)
        for name, x, z in (("FL", 3, -1), ("FR", 3, 1), ("RL", -2, -1), ("RR", -2, 1))
    ]
    scene.node("steering_wheel", body, mesh=wheel)
    scene.node("Lenker", body, mesh=scene.box())
    scene.clip("drive", scene.track(wheels[0], "rotation", [0, 1], turn((0, 0, 1), [0, 90])))
    return scene.save(path)


def write(source, folder, game, kind="train", **options):
    path = folder / "units_1" / PLACES[game].format(kind)
    return path, convert(source, path, **({"vehicle": True} | options))


def assumed(file):
    return {
        advice["option"]
        for note in diagnostics(file, "tpf-assumed")
        for advice in note.get("advice", [])
    }


def test_a_railcar_for_transport_fever_3(tmp_path):
    source = railcar(tmp_path / "in.glb", far=True)
    path, file = write(
        source, tmp_path, "tf3", title='Der "Rote"', engine="electric", top_speed=90, weight=40
    )
    metadata = load(path)["metadata"]
    assert metadata["description"]["name"] == 'Der "Rote"'
    assert metadata["landVehicle"] == {
        "engines": [{"type": "ELECTRIC", "power": 250, "tractiveEffort": 100}],
        "topSpeed": 25,
        "weightEmpty": 40_000,
        "weightMaxPayload": 80,
    }
    assert metadata["extent"] == {"bbMin": [-6, -1.4, 0], "bbMax": [8, 1.4, 4]}
    assert metadata["railVehicle"]["config"] == {
        "axles": ["axle_front_1", "axle_front_2", "axle_rear_1", "axle_rear_2"],
        "fakeBogies": [[], [{"group": "body", "offset": 0, "position": x} for x in (-4, 4)]],
    }
    entry = {"capacity": 1, "cargoTypeSet": {"cargoClassesIncluded": ["PASSENGERS"]}}
    assert metadata["transportVehicle"] == {
        "carrier": "RAIL",
        "compartments": [{"loadConfigs": [{"cargoEntry": entry}]}],
        "loadSpeed": 1,
        "reversible": True,
        "arrivalDelay": 2500,
        "departureDelay": 2500,
    }
    seats = metadata["seatProvider"]["seats"]
    assert [
        (seat["group"], seat["animation"], seat["crew"], seat.get("forward")) for seat in seats
    ] == [
        ("body", "driving_upright", True, True),
        ("body", "driving_upright", True, False),
        ("body", "sitting", False, None),
    ]
    assert square(seats[2]["transf"])[:3].tolist() == [[1, 0, 0, 1], [0, 1, 0, 0.5], [0, 0, 1, 0.2]]
    assert metadata["transformatorConfig"]["transformator"]["name"].endswith("default_train.trf")
    assert assumed(file) == {
        "power",
        "tractive_effort",
        "capacity",
        "cargo",
        "year_from",
        "year_to",
    }
    mod = tmp_path / "units_1"
    assert json.loads((mod / "mod.json").read_text()) == {"modId": "units_1", "revision": 1}
    assert json.loads((mod / "_metadata/modinfo.json").read_text())["name"] == "units"
    assert str(mod / "mod.json") in file["outputs"]
    run("check", mod, "--strict")


def test_a_railcar_for_transport_fever_2(tmp_path):
    path, _ = write(
        railcar(tmp_path / "in.glb", far=True), tmp_path, "tf2", "waggon", capacity=30, cargo="coal"
    )
    written = Model(path)
    vehicle = written.table["metadata"]["railVehicle"]
    assert (written.table["version"], vehicle["engines"], vehicle["weight"]) == (1, [], 34)
    assert vehicle["configs"] == [
        {"axles": [written.named["axle_rear_2"]["mesh"]], "fakeBogies": []},
        {"axles": [], "fakeBogies": [{"group": 0, "offset": 0, "position": x} for x in (-4, 4)]},
    ]
    assert written.table["metadata"]["transportVehicle"]["compartments"] == [
        [[{"capacity": 30, "type": "COAL"}]]
    ]
    assert load(tmp_path / "units_1/mod.lua")["info"]["severityAdd"] == "NONE"
    run("check", tmp_path / "units_1", "--strict")


@pytest.mark.parametrize("game", PLACES)
def test_only_the_front_wheels_of_a_bus_steer_and_no_clip_turns_them(tmp_path, game):
    path, file = write(bus(tmp_path / "in.glb"), tmp_path, game, "bus", parts="Lenker:steering")
    written = Model(path)
    vehicle = written.table["metadata"]["roadVehicle"]
    if game == "tf3":
        assert vehicle["config"] == {
            "axles": ["Wheel.RL", "Wheel.RR"],
            "wheels": ["Wheel.FL", "Wheel.FR"],
            "steeringParts": ["Lenker"],
            "fakeBogies": [[{"group": "body", "offset": 0, "position": 0.5}]],
        }
    else:
        (config,) = vehicle["configs"]
        shows = {
            key: [node["name"] for node in written.nodes if node["mesh"] in config[key]]
            for key in ("axles", "wheels")
        }
        assert shows == {"axles": ["Wheel.RL", "Wheel.RR"], "wheels": ["Wheel.FL", "Wheel.FR"]}
        assert vehicle["engine"]["type"] == "DIESEL" and config["steeringParts"] == [6]
    assert written.table["metadata"]["seatProvider"]["drivingLicense"] == "BUS"
    assert not written.events and "Wheel.FL" in diagnostics(file, "not-carried")[0]["message"]


def test_a_wheel_that_would_wobble_is_named(tmp_path):
    _, file = write(bus(tmp_path / "in.glb", rotation=turn((1, 0, 0), 90)), tmp_path, "tf3", "bus")
    problems = [it for it in diagnostics(file, "tpf-vehicle-parts") if it["severity"] == "warning"]
    assert [problem["object"] for problem in problems] == [
        f"Wheel.{it}" for it in ("FL", "FR", "RL", "RR")
    ]


ICONS = {
    "tf3": {
        "content/vehicle/train/icons/unit_icon_small@2x.tga": 112,
        "content/vehicle/train/icons/unit_icon20@2x.tga": 40,
    },
    "tf2": {
        "res/textures/ui/models_small/vehicle/train/unit@2x.tga": 112,
        "res/textures/ui/models_20/vehicle/train/unit@2x.tga": 40,
    },
}


@pytest.mark.parametrize("game", PLACES)
def test_icons_show_the_nearest_level_from_the_side_and_facing_right(tmp_path, game):
    write(railcar(tmp_path / "in.glb", far=True), tmp_path, game)
    for name, height in ICONS[game].items():
        icon = Image.open(tmp_path / "units_1" / name)
        assert (icon.mode, icon.size) == ("RGBA", (round(height * 14 / 4), height))
        tail, nose = np.asarray(icon)[height // 4, [5, -5]]
        assert (tail[:3].argmax(), nose[:3].argmax(), tail[3], nose[3]) == (0, 2, 255, 255)
        assert np.asarray(icon)[-2, 2, 3] == 0
    if game == "tf3":
        assert (
            0.1
            < np.mean(np.asarray(Image.open(next(tmp_path.rglob("unit_store.tga"))))[..., 3] > 0)
            < 0.9
        )


@pytest.mark.parametrize("game", PLACES)
def test_the_users_edits_survive_and_the_rest_follows_the_scene(tmp_path, game):
    path, _ = write(railcar(tmp_path / "in.glb"), tmp_path, game, power=500, weight=20)
    edit(path, "price = -1", "price = 2 * 500 --[[ mine ]]")
    edit(path, "power = 500", "power = 900")
    edit(path, 'name = "unit"', 'name = _("Mine")')
    icon = tmp_path / "units_1" / next(iter(ICONS[game]))
    Image.new("RGBA", (9, 9), "green").save(icon)
    mod = save(tmp_path / "units_1" / ("mod.json" if game == "tf3" else "mod.lua"), "mine")
    painted = icon.read_bytes()

    source = railcar(tmp_path / "in.glb", "seat_new", "axle_new", length=20)
    _, file = write(source, tmp_path, game, power=500, weight=25)
    metadata = load(path, translate=True)["metadata"]
    physics = metadata.get("landVehicle", metadata["railVehicle"])
    assert (
        physics["engines"][0]["power"],
        physics.get("weight", 25),
        physics.get("weightEmpty", 25_000),
    ) == (900, 25, 25_000)
    assert "2 * 500 --[[ mine ]]" in path.read_text() and '_("Mine")' in path.read_text()
    assert len(metadata["seatProvider"]["seats"]) == 4
    assert (icon.read_bytes(), mod.read_text()) == (painted, "mine")
    assert not [it for it in file["diagnostics"] if it["severity"] != "note"]

    _, file = write(source, tmp_path, game, power=600)
    assert (
        "power = 900" in path.read_text()
        and "power = 600" in diagnostics(file, "tpf-edited-file")[0]["help"]
    )


def test_a_vehicle_stays_one_with_its_figures_until_told_otherwise(tmp_path):
    path, _ = write(
        railcar(tmp_path / "in.glb"),
        tmp_path,
        "tf3",
        engine="steam",
        top_speed=61,
        year_from=1920,
        menu_group="Old",
    )
    before = snapshot(tmp_path)
    convert(tmp_path / "in.glb", path)
    assert snapshot(tmp_path) == before
    convert(tmp_path / "in.glb", path, vehicle=False)
    assert list(load(path)["metadata"]) == ["transformatorConfig"] and not list(
        tmp_path.rglob("unit_*.tga")
    )


@pytest.mark.parametrize("game", PLACES)
def test_a_group_gets_one_head_which_goes_with_its_last_member_as_the_mod_does(tmp_path, game):
    source = railcar(tmp_path / "in.glb")
    path, _ = write(source, tmp_path, game, menu_group="Class 7")
    convert(source, path.with_name("second.mdl"), vehicle=True, menu_group="Class 7")
    head = load(path.with_name("menu_class_7.mdl"))["metadata"]
    assert head["transportVehicle"]["multipleUnitOnly"] and head["description"]["name"] == "Class 7"
    folder = "vehicle/train/" if game == "tf2" else ""
    assert (
        load(path)["metadata"]["transportVehicle"]["groupFileName"] == f"{folder}menu_class_7.mdl"
    )
    run("remove", path, "in")
    run("check", tmp_path / "units_1", "--strict")
    run("remove", path.with_name("second.mdl"), "in")
    assert not snapshot(tmp_path / "units_1")


def test_an_import_keeps_its_metadata_and_gets_what_it_lacks(tmp_path):
    source = model(
        tmp_path, leaf("body"), cost={"price": 5}, landVehicle={"topSpeed": 10, "weightEmpty": 7}
    )
    path, _ = write(source, tmp_path, "tf3", weight=2)
    metadata = load(path)["metadata"]
    assert (metadata["cost"], metadata["maintenance"]["lifespan"]) == ({"price": 5}, 43830)
    assert (metadata["landVehicle"]["topSpeed"], metadata["landVehicle"]["weightEmpty"]) == (
        10,
        2000,
    )


@pytest.mark.parametrize(
    "options",
    [
        {"carrier": "air"},
        {"power": 0},
        {"year_from": 2000, "year_to": 1990},
        {"parts": "body:axel"},
    ],
)
def test_what_cannot_be_a_vehicle_is_refused(tmp_path, options):
    path = tmp_path / "mod" / PLACES["tf3"].format("train")
    status = 1 if "parts" in options else 2
    file = convert(railcar(tmp_path / "in.glb"), path, vehicle=True, status=status, **options)
    assert file["status"] == "failed" and not (tmp_path / "mod").exists()


def test_outside_a_mod_nothing_is_written_above_the_model(tmp_path):
    file = convert(railcar(tmp_path / "in.glb"), tmp_path / "loose/unit.mdl", vehicle=True)
    assert diagnostics(file, "tpf-layout") and "carrier" in assumed(file)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.glb", "loose"]
    assert report("check", tmp_path / "loose/unit.mdl")["status"] == "ok"


@pytest.mark.parametrize("game", PLACES)
def test_a_damaged_vehicle_is_exported_over_and_removed_or_refused(tmp_path, game):
    source = railcar(tmp_path / "in.glb")
    path, _ = write(source, tmp_path, game, menu_group="Group")
    files, dice = bundle(tmp_path / "units_1", path), random.Random(game)
    for number in range(MUTANTS // 10):
        mutant = write_mutant(files, tmp_path / f"{number}/units_1", dice)
        if number % 2:
            file = convert(source, mutant, status=None)
        else:
            file = report("remove", mutant, "in", status=None)
        assert not diagnostics(file, "internal-error")


def test_a_vehicle_that_stands_sideways_is_told_and_facing_turns_it(tmp_path):
    scene = Glb()
    scene.node("body", mesh=scene.box((2, 2, 8), (0, 1, -1)))
    scene.node("FLWHEEL", 0, mesh=scene.box((0.3, 1, 1), (0, 0, 0)), translation=[-1, 0.5, -3])
    source = scene.save(tmp_path / "in.glb")

    def is_told(file):
        return any("stands sideways" in it["message"] for it in file["diagnostics"])

    assert is_told(write(source, tmp_path, "tf3", "bus")[1])
    path, file = write(source, tmp_path, "tf3", "bus", facing="-z")
    metadata = load(path)["metadata"]
    assert not is_told(file) and metadata["extent"]["bbMax"][0] == 5
    assert metadata["roadVehicle"]["config"]["wheels"] == ["FLWHEEL"]


@pytest.mark.parametrize("game", PLACES)
def test_a_lorry_whose_axles_hang_in_holders_passes_the_check(tmp_path, game):
    path, _ = write(railcar(tmp_path / "in.glb"), tmp_path, game, "truck")
    run("check", path, "--strict")


def test_a_capacity_follows_the_seats_unless_it_was_given(tmp_path):
    def capacity(*seats, **options):
        path, _ = write(railcar(tmp_path / "in.glb", *seats), tmp_path, "tf2", **options)
        return load(path)["metadata"]["transportVehicle"]["compartments"][0][0][0]["capacity"]

    assert [capacity(), capacity("seat_2"), capacity(capacity=50), capacity()] == [1, 2, 50, 50]


@pytest.mark.parametrize(("old", "new"), [("tf2", "tf3"), ("tf3", "tf2")])
def test_a_vehicle_takes_its_figures_axles_and_seats_to_the_other_game(tmp_path, old, new):
    source = railcar(tmp_path / "in.glb")
    options = {"power": 250, "weight": 12, "capacity": 77, "parts": "nose:axle"}
    first, _ = write(source, tmp_path / "old", old, **options)
    wanted, _ = write(source, tmp_path / "direct", new, **options)
    # Seats of a real vehicle have no nodes.
    for name in ("driver", "driver.001", "Seat.001"):
        edit(first, f'name = "{name}"', f'name = "once a {name}"')
    convert(first, tmp_path / "ported.glb")
    path, file = write(tmp_path / "ported.glb", tmp_path / "new", new)
    assert load(path)["metadata"] == load(wanted)["metadata"]
    assert assumed(file) == set()

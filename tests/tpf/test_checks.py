"""Each check, with a model that trips it and one that differs only by not tripping it."""

import json

import numpy as np
import pytest
from support import EXAMPLES, diagnostics, report, run
from tpf.game import HIDDEN, IDENTITY, file_ref, inline, save, save_mesh, transf
from tpf.mods import STOCK, leaf, level, model, tf2_model

STILL, MOVED = inline((0, IDENTITY), (1000, IDENTITY)), transf((1, 0, 0))
OUT, BACK = inline((0, IDENTITY), (1000, MOVED)), inline((0, MOVED), (1000, IDENTITY))
DOOR = leaf("door", animations={"open_all_doors": OUT, "close_all_doors": BACK})


def animated(folder, **animations):
    return model(folder, leaf("door", animations=animations))


def track(folder, times, transfs, build=model):
    path = build(folder, leaf("door", animations={"forever": file_ref("a.ani")}))
    save(
        folder / ("content/things" if build is model else "res/models/animation") / "a.ani",
        {"times": times, "transfs": transfs},
    )
    return path


def states(*names):
    return {f"{name}_{end}": STILL for name in names for end in ("on", "off")}


def skinned(folder, bones, kind="SKINNING_PHYS_NRML_MAP", nodes=41):
    body = {"name": "body", "skin": "skin.msh", "skinMaterials": ["b.mtl"]}
    path = model(
        folder, body | {"children": [{"name": f"bone{number}"} for number in range(nodes)]}
    )
    weights = [(min(number, bones - 1) + 0.999, 0, 0, 0) for number in range(42)]
    save_mesh(path.parent / "skin.msh", range(42), position=np.ones((42, 3)), jointWeights=weights)
    save(path.parent / "b.mtl", {"type": kind})
    return path


def seat(folder, vehicle=None, **fields):
    return model(folder, DOOR, seatProvider={"seats": [fields]}, transportVehicle=vehicle)


def bogie(position=1, **fields):
    return {"group": "root", "position": position, "offset": 0, **fields}


def config(folder, value):
    trucks = [{"name": f"truck{end}", "children": [leaf(f"axle{end}")]} for end in "ab"]
    return model(folder, *trucks, railVehicle={"config": value})


def grouped(folder, name, head=None, nodes=True):
    lods = None if nodes else [{"node": {}}]
    model(folder, DOOR, lods=lods, name="head", transportVehicle=head)
    return model(folder, DOOR, transportVehicle={"groupFileName": name})


def scripted(
    folder, event="wipers", name="own.trf", script="own.script.tl", text='"wipers"', **entries
):
    path = model(
        folder,
        leaf("door", animations={event: STILL}),
        transformatorConfig={"transformator": {"name": name}},
    )
    entries = {"updateScript": "own.script@own.updateFn"} | entries
    save(path.parent / "own.trf.lua", {key: {"fileName": value} for key, value in entries.items()})
    save(path.parent / script, text)
    return path


def levels(folder, far, **skip):
    return model(
        folder,
        lods=[level(DOOR), level(far, start=100)],
        transformatorConfig={"transformator": {"name": STOCK}, **skip},
    )


def unit(folder, *vehicles, **fields):
    for name, reversible, engines in [
        ("cab", True, []),
        ("coach", False, []),
        ("motor", False, [{"power": 1}]),
    ]:
        model(
            folder,
            DOOR,
            name=name,
            transportVehicle={"reversible": reversible},
            railVehicle={"engines": engines},
        )
    return save(
        folder / "content/things/train.mu.lua",
        {"vehicles": [{"name": f"{name}.mdl"} for name in vehicles], **fields},
    )


def tf2_config(folder, **config):
    return tf2_model(folder, DOOR, railVehicle={"configs": [config]})


def rudder(folder, length):
    ship = {"transformator": {"name": "::/vehicle/ship/shared/default_ship.trf"}}
    return model(
        folder,
        leaf("rudder", animations={"rudder": inline((0, IDENTITY), (length, MOVED))}),
        transformatorConfig=ship,
    )


E, W, SCRIPT = "error", "warning", "own.script@own.f"
# The code and severity, then a builder that takes a folder and whether to make the mistake.
CHECKS = {
    "counts": ("bad-track", E, lambda f, bad: track(f, [0, 1], [IDENTITY] * (2 + bad))),
    "no key": ("bad-track", E, lambda f, bad: track(f, [0] * (1 - bad), [IDENTITY] * (1 - bad))),
    "15 numbers": ("bad-track", E, lambda f, bad: track(f, [0], [IDENTITY[bad:]])),
    "not finite": (
        "bad-track",
        E,
        lambda f, bad: track(f, [0], [[1e300 if bad else 1, *IDENTITY[1:]]]),
    ),
    "falling": ("bad-track", E, lambda f, bad: track(f, [0, 5, 4 if bad else 6], [IDENTITY] * 3)),
    "equal times": ("bad-track", E, lambda f, bad: track(f, [0, 5, 6 - bad], [IDENTITY] * 3)),
    "late": ("late-start", E, lambda f, bad: track(f, [bad, 5], [IDENTITY] * 2)),
    "late in 2": ("late-start", W, lambda f, bad: track(f, [bad, 5], [IDENTITY] * 2, tf2_model)),
    "coarse": (
        "coarse-rotation",
        W,
        lambda f, bad: track(f, [0, 9, 18], [IDENTITY, transf(degrees=15 + bad), IDENTITY]),
    ),
    "missing": (
        "bad-reference",
        E,
        lambda f, bad: model(f, leaf("a", mesh="lief.msh" if bad else "/things/leaf.msh")),
    ),
    "missing in 2": (
        "missing-file",
        W,
        lambda f, bad: tf2_model(f, leaf("a", mesh="lief.msh" if bad else "leaf.msh")),
    ),
    "case": (
        "bad-reference",
        E,
        lambda f, bad: model(f, leaf("a", materials=["A.mtl" if bad else "a.mtl"])),
    ),
    "dots": (
        "bad-reference",
        E,
        lambda f, bad: model(f, leaf("a", mesh="../things/" * bad + "leaf.msh")),
    ),
    "file name": (
        "bad-reference",
        W,
        lambda f, bad: model(f, DOOR, name="My Model" if bad else "my-model"),
    ),
    "materials": (
        "material-count",
        E,
        lambda f, bad: model(f, leaf("a", materials=["a.mtl"] * (1 + bad))),
    ),
    "skin material": (
        "bad-skin",
        E,
        lambda f, bad: skinned(f, 2, "PHYSICAL") if bad else skinned(f, 2),
    ),
    "41 bones": ("bad-skin", E, lambda f, bad: skinned(f, 40 + bad)),
    "lost bone": ("bad-skin", E, lambda f, bad: skinned(f, 3 + bad, nodes=2)),
    "names": ("duplicate-name", E, lambda f, bad: model(f, leaf("a"), leaf("a" if bad else "b"))),
    "names in 2": (
        "duplicate-name",
        W,
        lambda f, bad: tf2_model(f, leaf("a"), leaf("a" if bad else "b")),
    ),
    "no off": (
        "unpaired-event",
        E,
        lambda f, bad: animated(
            f, **({"brake_lights_on": STILL} if bad else states("brake_lights"))
        ),
    ),
    "no on": (
        "unpaired-event",
        E,
        lambda f, bad: animated(f, **({"has_next_off": STILL} if bad else states("has_next"))),
    ),
    "two cases": (
        "two-positions",
        E,
        lambda f, bad: animated(
            f, **states("front_forward_parts", "back_forward_parts" if bad else "brake_lights")
        ),
    ),
    "two lists": (
        "two-positions",
        W,
        lambda f, bad: tf2_config(f, frontForwardParts=[1], backForwardParts=[bad]),
    ),
    "backward parts": (
        "not-reversible",
        W,
        lambda f, bad: model(
            f,
            leaf("a", animations=states("back_backward_parts")),
            transportVehicle={"reversible": not bad},
        ),
    ),
    "backward list": (
        "not-reversible",
        W,
        lambda f, bad: tf2_config(f, backBackwardParts=[1] * bad),
    ),
    "backward seat": (
        "not-reversible",
        W,
        lambda f, bad: seat(f, {"reversible": not bad}, forward=False),
    ),
    "unit end": (
        "not-reversible",
        W,
        lambda f, bad: unit(f, "cab", "coach", "coach" if bad else "cab"),
    ),
    "unit motor": (
        "not-reversible",
        W,
        lambda f, bad: unit(f, "cab", "motor" if bad else "coach", "cab"),
    ),
    "unit member": ("bad-reference", E, lambda f, bad: unit(f, "cabb" if bad else "cab")),
    "unit group": (
        "menu-group",
        W,
        lambda f, bad: unit(f, "cab", groupFileName="train.mu.lua" if bad else "cab.mdl"),
    ),
    "seat group": ("unknown-node", E, lambda f, bad: seat(f, group="dor" if bad else "door")),
    "seat number": (
        "unknown-node",
        E,
        lambda f, bad: tf2_model(f, DOOR, seatProvider={"seats": [{"group": 1 + bad}]}),
    ),
    "seat animation": (
        "seat-animation",
        W,
        lambda f, bad: seat(f, animation="siting" if bad else "sitting"),
    ),
    "axle": (
        "unknown-node",
        E,
        lambda f, bad: config(f, {"axles": ["leaf.msh" if bad else "axlea"]}),
    ),
    "axle in 2": (
        "unknown-node",
        W,
        lambda f, bad: tf2_config(f, axles=["axle.msh" if bad else "leaf.msh"]),
    ),
    "steering": (
        "unknown-node",
        E,
        lambda f, bad: config(f, {"steeringParts": ["x" if bad else "trucka"]}),
    ),
    "to hide": (
        "unknown-node",
        E,
        lambda f, bad: model(
            f, DOOR, transportVehicle={"loads": [{"toHide": ["x" if bad else "door"]}]}
        ),
    ),
    "camera": (
        "unknown-node",
        E,
        lambda f, bad: model(
            f, DOOR, cameraConfig={"positions": [{"group": "x" if bad else "root"}]}
        ),
    ),
    "flat bogies": (
        "fake-bogies",
        E,
        lambda f, bad: config(f, {"fakeBogies": [bogie() if bad else [bogie()]]}),
    ),
    "extra table": (
        "fake-bogies",
        E,
        lambda f, bad: config(f, [{"fakeBogies": []}] if bad else {"fakeBogies": []}),
    ),
    "bogie lists": (
        "fake-bogies",
        E,
        lambda f, bad: config(f, {"fakeBogies": [[bogie()]] * (1 + bad)}),
    ),
    "bogie group": (
        "fake-bogies",
        E,
        lambda f, bad: config(f, {"fakeBogies": [[bogie(group=0 if bad else "root")]]}),
    ),
    "bogie number": (
        "fake-bogies",
        E,
        lambda f, bad: config(f, {"fakeBogies": [[bogie("1" if bad else 1)]]}),
    ),
    "upright": (
        "fake-bogies",
        E,
        lambda f, bad: config(f, {"fakeBogies": [[bogie(upright=1 if bad else True)]]}),
    ),
    "three bogies": (
        "fake-bogies",
        E,
        lambda f, bad: config(f, {"fakeBogies": [[bogie(at) for at in range(2 + bad)]]}),
    ),
    "same pivot": (
        "fake-bogies",
        W,
        lambda f, bad: config(f, {"fakeBogies": [[bogie(1), bogie(bad)]]}),
    ),
    "real and fake": (
        "fake-bogies",
        W,
        lambda f, bad: config(
            f, {"axles": ["axlea", "axleb"][: 1 + bad], "fakeBogies": [[bogie()]]}
        ),
    ),
    "no head": ("bad-reference", E, lambda f, bad: grouped(f, "absent.mdl" if bad else "")),
    "upper case": (
        "menu-group",
        E,
        lambda f, bad: grouped(f, "::/Head.mdl" if bad else "::/head.mdl"),
    ),
    "no model": ("menu-group", E, lambda f, bad: grouped(f, "head" if bad else "head.mdl")),
    "own head": ("menu-group", W, lambda f, bad: grouped(f, "model.mdl" if bad else "head.mdl")),
    "nested group": (
        "menu-group",
        W,
        lambda f, bad: grouped(f, "head.mdl", {"groupFileName": "model.mdl" * bad}),
    ),
    "menu only": (
        "menu-group",
        W,
        lambda f, bad: grouped(f, "head.mdl", {"multipleUnitOnly": not bad}, nodes=False),
    ),
    "trf name": ("transformator", E, lambda f, bad: scripted(f, name="own.trf" + ".lua" * bad)),
    "trf file": (
        "bad-reference",
        E,
        lambda f, bad: scripted(f, name="other.trf" if bad else "own.trf"),
    ),
    "trf key": (
        "transformator",
        E,
        lambda f, bad: scripted(f, **{"updateParticle" + "System" * (1 - bad) + "Script": SCRIPT}),
    ),
    "script name": (
        "transformator",
        E,
        lambda f, bad: scripted(f, updateScript="own.script" if bad else SCRIPT),
    ),
    "script file": (
        "transformator",
        E,
        lambda f, bad: scripted(f, script="own.lua" if bad else "own.script.lua"),
    ),
    "emitting": (
        "transformator",
        W,
        lambda f, bad: scripted(
            f,
            computeEmittedModelsScript=SCRIPT,
            **{} if bad else {"getEmittableModelsScript": SCRIPT},
        ),
    ),
    "typo": (
        "unknown-event",
        W,
        lambda f, bad: animated(f, **{"for_ever" if bad else "forever": STILL}),
    ),
    "other carrier": (
        "unknown-event",
        W,
        lambda f, bad: animated(f, **{"paddles" if bad else "wheels": STILL}),
    ),
    "not in script": (
        "unknown-event",
        W,
        lambda f, bad: scripted(f, event="fans" if bad else "wipers"),
    ),
    "stock not called": (
        "unknown-event",
        W,
        lambda f, bad: scripted(
            f, event="wheels", text="" if bad else "transformator_train.script.tl"
        ),
    ),
    "no config": (
        "lod-not-animated",
        W,
        lambda f, bad: model(f, DOOR if bad else leaf("a"), transformatorConfig=None),
    ),
    "skipped level": (
        "lod-not-animated",
        W,
        lambda f, bad: levels(f, DOOR, **{} if bad else {"skipFromLod": 2}),
    ),
    "stops in a level": (
        "lod-not-animated",
        W,
        lambda f, bad: levels(f, leaf("door"), skipFromLod=1 + bad),
    ),
    "slider": ("event-length", W, lambda f, bad: rudder(f, 1000 + 200 * bad)),
    "open loop": (
        "open-loop",
        W,
        lambda f, bad: track(f, [0, 9], [IDENTITY, MOVED if bad else HIDDEN]),
    ),
    "no close": (
        "open-close",
        W,
        lambda f, bad: animated(f, open_all_doors=OUT, **{} if bad else {"close_all_doors": BACK}),
    ),
    "close jumps": (
        "open-close",
        W,
        lambda f, bad: animated(
            f, open_all_doors=OUT, close_all_doors=OUT | {"forward": bool(bad)}
        ),
    ),
    "arrival": (
        "door-delay",
        W,
        lambda f, bad: model(f, DOOR, transportVehicle={"arrivalDelay": 1000 - bad}),
    ),
    "departure": (
        "door-delay",
        W,
        lambda f, bad: model(f, DOOR, transportVehicle={"departureDelay": 1000 - bad}),
    ),
}


@pytest.mark.parametrize(("code", "severity", "build"), CHECKS.values(), ids=CHECKS)
def test_a_check_trips_on_its_mistake_alone(tmp_path, code, severity, build):
    def findings(bad):
        file = report("check", build(tmp_path / str(bad), bad), status=int(bad and severity == E))
        assert all(problem["help"] for problem in file["diagnostics"])
        return {
            (problem["code"], problem["severity"])
            for problem in file["diagnostics"]
            if problem["severity"] != "note"
        }

    assert findings(0) == set()
    # Reading warns of a missing file before the check says whether that matters.
    assert findings(1) - ({("tpf-missing-file", W)} if code == "bad-reference" else set()) == {
        (f"tpf-{code}", severity)
    }


def test_a_base_game_path_without_its_colons_gets_the_hint(tmp_path):
    path = animated(tmp_path, tilt=file_ref("/vehicle/shared/ani/tilt.ani"))
    assert 'write "::/vehicle/shared/ani/tilt.ani"' in run("check", path, status=1).stderr


def test_a_folder_is_checked_with_its_units_transformators_and_tracks(tmp_path):
    unit(tmp_path, "cab", "coach")
    save(tmp_path / "content/spare.ani", {"times": [5], "transfs": [IDENTITY]})
    save(tmp_path / "content/spare.trf.lua", {"update": {}})
    files = json.loads(run("check", tmp_path, "--json", status=1).stdout)["files"]
    found = {
        file["input"].rsplit("/", 1)[1]: [problem["code"] for problem in file["diagnostics"]]
        for file in files
    }
    assert found == {"cab.mdl": [], "coach.mdl": [], "motor.mdl": []} | {
        "spare.ani": ["tpf-late-start"],
        "spare.trf.lua": ["tpf-transformator"],
        "train.mu.lua": ["tpf-not-reversible"],
    }


def test_the_example_is_clean():
    files = json.loads(run("check", EXAMPLES / "railcar/content", "--json").stdout)["files"]
    assert [file["diagnostics"] for file in files] == [[], [], []]


@pytest.mark.parametrize(
    ("name", "status"), [(STOCK[2:], 1), (STOCK.replace("_train", "_trian"), 0)]
)
def test_a_slip_for_a_stock_transformator_is_given_its_right_name(tmp_path, name, status):
    path = model(tmp_path, DOOR, transformatorConfig={"transformator": {"name": name}})
    assert f'"{STOCK}"' in run("check", path, status=status).stderr


def test_a_slip_for_a_stock_event_is_noticed_beside_a_script(tmp_path):
    assert (
        'did you mean "open_doors_left"'
        in run("check", scripted(tmp_path, event="open_door_left")).stderr
    )


@pytest.mark.parametrize(
    ("carrier", "warnings"), [("RAIL", 1), ("TRAM", 1), ("AIR", 0), ("ROAD", 0)]
)
def test_only_what_runs_on_rails_is_told_to_be_reversible(tmp_path, carrier, warnings):
    seats = {"seats": [{"group": "cab", "forward": False}]}
    path = model(tmp_path, leaf("cab"), seatProvider=seats, transportVehicle={"carrier": carrier})
    assert len(diagnostics(report("check", path), "tpf-not-reversible")) == warnings


def test_an_aircraft_is_offered_no_event_of_trains(tmp_path):
    door = leaf("door", animations={"pantograf": inline((0, IDENTITY))})
    path = tf2_model(tmp_path, door, airVehicle={})
    (problem,) = diagnostics(report("check", path), "tpf-unknown-event")
    assert "pantograph" not in problem["help"]


@pytest.mark.parametrize(
    "lists",
    [
        ("brakeLights", "blinkLightsLeft0"),
        ("blinkingLights0", "blinkingLights1"),
        ("beaconLights", "landingLight"),
    ],
)
def test_a_node_in_two_lists_of_lights_is_found(tmp_path, lists):
    for second, warnings in [(1, 1), (2, 0)]:
        configs = [{lists[0]: [1], lists[1]: [second]}]
        path = tf2_model(tmp_path, leaf("a"), leaf("b"), roadVehicle={"configs": configs})
        assert len(diagnostics(report("check", path), "tpf-two-positions")) == warnings

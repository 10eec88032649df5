"""What plays an event: closings that are derived, and the scripts that drive custom events."""

import subprocess

import pytest
from support import convert, diagnostics, report
from tpf.game import Model, inline, load, transf
from tpf.mods import edit, export, leaf, model, sliding

RUN_SCRIPT = """
function ug_require(name)
    return setmetatable({}, { __index = function(_, table)
        return { updateFn = function() print(name:match("[^/]*$"), table) end }
    end })
end
local states = {}
for _, name in ipairs { "Taxi0", "TakeOff", "Flight", "Approach", "Landing", "Taxi1" } do
    states[name] = {}
end
api = { type = { enum = { FlightState = states } } }
dofile(arg[1])
local out = {}
function out:addAnimationState(event, _, time, loops) print(event, time, loops) end
function out:triggerAnimation(...) print(...) end
local function info(state)
    local world = { gameTime = 0, timeOfDaySec = 18 * 3600 }
    return state and { world = world, aircraft = { flightState = states[state] } }
end
local state = { entityId = 0, currentInfo = info(arg[2]), previousInfo = info(arg[3]) }
data().keyferry.updateFn({}, state, out)
"""


def played(path, *states):
    command = ["lua5.2", "-", path.with_suffix(".script.lua"), *states]
    done = subprocess.run(command, input=RUN_SCRIPT, capture_output=True, text=True, check=True)
    return [line.split("\t") for line in done.stdout.splitlines()]


def test_events_follow_the_flight_and_the_time_of_day(tmp_path):
    source = sliding(tmp_path / "in.glb", "nose", "clock")
    path, _ = export(source, tmp_path, drivers="nose:flight,clock:time_of_day")
    stock, clock = ["transformator_air.script.tl", "air"], ["clock", "750", "false"]
    assert played(path, "Taxi0") == [stock, clock, ["nose", "0", "false"]]
    assert played(path, "Flight", "TakeOff")[2:] == [
        ["nose", "400", "false"],
        ["nose", "200", "400"],
    ]
    assert played(path, "Taxi0", "Taxi1")[2:] == [["nose", "0", "false"]]
    assert played(path) == [stock]
    export(source, tmp_path)
    assert played(path, "Taxi1") == [stock, clock, ["nose", "1000", "false"]]


@pytest.mark.parametrize(
    ("carrier", "driver"),
    [("air", "distance"), ("ship", "distance"), ("none", "speed"), ("train", "flight")],
)
def test_a_driver_that_the_carrier_cannot_have_is_an_error(tmp_path, carrier, driver):
    source = sliding(tmp_path / "in.glb", "rod")
    _, file = export(source, tmp_path, carrier=carrier, drivers=f"rod:{driver}", status=1)
    (error,) = diagnostics(file, "tpf-driver")
    assert driver in error["message"] and carrier in error["message"]
    assert not (tmp_path / "mod").exists()


def test_tilt_keeps_its_script_beside_a_custom_event(tmp_path):
    path, _ = export(sliding(tmp_path / "in.glb", "tilt"), tmp_path)
    assert load(path)["metadata"]["transformatorConfig"]["transformator"]["name"].endswith(
        "/tilting_train.trf"
    )
    _, file = export(
        sliding(tmp_path / "in.glb", "tilt", "wipers"), tmp_path, drivers="wipers:time"
    )
    assert played(path, "Taxi0") == [
        ["transformator_tiltingTrain.script.tl", "tiltingTrain"],
        ["wipers", "0", "true"],
    ]
    assert not diagnostics(file, "tpf-unknown-event")


def test_the_plain_train_is_known_not_to_tilt(tmp_path):
    path = model(tmp_path, leaf("door"))
    (paste,) = diagnostics(convert(sliding(tmp_path / "in.glb", "tilt"), path), "tpf-paste")
    (problem,) = diagnostics(report("check", path), "tpf-unknown-event")
    assert "tilting_train.trf" in paste["help"] and "tilting_train.trf" in problem["help"]


def door_at(path, event, seconds):
    return Model(path).pose(event, seconds)[1][0, 3]


def test_a_closing_is_derived_and_follows_its_opening(tmp_path):
    path = model(tmp_path, leaf("door"))
    for width in (1, 2):
        file = convert(sliding(tmp_path / "in.glb", "open_all_doors", to=(width, 0, 0)), path)
        assert door_at(path, "close_all_doors", 0.25) == pytest.approx(0.75 * width)
        assert {problem["code"] for problem in file["diagnostics"]} == {
            "tpf-derived-close",
            "tpf-added",
        }


def test_a_closing_of_the_users_is_never_replaced_by_a_derived_one(tmp_path):
    path = model(tmp_path, leaf("door", animations={"close": inline((0, transf((7, 0, 0))))}))
    convert(sliding(tmp_path / "in.glb", "open"), path)
    assert door_at(path, "close", 0) == 7

    path, _ = export(tmp_path / "in.glb", tmp_path)
    convert(sliding(tmp_path / "other.glb", "close", to=(7, 0, 0)), path)
    edit(path, "version = 2,", "version = 2, -- mine")
    export(tmp_path / "in.glb", tmp_path)
    assert door_at(path, "close", 1) == 7

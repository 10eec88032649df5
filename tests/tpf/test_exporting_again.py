"""A second export, after the user has worked on what the first one wrote."""

import shutil

import pytest
from glb import Glb
from support import convert, diagnostics, report, snapshot
from tpf.game import Model, load
from tpf.mods import leaf, model, sliding

TF2, TF3 = "res/models/model/things/thing.mdl", "content/things/thing.mdl"


def wagon(path, *names, color=(1, 0, 0, 1)):
    scene = Glb()
    mesh = scene.box(material=scene.material(color, name="paint"))
    nodes = [scene.node(name, mesh=mesh) for name in names]
    scene.clip(
        "forever",
        scene.track(nodes[0], "translation", [0, 1, 2], [(0, 0, 0), (1, 0, 0), (0, 0, 0)]),
    )
    return scene.save(path)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def numbers(path):
    """The number of each node in Transport Fever 2: depth first from the root's 0."""

    def names(node):
        return [
            node["name"],
            *(name for child in node.get("children", []) for name in names(child)),
        ]

    return {name: number for number, name in enumerate(names(load(path)["lods"][0]["node"]))}


@pytest.mark.parametrize("computed", [False, True])
def test_lamps_and_seats_stay_on_their_nodes_when_those_get_new_numbers(tmp_path, computed):
    path = tmp_path / TF2
    convert(
        wagon(tmp_path / "in.glb", "Lamp", "Cab"), path, game="tf2", positions="Lamp:front_forward"
    )
    seat = f"{{ group = {numbers(path)['Cab']}, --[[ mine ]] }}"
    seat = (
        f"(function(it) it.group = it.group + 1 return it end)({seat.replace('= ', '= -1 + ')})"
        if computed
        else seat
    )
    edit(
        path,
        "\tmetadata = {\n",
        f"\tmetadata = {{\n\t\tseatProvider = {{ seats = {{ {seat} }} }},\n",
    )
    file = convert(
        wagon(tmp_path / "in.glb", "Fan", "Lamp", "Cab"), path, positions="Lamp:front_forward"
    )
    metadata, now = load(path)["metadata"], numbers(path)
    assert "--[[ mine ]]" in path.read_text()
    if computed:
        assert f"group = {now['Cab']}" in diagnostics(file, "tpf-paste")[0]["help"]
    else:
        assert metadata["seatProvider"]["seats"] == [{"group": now["Cab"]}]
        assert metadata["railVehicle"]["configs"][0]["frontForwardParts"] == [now["Lamp"]]


def test_an_edited_model_is_not_turned_into_the_other_games(tmp_path):
    path, source = tmp_path / TF2, wagon(tmp_path / "in.glb", "Fan")
    convert(source, path, game="tf2")
    convert(source, path)
    assert load(path)["version"] == 1
    edit(path, "\tversion = 1,", "\tversion = 1, -- mine")
    before = snapshot(tmp_path)
    assert diagnostics(convert(source, path, game="tf3", status=1), "tpf-not-editable")
    assert snapshot(tmp_path) == before


def test_position_cases_go_only_if_this_input_gave_them(tmp_path):
    path, source = tmp_path / TF3, wagon(tmp_path / "in.glb", "Fan", "Lamp", "door")
    convert(source, path, positions="Lamp:front_forward")
    convert(sliding(tmp_path / "other.glb"), path, positions="door:brake_lights")
    convert(source, path, positions="Lamp:back_forward")
    assert Model(path).events == [
        *(
            f"{case}_{end}"
            for case in ("back_forward_parts", "brake_lights")
            for end in ("off", "on")
        ),
        "forever",
    ]
    convert(source, path)
    assert Model(path).events == ["brake_lights_off", "brake_lights_on", "forever"]


def test_an_edited_material_stays_and_an_edited_track_is_replaced_aloud(tmp_path):
    path = tmp_path / TF3
    convert(wagon(tmp_path / "in.glb", "Fan"), path)
    (material,), (track,) = tmp_path.rglob("*.mtl"), tmp_path.rglob("*.ani")
    edit(material, "order = 0", "order = 7")
    assert not diagnostics(convert(tmp_path / "in.glb", path), "tpf-edited-file")
    edit(track, "2000", "3000")
    (warning,) = diagnostics(convert(tmp_path / "in.glb", path), "tpf-edited-file")
    assert track.name in warning["message"] and load(track)["times"][-1] == 2000
    assert load(material)["order"] == 7


def test_files_that_a_copy_of_the_model_uses_are_not_removed(tmp_path):
    path = tmp_path / TF3
    convert(sliding(tmp_path / "in.glb", "forever"), path)
    copy = shutil.copy(path, path.with_name("thing_red.mdl"))
    convert(sliding(tmp_path / "in.glb", "drive"), path)
    assert Model(path).events == ["drive"] and report("check", copy)["status"] == "ok"


def test_a_renamed_clip_is_told_of_the_entry_that_it_left_behind(tmp_path):
    path = model(tmp_path, leaf("door"))
    for event, left in [("forever", 0), ("forever", 0), ("drive", 1)]:
        assert (
            len(
                diagnostics(convert(sliding(tmp_path / "in.glb", event), path), "tpf-earlier-event")
            )
            == left
        )

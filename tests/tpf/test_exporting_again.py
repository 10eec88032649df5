"""A second export, after the user has worked on what the first one wrote."""

import shutil

import pytest
from glb import Glb
from PIL import Image
from support import convert, diagnostics, report, snapshot
from tpf.game import Model, load
from tpf.mods import cart, edit, leaf, model, sliding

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


def copies(folder):
    return {name: data for name, data in snapshot(folder).items() if name.endswith(".bak")}


def test_a_repainted_texture_stays_until_its_picture_changes_and_is_then_copied(tmp_path):
    path = tmp_path / TF3
    convert(cart(tmp_path / "in.glb"), path)
    (texture,) = tmp_path.rglob("*albedo.dds")
    for round, paint in enumerate(["green", "yellow"], 1):
        Image.new("RGB", (16, 16), paint).save(texture, pixel_format="DXT1")
        painted = texture.read_bytes()
        assert not diagnostics(convert(tmp_path / "in.glb", path), "tpf-edited-file")
        assert texture.read_bytes() == painted
        file = convert(cart(tmp_path / "in.glb", color=(0, 0, 120 * round)), path)
        assert texture.name in diagnostics(file, "tpf-edited-file")[0]["message"]
        assert Image.open(texture).getpixel((0, 0))[:2] == (0, 0)
        assert painted in copies(tmp_path).values() and len(copies(tmp_path)) == round


def test_our_own_textures_change_without_a_copy_under_an_edited_material(tmp_path):
    path = tmp_path / TF3
    convert(cart(tmp_path / "in.glb"), path)
    edit(next(tmp_path.rglob("*.mtl")), "order = 0", "order = 7")
    for blue in (100, 255):
        file = convert(cart(tmp_path / "in.glb", color=(0, 0, blue)), path)
        assert not diagnostics(file, "tpf-edited-file") and not copies(tmp_path)
    assert Image.open(next(tmp_path.rglob("*albedo.dds"))).getpixel((0, 0)) == (0, 0, 255, 255)


def test_an_edited_blob_is_copied(tmp_path):
    path = tmp_path / TF3
    convert(cart(tmp_path / "in.glb"), path)
    blob = next(tmp_path.rglob("body*.blob"))
    blob.write_bytes(edited := b"mine" + blob.read_bytes()[4:])
    assert diagnostics(convert(tmp_path / "in.glb", path), "tpf-edited-file")
    assert list(copies(tmp_path).values()) == [edited]


@pytest.mark.parametrize("mine", ["visibleTo = {}00", "visibleTo = 2000 --[[ note {} ]]"])
def test_every_edit_among_the_nodes_is_copied_and_one_beside_them_needs_no_warning(tmp_path, mine):
    path = tmp_path / TF3
    convert(cart(tmp_path / "in.glb"), path)
    for number in (3, 4):
        edit(path, "visibleTo = 2000", mine.format(number))
        edited = path.read_bytes()
        assert diagnostics(convert(tmp_path / "in.glb", path), "tpf-edited-file")
        assert edited in copies(tmp_path).values()
    edit(path, "version = 2,", "version = 2, -- mine")
    assert not diagnostics(convert(cart(tmp_path / "in.glb", size=2), path), "tpf-edited-file")
    assert len(copies(tmp_path)) == 2 and "-- mine" in path.read_text()


def test_a_texture_that_its_material_no_longer_names_goes(tmp_path):
    path = tmp_path / TF3
    for mode in ("OPAQUE", "BLEND"):
        scene = Glb()
        scene.node("pane", mesh=scene.box(material=scene.material(name="glass", alphaMode=mode)))
        convert(scene.save(tmp_path / "in.glb"), path)
    assert sorted(snapshot(path.parent / "mat/thing/tex")) == [
        "glass_albedo_opacity.dds",
        "glass_metal_gloss_ao.dds",
    ]


@pytest.mark.parametrize("padding", ["", "x"])
def test_a_mark_is_recognised_wherever_its_letters_are_cut(tmp_path, padding):
    path, names = tmp_path / TF3, ["Ось", padding + "Тележка" * 400]
    convert(wagon(tmp_path / "Вагон.glb", *names), path)
    convert(wagon(tmp_path / "Вагон.glb", *names, "Крыша"), path)
    assert "Крыша" in Model(path).named and not copies(tmp_path)


def test_an_unrelated_input_of_the_same_name_is_warned_of(tmp_path):
    path = tmp_path / TF3
    for names, warnings in [(["Sails"], 0), (["Sails", "Door"], 0), (["Wheel"], 1)]:
        file = convert(wagon(tmp_path / "scene.glb", *names), path)
        assert len(diagnostics(file, "replaces-namesake")) == warnings


def test_a_new_custom_event_reaches_the_metadata_of_an_edited_model(tmp_path):
    path = tmp_path / TF3
    convert(sliding(tmp_path / "in.glb", "drive"), path)
    edit(path, "version = 2,", "version = 2, -- mine")
    assert not diagnostics(
        convert(sliding(tmp_path / "in.glb", "drive", "wipers"), path), "tpf-paste"
    )
    assert load(path)["metadata"]["transformatorConfig"]["transformator"] == {"name": "thing.trf"}

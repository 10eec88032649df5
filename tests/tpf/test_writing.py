"""glTF to new models."""

import io
import subprocess

import numpy as np
import pytest
from glb import Glb, turn
from PIL import Image
from scipy.spatial.transform import Rotation
from support import EXAMPLES, convert, diagnostics, report, snapshot
from tpf.game import (
    HIDDEN,
    IDENTITY,
    TO_GLTF,
    Model,
    between,
    edit_glb,
    file_ref,
    from_gltf,
    inline,
    load,
    load_all,
    moments,
    square,
    transf,
)
from tpf.mods import (
    DOOR_OPEN,
    DOOR_REST,
    HINGE,
    PLACES,
    STOCK,
    export,
    leaf,
    level,
    model,
    position,
    sliding,
    tf2_model,
)


def keys(written, node, event):
    times, matrices = written.track(written.named[node]["animations"][event])
    return times, np.array(matrices)


def test_the_worked_door_gives_its_numbers(tmp_path):
    scene = Glb()
    door = scene.node("door", mesh=scene.box(), translation=[2, 0.5, -1.4], rotation=[0, 1, 0, 0])
    slide = scene.track(door, "translation", [0, 1], [(2, 0.5, -1.4), (1.2, 0.5, -1.5)])
    scene.clip(
        "open_doors_left",
        slide,
        scene.track(door, "rotation", [0, 1], [(0, 1, 0, 0), (0, 0.707107, 0, -0.707107)]),
    )
    path, _ = export(scene.save(tmp_path / "door.glb"), tmp_path, "--tolerance=5mm")
    written = Model(path)
    times, matrices = keys(written, "door", "open_doors_left")
    assert written.named["door"]["transf"] == DOOR_REST
    assert written.named["door"]["animations"]["open_doors_left"] == file_ref(
        "ani/thing/door_open_doors_left.ani"
    )
    assert (times[0], times[-1], len(times)) == (0, 1000, 19)
    assert matrices[[0, -1]].tolist() == [IDENTITY, DOOR_OPEN]
    assert written.pose("open_doors_left", 0.5)[1] @ [0.8, 0, 0, 1] == pytest.approx(
        [1.034315, 0.884315, 0.5, 1], abs=1e-5
    )


@pytest.mark.parametrize(
    ("name", "game"),
    [("windmill", "tf3"), ("robot_arm", "tf2"), ("train", "tf3"), ("gnome", "tf3")],
)
def test_examples_play_within_the_reported_error_and_the_box(tmp_path, name, game):
    path, file = export(EXAMPLES / f"{name}.glb", tmp_path, game=game)
    written = Model(path)
    box = written.table["boundingInfo"]
    for clip in file["clips"]:
        assert (
            from_gltf(written, clip["name"], EXAMPLES / f"{name}.glb")
            <= clip["max_error"]
            <= clip["tolerance"]
        )
        points = np.concatenate(written.vertices(clip["name"], moments(clip["duration"]))) @ TO_GLTF
        assert (points >= box["bbMin"]).all() and (points <= box["bbMax"]).all()
    files = [
        file for file in (tmp_path / "mod").rglob("*.*") if file.suffix not in (".blob", ".dds")
    ]
    for track in (table for table in load_all(files) if "times" in table):
        turns = Rotation.from_matrix([square(matrix)[:3, :3] for matrix in track["transfs"]])
        assert track["times"][0] == 0 and (np.diff(track["times"]) > 0).all()
        assert np.degrees((turns[:-1].inv() * turns[1:]).magnitude()).max() <= 5.002
    assert not [
        problem for problem in report("check", path)["diagnostics"] if "file" in problem["code"]
    ]


def test_hard_curves_under_scaled_and_mirrored_parents(tmp_path):
    scene, random = Glb(), np.random.default_rng(4)
    base = scene.node("base", scale=[100, -100, 50], rotation=turn((1, 0, 1), 30))
    arm = scene.node("arm", base, mesh=scene.box((0.01, 0.02, 0.01), (0.01, 0, 0)), scale=[1, 2, 3])
    tip = scene.node(
        "tip", arm, mesh=scene.box((0.01, 0.01, 0.01), (0, 0, 0)), translation=[0.02, 0, 0]
    )
    curve = scene.track(
        arm, "translation", [0.3, 1, 2], random.normal(size=(9, 3)) / 100, "CUBICSPLINE"
    )
    spin = scene.track(arm, "rotation", [0, 1, 2], turn((1, 2, 3), [0, 170, 340]))
    scene.clip("open", curve, spin, scene.track(tip, "scale", [0, 1.5], [(1, 1, 1), (2, 0.5, -1)]))
    path, file = export(scene.save(tmp_path / "in.glb"), tmp_path, "--tolerance=0.5mm")
    assert (
        from_gltf(Model(path), "open", tmp_path / "in.glb", count=200)
        <= file["clips"][0]["max_error"]
        <= 0.0005
    )


def test_a_skin_saved_in_a_pose_is_bound_where_it_was_bound(tmp_path):
    scene = Glb()
    hip = scene.node("hip", translation=[1, 0, 0])
    knee = scene.node("knee", hip, translation=[0, 1, 0], rotation=turn((0, 0, 1), 60))
    weights = [(1, 0, 0, 0), (0.5, 0.5, 0, 0), (0, 1, 0, 0)]
    part = scene.primitive(
        [(0.2, 0, 0), (0.4, 1, 0), (0, 2, 0.2)],
        [0, 1, 2],
        JOINTS_0=[(0, 1, 0, 0)] * 3,
        WEIGHTS_0=weights,
    )
    skin = scene.add(
        "skins",
        {
            "joints": [hip, knee],
            "inverseBindMatrices": scene.accessor([IDENTITY, transf((0, -1, 0))]),
        },
    )
    scene.node("leg", mesh=scene.mesh(part), skin=skin)
    scene.clip("walk", scene.track(hip, "rotation", [0, 1], turn((1, 0, 0), [0, 80])))
    path, file = export(scene.save(tmp_path / "in.glb"), tmp_path)
    assert (
        from_gltf(Model(path), "walk", tmp_path / "in.glb") <= file["clips"][0]["max_error"] < 0.003
    )
    assert diagnostics(file, "tpf-rest-pose")


def test_steps_and_visibility_become_keys_a_millisecond_apart(tmp_path):
    scene = Glb()
    hand, lamp = scene.node("hand", mesh=scene.box()), scene.node("lamp", mesh=scene.box())
    tick = scene.track(
        hand, "translation", [0.1, 0.3, 1], [(0, 0, 0), (1, 0, 0), (1, 0, 0)], "STEP"
    )
    scene.clip("seconds", tick, scene.track(lamp, "visible", [0, 0.5], [1, 0]))
    written = Model(export(scene.save(tmp_path / "in.glb"), tmp_path)[0])
    times, matrices = keys(written, "hand", "seconds")
    assert (times, matrices[:, 12].tolist()) == ([0, 299, 300, 1000], [0, 0, 1, 1])
    times, matrices = keys(written, "lamp", "seconds")
    assert (times, matrices.tolist()) == ([0, 499, 500, 1000], [IDENTITY, IDENTITY, HIDDEN, HIDDEN])


def test_a_part_hidden_at_rest_rests_at_full_size_and_its_pair_is_completed(tmp_path):
    scene = Glb()
    lamp = scene.node("lamp", mesh=scene.box(), scale=[0, 0, 0])
    scene.clip("brake_lights_on", scene.track(lamp, "scale", [0], [(1, 1, 1)]))
    path, file = export(scene.save(tmp_path / "in.glb"), tmp_path)
    written = Model(path)
    assert written.named["lamp"]["transf"] == IDENTITY
    assert [keys(written, "lamp", f"brake_lights_{end}")[1].tolist() for end in ("on", "off")] == [
        [IDENTITY],
        [HIDDEN],
    ]
    assert diagnostics(file, "tpf-rest-pose") and diagnostics(file, "tpf-unpaired-event")


def test_clips_of_one_event_are_joined_unless_they_share_a_node(tmp_path):
    scene = Glb()
    for number, seconds in enumerate([1, 3]):
        node = scene.node(f"fan{number}", mesh=scene.box())
        scene.clip(
            f"forever#{number}",
            scene.track(node, "translation", [0, seconds], [(0, 0, 0), (1, 0, 0)]),
        )
    path, file = export(scene.save(tmp_path / "in.glb"), tmp_path)
    assert [keys(Model(path), f"fan{number}", "forever")[0] for number in (0, 1)] == [
        [0, 1000],
        [0, 3000],
    ]
    assert len(diagnostics(file, "tpf-open-loop")) == 2
    _, file = export(sliding(tmp_path / "in.glb", "open", "open#2"), tmp_path / "other", status=1)
    assert diagnostics(file, "tpf-event-clash") and not (tmp_path / "other").exists()


def test_far_levels_get_the_entries_of_the_nearest(tmp_path):
    scene = Glb()
    near, far = scene.node("car_lod0"), scene.node("car_LOD1")
    door = scene.node("door_lod0", near, mesh=scene.box(), translation=[1, 0, 0])
    scene.node("door_lod1", far, mesh=scene.box((1, 1, 1)), translation=[1, 0, 0])
    scene.node("lamp", near, mesh=scene.box(), extras=position("front_forward"))
    scene.node("lamp_lod1", far, mesh=scene.box())
    scene.clip("open_all_doors", scene.track(door, "rotation", [0, 1], turn((0, 1, 0), [0, 90])))
    path, _ = export(scene.save(tmp_path / "in.glb"), tmp_path)
    first, second = Model(path), Model(path, 1)
    assert list(first.named) == list(second.named) == ["car", "door", "lamp"]
    assert [node.get("animations") for node in first.nodes] == [
        node.get("animations") for node in second.nodes
    ]
    assert first.table["lods"][0]["visibleTo"] == first.table["lods"][1]["visibleFrom"] > 0
    assert first.table["metadata"]["transformatorConfig"] == {
        "params": [],
        "skipFromLod": 2,
        "transformator": {"name": STOCK},
    }


def test_a_node_with_two_position_cases_gets_a_second_instance(tmp_path):
    source = sliding(
        tmp_path / "in.glb", "drive", node="lamp", extras=position("front_forward, back_backward")
    )
    written = Model(export(source, tmp_path)[0])
    for name, case in [("lamp", "front_forward"), ("lamp_back_backward", "back_backward")]:
        pair = {
            f"{case}_parts_{end}": file_ref(f"::/vehicle/shared/ani/{case}_parts_{end}.ani")
            for end in ("on", "off")
        }
        assert written.named[name]["animations"] == pair | {
            "drive": file_ref(f"ani/thing/{name}_drive.ani")
        }
        assert written.named[name]["mesh"] == "msh/thing/lamp_lod0.msh"
    (config,) = load(export(source, tmp_path, game="tf2")[0])["metadata"]["railVehicle"]["configs"]
    assert config == {"frontForwardParts": [1], "backBackwardParts": [1]}


def test_other_states_get_files_of_their_own_and_slips_are_named(tmp_path):
    source = sliding(tmp_path / "in.glb", node="coupler")
    written = Model(export(source, tmp_path, positions="coupler:has_next")[0])
    assert [keys(written, "coupler", f"has_next_{end}")[1].tolist() for end in ("on", "off")] == [
        [IDENTITY],
        [HIDDEN],
    ]
    _, file = export(
        source,
        tmp_path,
        positions="coupler:front_foward,cuopler:has_next",
        drivers="x:wind",
        status=2,
    )
    assert [problem["help"] for problem in file["diagnostics"]][:2] == [
        'did you mean "coupler"?',
        'did you mean "front_forward"?',
    ]
    assert diagnostics(file, "bad-option")


RUN_SCRIPT = """
function ug_require(name) return { train = { updateFn = function() print(name) end } } end
dofile(arg[1])
local out = { addAnimationState = function(_, ...) print(...) end }
local info = { world = { gameTime = 5000 }, vehicle = { speed = 5 } }
info.landVehicle = { wheelAnimationInfo = { totalDist = 2.5 } }
data().keyferry.updateFn({}, { entityId = 7, currentInfo = info }, out)
data().keyferry.updateFn({}, { entityId = 7, currentInfo = {} }, out)
"""


def test_custom_events_get_a_script_that_drives_them_beside_the_stock_one(tmp_path):
    source = sliding(
        tmp_path / "in.glb", "wipers", "rod", "needle", "open_doors_left", "open_door_right"
    )
    path, file = export(
        source, tmp_path, drivers="rod:distance,needle:speed,wipers:time", top_speed=72
    )
    assert load(path)["metadata"]["transformatorConfig"]["transformator"] == {"name": "thing.trf"}
    assert (
        load(path.with_suffix(".trf.lua"))["updateScript"]["fileName"]
        == "thing.script@keyferry.updateFn"
    )
    played = subprocess.run(
        ["lua5.2", "-", path.with_suffix(".script.lua")],
        input=RUN_SCRIPT,
        capture_output=True,
        text=True,
    )
    stock = "::/vehicle/train/shared/transformator_train.script.tl"
    expected = [
        stock,
        "needle\t-1\t250\tfalse\tfalse",
        "rod\t-1\t2500\ttrue\tfalse",
        "wipers\t-1\t5007\ttrue\tfalse",
        stock,
    ]
    assert played.stdout.splitlines() == expected, played.stderr
    assert [problem["help"] for problem in diagnostics(file, "tpf-unknown-event")] == [
        'did you mean "open_doors_right"?'
    ]


def test_any_name_stays_text(tmp_path):
    names = [
        'say "hi"',
        "back\\slash\\",
        "two\nlines\r",
        "]] --[[ ]=]",
        "\x001",
        "Tür 門",
        "end",
        "../../up",
        '"} os.exit(3) --',
    ]
    scene = Glb()
    for name in names:
        node = scene.node(name, mesh=scene.box(material=scene.material(name=name)))
        scene.clip(f"<{name}>", scene.track(node, "translation", [0, 1], [(0, 0, 0), (1, 0, 0)]))
    path, _ = export(scene.save(tmp_path / 'a "b"\n.glb'), tmp_path)
    written = Model(path)
    assert [(node["name"], *node["animations"]) for node in written.nodes[1:]] == [
        (name, f"<{name}>") for name in names
    ]
    assert sorted(load(path.with_suffix(".script.lua"))["drivers"]) == written.events
    files = snapshot(tmp_path / "mod/content/things")
    assert set("".join(files)) <= set("abcdefghijklmnopqrstuvwxyz0123456789_./")
    assert (
        len(
            load_all([path.parent / name for name in files if not name.endswith((".dds", ".blob"))])
        )
        == 3 * len(names) + 3
    )


@pytest.mark.parametrize("game", PLACES)
def test_surfaces_are_written_as_the_game_reads_them(tmp_path, game):
    picture, png, scene = Image.new("RGBA", (8, 8), "red"), io.BytesIO(), Glb()
    picture.paste((0, 0, 255, 0), (0, 4, 8, 8))
    picture.save(png, "PNG")
    paint = scene.material(png=png.getvalue(), name="Paint", alphaMode="MASK", doubleSided=True)
    triangle = scene.primitive(
        [(0, 0, 0), (1, 0, 0), (0, 1, 0)], [0, 1, 2], paint, TEXCOORD_0=[(0, 1), (1, 1), (0, 0.25)]
    )
    scene.node("sign", mesh=scene.mesh(triangle))
    written = Model(export(scene.save(tmp_path / "in.glb"), tmp_path, game=game)[0])
    mesh, (reference,) = written.named["sign"]["mesh"], written.named["sign"]["materials"]
    assert written.attribute(mesh, "position").tolist() == [[0, 0, 0], [1, 0, 0], [0, 0, 1]]
    assert written.attribute(mesh, "uv0").tolist() == [[0, 0], [1, 0], [0, 0.75]]
    assert (
        written.attribute(mesh, "normal")[0].tolist(),
        written.attribute(mesh, "tangent")[0].tolist(),
    ) == (
        [0, -1, 0],
        [1, 0, 0, 1],
    )
    material = written.file(reference)
    albedo, sides = material["params"]["map_albedo_opacity"], material["params"]["two_sided"]
    if game == "tf3":
        sides, texture = (
            sides["fragmentProperties"][0],
            written.resolve(reference).parent
            / albedo["fragmentSamplers"]["albedoOpacityTex"]["fileName"],
        )
    else:
        texture = written.resolve(albedo["fileName"])
    assert material["type"] == "PHYS_TRANSPARENT" and sides["twoSided"]
    assert (
        Image.open(texture).getpixel((0, 15)) == (255, 0, 0, 255)
        and Image.open(texture).getpixel((0, 0))[3] == 0
    )


def test_exporting_again_replaces_our_files_and_keeps_the_users(tmp_path):
    path, _ = export(sliding(tmp_path / "in.glb", "forever", "wipers"), tmp_path, carrier="train")
    before = snapshot(tmp_path / "mod")
    export(tmp_path / "in.glb", tmp_path, "--jobs=1", carrier="train")
    assert snapshot(tmp_path / "mod") == before

    mine = "\tmetadata = {\n\t\tcost = { price = 2 * 100 }, -- mine\n"
    path.write_text(path.read_text().replace("\tmetadata = {\n", mine))
    convert(sliding(tmp_path / "extra.glb", "drive"), path)
    export(sliding(tmp_path / "in.glb", "forever", to=(9, 0, 0)), tmp_path)
    assert mine in path.read_text() and Model(path).events == ["drive", "forever"]
    assert load(path)["boundingInfo"]["bbMax"][0] > 9
    assert sorted(snapshot(path.parent / "ani/thing")) == ["door_drive.ani", "door_forever.ani"]


def test_a_strangers_file_in_our_place_is_left_alone(tmp_path):
    theirs = tmp_path / "mod/content/things/ani/thing/door_drive.ani"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("theirs")
    written = Model(export(sliding(tmp_path / "in.glb", "drive"), tmp_path)[0])
    assert theirs.read_text() == "theirs" and keys(written, "door", "drive")[0] == [0, 1000]


def test_a_model_comes_back_with_its_keys_metadata_and_missing_files(tmp_path):
    coarse = inline((0, IDENTITY), (41.667, IDENTITY), (1000, DOOR_OPEN))
    short = inline((0, IDENTITY), (100, transf((1, 0, 0))), (300, IDENTITY))
    stock = leaf(
        "stock",
        mesh="::/a/b.msh",
        materials=["::/a/b.mtl"],
        animations={"tilt": file_ref("::/a/tilt.ani", forward=False)},
    )
    door, fan = (
        leaf("door", transf=DOOR_REST, animations={"forever": coarse}),
        leaf("fan", animations={"forever": short}),
    )
    source = model(tmp_path, door, fan, stock, cost={"price": 12.5, "names": ['"\n']})
    convert(source, tmp_path / "between.glb")
    written, original = Model(export(tmp_path / "between.glb", tmp_path)[0]), Model(source)
    for name in ("door", "fan"):
        assert keys(written, name, "forever")[0] == keys(original, name, "forever")[0]
        assert keys(written, name, "forever")[1] == pytest.approx(
            keys(original, name, "forever")[1], abs=2e-6
        )
    assert (written.named["stock"], written.table["metadata"]) == (
        stock,
        original.table["metadata"],
    )


def test_node_numbers_in_the_metadata_follow_their_nodes(tmp_path):
    parts = [leaf("a"), leaf("b", animations={"open": HINGE}), leaf("lamp")]
    configs = [
        {
            "frontForwardParts": [3],
            "axles": ["leaf.msh"],
            "fakeBogies": [{"group": 2, "position": 1, "offset": 0}],
        },
        {"frontForwardParts": [1]},
    ]
    seats = {"seats": [{"group": 2}]}
    source = tf2_model(
        tmp_path,
        lods=[level(*parts), level(parts[2], start=100)],
        railVehicle={"configs": configs},
        seatProvider=seats,
    )
    convert(source, tmp_path / "between.glb", lod="all")

    def add_a_child_and_reorder(document):
        document["nodes"].append({"name": "new"})
        document["nodes"][1]["children"] = [len(document["nodes"]) - 1]
        document["nodes"][0]["children"].reverse()

    written = Model(
        export(edit_glb(tmp_path / "between.glb", add_a_child_and_reorder), tmp_path, game="tf2")[0]
    )
    metadata = written.table["metadata"]
    near, far = metadata["railVehicle"]["configs"]
    assert list(written.named) == ["root", "a", "new", "b", "lamp"]
    assert (metadata["seatProvider"]["seats"], near["fakeBogies"][0]["group"]) == (
        [{"group": 3}],
        3,
    )
    assert (near["frontForwardParts"], far["frontForwardParts"], near["axles"]) == (
        [4],
        [1],
        [written.named["a"]["mesh"]],
    )
    assert between(Model(source), written, "open") < 0.003

    path, file = export(tmp_path / "between.glb", tmp_path)
    assert "front_forward_parts_off" in Model(path, 1).named["lamp"]["animations"]
    assert "--set game=tf2" in diagnostics(file, "not-carried")[0]["help"]


def test_what_lua_or_the_game_cannot_load_is_refused(tmp_path):
    def chain(length):
        scene, parent = Glb(), None
        for number in range(length):
            parent = scene.node(f"n{number}", parent)
        scene.clip("drive", scene.track(parent, "translation", [0, 1], [(0, 0, 0), (1, 0, 0)]))
        return scene.save(tmp_path / "in.glb")

    assert len(Model(export(chain(88), tmp_path)[0]).nodes) == 88
    assert diagnostics(export(chain(89), tmp_path, status=1)[1], "too-large")


def test_the_reported_error_covers_the_rounding_of_parts_that_stand_still(tmp_path):
    scene = Glb()
    scene.node("bridge", mesh=scene.box((4000, 1, 1)), rotation=turn((1, 2, 3), 37))
    flag = scene.node("flag", mesh=scene.box())
    scene.clip("open", scene.track(flag, "translation", [0, 1], [(0, 0, 0), (1, 0, 0)]))
    path, file = export(scene.save(tmp_path / "in.glb"), tmp_path)
    assert (
        1e-5
        < from_gltf(Model(path), "open", tmp_path / "in.glb", count=2)
        <= file["clips"][0]["max_error"]
    )


def test_a_loop_that_begins_at_frame_one_is_told_that_it_stalls(tmp_path):
    scene = Glb()
    fan = scene.node("fan", mesh=scene.box())
    scene.clip(
        "forever",
        scene.track(fan, "rotation", np.arange(1, 26) / 24, turn((0, 1, 0), np.arange(25) * 15)),
    )
    _, file = export(scene.save(tmp_path / "in.glb"), tmp_path)
    assert "0.042 s" in diagnostics(file, "tpf-idle-start")[0]["message"]


def test_a_turn_on_an_unevenly_scaled_node_is_not_taken_for_coarse(tmp_path):
    scene = Glb()
    fan = scene.node("fan", mesh=scene.box(), scale=[4, 1, 0.2])
    scene.clip(
        "forever", scene.track(fan, "rotation", np.arange(5), turn((0, 1, 0), np.arange(5) * 90))
    )
    assert not diagnostics(
        export(scene.save(tmp_path / "in.glb"), tmp_path)[1], "tpf-coarse-rotation"
    )


@pytest.mark.parametrize(
    ("place", "beside", "version"),
    [
        ("res/models/model/a.mdl", None, 1),
        ("res/a.mdl", "mod.lua", 1),
        ("a.mdl", "mod.lua", 1),
        ("res/a.mdl", None, 2),
        ("content/models/model/a.mdl", None, 2),
    ],
)
def test_the_game_follows_from_a_folder_that_shows_it(tmp_path, place, beside, version):
    if beside:
        (tmp_path / beside).touch()
    convert(sliding(tmp_path / "in.glb"), tmp_path / place)
    assert load(tmp_path / place)["version"] == version


def test_a_mistake_in_extras_is_a_warning_that_costs_only_that_setting(tmp_path):
    extras = {"keyferry": {"version": 1, "tpf": {"position": "has_next,frnt_forward", "part": 3}}}
    path, file = export(sliding(tmp_path / "in.glb", extras=extras), tmp_path)
    assert [problem["severity"] for problem in diagnostics(file, "tpf-bad-setting")] == [
        "warning"
    ] * 2
    assert Model(path).events == ["has_next_off", "has_next_on"]


def test_a_stray_vertex_far_out_does_not_ask_for_endless_keys(tmp_path):
    scene = Glb()
    hub = scene.node("hub", mesh=scene.box())
    scene.node("stray", hub, mesh=scene.box(), translation=[1e30, 0, 0])
    scene.clip("forever", scene.track(hub, "rotation", [0, 1], turn((0, 1, 0), [0, 90])))
    file = convert(scene.save(tmp_path / "in.glb"), tmp_path / "content/a.mdl")
    assert file["clips"][0]["keys_out"] < 5000

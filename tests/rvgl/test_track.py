"""The files around the keyframes, and merging into a track that has its own."""

import io
import json
import re
import shutil

import numpy as np
import pytest
from glb import Glb, turn
from PIL import Image
from players.rvgl_files import OBJECT
from support import EXAMPLES, convert, diagnostics, edit, run, rvgl, snapshot

MAIN = rvgl.MAIN


def export(source, track, *arguments, **options):
    return convert(source, track, "--to", "rvgl", *arguments, **options)


def png(*pixels):
    """A picture of one row."""
    picture, file = Image.new("RGBA", (len(pixels), 1)), io.BytesIO()
    picture.putdata(pixels)
    picture.save(file, "PNG")
    return file.getvalue()


def flag(folder, name="flag", clip="Wave", size=1, extras=None, **material):
    """A turning triangle."""
    model = Glb()
    corners, uvs = np.array([(0, 0, 0), (1, 0, 0), (0, 2, 0)]) * size, [(0, 0), (1, 0), (0.25, 1)]
    mesh = model.mesh(
        model.primitive(corners, [(0, 1, 2)], model.material(**material), TEXCOORD_0=uvs)
    )
    node = model.node(
        "Cloth",
        mesh=mesh,
        translation=[10, 0, 5],
        extras={"keyferry": {"version": 1, "rvgl": extras or {}}},
    )
    model.clip(
        clip, model.track(node, "rotation", [0, 1, 2, 3], turn((0, 1, 0), [0, 120, 240, 360]))
    )
    return model.save(folder / f"{name}.glb")


def only_mesh(track):
    (path,) = track.glob("custom/*.m")
    return rvgl.mesh(path)


def test_the_27th_page_has_two_letters(track, tmp_path):
    for letter in "abcdefghijklmnopqrstuvwxyz":
        (track / f"demo{letter}.bmp").write_bytes(b"x")
    export(flag(tmp_path, png=png((9, 9, 9, 255))), track)
    assert (track / "demoaa.bmp").exists()


def test_collision_is_written_on_request_and_removed_again(track, tmp_path):
    export(flag(tmp_path), track, collision=True, surface="wood")
    (path,) = track.glob("custom/*.ncp")
    raw = path.read_bytes()
    assert (len(raw), np.frombuffer(raw, "<u4", 2, 2).tolist()) == (114, [0, 3])
    planes = np.frombuffer(raw, "<f4", 16, 10).reshape(4, 4)
    assert planes[0].tolist() == [0, 0, -1, 0] and (planes[1:] @ [20, -20, 0, 1] < 0).all()
    export(flag(tmp_path), track)
    assert not path.exists()


def test_the_record_sits_at_the_origin_unless_the_object_is_centred(track, tmp_path):
    for placement, position, offset in [
        ("origin", [0, 0, 0], [1000, 0, -500]),
        ("centre", [1050, 0, -500], [-50, 0, 0]),
    ]:
        export(flag(tmp_path), track, placement=placement)
        (record,) = rvgl.records(track / "demo.fob")
        assert [np.array(value).tolist() for value in record] == [
            76,
            [0, 0, 0, 0],
            position,
            [0, 1, 0],
            [0, 0, 1],
        ]
        assert rvgl.slots(track)[0]["BONE"][0]["OffsetTranslation"] == offset


def test_a_record_moved_by_hand_stays_and_gets_no_twin(track, tmp_path):
    export(flag(tmp_path), track)
    moved = rvgl.records(track / "demo.fob").copy()
    moved["position"] = 7
    (track / "demo.fob").write_bytes(b"\1\0\0\0" + moved.tobytes())
    export(flag(tmp_path, size=2), track)
    assert rvgl.records(track / "demo.fob").tobytes() == moved.tobytes()


def test_further_slots_go_where_the_first_was_placed_by_hand(track, tmp_path):
    export(flag(tmp_path), track)
    moved = np.repeat(rvgl.records(track / "demo.fob"), 2)
    moved["position"] = [[7] * 3, [9] * 3]
    (track / "demo.fob").write_bytes(b"\2\0\0\0" + moved.tobytes())
    model = Glb()
    nodes = [model.node(f"Bee{index}", mesh=model.box()) for index in range(20)]
    model.clip(
        "Wave",
        *(model.track(node, "translation", [0, 1], [(0, 0, 0), (1, node, 0)]) for node in nodes),
    )
    for _ in range(2):
        export(model.save(tmp_path / "flag.glb"), track)
    records = rvgl.records(track / "demo.fob")
    assert [(record["flags"][0], record["position"][0]) for record in records] == [
        (0, 7),
        (0, 9),
        (1, 7),
        (1, 9),
    ]
    assert (
        "still places slot 0"
        in diagnostics(export(flag(tmp_path), track, slot=5), "rvgl-track-conflict")[0]["message"]
    )


def test_triggers_come_from_options_and_from_nodes_and_are_replaced(track, tmp_path):
    export(
        flag(tmp_path),
        track,
        triggers=[{"centre": [1, 2, 3], "size": [4, 2, 6], "lap": -1}],
        trigger_id=5,
        trigger_once=True,
    )
    (box,) = rvgl.records(track / "demo.tri")
    assert [np.array(value).tolist() for value in box] == [
        9,
        5,
        -1,
        [100, -200, -300],
        np.eye(3).tolist(),
        [200, 100, 300],
    ]
    animation = rvgl.slots(track)[0]
    assert (
        animation["NeedsTrigger"]
        and animation["TriggerOnce"]
        and rvgl.records(track / "demo.fob")["flags"].tolist() == [[0, 0, 0, 5]]
    )
    assert (animation["KEYFRAME"][0]["Time"], animation["KEYFRAME"][0]["BONE"]) == (0.001, [])

    model = edit.load(flag(tmp_path))
    tag = {"keyferry": {"version": 1, "rvgl": {"trigger_box": {"lap": 2}}}}
    model.node("Gate", mesh=model.box(), scale=[1, 2, 3], rotation=turn((0, 1, 0), 90), extras=tag)
    export(model.save(tmp_path / "flag.glb"), track)
    (box,) = rvgl.records(track / "demo.tri")
    assert (box["lap"], box["half"].tolist(), box["axes"][0].round(5).tolist()) == (
        2,
        [100, 200, 300],
        [0, 0, 1],
    )
    assert len(only_mesh(track)[0]) == 1


def test_waiting_for_a_box_that_does_not_exist_is_a_warning(track, tmp_path):
    assert (
        "no such box"
        in diagnostics(export(flag(tmp_path), track, needs_trigger=True), "rvgl-track-conflict")[0][
            "message"
        ]
    )


def test_effects_start_a_keyframe_and_are_off_before(track, tmp_path):
    light = {"time": 1.25, "light": {"type": 2, "color": [255, 0, -9], "reach": 500}}
    sound = {"time": 0, "node": "Cloth", "sound": {"name": "C:\\sounds\\Flap.wav", "looping": True}}
    file = export(
        flag(tmp_path, extras={"effects": [light], "mode": "once"}), track, effects=[sound]
    )
    animation = rvgl.slots(track)[0]
    first, second = (keyframe["BONE"][0] for keyframe in animation["KEYFRAME"])
    assert (animation["Mode"], animation["KEYFRAME"][0]["Time"], rvgl.read(track)["sounds"]) == (
        1,
        1.25,
        {0: "Flap"},
    )
    assert (first["SFX"], first["LIGHT"]) == ([{"SfxID": 0, "Looping": True}], [{"Type": -1}])
    assert second["LIGHT"] == [{"Type": 2, "Color": [255, 0, -9], "Reach": 500}]
    assert "custom/Flap.wav" in diagnostics(file, "missing-sound")[0]["message"]


@pytest.mark.parametrize(
    ("extras", "words"),
    [
        ({"mode": "bounce"}, "unknown variant `bounce`"),
        ({"effects": [{"spark": {"type": 64}}]}, "spark type is 64"),
        ({"effects": [{"node": "Clot", "light": {}}]}, "names no node"),
    ],
)
def test_a_bad_setting_is_a_warning_in_extras_and_an_error_as_an_option(
    track, tmp_path, extras, words
):
    (warning,) = diagnostics(export(flag(tmp_path, extras=extras), track), "rvgl-bad-setting")
    assert words in warning["message"] and warning["severity"] == "warning"
    flags = [f"--set={key}={json.dumps(value)}" for key, value in extras.items()]
    run(
        "convert",
        flag(tmp_path),
        "--to=rvgl",
        "-o",
        track,
        *flags,
        status=1 if "effects" in extras else 2,
    )


def is_subsequence(lines, of):
    rest = iter(of)
    return all(line in rest for line in lines)


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("ascii", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")],
)
def test_merging_keeps_every_line_and_the_encoding_and_repeats_without_change(
    harbour, encoding, newline
):
    text = (
        (harbour / MAIN)
        .read_text()
        .replace("harbour", "harbour" if encoding == "ascii" else "Häfen €")
        .replace("\n", newline)
    )
    (harbour / MAIN).write_bytes(text.encode(encoding))
    export(EXAMPLES / "windmill.glb", harbour)
    merged = (harbour / MAIN).read_bytes().decode(encoding)
    assert is_subsequence(text.split(newline), merged.split(newline)) and set(
        re.findall("\r\n|\r|\n", merged)
    ) == {newline}
    assert re.findall(r"Slot (\d+)", merged) == ["0", "4", "1"] and re.findall(
        r"MODEL (\d+)", merged
    ) == list("01523")
    assert (harbour / f"{MAIN}.bak").read_bytes() == text.encode(encoding)
    before = snapshot(harbour)
    export(EXAMPLES / "windmill.glb", harbour)
    assert snapshot(harbour) == before


@pytest.mark.parametrize(
    "text",
    [
        "",
        "; nothing yet",
        "{\nANIMATION {\nSlot 0 } }",
        "ANIMATION {\nSlot 0\n}",
        "{\nANIMATION {\nBONE {\nModelID 0",
    ],
)
def test_odd_files_keep_their_lines_too(track, tmp_path, text):
    (track / MAIN).write_text(text)
    export(flag(tmp_path), track)
    assert is_subsequence(text.splitlines(), (track / MAIN).read_text().splitlines())
    assert convert(track, tmp_path / "a.glb")["clips"][-1]["name"] == "Wave"


def test_a_new_version_replaces_the_old_and_its_files_and_nothing_else(track, tmp_path):
    export(EXAMPLES / "robot_arm.glb", track, name="thing")
    export(flag(tmp_path, "other"), track)
    other = rvgl.slots(track)[1]
    export(flag(tmp_path, "thing", clip="Work"), track)
    assert rvgl.slots(track)[1] == other and len(rvgl.slots(track)[0]["BONE"]) == 1
    assert sorted(rvgl.read(track)["models"].values()) == sorted(
        path.stem for path in track.glob("custom/*")
    )
    assert len(rvgl.read(track)["models"]) == 2 == len(rvgl.records(track / "demo.fob"))
    assert not list(track.rglob("*.bak"))


def test_a_slot_given_outright_replaces_what_is_there_and_moves_our_export(harbour, tmp_path):
    export(flag(tmp_path), harbour)
    file = export(flag(tmp_path), harbour, slot=4)
    assert {slot: animation["Name"] for slot, animation in rvgl.slots(harbour).items()} == {
        0: "Crane",
        4: "Wave",
    }
    assert rvgl.records(harbour / "harbour.fob")["flags"][:, 0].tolist() == [4]
    assert '"Beacon"' in diagnostics(file, "rvgl-track-conflict")[0]["message"]


def test_the_reversed_race_and_the_copy_in_custom_get_the_object_too(harbour, tmp_path):
    pickup = np.zeros(1, OBJECT)
    pickup["type"] = 30
    (harbour / "reversed").mkdir()
    for folder in ["", "custom", "reversed"]:
        (harbour / folder / "harbour.fob").write_bytes(b"\1\0\0\0" + pickup.tobytes())
    (harbour / "reversed" / MAIN).write_text(
        (harbour / MAIN).read_text().replace("Slot 4", "Slot 1")
    )
    export(flag(tmp_path), harbour)
    assert rvgl.slots(harbour)[2] == rvgl.slots(harbour / "reversed")[2]
    types = [
        rvgl.records(harbour / folder / "harbour.fob")["type"].tolist()
        for folder in ["", "custom", "reversed"]
    ]
    assert types == [[30], [30, 76], [30, 76]]


def test_a_reversed_race_in_custom_wins_and_gets_the_object(harbour, tmp_path):
    for folder in ["reversed", "custom/reversed"]:
        (harbour / folder).mkdir()
        (harbour / folder / MAIN).write_bytes((harbour / MAIN).read_bytes())
    before = snapshot(harbour)
    export(flag(tmp_path), harbour)
    assert rvgl.slots(harbour / "custom/reversed") == rvgl.slots(harbour)
    assert (harbour / "reversed" / MAIN).read_bytes() == before[MAIN]
    run("remove", harbour, "flag")
    assert (harbour / "custom/reversed" / MAIN).read_bytes() == before[MAIN]


def test_several_inputs_merge_in_order_with_the_same_bytes_on_any_number_of_threads(track):
    results = []
    for jobs in (1, 4):
        run(
            "convert",
            EXAMPLES / "windmill.glb",
            EXAMPLES / "robot_arm.glb",
            "--to",
            "rvgl",
            "-o",
            track,
            "--jobs",
            jobs,
        )
        assert [animation["Name"] for animation in rvgl.slots(track).values()] == ["Spin", "Work"]
        results.append(snapshot(track))
        shutil.rmtree(track)
    assert results[0] == results[1] | {"demo.inf": results[0]["demo.inf"]}


def test_names_stay_text(track, tmp_path):
    name = 'a"; }\nMODEL 9 "../../x" 風'
    source = flag(tmp_path, clip=name)
    for _ in range(2):
        export(source, track, name=name)
    assert len(rvgl.slots(track)) == 1
    assert [
        re.fullmatch(r"[a-z0-9_]{1,19}", model) is not None
        for model in rvgl.read(track)["models"].values()
    ] == [True]


def test_a_full_or_broken_track_is_left_as_it_was(harbour, tmp_path):
    clean = (harbour / MAIN).read_text()
    full = clean.replace(
        "SFX 2",
        "".join(f'MODEL {index} "m{index}"\n' for index in (2, 3, 4, *range(6, 64))) + "SFX 2",
    )
    for text, code in [
        (full, "rvgl-track-full"),
        (clean.replace("Time 1.5", "Time 1,5"), "rvgl-syntax"),
        ("\0\1\2\0\0", "rvgl-damaged-file"),
    ]:
        (harbour / MAIN).write_text(text)
        before = snapshot(harbour)
        assert diagnostics(export(flag(tmp_path), harbour, status=1), code)
        assert snapshot(harbour) == before


@pytest.mark.parametrize(("trigger_id", "notes"), [(0, 1), (1, 0)])
def test_two_objects_on_one_trigger_id_are_told_that_they_start_together(
    track, tmp_path, trigger_id, notes
):
    export(flag(tmp_path), track, name="first", triggers=[{"centre": [0, 0, 0], "size": [1, 1, 1]}])
    for _ in range(2):
        box = {"centre": [9, 0, 0], "size": [1, 1, 1]}
        file = export(flag(tmp_path), track, name="second", triggers=[box], trigger_id=trigger_id)
        assert sum("starts the other" in found["message"] for found in file["diagnostics"]) == notes

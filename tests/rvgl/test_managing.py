"""Keeping a track in step with its sources: ids, listing, removal, and what an older
build wrote.
"""

import io
import shutil
import wave
from pathlib import Path

import numpy as np
import pytest
from glb import Glb
from players import Gltf, Track, distance, gap, moments
from support import EXAMPLES, corpus, diagnostics, report, run, rvgl, snapshot
from support.props import (
    export,
    fan,
    flags,
    keyframes,
    messages,
    settings,
    sway,
    warnings,
    write_records,
)

BOX = {"centre": [40, 1, -40], "size": [6, 2, 1]}
FIRST_RELEASE = Path(__file__).with_name("fixtures") / "first_release"


def of_clip(name, **fields):
    """A node's extras that hold the RVGL settings of a clip."""
    return {"keyferry": {"version": 1, "clips": {name: {"rvgl": fields}}}}


def props(*trees, **extras):
    """A clip for each tree, as a host hands them over. A tree is (id, name, x, size)."""
    model, meshes = Glb(), {}
    for key, name, x, size in trees:
        if size not in meshes:
            meshes[size] = model.box(size=(size, 0.5, 0.2))
        own = of_clip(name, id=key, **extras.get(key, {}))
        node = model.node(name, mesh=meshes[size], translation=[x, 0, 0], extras=own)
        model.clip(name, sway(model, node))
    return model


def plays_all(model, track):
    source = Gltf(model.save(track.parent / "all.glb"))
    times = moments(2, 20)
    return gap(source.vertices(source.clips, times), Track(track).vertices(times)) <= 0.01


def without_backups(folder):
    return {name: data for name, data in snapshot(folder).items() if not name.endswith(".bak")}


def test_the_track_follows_renames_additions_and_deletions(track):
    monday = props(("a", "Windmill", 0, 1), ("b", "Door", 5, 2), ("c", "Spare", 10, 3))
    export(monday, track, file="v1", id="file", sync=True)
    friday = props(("d", "Balloon", 15, 4), ("b", "Door", 5, 2), ("a", "Mill", 2, 1))
    file = export(friday, track, file="v2", id="file", sync=True)
    names = [slot["Name"] for _, slot in sorted(rvgl.slots(track).items())]
    assert names == ["Mill", "Door", "Balloon"] and plays_all(friday, track)
    assert len(list(track.glob("custom/*"))) == 3 and not list(track.rglob("*.bak"))
    assert warnings(file) == [] and '"Spare" has left' in messages(file, "rvgl-track")[0]

    export(props(), track, id="file", sync=True)
    assert list(snapshot(track)) == ["demo.inf"]


def test_a_selection_and_kept_clips_leave_the_rest_alone(track):
    both = props(("a", "Mill", 0, 1), ("b", "Door", 5, 2))
    export(both, track, id="file")
    before = snapshot(track)
    for options in [{}, {"sync": True, "keep": ["b"]}]:
        export(props(("a", "Mill", 0, 1)), track, id="file", **options)
        assert snapshot(track) == before


def test_two_sources_of_one_name_keep_their_own_objects(track):
    export(fan(), track, id="first")
    export(fan(at=(9, 0, 0)), track, id="second", sync=True)
    export(fan(at=(20, 0, 0)), track, sync=True)
    names = [found["name"] for found in report("info", track)["exports"]]
    assert len(set(names)) == 3 == len(Track(track).records)
    run("remove", track, "second")
    assert list(rvgl.slots(track)) == [0, 2]


def test_an_unrelated_namesake_is_a_warning(track):
    export(fan(), track)
    assert warnings(export(fan(name="Wheel"), track)) == ["replaces-namesake"]


def test_copies_are_found_across_clips_and_come_and_go_one_by_one(track):
    trees = [(key, key.upper(), 5 * index, 1) for index, key in enumerate("abc")]
    export(props(*trees), track, id="file")
    assert len(keyframes(track)) == 1 and plays_all(props(*trees), track)

    moved = ("b", "B", 40, 1)
    assert warnings(export(props(moved), track, id="file")) == []
    assert plays_all(props(trees[0], moved, trees[2]), track)
    assert len(list(track.glob("custom/*"))) == 1

    run("remove", track, "file", "--clip=A")
    assert plays_all(props(moved, trees[2]), track)
    export(props(*trees), track, id="file", sync=True)
    assert len(keyframes(track)) == 1 and plays_all(props(*trees), track)
    assert not list(track.rglob("*.bak"))


def test_each_clip_may_have_its_own_tolerance_and_deform(track):
    model = props(("a", "Fine", 0, 1), ("b", "Coarse", 5, 2), b={"tolerance": 0.05})
    fine, coarse = export(model, track, "--tolerance=1mm")["clips"]
    assert (fine["tolerance"], coarse["tolerance"]) == (0.001, 0.05)
    assert coarse["keys_out"] < fine["keys_out"]

    model = Glb()
    node = model.node("Lung", mesh=model.box())
    model.clip("Breathe", model.track(node, "scale", [0, 1, 2], np.outer([1, 2, 1], (1, 1, 1))))
    assert diagnostics(export(model, track, status=1), "not-rigid")
    model.json["nodes"][node]["extras"] = of_clip("Breathe", deform="flipbook")
    assert diagnostics(export(model, track), "approximated")


def wav(path, frames):
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(frames)
    path.write_bytes(data.getvalue())
    return str(path)


def test_a_sound_is_copied_updated_and_removed_with_its_export(track, tmp_path):
    model = fan(extras=settings(effects=[{"sound": {"name": "Big Horn.wav", "looping": True}}]))
    for frames in (b"one", b"two"):
        sound = wav(tmp_path / "Big Horn.wav", frames)
        assert warnings(export(model, track, sounds=[sound])) == []
        assert (track / "custom/big_horn.wav").read_bytes() == Path(sound).read_bytes()
    assert rvgl.read(track)["sounds"] == {0: "big_horn"} and not list(track.rglob("*.bak"))
    export(model, track)
    run("remove", track, "thing")
    assert list(snapshot(track)) == ["demo.inf"]

    Path(sound).write_bytes(b"OggS")
    assert "no WAV" in export(model, track, sounds=[sound], status=1)["diagnostics"][-1]["message"]


def test_info_lists_exports_other_slots_and_budgets(harbour):
    export(flags(3), harbour, file="flags", id="file", triggers=[BOX], trigger_id=7)
    file = report("info", harbour)
    (ours,) = file["exports"]
    assert (ours["name"], ours["id"], ours["clips"]) == ("flags", "file", ["Wind"])
    assert ours["details"]["clips"] == [
        {"name": "Wind", "id": None, "slots": [1], "placed": 3, "trigger_id": 7}
    ]
    assert [(it["name"], it["clips"]) for it in file["others"]] == [
        ("slot 0", ["Crane"]),
        ("slot 4", ["Beacon"]),
    ]
    assert {it["name"]: (it["used"], it["limit"]) for it in file["budgets"]} == {
        "slots": (3, 256),
        "models": (5, 64),
        "sounds": (1, 64),
        "pages": (0, 64),
        "objects": (3, 1024),
        "triggers": (1, 1024),
    }


def test_someone_elses_slot_can_be_removed_with_a_copy(harbour):
    before = (harbour / rvgl.MAIN).read_bytes()
    assert warnings(report("remove", harbour, "slot 4")) == ["rvgl-track-conflict"]
    assert list(rvgl.slots(harbour)) == [0]
    assert (harbour / f"{rvgl.MAIN}.bak").read_bytes() == before


def come_and_go(track):
    before = snapshot(track)
    export(EXAMPLES / "windmill.glb", track, collision=True, triggers=[BOX])
    export(flags(3), track, file="flags", triggers=[BOX])
    for name in ("windmill", "flags"):
        assert warnings(report("remove", track, name)) == []
    assert without_backups(track) == before


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"demo.fob": bytes(4), "demo.tri": b"", rvgl.MAIN: b""},
        {"custom/demo.fob": bytes(4), "reversed/demo.fob": bytes(4), "reversed/demo.tri": bytes(4)},
        {rvgl.MAIN: b"; no line end"},
        {
            rvgl.MAIN: b'{\nMODEL 3 "x"\n\nANIMATION {\nSlot 1\n}\n\n}',
            f"reversed/{rvgl.MAIN}": b"{\n}\n",
        },
    ],
)
def test_export_and_removal_leave_a_track_as_it_was(track, files):
    for name, data in files.items():
        (track / name).parent.mkdir(exist_ok=True)
        (track / name).write_bytes(data)
    come_and_go(track)


@pytest.mark.parametrize("real", corpus("rvgl/tracks/*/*.inf"))
def test_export_and_removal_leave_a_real_track_as_it_was(real, tmp_path):
    copy = shutil.copytree(real.parent, tmp_path / real.parent.name, copy_function=shutil.copyfile)
    for folder in (copy, *copy.glob("**/")):
        folder.chmod(0o755)
    come_and_go(copy)


@pytest.mark.parametrize("text", corpus("rvgl/official_template.txt", "rvgl/real/*.txt"))
def test_export_and_removal_leave_a_released_text_as_it_was(text, track):
    shutil.copyfile(text, track / rvgl.MAIN)
    export(fan(), track)
    run("remove", track, "thing")
    assert (track / rvgl.MAIN).read_bytes() == text.read_bytes()


def test_removal_keeps_a_copy_of_what_was_edited_by_hand(track):
    export(fan(), track)
    (mesh,) = track.glob("custom/*.m")
    mesh.write_bytes(mesh.read_bytes() + b"tail")
    records = Track(track).records.copy()
    records["position"] = 500
    write_records(track / "demo.fob", records)
    edited = {
        f"{name}.bak": data
        for name, data in snapshot(track).items()
        if name.endswith((".m", ".fob"))
    }
    assert warnings(report("remove", track, "thing")) == ["rvgl-track-conflict"] * 2
    assert snapshot(track) == edited | {"demo.inf": (track / "demo.inf").read_bytes()}


@pytest.fixture
def released(tmp_path):
    """The windmill, with collision and a trigger box, and the train, as release 0.1 wrote them."""
    return Path(shutil.copytree(FIRST_RELEASE / "demo", tmp_path / "demo"))


def test_what_the_first_release_wrote_is_replaced_without_duplicates(released):
    file = export(EXAMPLES / "windmill.glb", released, triggers=[BOX])
    assert warnings(file) == [] == warnings(export(EXAMPLES / "train.glb", released))
    game = Track(released)
    assert list(rvgl.slots(released)) == [0, 1] == game.records["flags"][:, 0].tolist()
    assert game.boxes["centre"].tolist() == [[4000, -100, 4000]]
    assert sorted(path.stem for path in released.glob("custom/*")) == sorted(
        game.animations.models.values()
    )
    assert [path.name for path in released.glob("*.b*")] == ["demoa.bmp"]
    assert rvgl.distance(EXAMPLES / "train.glb", released, [1]) <= 0.01


def test_what_the_first_release_wrote_is_adopted_by_an_id(released):
    export(fan(), released, id="file", sync=True)
    assert len(rvgl.slots(released)) == 3
    export(fan(), released, id="file", adopt="windmill", sync=True)
    assert [found["name"] for found in report("info", released)["exports"]] == ["train", "thing"]
    assert len(Track(released).records) == 2 and not (released / "demo.tri").exists()


def test_what_the_first_release_wrote_can_be_removed(released):
    for name in ("windmill", "train"):
        run("remove", released, name)
    assert list(snapshot(released)) == ["demo.inf"]


def test_an_import_by_the_first_release_goes_home_unchanged(released):
    before = snapshot(released)
    assert warnings(export(FIRST_RELEASE / "opened.glb", released)) == []
    assert snapshot(released) == before


def test_a_record_of_the_first_release_that_was_moved_by_hand_stays(released):
    run("remove", released, "windmill")
    records = Track(released).records.copy()
    records["position"] += (700, 0, 0)
    write_records(released / "demo.fob", records)
    export(EXAMPLES / "train.glb", released)
    assert Track(released).records.tobytes() == records.tobytes()
    records["position"] -= (700, 0, 0)
    write_records(released / "demo.fob", records)
    assert distance(Gltf(EXAMPLES / "train.glb"), Track(released)) <= 0.01

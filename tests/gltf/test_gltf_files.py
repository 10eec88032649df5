"""Containers, encodings, side files, and damaged input."""

import io
import json
import random

import pytest
from glb import Glb, turn
from PIL import Image
from support import assert_valid, convert, diagnostics, report, run, snapshot

from .documents import Document


def png(color):
    file = io.BytesIO()
    Image.new("RGB", (2, 2), color).save(file, "PNG")
    return file.getvalue()


def model(folder, name="a", color="red", edit=lambda document: None):
    """A .gltf with a buffer and a texture beside it."""
    glb = Glb()
    material = glb.add("materials", {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}})
    glb.add("textures", {"source": glb.add("images", {"uri": "my%20paint.png"})})
    triangle = glb.primitive(
        [[0, 0, 0], [1, 0, 0], [0, 1, 0]], [0, 1, 2], material, TEXCOORD_0=[[0, 0]] * 3
    )
    glb.clip(
        "Mühle",
        glb.track(
            glb.node("Part", mesh=glb.mesh(triangle)), "rotation", [0, 1], turn([0, 1, 0], [0, 90])
        ),
    )
    document = glb.json | {"buffers": [{"uri": "data.bin", "byteLength": len(glb.binary)}]}
    edit(document)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "data.bin").write_bytes(glb.binary)
    (folder / "my paint.png").write_bytes(png(color))
    (folder / f"{name}.gltf").write_text(
        json.dumps(document, indent=1, ensure_ascii=False), "utf-8"
    )
    return folder / f"{name}.gltf"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_any_encoding_reads_like_a_clean_file(tmp_path, encoding):
    source = model(tmp_path)
    convert(source, tmp_path / "clean.glb")
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    source.write_bytes((mark + source.read_text("utf-8")).replace("\n", "\r\n").encode(encoding))
    convert(source, tmp_path / "other.glb")
    assert (tmp_path / "other.glb").read_bytes() == (tmp_path / "clean.glb").read_bytes()


def test_numbers_of_any_size_keep_their_digits(tmp_path):
    source = model(
        tmp_path,
        edit=lambda document: document["nodes"][0].update(extras={"id": 10**30 + 1}, mesh=0.0),
    )
    convert(source, tmp_path / "out.glb", "--tolerance", "1mm")
    assert Document(tmp_path / "out.glb")["nodes"][0]["extras"] == {"id": 10**30 + 1}


def test_outputs_in_one_folder_keep_their_own_side_files(tmp_path):
    sources, out = (
        [model(tmp_path / color, color, color) for color in ("red", "blue")],
        tmp_path / "out",
    )
    out.mkdir()
    (out / "red.bin").write_bytes(b"somebody else's")
    for source in sources:
        convert(source, out / source.name)
    first = snapshot(out)
    for source in sources:
        convert(source, out / source.name)
        assert Document(out / source.name).content() == Document(source).content()
    assert snapshot(out) == first
    assert first["red.bin"] == b"somebody else's"
    assert_valid(*out.glob("*.gltf"))


def test_a_glb_holds_everything_and_a_gltf_beside_its_input_shares_the_textures(tmp_path):
    source = model(tmp_path)
    assert len(convert(source, tmp_path / "b.glb")["outputs"]) == 1
    assert b'"uri"' not in (tmp_path / "b.glb").read_bytes()
    convert(source, tmp_path / "c.gltf")
    assert Document(tmp_path / "c.gltf")["images"] == [{"uri": "my%20paint.png"}]


def test_a_missing_texture_is_a_warning_and_a_missing_buffer_an_error(tmp_path):
    source = model(tmp_path)
    (tmp_path / "my paint.png").unlink()
    assert (
        "my paint.png"
        in diagnostics(convert(source, tmp_path / "b.glb"), "unreadable-texture")[0]["message"]
    )
    (tmp_path / "data.bin").unlink()
    assert (
        "data.bin"
        in diagnostics(convert(source, tmp_path / "c.glb", status=1), "unreadable-file")[0][
            "message"
        ]
    )


@pytest.mark.parametrize("kind", ["buffers", "images"])
def test_a_side_file_outside_the_root_needs_a_wider_one(tmp_path, kind):
    model(tmp_path)
    source = model(
        tmp_path / "in",
        edit=lambda document: document[kind][0].update(uri="../" + document[kind][0]["uri"]),
    )
    assert diagnostics(convert(source, tmp_path / "b.glb", status=1), "outside-root")
    convert(source, tmp_path / "b.glb", "--root", tmp_path)


@pytest.mark.parametrize(
    "ours", [{"version": 2, "new": 1}, "junk", {"version": 1, "clips": [1]}, {"timeline": 3}]
)
def test_settings_that_cannot_be_read_are_a_warning_and_pass_through(tmp_path, ours):
    source = model(
        tmp_path, edit=lambda document: document["nodes"][0].update(extras={"keyferry": ours})
    )
    assert len(diagnostics(convert(source, tmp_path / "b.glb"), "gltf-bad-extras")) == 1
    assert Document(tmp_path / "b.glb")["nodes"][0]["extras"] == {"keyferry": ours}


def test_objects_outside_the_default_scene_are_noted_and_kept(tmp_path):
    source = model(
        tmp_path, edit=lambda document: document["nodes"].append({"name": "Spare", "mesh": 0})
    )
    assert (
        diagnostics(convert(source, tmp_path / "b.glb"), "gltf-off-scene")[0]["object"] == "Spare"
    )
    assert Document(tmp_path / "b.glb").content() == Document(source).content()


@pytest.mark.parametrize(
    ("kind", "damage", "words"),
    [
        ("nodes", {"mesh": 7}, "mesh 7, but there are only 1"),
        ("nodes", {"children": [0]}, "cycle"),
        ("nodes", {"translation": "up"}, "nodes[0].translation"),
        ("accessors", {"count": 10**6}, "buffer view 0 is shorter"),
        ("accessors", {"type": "VEC2"}, "POSITION has 2 numbers"),
        ("accessors", {"bufferView": None, "count": 10**12}, "bytes allowed"),
        ("bufferViews", {"byteOffset": 10**6}, "buffer 0 is cut short"),
        ("materials", {"normalTexture": {"index": 4}}, "texture 4"),
    ],
)
def test_a_fault_is_named(tmp_path, kind, damage, words):
    source = model(tmp_path, edit=lambda document: document[kind][0].update(damage))
    assert words in report("check", source, status=1)["diagnostics"][0]["message"]


def places(value):
    """Every container and key in a JSON value."""
    for key in (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("pack", ["none", "meshopt"])
def test_no_damage_to_any_member_causes_a_crash(tmp_path, pack):
    source, choose = model(tmp_path / "in"), random.Random(1)
    document = json.loads(source.read_text("utf-8"))
    for index, (owner, key) in enumerate(list(places(document)) * 4):
        kept, owner[key] = (
            owner[key],
            choose.choice([None, 0, 1, 3, -1, 2**32, 2**64 - 1, 1e308, "", [], {}, [0], 5121]),
        )
        (source.parent / f"{index}.gltf").write_text(json.dumps(document))
        owner[key] = kept
    done = run(
        "convert",
        source.parent,
        "-o",
        tmp_path / "out",
        "--to",
        "glb",
        "--tolerance",
        "1mm",
        f"--set=pack={pack}",
        "--json",
        status=1,
    )
    files = json.loads(done.stdout)["files"]
    assert {file["status"] for file in files} == {"ok", "failed"}
    assert [file for file in files if diagnostics(file, "internal-error")] == []


@pytest.mark.parametrize(
    ("kind", "count"), [("nodes", 200_001), ("materials", 100_001), ("accessors", 1_500_001)]
)
def test_endless_lists_are_refused_before_they_are_parsed(tmp_path, kind, count):
    source = tmp_path / "a.gltf"
    source.write_text(
        f'{{"asset": {{"version": "2.0", "copyright": "\\"[\\\\"}}, "{kind}": '
        f"[{','.join(['{}'] * count)}]}}"
    )
    assert str(count) in diagnostics(report("check", source, status=1), "too-large")[0]["message"]


@pytest.mark.parametrize("suffix", [".vrm", ".VRMA"])
def test_vrm_files_are_gltf(tmp_path, suffix):
    convert(model(tmp_path), tmp_path / f"in/avatar{suffix}")
    assert (tmp_path / f"in/avatar{suffix}").read_bytes()[:4] == b"glTF"
    convert(tmp_path / "in", tmp_path / "out", "--to", "gltf")
    assert Document(tmp_path / "out/avatar.gltf")["animations"][0]["name"] == "Mühle"


def test_a_file_that_only_an_extension_names_is_reported_unless_it_lies_beside_the_output(tmp_path):
    audio = {"KHR_audio": {"audio": [{"uri": "door%20bell.mp3"}, {"uri": "data:,"}]}}
    source = model(
        tmp_path, edit=lambda document: document.update(extensionsUsed=[*audio], extensions=audio)
    )
    (tmp_path / "door bell.mp3").write_bytes(b"ring")
    assert convert(source, tmp_path / "beside.glb")["diagnostics"] == []
    (warning,) = convert(source, tmp_path / "far/away.glb")["diagnostics"]
    assert (warning["severity"], "door bell.mp3" in warning["message"]) == ("warning", True)


@pytest.mark.parametrize("name", ["a.gltf", "a.bin", "a.textures/my_paint.png", "a.glb"])
def test_every_hand_edit_of_an_output_gets_a_copy_and_an_untouched_output_none(tmp_path, name):
    output = tmp_path / "out" / ("a.glb" if name == "a.glb" else "a.gltf")
    convert(model(tmp_path / "blue", color="blue"), output)
    source = model(tmp_path / "red")
    assert convert(source, output)["diagnostics"] == []
    edited = tmp_path / "out" / name
    for letter, copy in ((b"x", ".bak"), (b"y", ".2.bak")):
        old = edited.read_bytes()
        mine = old.replace(b"Part", b"Par" + letter) if b"Part" in old else old + letter
        edited.write_bytes(mine)
        (warning,) = diagnostics(convert(source, output), "edited-output")
        assert warning["severity"] == "warning"
        assert edited.with_name(edited.name + copy).read_bytes() == mine
    assert len(list(output.parent.rglob("*.bak"))) == 2


def test_an_output_of_the_first_release_and_an_input_converted_in_place_get_a_copy(tmp_path):
    source, unmarked = model(tmp_path), tmp_path / "old.gltf"
    convert(source, unmarked)
    unmarked.write_text(unmarked.read_text("utf-8").rstrip() + "\n", "utf-8")
    for output in (unmarked, source):
        before = output.read_bytes()
        file = convert(source, output, "--strict")
        assert {note["severity"] for note in diagnostics(file, "edited-output")} == {"note"}
        assert output.with_suffix(".gltf.bak").read_bytes() == before

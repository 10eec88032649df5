"""Past the limits of docs/limits.md an input is refused, within a gigabyte of memory."""

import struct
import zlib

import pytest
from glb import Glb
from job import samples
from job.scenes import capped, codes


def model(path, **parts):
    glb = Glb()
    glb.json |= parts
    return glb.save(path / "a.glb")


def chain(length):
    return [{"children": [index + 1]} for index in range(length - 1)] + [{}]


def many_nodes(path):
    return model(path, nodes=[{}] * 200_001)


def deep_tree(path):
    return model(path, nodes=chain(100_000))


def many_clips(path):
    glb = Glb()
    glb.clip("", glb.track(glb.node(""), "translation", [0], [[0, 0, 0]]))
    glb.json["animations"] *= 20_001
    return glb.save(path / "a.glb")


def long_clip(path):
    glb = Glb()
    glb.clip("", glb.track(glb.node(""), "translation", [0, 2e8], [[0, 0, 0], [1, 0, 0]]))
    return glb.save(path / "a.glb")


def accessor_of_nothing(path):
    accessor = {
        "componentType": 5126,
        "type": "VEC3",
        "count": 2**31,
        "min": [0] * 3,
        "max": [0] * 3,
    }
    meshes = [{"primitives": [{"attributes": {"POSITION": 0}}]}]
    return model(path, accessors=[accessor], meshes=meshes, nodes=[{"mesh": 0}])


def huge_file(path):
    with open(path / "a.glb", "wb") as file:
        file.truncate(5 << 30)
    return path / "a.glb"


def text_file(format, edit):
    def make(path):
        main = path / format / next(iter(samples.make(format, path)))
        main.write_bytes(edit(main.read_bytes()))
        return main

    return make


def too_long(content):
    return content + b" \n" * (17 << 20)


REFUSED = {
    **{
        make.__name__: make
        for make in (many_nodes, deep_tree, many_clips, long_clip, accessor_of_nothing, huge_file)
    },
    **{f"long_{format}": text_file(format, too_long) for format in ("rvgl", "groove", "tpf")},
    "nested_lua": text_file(
        "tpf", lambda content: b"x = " + b"{" * 200_000 + b"}" * 200_000 + b"\n" + content
    ),
    "endless_lua": text_file("tpf", lambda content: b"while true do end\n" + content),
    "greedy_lua": text_file(
        "tpf", lambda content: b"x = 'x' while true do x = x .. x end\n" + content
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_input_past_a_limit_is_refused(name, tmp_path):
    (file,) = capped("convert", REFUSED[name](tmp_path), "-o", tmp_path / "out.glb")
    assert file["status"] == "failed"
    assert not {"internal-error", "unknown-format"} & set(codes(file))


@pytest.mark.parametrize("nodes", [[{}] * 200_000, chain(1000)], ids=["nodes", "depth"])
def test_an_input_at_a_limit_converts(nodes, tmp_path):
    (file,) = capped("convert", model(tmp_path, nodes=nodes), "-o", tmp_path / "out.glb")
    assert file["status"] == "ok"


@pytest.mark.parametrize(
    "place", ['"extras": %s', '"nodes": [{"extras": {"keyferry": {"version": 1, "rvgl": %s}}}]']
)
def test_deeply_nested_json_does_not_overflow_the_stack(place, tmp_path):
    (tmp_path / "a.gltf").write_text(
        '{"asset": {"version": "2.0"}, ' + place % ("[" * 200_000 + "]" * 200_000) + "}"
    )
    (file,) = capped("convert", tmp_path / "a.gltf", "-o", tmp_path / "out.glb")
    assert "internal-error" not in codes(file)


def test_deeply_nested_blocks_do_not_overflow_the_stack(tmp_path):
    track = text_file("rvgl", lambda content: content + b"BONE {\n" * 200_000)(tmp_path)
    (file,) = capped("convert", track, "-o", tmp_path / "out.glb")
    assert codes(file)
    assert "internal-error" not in codes(file)


@pytest.mark.parametrize("format", ["rvgl", "m3", "tpf"])
def test_a_texture_that_claims_gigabytes_is_not_decoded(format, tmp_path):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">2I5B", 60_000, 60_000, 8, 6, 0, 0, 0))
    png = (
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"IDAT", zlib.compress(bytes(1000)))
        + chunk(b"IEND", b"")
    )
    glb = Glb()
    face = glb.primitive(
        [[0, 0, 0], [1, 0, 0], [0, 1, 0]], [0, 1, 2], glb.material(png=png), TEXCOORD_0=[[0, 0]] * 3
    )
    glb.clip(
        "Stand",
        glb.track(
            glb.node("Face", mesh=glb.mesh(face)), "translation", [0, 1], [[0, 0, 0], [1, 0, 0]]
        ),
    )
    (file,) = capped("check", glb.save(tmp_path / "a.glb"), "--to", format)
    assert "unreadable-texture" in codes(file)

"""The world as scenery, texture animations, and imports that say how the game draws them."""

import numpy as np
import pytest
from players import Gltf, Track
from players.rvgl_files import QUAD, world_meshes
from rvgl.surfaces import (
    CLAMP,
    REPEAT,
    SQUARE,
    export,
    give_object,
    gradient,
    mesh_bytes,
    plain,
    png,
    polygons,
    settings,
    sign,
    warnings,
    world_bytes,
    write_furnished_track,
)
from support import DATA, assert_valid, convert, diagnostics, edit, needs_corpus, snapshot


def opened(track, **options):
    path = track.parent / "opened.glb"
    convert(track, path, **options)
    return path


def test_the_world_and_its_instances_come_as_scenery_and_never_go_back(track):
    before = snapshot(write_furnished_track(track))
    assert "World" not in [node["name"] for node in Gltf(opened(track)).nodes]
    gltf = Gltf(opened(track, world=True))
    assert_valid(gltf.path)
    assert np.ptp(gltf.vertices(None, [0], [gltf.node("World")]), axis=0).tolist() == [[10, 10, 0]]
    (post,) = gltf.nodes[gltf.node("World")]["children"]
    corners = sorted(gltf.vertices(None, [0], [post])[:, 0].round(5).tolist())
    assert corners == [[5, -1, 0], [5, -1, 1], [5, 0, 0], [5, 0, 1]]

    assert not diagnostics(export(gltf.path, track), "not-carried")
    assert snapshot(track) == before
    export(gltf.path, track.parent / "other")
    assert len(polygons(track.parent / "other")) == 2


def test_a_world_opens_without_any_animation(track):
    (track / "demo.w").write_bytes(world_bytes(mesh_bytes()))
    (error,) = diagnostics(convert(track, track.parent / "a.glb", status=1), "no-animation")
    assert "world=true" in error["help"]
    assert [node["name"] for node in Gltf(opened(track, world=True)).nodes] == ["World"]


def test_a_damaged_world_stops_its_import_but_no_export(track):
    give_object(track, mesh_bytes())
    (track / "demo.w").write_bytes(world_bytes(mesh_bytes())[:100])
    file = convert(track, track.parent / "a.glb", status=1, world=True)
    assert "demo.w is cut short" in diagnostics(file, "rvgl-damaged-file")[0]["message"]
    export(sign(plain((9, 9, 9))), track)


def test_an_animated_texture_imports_as_its_first_frame(track):
    gltf = Gltf(opened(write_furnished_track(track)))
    (primitive,) = gltf.json["meshes"][0]["primitives"]
    assert np.array_equal(gltf.picture(0)[..., :3], gradient())
    assert gltf.accessor(primitive["attributes"]["TEXCOORD_0"]).max() == 0.5


def test_an_edited_mesh_keeps_its_animated_quad(track):
    model = edit.load(opened(write_furnished_track(track)))
    next(node for node in model.json["nodes"] if "mesh" in node)["scale"] = [2, 2, 2]
    export(model, track, "opened")
    animations = Track(track).animations
    faces, positions, _ = animations.mesh(animations.bones(0)[0].number("modelid", -1))
    assert (faces["flags"].tolist(), faces["page"].tolist()) == ([0x201], [0])
    assert positions[faces["vertices"][0], :2].tolist() == (SQUARE * 200).tolist()


@pytest.mark.parametrize("animations", [None, [[(0, SQUARE)]]], ids=["none", "another"])
def test_an_animated_texture_goes_into_no_track_that_lacks_it(track, animations):
    source, other = opened(write_furnished_track(track)), track.parent / "other"
    other.mkdir()
    (other / "other.w").write_bytes(world_bytes(mesh_bytes(size=1000), animations=animations))
    assert any(
        "lacks texture animation 0" in message for message in warnings(export(source, other))
    )
    faces = polygons(other)
    assert not (faces["flags"] & 0x200).any()
    assert Track(other).texels(faces[0], np.eye(3))[:, :2].max() == pytest.approx(128, abs=5)


def test_a_material_may_name_a_texture_animation_by_its_number(track):
    write_furnished_track(track)
    export(sign(extras=settings(page=0, flags=0x200)), track)
    assert polygons(track)["flags"].tolist() == [0x201, 0x201]
    export(sign(extras=settings(page=1, flags=0x200)), track)
    assert polygons(track)[["flags", "page"]].tolist()[1:] == [(0, -1), (0, -1)]


@pytest.mark.parametrize(
    ("flags", "properties", "mode", "wrap"),
    [
        (0, "", "MASK", CLAMP),
        (0, "TEXTUREPROPS 0 1 1 0", None, REPEAT),
        (0x4, "", "BLEND", CLAMP),
        (0x104, "", "BLEND", CLAMP),
    ],
)
def test_an_import_says_how_the_game_draws_it(track, flags, properties, mode, wrap):
    (track / "demo.inf").write_text(properties)
    (track / "demoa.bmp").write_bytes(png([[(0, 0, 0), (9, 9, 9)]]))
    give_object(track, mesh_bytes(0, flags, SQUARE * 2, bgra=(50, 100, 150, 0)))
    before, gltf = snapshot(track), Gltf(opened(track))
    (found,) = gltf.json["materials"]
    assert "KHR_materials_unlit" in found["extensions"] and found.get("alphaMode") == mode
    assert gltf.json.get("samplers", [{}])[0].get("wrapS", REPEAT) == wrap
    assert gltf.picture(0)[0, :, 3].tolist() == [0 if mode else 255, 255]
    assert found["extras"]["keyferry"]["rvgl"].get("additive", False) == (flags == 0x104)
    colours = gltf.accessor(gltf.json["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"])
    assert colours[0, 3] == (flags != 0x4)
    export(gltf.path, track)
    assert snapshot(track) == before


@needs_corpus
@pytest.mark.parametrize("name", ["supermarkit2", "montecaj"])
def test_a_released_world_opens_whole(name, tmp_path):
    track = DATA / "rvgl/tracks" / name
    assert not warnings(convert(track, tmp_path / "a.glb", world=True))
    assert_valid(tmp_path / "a.glb")
    gltf, meshes = Gltf(tmp_path / "a.glb"), world_meshes((track / f"{name}.w").read_bytes())
    primitives = gltf.json["meshes"][0]["primitives"]
    triangles = sum(
        len(mesh.polygons) + (mesh.polygons["flags"] & QUAD).sum(dtype=int) for mesh in meshes
    )
    assert (
        sum(len(gltf.accessor(primitive["indices"])) for primitive in primitives) == 3 * triangles
    )

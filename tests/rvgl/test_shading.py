"""Vertex colours and flags: baked light, glow, transparency."""

import numpy as np
import pytest
from glb import Glb, turn
from players import Track
from rvgl.surfaces import (
    SQUARE,
    export,
    material,
    panel,
    plain,
    png,
    polygons,
    settings,
    sign,
    slide,
    spin,
    warnings,
)
from support import convert, edit, snapshot

SUN = np.array([0.3, -1, 0.12]) / np.linalg.norm([0.3, -1, 0.12])


def cube(**fields):
    model = Glb()
    return model, model.node("Cube", mesh=model.box((1, 1, 1), (0, 0, 0)), **fields)


def greys(track):
    return sorted(set(polygons(track)["bgra"][:, :3, 0].ravel().tolist()))


def test_a_white_cube_is_lit_from_above(track):
    export(slide(*cube()), track)
    assert greys(track) == [131, 173, 184, 199, 209, 252]
    export(slide(*cube()), track, shading="none")
    assert greys(track) == [255]


def test_a_mesh_without_normals_is_flat(track):
    export(slide(*cube()), track)
    ((faces, positions, normals),) = Track(track).meshes()
    a, b, c = positions[faces["vertices"][:, :3]].swapaxes(0, 1)
    outward = np.cross(c - a, b - a) / 100**2
    assert np.allclose(normals[faces["vertices"][:, :3]], outward[:, None], atol=1e-5)
    assert len(positions) == 24


def test_a_wheel_carries_no_lit_side_round(track):
    export(spin(*cube(), axis=(1, 0, 0)), track)
    assert greys(track) == [173, 191, 209]


def test_the_light_follows_how_the_object_stands(track):
    model = Glb()
    mesh = panel(model, None)
    export(slide(model, model.node("Lid", mesh=mesh, rotation=turn((1, 0, 0), -90))), track)
    assert greys(track) == [252]


def test_equal_meshes_stay_one_model_lit_by_the_mean_of_their_uses(track):
    model = Glb()
    mesh = panel(model, None)
    up = model.node("Up", mesh=mesh, rotation=turn((1, 0, 0), -90))
    side = model.node("Side", mesh=mesh, translation=[3, 0, 0])
    model.clip("A", model.track(up, "translation", [0, 1, 2], [(0, 0, 0), (0, 1, 0), (0, 0, 0)]))
    model.clip("B", model.track(side, "translation", [0, 2, 3], [(3, 0, 0), (5, 0, 0), (3, 0, 0)]))
    export(model, track)
    assert len(Track(track).meshes()) == 1
    assert greys(track) == [round(255 * (0.75 + 0.25 * np.dot([0, -0.5, -0.5], SUN)))]


def test_occlusion_darkens_a_hollow_and_leaves_a_convex_shape(track):
    export(slide(*cube()), track, shading="occlusion")
    assert greys(track) == [131, 173, 184, 199, 209, 252]

    model, node = cube()
    model.node("Roof", node, mesh=model.box((6, 0.1, 6), (0, 0.7, 0)))
    export(slide(model, node), track, shading="occlusion")
    ((faces, positions, normals),) = Track(track).meshes()
    faces_up = normals[faces["vertices"][:, 0], 1] < -0.9
    is_roof = np.abs(positions[faces["vertices"][:, 0], 0]) > 100
    assert faces["bgra"][faces_up & is_roof, :3, 0].min() == 252
    assert faces["bgra"][faces_up & ~is_roof, :3, 0].max() < 130


@pytest.mark.parametrize(
    ("fields", "flags", "bgra"),
    [
        ({}, 0x400, [0, 136, 184, 255]),
        ({"alphaMode": "BLEND", "doubleSided": True}, 0x406, [0, 136, 184, 128]),
        ({"extensions": {"KHR_materials_unlit": {}}}, 0x400, [0, 188, 255, 255]),
        ({"emissiveFactor": [0, 0, 1]}, 0x400, [255, 0, 0, 255]),
        ({"extras": settings(translucent=True)}, 0x404, [0, 136, 184, 128]),
        ({"extras": settings(additive=True)}, 0x504, [0, 94, 128, 255]),
        ({"extras": settings(environment=True)}, 0x800, [0, 136, 184, 255]),
        ({"extras": settings(shaded=False)}, 0x400, [0, 188, 255, 255]),
        ({"extras": settings(flags=0x1081)}, 0x1080, [0, 188, 255, 255]),
        ({"extras": settings(flags=0, shaded=True)}, 0, [0, 136, 184, 255]),
    ],
)
def test_a_material_gives_flags_and_a_colour(track, fields, flags, bgra):
    assert not warnings(export(sign(color=(1, 0.5, 0, 0.5), **fields), track))
    found = polygons(track)[0]
    assert (found["flags"], found["page"], found["bgra"][0].tolist()) == (flags, -1, bgra)


def test_colours_that_vary_are_left_alone(track):
    model = Glb()
    mesh = panel(model, None, COLOR_0=[(1, 1, 1), (0.5, 0.5, 0.5), (1, 1, 1), (1, 1, 1)])
    export(slide(model, model.node("Sign", mesh=mesh)), track)
    assert greys(track) == [188, 255]


def test_strong_light_keeps_its_hue(track):
    strength = {"KHR_materials_emissive_strength": {"emissiveStrength": 10}}
    export(sign(plain((0, 0, 90)), emissiveFactor=[1, 0.5, 0], extensions=strength), track)
    assert Track(track).colours(polygons(track)[0], [0.3, 0.3, 0.4]).tolist() == [[255, 188, 0]]


def test_a_glow_map_lights_its_windows_and_the_walls_are_still_shaded(track):
    model = Glb()
    paint = material(model, plain((0, 200, 0)), emissiveFactor=[1, 1, 1])
    window = plain((0, 0, 0))
    window[:, 4:] = (255, 255, 0)
    image = model.add("images", {"bufferView": model.view(png(window)), "mimeType": "image/png"})
    model.json["materials"][paint]["emissiveTexture"] = {
        "index": model.add("textures", {"source": image})
    }
    house = model.node("Wall", mesh=panel(model, paint, SQUARE * 0.4))
    model.node("Window", house, mesh=panel(model, paint, SQUARE * 0.4 + 0.6), translation=[2, 0, 0])
    assert not warnings(export(slide(model, house), track))
    game = Track(track)
    shown = {tuple(game.colours(face, [0.3, 0.3, 0.4])[0].round()) for face in polygons(track)}
    assert shown == {(0, 144, 0), (255, 255, 0)}


@pytest.mark.parametrize("is_alone", [False, True])
def test_a_mesh_for_collision_alone_is_not_drawn(track, is_alone):
    model, node = cube()
    mesh = panel(model, material(model, plain((9, 9, 9))))
    fence = model.node(
        "Fence", None if is_alone else node, mesh=mesh, extras=settings(collision_only=True)
    )
    export(slide(model, fence if is_alone else node), track)
    corners = polygons(track)["vertices"][:, :3]
    assert (corners[:, 0] != corners[:, 1]).sum() == 12 and not list(track.glob("*.bmp"))
    (collision,) = track.glob("custom/*.ncp")
    assert len(collision.read_bytes()) == 2 + 2 * 112
    assert all(len(mesh.polygons) for mesh in Track(track).meshes())


def test_a_mistake_in_a_materials_settings_is_a_warning(track):
    (message,) = warnings(export(sign(extras=settings(aditive=True, environment=True)), track))
    assert "aditive" in message and polygons(track)["flags"][0] == 0x800


@pytest.mark.parametrize("keep_extras", [True, False])
def test_an_import_is_not_shaded_twice(track, keep_extras):
    export(slide(*cube()), track)
    before, opened = snapshot(track), track.parent / "opened.glb"
    convert(track, opened)
    export(opened, track)
    assert snapshot(track) == before
    export(opened if keep_extras else edit.strip_extras(opened), track.parent / "other")
    assert greys(track.parent / "other") == greys(track)

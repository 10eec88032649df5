"""Flipbooks of changing materials, and of one period."""

import numpy as np
import pytest
from glb import Glb, turn
from players import Gltf, Track, distance, moments
from rvgl.surfaces import SQUARE, export, gradient, material, panel, plain, polygons, warnings
from support import diagnostics

OFFSET = "pbrMetallicRoughness/baseColorTexture/extensions/KHR_texture_transform/offset"


def material_track(model, path, times, values, interpolation="LINEAR"):
    """A track of the first material."""
    track = model.track(0, "translation", times, values, interpolation)
    pointer = {"KHR_animation_pointer": {"pointer": f"/materials/0/{path}"}}
    model.json["extensionsUsed"] = ["KHR_animation_pointer", "KHR_texture_transform"]
    return track | {"target": {"path": "pointer", "extensions": pointer}}


def belt(times, offsets, interpolation="LINEAR", uvs=SQUARE, side=32):
    model = Glb()
    model.node("Belt", mesh=panel(model, material(model, gradient(side, side)), uvs))
    texture = model.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]
    texture["extensions"] = {"KHR_texture_transform": {}}
    model.clip("Run", material_track(model, OFFSET, times, offsets, interpolation))
    return model


def colours_at(track, time):
    """The colour in the middle of each polygon that shows at a time, and where on a
    panel that is.
    """
    game, middle, found = Track(track), np.full(3, 1 / 3), []
    for slot in game.animations.slots:
        bones = game.animations.bones(slot)
        for bone, (_, shown) in game.animations.pose(
            slot, game.animations.clock(slot, [time])
        ).items():
            if shown[0] and (model := bones[bone].number("modelid", -1)) >= 0:
                faces, positions, _ = game.animations.mesh(model)
                points = (positions[:, :2] - positions[0, :2]) / [100, -100]
                found += [
                    (game.colours(f, middle)[0], middle @ points[f["vertices"][:3]]) for f in faces
                ]
    assert found
    return found


@pytest.mark.parametrize(("seconds", "side"), [(1, 32), (180, 32), (2.5, 300)])
def test_a_scrolling_texture_takes_the_meshes_of_one_period(track, seconds, side):
    model = belt([0, seconds], [(0, 0), (seconds, 0)], side=side)
    export(model, track, deform="flipbook", shading="none")
    assert (len(Track(track).meshes()), len(Track(track).records)) == (12, 1)
    for time in moments(seconds, 7):
        for colour, (u, v) in colours_at(track, time):
            assert abs((colour[0] / 255 - u - time + 0.5) % 1 - 0.5) < 1 / 24 + 0.03
            assert colour[1] / 255 == pytest.approx(v, abs=0.03)


def test_a_switching_texture_changes_at_its_keys(track):
    times, offsets = [0, 0.31, 0.5, 7, 9], [(0, 0), (0.5, 0), (0, 0), (0, 0.5), (0, 0)]
    export(belt(times, offsets, "STEP", SQUARE / 2), track, deform="flipbook", shading="none")
    assert len(Track(track).meshes()) == 3
    for time, offset in [(0.305, (0, 0)), (0.315, (0.5, 0)), (6.99, (0, 0)), (7.01, (0, 0.5))]:
        for colour, point in colours_at(track, time):
            assert colour[:2] / 255 == pytest.approx(point / 2 + offset, abs=0.03)


def test_without_a_flipbook_the_loss_names_the_way_out(track):
    (loss,) = diagnostics(export(belt([0, 1], [(0, 0), (1, 0)]), track), "not-carried")
    assert "texture offset" in loss["message"] and "deform=flipbook" in loss["help"]


@pytest.mark.parametrize("pixels", [None, plain((0, 0, 200))], ids=["plain", "textured"])
def test_a_lamp_blinks_on_a_part_that_keeps_its_exact_motion(track, pixels):
    model = Glb()
    paint = material(model, pixels, color=(0, 0, 1, 1))
    hub = model.node("Hub", mesh=model.box())
    lamp = model.node("Lamp", hub, mesh=panel(model, paint), translation=[3, 0, 0])
    model.clip(
        "Blink",
        model.track(lamp, "rotation", range(4), turn((0, 1, 0), [0, 120, 240, 360])),
        material_track(
            model, "emissiveFactor", [0, 1, 2], [(0, 0, 0), (1, 0, 0), (0, 0, 0)], "STEP"
        ),
    )
    file = export(model, track, deform="flipbook")
    assert distance(Gltf(track.parent / "thing.glb"), Track(track)) <= 0.01
    assert file["clips"][0]["max_error"] <= 0.01 and not warnings(file)
    for time, count in [(0.5, 0), (1.5, 2), (2.5, 0)]:
        assert sum(colour.tolist() == [255, 0, 0] for colour, _ in colours_at(track, time)) == count


def flag(weights, seconds):
    """A flag that waves on a pole that travels, so that the whole does not repeat."""
    model = Glb()
    mesh = panel(model, None, NORMAL=[(0, 0, 1)] * 4)
    bulge = model.accessor([(0, 0, 0), (0, 0, 0.3), (0, 0, 0.3), (0, 0, 0)], bounds=True)
    model.json["meshes"][mesh]["primitives"][0]["targets"] = [{"POSITION": bulge}]
    pole = model.node("Pole")
    cloth = model.node("Cloth", pole, mesh=mesh)
    times = np.arange(24 * seconds + 1) / 24
    route = model.track(pole, "translation", [0, seconds], [(0, 0, 0), (9, 0, 0)])
    model.clip("Wave", route, model.track(cloth, "weights", times, weights(times)))
    return model


def wave(times):
    return 0.7 * np.sin(2 * np.pi * times) + 0.3 * np.sin(4 * np.pi * times + 1)


def test_a_flag_on_the_move_waves_with_the_meshes_of_one_period(track):
    (clip,) = export(flag(wave, 8), track, deform="flipbook", mode="once")["clips"]
    assert len(Track(track).meshes()) == 12
    assert distance(Gltf(track.parent / "thing.glb"), Track(track)) <= clip["max_error"] < 0.1


def test_a_wave_that_only_nearly_repeats_is_not_taken_for_one(track):
    model = flag(lambda times: wave(times) * (1 + times / 4), 2)
    (clip,) = export(model, track, deform="flipbook", mode="once")["clips"]
    assert len(Track(track).meshes()) > 20
    assert distance(Gltf(track.parent / "thing.glb"), Track(track)) <= clip["max_error"]


def test_the_light_follows_the_waves(track):
    export(flag(wave, 1), track, deform="flipbook", mode="once")
    for faces, positions, normals in Track(track).meshes():
        a, b, c = positions[faces["vertices"][0, :3]]
        outward = np.cross(c - a, b - a)
        assert np.allclose(normals, outward / np.linalg.norm(outward), atol=1e-4)
    assert np.ptp(polygons(track)["bgra"][:, :3, 0]) >= 8

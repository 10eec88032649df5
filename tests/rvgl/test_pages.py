"""Pictures on the track's pages: packing, tiling, sharing and freeing."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from glb import Glb
from PIL import Image
from players import Gltf, Track
from rvgl.surfaces import (
    CLAMP,
    MIRROR,
    REPEAT,
    SQUARE,
    export,
    gradient,
    material,
    mesh_bytes,
    pages,
    panel,
    plain,
    png,
    polygons,
    settings,
    shown_colours,
    sign,
    signs,
    slide,
    warnings,
    world_bytes,
)
from support import convert, diagnostics, run, rvgl, snapshot

RED, GREEN, BLUE = (200, 0, 0), (0, 200, 0), (0, 0, 200)
WRAPS = {
    REPEAT: lambda uv: uv % 1,
    CLAMP: lambda uv: np.clip(uv, 0, 1),
    MIRROR: lambda uv: 1 - np.abs(uv % 2 - 1),
}


def give_pages(track, letters):
    for letter in letters:
        (track / f"demo{letter}.bmp").write_bytes(png(plain((9, 9, 9), 1)))


def share_in_place(track, uvs, wrap):
    """The share of a panel's area that shows the right part of `gradient`."""
    game, dice = Track(track), np.random.default_rng(1)
    ((faces, positions, _),) = game.meshes()
    points = (positions[:, :2] - positions[0, :2]) / [100, -100]
    right = 0
    for face in faces:
        corners = points[face["vertices"][:3]]
        (ux, uy), (vx, vy) = corners[1:] - corners[0]
        weights = dice.dirichlet([1, 1, 1], 30)
        wanted = WRAPS[wrap](uvs[0] + weights @ corners @ [uvs[1] - uvs[0], uvs[3] - uvs[0]])
        is_right = np.abs(game.texels(face, weights)[:, :2] / 255 - wanted).max(axis=1) < 0.04
        # A face that is turned over counts against it.
        right += is_right.mean() * (uy * vx - ux * vy) / 2
    return right


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("side", [32, 300])
@pytest.mark.parametrize(
    "uvs",
    [SQUARE * 3, SQUARE - 7, SQUARE @ [(2.2, 0.7), (-1.1, 1.9)] - 0.6],
    ids=["3", "far", "skew"],
)
def test_a_tiled_picture_shows_as_its_wrap_says(track, wrap, side, uvs):
    file = export(sign(gradient(side, side), uvs, wrap=wrap), track, collision=True)
    assert not warnings(file)
    assert share_in_place(track, uvs, wrap) == pytest.approx(1, abs=0.01)
    assert 0 <= polygons(track)["uv"].min() <= polygons(track)["uv"].max() <= 1


def test_a_small_picture_is_laid_out_and_a_large_one_cuts_the_polygons(track):
    export(sign(gradient(), SQUARE * 3), track)
    assert len(polygons(track)) == 2
    export(sign(gradient(300, 300), SQUARE * 3), track)
    assert len(polygons(track)) == 18


@pytest.mark.parametrize("repeats", [300, 1e30])
def test_endless_tiling_stays_within_a_model(track, repeats):
    file = export(sign(gradient(64, 2), SQUARE * [repeats, 300]), track)
    assert len(polygons(track)) < 10_000
    if repeats == 300:
        assert not warnings(file)
    else:
        assert any("repeats very often" in note["message"] for note in file["diagnostics"])


def test_pictures_of_any_size_share_a_padded_png(track):
    dice = np.random.default_rng(3)
    colours = dice.integers(1, 256, (40, 3))
    pictures = [np.tile(colour, (*dice.integers(1, 90, 2), 1)) for colour in colours]
    export(signs(pictures), track)
    page = Image.open(track / "demoa.bmp")
    assert (pages(track), page.format, page.size) == (["a"], "PNG", (512, 512))
    pixels = np.asarray(page)
    assert pixels.any(axis=2).all(), "black would be a hole"
    for face in polygons(track):
        (left, top), (right, bottom) = np.percentile(face["uv"][:3] * 512, [0, 100], 0).astype(int)
        assert not np.ptp(pixels[top - 4 : bottom + 4, left - 4 : right + 4], axis=(0, 1)).any()
    assert shown_colours(track) == set(map(tuple, colours))


@pytest.mark.parametrize(
    ("mode", "alpha", "expected"),
    [
        ("OPAQUE", 0, [[1, 1, 1, 255], [200, 0, 0, 255]]),
        ("MASK", 100, [[1, 1, 1, 255], [0, 0, 0, 0]]),
        ("BLEND", 0, [[1, 1, 1, 255], [0, 0, 0, 0]]),
        ("BLEND", 100, [[1, 1, 1, 255], [200, 0, 0, 100]]),
    ],
)
def test_only_holes_are_pure_black(track, mode, alpha, expected):
    export(sign([[(0, 0, 0, 255), (*RED, alpha)]], alphaMode=mode), track)
    face = polygons(track)[0]
    assert sorted(Track(track).texels(face, np.eye(3)[[0, 2]]).tolist()) == sorted(expected)


def test_cut_outs_and_blended_pictures_keep_apart(track):
    model = Glb()
    post = model.node("Post")
    for mode in ("MASK", "BLEND", "OPAQUE"):
        paint = material(model, [[(*RED, 100), (*BLUE, 255)]], alphaMode=mode)
        model.node(mode, post, mesh=panel(model, paint))
    export(slide(model, post), track)
    assert [Image.open(track / f"demo{page}.bmp").mode for page in pages(track)] == ["RGB", "RGBA"]


def test_a_picture_that_is_a_page_of_the_track_uses_that_page(track):
    fence = plain(RED)
    fence[::2] = 0
    give_pages(track, "a")
    (track / "demob.bmp").write_bytes(png(fence))
    cut_out = np.dstack([fence | 7 * (fence.sum(axis=2, keepdims=True) == 0), fence[..., 0] > 0])
    for model in [sign(fence), sign(cut_out * [1, 1, 1, 255], alphaMode="MASK")]:
        export(model, track)
        assert (pages(track), set(polygons(track)["page"])) == (["a", "b"], {1})


def test_a_page_of_the_track_is_cut_for_unless_it_repeats(track):
    (track / "demoa.bmp").write_bytes(png(gradient()))
    export(sign(gradient(), SQUARE * 2), track)
    assert share_in_place(track, SQUARE * 2, REPEAT) == pytest.approx(1, abs=0.01)
    (track / "demo.inf").write_text("NAME 'Demo'\r\ntextureprops\t0 1 1 1 ; road")
    export(sign(gradient(), SQUARE * 2), track)
    assert (pages(track), len(polygons(track)), polygons(track)["uv"].max()) == (["a"], 2, 2)


def test_a_material_may_name_a_page_by_its_number(track):
    give_pages(track, "abc")
    assert not warnings(export(sign(uvs=SQUARE * 2, extras=settings(page=2)), track))
    assert (set(polygons(track)["page"]), polygons(track)["uv"].max()) == ({2}, 2)
    (message,) = warnings(export(sign(extras=settings(page=7)), track))
    assert "lacks its page 7" in message


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("DEMOD.BMP", b"a picture"),
        ("demod.bmq", b"a mipmap"),
        ("custom/reversed/demod.bmp", b"a picture"),
        ("demo.w", world_bytes(mesh_bytes(3))),
        ("reversed/demo.w", world_bytes(mesh_bytes(9, 0x200), animations=[[(3, SQUARE)]])),
        ("Custom/Barrel.M", mesh_bytes(3)),
        ("tree.prm", mesh_bytes(3)),
        ("properties.txt", b"PARTICLE {\n\tTexturePage 3 ; leaf\n}\nPARTICLE {\nTexturePage 47\n}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_new_page_comes_after_the_last_that_anything_uses(track, path, content):
    (track / path).parent.mkdir(parents=True, exist_ok=True)
    (track / path).write_bytes(content)
    export(sign(plain(RED)), track)
    assert set(polygons(track)["page"]) == {4}
    assert (track / path).read_bytes() == content


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_particles_page_is_found_however_its_file_was_saved(track, encoding):
    (track / "PROPERTIES.TXT").write_bytes("texturepage\t3.0\r; TexturePage 6 é".encode(encoding))
    export(sign(plain(RED)), track)
    assert set(polygons(track)["page"]) == {4}


def test_no_page_is_missing_before_ours(track):
    give_pages(track, "abcdefghij")
    (track / "tree.prm").write_bytes(mesh_bytes(10))
    before = snapshot(track)
    export(sign(plain(RED)), track)
    assert (pages(track)[10:], set(polygons(track)["page"])) == (["k", "l"], {11})
    run("remove", track, "thing")
    assert snapshot(track) == before


def test_a_track_with_all_its_pages_refuses_another(track):
    letters = "abcdefghijklmnopqrstuvwxyz"
    give_pages(track, [a + b for b in ("", "a", "b") for a in letters][:64])
    assert diagnostics(export(sign(plain(RED)), track, status=1), "rvgl-track-full")


def test_exports_share_a_page_and_give_their_room_back(track):
    export(sign(plain(RED)), track, "red")
    alone = (track / "demoa.bmp").read_bytes()
    for colour in [BLUE, GREEN, GREEN]:
        assert not warnings(export(sign(plain(colour, 400)), track, "other"))
        assert (pages(track), shown_colours(track)) == (["a"], {RED, colour})
    export(sign(), track, "other")
    assert (track / "demoa.bmp").read_bytes() == alone
    export(sign(), track, "red")
    assert not pages(track) and not list(track.rglob("*.bmp.bak"))


@pytest.mark.parametrize(
    ("picture", "count", "expected"),
    [(160, 11, [512, 512]), (256, 11, [512, 1024, 1024]), (512, 2, [1024, 2048])],
)
def test_further_pages_hold_many_pictures_and_are_no_larger(track, picture, count, expected):
    for index in range(count):
        export(sign(plain((index + 1, 0, 0), picture)), track, f"sign{index}")
    assert [Image.open(track / f"demo{page}.bmp").width for page in pages(track)] == expected


def test_a_picture_stays_while_any_mesh_shows_it(track):
    export(sign(plain(RED)), track, "first")
    export(sign(plain(RED)), track, "second")
    assert len({face["uv"].tobytes() for face in polygons(track)}) == 2
    export(sign(plain(BLUE)), track, "first")
    assert shown_colours(track) == {RED, BLUE}

    (mesh,) = track.glob("custom/kf_first*.m")
    shutil.copy(mesh, track / "mine.prm")
    export(sign(plain(GREEN)), track, "first")
    assert Track(track).texels(rvgl.mesh(track / "mine.prm").polygons[0], [1, 0, 0])[0, 2] == 200


def test_removing_leaves_no_gap_that_the_game_forbids(track):
    give_pages(track, "abcdefghij")
    before = snapshot(track)
    export(sign(plain(RED)), track, "first")
    export(sign(plain((*BLUE, 99)), alphaMode="BLEND"), track, "second")
    run("remove", track, "first")
    assert (pages(track)[10:], shown_colours(track)) == (["k", "l"], {BLUE})
    export(sign(plain(GREEN)), track, "third")
    assert (pages(track)[10:], shown_colours(track)) == (["k", "l"], {BLUE, GREEN})
    for name in ("third", "second"):
        run("remove", track, name)
    assert snapshot(track) == before


def test_a_page_that_was_painted_on_stays_and_is_named(track):
    export(sign(plain(RED)), track)
    page = Image.open(track / "demoa.bmp")
    page.putpixel((5, 5), BLUE)
    page.save(track / "demoa.bmp", "PNG")
    painted = (track / "demoa.bmp").read_bytes()
    (message,) = warnings(export(sign(plain(RED)), track))
    assert "demoa.bmp" in message and (track / "demoa.bmp").read_bytes() == painted
    assert set(polygons(track)["page"]) == {1}


def test_an_import_goes_home_unchanged_and_abroad_with_its_pictures(track):
    export(signs([plain(RED), plain(BLUE)]), track)
    before, opened = snapshot(track), track.parent / "opened.glb"
    convert(track, opened)
    assert Gltf(opened).json["samplers"] == [{"wrapS": CLAMP, "wrapT": CLAMP}]
    export(opened, track)
    assert snapshot(track) == before
    export(sign(plain(GREEN)), track, "later")
    before = snapshot(track)
    export(opened, track)
    assert snapshot(track) == before
    export(opened, track.parent / "other")
    assert shown_colours(track.parent / "other") == {RED, BLUE}


def test_a_page_of_the_first_release_is_taken_over(tmp_path):
    track = Path(
        shutil.copytree(Path(__file__).with_name("fixtures") / "bmp_page", tmp_path / "bmp_page")
    )
    before, opened = snapshot(track), tmp_path / "opened.glb"
    convert(track, opened)
    export(opened, track)
    assert snapshot(track) == before
    assert not warnings(export(sign(plain(BLUE)), track))
    assert (pages(track), shown_colours(track)) == (["a"], {BLUE})

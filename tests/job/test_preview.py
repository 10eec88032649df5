"""`keyferry preview`, judged by pictures whose pixels can be worked out."""

import numpy as np
import pytest
from glb import Glb, turn
from job.scenes import codes, painted, png, slider, square, yard
from PIL import Image, ImageSequence
from players import Gltf
from support import EXAMPLES, convert, report, run

SIDE = 80
RED, GREEN, BLUE, WHITE = [255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]
QUARTERS = np.kron(np.array([[RED, GREEN], [BLUE, WHITE]]), np.ones((8, 8, 1)))
TRIANGLES = [[0, 1, 3], [0, 3, 2], [2, 3, 5], [2, 5, 4]]
UNLIT = {"extensions": {"KHR_materials_unlit": {}}}


@pytest.fixture
def draw(tmp_path):
    def draw(source, *flags, view="front", name="p.png"):
        if isinstance(source, Glb):
            source.json.setdefault("extensionsUsed", []).append("KHR_materials_unlit")
            source = source.save(tmp_path / "scene.glb")
        flags += (f"--view={view}",) if view else ()
        run("preview", source, "-o", tmp_path / name, f"--size={SIDE}x{SIDE}", *flags)
        with Image.open(tmp_path / name) as picture:
            frames = [np.array(it.convert("RGB"), int) for it in ImageSequence.Iterator(picture)]
        return frames if name.endswith(".gif") else frames[0]

    return draw


def at(picture, right, down):
    """The colour at a share of the width and height of a square that is seen from the front."""
    row, column = (int(SIDE * (0.05 + 0.9 * share)) for share in (down, right))
    return picture[row, column].tolist()


def covered(picture):
    return np.abs(picture - picture[0, 0]).max(axis=2) > 12


def one_square(color=(1, 1, 1, 1), pixels=None, repeats=1.0, **material):
    glb = Glb()
    surface = glb.material(color, None if pixels is None else png(pixels), **UNLIT, **material)
    glb.node("Square", mesh=square(glb, surface, repeats=repeats))
    return glb


def test_a_texture_is_upright_and_fills_the_picture(draw):
    picture = draw(one_square(pixels=QUARTERS))
    quarters = [at(picture, right, down) for down in (0.25, 0.75) for right in (0.25, 0.75)]
    assert quarters == [RED, GREEN, BLUE, WHITE]
    assert covered(picture).mean() == pytest.approx(0.81, abs=0.01)


@pytest.mark.parametrize(
    ("wrap", "beyond"), [(10497, [RED, GREEN]), (33071, [GREEN] * 2), (33648, [GREEN, RED])]
)
def test_a_texture_repeats_clamps_or_mirrors(draw, wrap, beyond):
    glb = one_square(pixels=QUARTERS, repeats=2)
    glb.json["textures"][0]["sampler"] = glb.add("samplers", {"wrapS": wrap, "wrapT": wrap})
    picture = draw(glb)
    assert [at(picture, right, 0.125) for right in (0.625, 0.875)] == beyond


def test_perspective_does_not_bend_a_texture(draw):
    picture = draw(one_square(pixels=QUARTERS), view="60,0")
    is_green = [picture[row, :, 1] > 200 for row in (20, 28, 36)]
    assert len({int(row.argmax()) for row in is_green}) == 1


def test_a_fine_texture_is_averaged_and_edges_are_smooth(draw):
    checks = np.indices((512, 512)).sum(0)[..., None] % 2 * np.array(WHITE)
    assert np.abs(draw(one_square(pixels=checks))[10:70, 10:70] - 128).max() < 6
    tilted = one_square()
    tilted.json["nodes"][0]["rotation"] = turn([0, 0, 1], 10).tolist()
    assert len(np.unique(draw(tilted)[..., 0])) >= 8


def test_vertex_colours_multiply_the_material(draw):
    glb = Glb()
    material = glb.material([1, 1, 0, 1], **UNLIT)
    glb.node("Square", mesh=square(glb, material, COLOR_0=[[0.5, 0, 1]] * 4))
    assert at(draw(glb), 0.5, 0.5) == [188, 0, 0]


def test_a_glow_needs_no_light(draw):
    glb = Glb()
    glb.node("Lamp", mesh=square(glb, glb.material([0, 0, 0, 1], emissiveFactor=[0, 1, 0])))
    assert at(draw(glb), 0.5, 0.5) == GREEN


@pytest.mark.parametrize("front_first", [True, False])
@pytest.mark.parametrize(
    ("material", "opacity", "seen"),
    [
        ({}, 0.2, RED),
        ({"alphaMode": "MASK"}, 0.4, BLUE),
        ({"alphaMode": "MASK"}, 0.6, RED),
        ({"alphaMode": "BLEND"}, 0.2, [51, 0, 204]),
        ({"extras": {"keyferry": {"version": 1, "rvgl": {"additive": True}}}}, 1, [255, 0, 255]),
    ],
)
def test_what_lies_behind_is_hidden_cut_free_mixed_or_added(
    draw, front_first, material, opacity, seen
):
    glb = Glb()
    front = square(glb, glb.material([1, 0, 0, opacity], **UNLIT, **material), 0.5, (0, 0, 0.1))
    back = square(glb, glb.material([0, 0, 1, 1], **UNLIT, alphaMode="BLEND"))
    for mesh in (front, back) if front_first else (back, front):
        glb.node("Square", mesh=mesh)
    middle = draw(glb)[30:50, 30:50]
    assert np.abs(middle - seen).max() <= 1


def test_a_back_face_shows_only_if_double_sided_and_the_usual_view_finds_the_front(draw, tmp_path):
    assert covered(draw(one_square(doubleSided=True), view="back")).any()
    assert not covered(draw(one_square(), view="back")).any()
    file = report("preview", tmp_path / "scene.glb", "-o", tmp_path / "p.png", "--view=back")
    assert codes(file) == ["empty-picture"]
    for change in [{"scale": [-1, 1, 1]}, {"scale": [1, 1, -1]}]:
        mirrored = one_square()
        mirrored.json["nodes"][0] |= change
        assert covered(draw(mirrored)).any() == (change["scale"][2] > 0)
        assert covered(draw(mirrored, view=None)).mean() > 0.3


def bender(path):
    """A strip whose top follows a turning joint, and which a morph target widens."""
    glb = Glb()
    points = np.array([[x, y, 0] for y in (0, 1, 2) for x in (-0.2, 0.2)])
    strip = glb.primitive(
        points,
        TRIANGLES,
        glb.material(**UNLIT),
        JOINTS_0=[[0, 1, 0, 0]] * 6,
        WEIGHTS_0=[[1 - y / 2, y / 2, 0, 0] for y in points[:, 1]],
    )
    strip["targets"] = [{"POSITION": glb.accessor(points * [2, 0, 0], bounds=True)}]
    joints = [glb.node("Root"), glb.node("Tip")]
    node = glb.node("Strip", mesh=glb.mesh(strip), skin=glb.add("skins", {"joints": joints}))
    bend = glb.track(joints[1], "rotation", [0, 1], turn([0, 0, 1], [0, 80]))
    glb.clip("Bend", bend, glb.track(node, "weights", [0, 1], [0, 1]))
    glb.json["extensionsUsed"] = ["KHR_materials_unlit"]
    return glb.save(path)


def test_skins_and_morphs_look_as_another_player_poses_them(draw, tmp_path):
    source = bender(tmp_path / "bender.glb")
    still = Glb()
    gltf = Gltf(source)
    points = gltf.vertices(gltf.clip(0), np.array([0.7]))[:, 0]
    still.node(
        "Still", mesh=still.mesh(still.primitive(points, TRIANGLES, still.material(**UNLIT)))
    )
    posed = draw(source, "--time=0.7")
    assert np.abs(posed - draw(still)).mean() < 0.1
    assert np.abs(posed - draw(source)).mean() > 10


def test_material_tracks_play(draw):
    glb = one_square()
    pointer = {"pointer": "/materials/0/pbrMetallicRoughness/baseColorFactor"}
    track = glb.track(0, "scale", [0, 1], [[1, 0, 0, 1], [0, 0, 1, 1]])
    track["target"] = {"path": "pointer", "extensions": {"KHR_animation_pointer": pointer}}
    glb.clip("Fade", track)
    glb.json["extensionsUsed"] = ["KHR_animation_pointer"]
    assert at(draw(glb, "--time=0.5"), 0.5, 0.5) == [188, 0, 188]


def test_a_gif_lasts_as_long_as_its_clip_and_keeps_it_in_the_picture(draw, tmp_path):
    frames = draw(slider(tmp_path / "a.glb", to=5), name="p.gif")
    with Image.open(tmp_path / "p.gif") as gif:
        assert gif.info["loop"] == 0
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) == 1000
    columns = [np.flatnonzero(covered(frame).any(axis=0)) for frame in frames]
    assert all(np.diff([it.mean() for it in columns]) > 0)
    assert 0 < columns[0][0] < 8 and SIDE - 8 < columns[-1][-1] < SIDE - 1


def test_a_gif_has_the_colours_of_the_png(draw):
    (frame,) = draw(EXAMPLES / "windmill.glb", "--seconds=0.04", view=None, name="p.gif")
    assert np.abs(frame - draw(EXAMPLES / "windmill.glb", view=None)).mean() < 3


def test_clips_play_together_unless_they_are_rivals(tmp_path):
    def playing(source, *flags):
        file = report("preview", source, "-o", tmp_path / "p.png", "--size=8x8", *flags)
        return [clip["name"] for clip in file["clips"]]

    assert playing(yard(tmp_path / "yard.glb")) == ["Open", "Rise"]
    assert playing(tmp_path / "yard.glb", "--clip=rise") == ["Rise"]
    assert playing(tmp_path / "yard.glb", "--exclude-clip=rise") == ["Open"]
    assert len(playing(EXAMPLES / "gnome.glb")) == 1


@pytest.mark.parametrize("output", ["level/custom_animations.txt", "a.m3", "content/a.mdl"])
def test_an_export_looks_like_its_source(draw, tmp_path, output):
    source = painted(tmp_path / "fan.glb", "red")
    convert(source, tmp_path / output)
    ours, theirs = (draw(path, "--time=0.1") for path in (source, tmp_path / output))
    assert (covered(ours) != covered(theirs)).mean() < 0.02
    red, green, blue = at(theirs, 0.5, 0.5)
    assert red > 150 and green < 10 and blue < 10


def in_a_world(path, at):
    """A red square at the origin, and a blue wall of scenery."""
    glb = Glb()
    red, blue = (
        glb.material(color, doubleSided=True, **UNLIT) for color in ([1, 0, 0, 1], [0, 0, 1, 1])
    )
    glb.node("Sign", mesh=square(glb, red))
    scenery = {"keyferry": {"version": 1, "rvgl": {"world": True}}}
    glb.node("World", mesh=square(glb, blue, 20, at), extras=scenery)
    glb.json["extensionsUsed"] = ["KHR_materials_unlit"]
    return glb.save(path)


@pytest.mark.parametrize(("depth", "warnings"), [(-0.1, []), (0.1, ["hidden-by-world"])])
def test_what_the_world_hides_is_drawn_in_front_with_a_warning(draw, tmp_path, depth, warnings):
    source = in_a_world(tmp_path / "a.glb", (0, 0, depth))
    picture = draw(source)
    assert (at(picture, 0.5, 0.5), at(picture, 0, 0)) == (RED, BLUE)
    file = report("preview", source, "-o", tmp_path / "p.png", "--size=8x8", "--view=front")
    assert codes(file) == warnings


@pytest.mark.parametrize("depth", [-15, 15])
def test_the_usual_view_has_the_world_behind_an_object_outside_it(draw, tmp_path, depth):
    picture = draw(in_a_world(tmp_path / "a.glb", (0, 0, depth)), view=None)
    assert at(picture, 0.5, 0.5) == RED and (picture == BLUE).all(axis=2).mean() > 0.1


def test_a_file_without_meshes_shows_its_nodes(draw, tmp_path):
    convert(EXAMPLES / "gnome.glb", tmp_path / "gnome.m3a")
    assert covered(draw(tmp_path / "gnome.m3a")).any()


def test_only_someone_elses_picture_is_backed_up(draw, tmp_path):
    for name in ("p.png", "p.gif"):
        (tmp_path / name).write_bytes(b"a painting")
        for color in ([1, 0, 0, 1], [0, 1, 0, 1]):
            draw(one_square(color), name=name)
    assert [path.read_bytes() for path in tmp_path.glob("*.bak")] == [b"a painting"] * 2
    Image.open(tmp_path / "p.png").verify()


def test_the_thread_count_changes_no_byte(draw, tmp_path):
    for jobs in (1, 3):
        draw(EXAMPLES / "train.glb", f"--jobs={jobs}", view=None, name=f"{jobs}.png")
    assert (tmp_path / "1.png").read_bytes() == (tmp_path / "3.png").read_bytes()


@pytest.mark.parametrize(
    "flag",
    ["--size=0x9", "--size=9x5000", "--time=nan", "--seconds=0", "--view=inf,0", "--view=up"],
)
def test_an_impossible_picture_is_wrong_usage(tmp_path, flag):
    run("preview", EXAMPLES / "windmill.glb", "-o", tmp_path / "p.gif", flag, status=2)
    run("preview", EXAMPLES / "windmill.glb", "-o", tmp_path / "p.glb", status=2)
    assert not list(tmp_path.iterdir())

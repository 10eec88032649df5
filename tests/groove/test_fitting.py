"""Ordinary animation becomes grooves, judged by a second player of each side."""

import random

import numpy as np
import pytest
from glb import Glb, turn
from groove import game, samples
from players import Gltf
from support import EXAMPLES, convert, diagnostics, snapshot

TIMES = np.linspace(0, 2, 241)
CYCLE = np.pi * TIMES
ZERO = 0 * TIMES


def animated(folder, times=TIMES, mode="LINEAR", rest=None, **tracks):
    glb = Glb()
    node = glb.node("Part", mesh=glb.box(), **(rest or {}))
    glb.clip(
        "Loop", *(glb.track(node, path, times, values, mode) for path, values in tracks.items())
    )
    return glb.save(folder / "part.glb")


def exported(source, **options):
    """Exports, checks the reported error against the independent players, and returns the grooves
    and the report.
    """
    output = source.parent / "out" / "part.txt"
    file = convert(source, output, **options)
    gltf, (clip,) = Gltf(source), file["clips"]
    # The fractions keep clear of the millisecond that a jump may take.
    times = clip["duration"] * (np.arange(47) + 0.381) / 47
    measured = game.distance(gltf.vertices(gltf.clip(0), times), game.vertices(output, times))
    assert measured <= clip["max_error"] + 1e-5
    assert clip["max_error"] <= clip["tolerance"]
    return game.grooves_in(output), file


def product(a, b):
    vector = a[..., 3:] * b[..., :3] + b[..., 3:] * a[..., :3] + np.cross(a[..., :3], b[..., :3])
    return np.concatenate(
        [vector, a[..., 3:] * b[..., 3:] - np.sum(a[..., :3] * b[..., :3], -1, keepdims=True)], -1
    )


def along(direction, values):
    return np.outer(values, direction)


@pytest.mark.parametrize(
    ("tracks", "path", "animation"),
    [
        (
            {"rotation": turn((0, 1, 0), -540 * TIMES)},
            None,
            ["spin", "continuous", -1.5, (0, 0, 0), "y"],
        ),
        (
            {"rotation": turn((1, 0, 0), 25 * np.sin(2 * CYCLE))},
            None,
            ["rock", "harmonic", 1, (0, 0, 0), "x", 25],
        ),
        (
            {"rotation": turn((0, 0, 1), 80 * abs(TIMES - 1) - 40)},
            None,
            ["rock", "linear", 0.5, (0, 0, 0), "z", -40],
        ),
        (
            {"translation": along((0, 0.69, 0), np.sin(CYCLE))},
            ["straight", "harmonic", (0, 0, 0), 0.5, (0, 0.1, 0)],
            None,
        ),
        (
            {"translation": 0.69 * np.c_[np.cos(CYCLE), ZERO, np.sin(CYCLE)]},
            ["circular", "linear", (0, 0, 0.000001), 0.5, 0.1, "y"],
            None,
        ),
        (
            {
                "rotation": turn((0, 1, 0), 180 * TIMES),
                "translation": 0.69 * np.c_[1 - np.cos(CYCLE), ZERO, np.sin(CYCLE)],
            },
            None,
            ["spin", "continuous", 0.5, (0.1, 0, 0), "y"],
        ),
    ],
    ids=["spin", "harmonic rock", "linear rock", "slide", "circle", "pivot"],
)
def test_a_plain_motion_is_one_groove_with_round_numbers(tmp_path, tracks, path, animation):
    grooves, _ = exported(animated(tmp_path, **tracks))
    assert grooves == [("&PART.ACT", None, "distance", path, animation)]


@pytest.mark.parametrize("target", [{}, {"carmageddon": "c1"}])
@pytest.mark.parametrize(
    ("tracks", "count"),
    [
        ({"rotation": turn((1, 2, 3), 360 * TIMES)}, 1),
        ({"rotation": product(turn((1, 1, 0), 50), turn((0, 0, 1), 180 * TIMES + 70))}, 1),
        ({"translation": along((1, -2, 0.5), np.sin(CYCLE)) + 3}, 1),
        ({"translation": along((0, 0, 1), np.sin(CYCLE + 1)) + np.array([0, 2, 0])}, 2),
        ({"translation": np.c_[2 * np.cos(CYCLE), np.sin(2 * CYCLE), np.sin(CYCLE)]}, 3),
        (
            {
                "rotation": product(
                    turn((0, 1, 0), 180 * TIMES), turn((1, 0, 0), 20 * np.sin(3 * CYCLE))
                )
            },
            2,
        ),
        ({"scale": 1 + along((0.2, 0.2, 0.2), np.sin(CYCLE))}, 3),
        (
            {
                "scale": 2 + along((0, 0.5, 0), np.sin(CYCLE)),
                "rotation": turn((0, 1, 0), 180 * TIMES),
            },
            2,
        ),
    ],
    ids=[
        "tilt",
        "rest rotation",
        "diagonal",
        "phase",
        "figure",
        "two axes",
        "pulse",
        "stretch and spin",
    ],
)
def test_dummy_actors_supply_what_a_groove_cannot(tmp_path, tracks, count, target):
    grooves, file = exported(animated(tmp_path, **tracks), **target)
    assert len(grooves) == count
    assert not diagnostics(file, "groove-trap")
    assert not (target and diagnostics(file, "groove-dethrace"))


def test_a_swing_that_starts_at_its_end_shifts_the_clock(tmp_path):
    source = animated(tmp_path, rotation=turn((1, 0, 0), 30 * np.cos(CYCLE)))
    ((*_, animation),), file = exported(source)
    assert (animation[:3], abs(animation[5])) == (["rock", "harmonic", 0.5], 30)
    assert diagnostics(file, "groove-clock-shift")
    convert(tmp_path / "out/part.txt", tmp_path / "back.glb")
    first, second = (Gltf(path) for path in (source, tmp_path / "back.glb"))
    assert (
        game.distance(first.vertices(first.clip(0), TIMES), second.vertices(second.clip(0), TIMES))
        < 0.001
    )


def test_steps_become_a_flash(tmp_path):
    ((*_, path, _),), _ = exported(
        animated(tmp_path, [0, 0.5, 1], "STEP", translation=along((0.69, 0, 0), [1, -1, 1]))
    )
    assert path == ["straight", "flash", (0, 0, 0), 1, (0.1, 0, 0)]


def test_a_spin_that_ends_in_mid_turn_carries_on(tmp_path):
    ((*_, animation),), file = exported(
        animated(tmp_path, rotation=turn((0, 0, 1), 0.85 * 360 * TIMES))
    )
    assert animation[:3] == ["spin", "continuous", 0.85]
    assert diagnostics(file, "groove-seam")


@pytest.mark.parametrize(
    ("tracks", "keywords"),
    [
        ({"rotation": turn((0, 1, 0), 45 * TIMES)}, ["spin", "continuous"]),
        ({"translation": along((1, 0, 0), TIMES)}, ["straight", "continuous"]),
    ],
)
def test_a_one_shot_move_is_refused_until_it_may_repeat(tmp_path, tracks, keywords):
    source = animated(tmp_path, **tracks)
    (problem,) = convert(source, tmp_path / "out/part.txt", status=1)["diagnostics"]
    assert (problem["code"], problem["object"], problem["clip"]) == (
        "groove-one-shot",
        "Part",
        "Loop",
    )
    assert "key it back to its first pose" in problem["help"]
    assert not snapshot(tmp_path / "out")
    ((*_, path, animation),), _ = exported(source, open_loops=True)
    assert (path or animation)[:2] == keywords


def test_a_loop_unlike_any_wave_fails_with_an_error_that_can_be_accepted(tmp_path):
    source = animated(tmp_path, [0, 0.2, 1.3, 2], rotation=turn((0, 1, 0), [0, 90, 90, 0]))
    (problem,) = diagnostics(
        convert(source, tmp_path / "out/part.txt", status=1), "tolerance-exceeded"
    )
    assert problem["object"] == "Part"
    tolerance = problem["help"].split("--tolerance ")[1].split(",")[0]
    (clip,) = convert(source, tmp_path / "out/part.txt", "--tolerance", tolerance)["clips"]
    assert problem["distance"] / 2 < clip["max_error"] <= clip["tolerance"]


def test_clips_of_different_objects_play_together_and_a_rival_is_left_out(tmp_path):
    glb = Glb()
    hub = glb.node("Hub", mesh=glb.box())
    fan = glb.node("Fan", hub, mesh=glb.box(), translation=[2, 0, 0])
    for name, node, seconds in (("Slow", hub, 2), ("Fast", fan, 0.5), ("Rival", fan, 1)):
        glb.clip(
            name, glb.track(node, "rotation", TIMES * seconds / 2, turn((0, 1, 0), 180 * TIMES))
        )
    file = convert(glb.save(tmp_path / "two.glb"), tmp_path / "two.txt")
    assert [groove[4][2] for groove in game.grooves_in(tmp_path / "two.txt")] == [0.5, 2]
    assert [problem["clip"] for problem in diagnostics(file, "not-carried")] == ["Rival"]


def test_a_blended_skin_is_refused(tmp_path):
    file = convert(EXAMPLES / "gnome.glb", tmp_path / "gnome.txt", "--clip", "Walk_Fwd", status=1)
    assert diagnostics(file, "tolerance-exceeded")


def random_groove(seed):
    chance = random.Random(seed)

    def number(most):
        return round(chance.uniform(most / 10, most) * chance.choice((-1, 1)), 2)

    def vector(most):
        return ",".join(str(number(most)) for _ in "xyz")

    def rate():
        # Every fourth groove has rates with no common period, so its clip does not close.
        return (
            round(chance.uniform(0.4, 1.5), 3)
            if seed % 4 == 3
            else chance.choice((0.25, 0.5, 0.75, 1, 2))
        )

    def pick(words):
        return chance.choice(words.split())

    modes = "linear harmonic flash continuous"
    centre, distance = (
        chance.choice(("0,0,0", vector(2))),
        pick("{},0,0 0,{},0 0,0,{}").format(number(1)),
    )
    paths = [
        f"straight|{pick(modes)}|{centre}|{rate()}|{distance}",
        f"circular|linear|{vector(2)}|{rate() * chance.choice((-1, 1))}|{number(1)}|"
        f"{pick('x y z')}",
    ]
    percent = ",".join(
        str(number(15) * (axis == seed % 3 or chance.random() < 0.6)) for axis in range(3)
    )
    animations = [
        f"spin|{pick('continuous linear harmonic')}|{rate()}|{vector(0.5)}|{pick('x y z')}",
        f"rock|{pick(modes)}|{rate()}|{vector(0.5)}|{pick('x y z')}|{number(170)}",
        f"{pick('throb shear')}|{pick(modes)}|{rate()},{rate()},{rate()}|{vector(0.5)}|{percent}",
    ]
    path = chance.choice([*paths, "no path"])
    animation = chance.choice(animations + ["no animation"] * (path != "no path"))
    return f"&A|not a lollipop|distance|{path}|{animation}"


@pytest.mark.parametrize("seed", range(40))
def test_a_random_groove_refits_without_its_extras(tmp_path, seed):
    source = samples.one_part(tmp_path, random_groove(seed))
    if not convert(source, tmp_path / "baked.glb", max_length=6)["clips"]:
        assert "|shear|" in random_groove(seed), "only a shear's idle axis may leave a groove still"
        return

    def anonymous(document):
        samples.without_extras(document)
        for index, node in enumerate(document["nodes"]):
            node["name"] = f"n{index}"

    grooves, _ = exported(samples.edit_json(tmp_path / "baked.glb", anonymous))
    assert len(grooves) <= 3


def test_waves_whose_last_leaps_nearly_coincide_keep_their_own_rates(tmp_path):
    source = samples.one_part(
        tmp_path, "&A|no|distance|no|throb|continuous|1,1.439,1.029|0,0.46,0|0,-5.83,-8.03"
    )
    convert(source, tmp_path / "baked.glb", max_length=10)
    ((*_, animation),), _ = exported(
        samples.edit_json(tmp_path / "baked.glb", samples.without_extras)
    )
    assert animation[2][1:] == (1.439, 1.029)


def test_a_refusal_blames_no_other_clip_and_has_no_remarks_on_the_unwritten_file(tmp_path):
    glb = Glb()
    tower = glb.node("Tower", mesh=glb.box())
    saw, door = (glb.node(name, tower, mesh=glb.box()) for name in ["Saw", "Door"])
    glb.clip(
        "Cut",
        glb.track(saw, "translation", TIMES, along((0, 0, 1), np.sin(CYCLE)) + np.array([0, 2, 0])),
    )
    assert diagnostics(
        convert(glb.save(tmp_path / "saw.glb"), tmp_path / "saw.txt"), "groove-dethrace"
    )
    glb.clip("Open", glb.track(door, "rotation", [0, 1], turn((0, 1, 0), [0, 90])))
    file = convert(glb.save(tmp_path / "mill.glb"), tmp_path / "mill.txt", status=1)
    assert [(problem["code"], problem["clip"]) for problem in file["diagnostics"]] == [
        ("groove-one-shot", "Open")
    ]

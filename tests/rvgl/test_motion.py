"""Any rigid motion goes in with the defaults: periods, slots of their own, and handing over."""

import numpy as np
import pytest
from glb import Glb, turn
from players import Gltf, Track, gap, moments
from scipy.spatial.transform import Rotation
from support import convert, diagnostics, edit, run, rvgl
from support.props import (
    X,
    Y,
    Z,
    export,
    keyframes,
    lengths,
    messages,
    played,
    settings,
    spin,
    sway,
    warnings,
)


def box(*tracks, **fields):
    """A box with tracks given as (path, times, values[, interpolation])."""
    model = Glb()
    node = model.node("Box", mesh=model.box(), **fields)
    model.clip("Move", *(model.track(node, *track) for track in tracks))
    return model


def zigzag(corners, seed=1):
    """Times and places of a closed path with a keyframe at each corner."""
    places = np.random.default_rng(seed).uniform(-1, 1, (corners + 1, 3))
    places[-1] = places[0]
    return np.arange(corners + 1) / 30, places


def test_a_small_thing_may_ease_a_long_way(track):
    model, still = Glb(), (0, 0, 0)
    bird = model.node("Bird", mesh=model.box(size=(0.3, 0.1, 0.1)))
    keys = [still] * 4 + [(19, 0, 0)] + [still] * 4
    model.clip("Fly", model.track(bird, "translation", [0, 5, 10], keys, "CUBICSPLINE"))
    assert warnings(played(model, track)) == [] and len(keyframes(track)) == 1


def test_a_dash_between_two_frames_of_a_long_clip_is_followed(track):
    keys = np.zeros((4, 3, 3))
    keys[2, 1] = 100 * X
    model = box(("translation", [0, 90, 90 + 1 / 30, 180], keys.reshape(-1, 3), "CUBICSPLINE"))
    assert warnings(played(model, track)) == []
    source, dash = Gltf(track.parent / "thing.glb"), 90 + moments(1 / 30)
    assert gap(source.vertices(source.clip(0), dash), Track(track).vertices(dash)) <= 0.01


def test_the_aim_widens_no_further_than_one_slot_needs(track):
    times = np.arange(2401) / 120
    circle = 50 * np.c_[np.cos(times * np.pi / 10), 0 * times, np.sin(times * np.pi / 10)]
    file = played(box(("translation", times, circle)), track)
    (note,) = diagnostics(file, "tolerance-widened")
    assert note["severity"] == "note" and 0.002 < note["distance"] < 0.006
    assert len(keyframes(track)) == 1


def wanderers(count, parent=False):
    model, random, tracks = Glb(), np.random.default_rng(1), []
    holder = model.node("Ground", mesh=model.box(size=(30, 0.1, 3))) if parent else None
    for index in range(count):
        times = np.r_[0, np.sort(random.choice(np.arange(1, 900), 48, replace=False)) / 90, 10]
        places = zigzag(49, seed=index)[1] + 3 * index * X
        node = model.node(f"Part{index}", holder, mesh=model.box())
        tracks.append(model.track(node, "translation", times, places))
    model.clip("Scene", *tracks)
    return model


@pytest.mark.parametrize("parent", [False, True])
def test_unrelated_things_get_slots_of_their_own_once_one_cannot_hold_them(track, parent):
    played(wanderers(3, parent), track)
    assert len(keyframes(track)) == 1
    played(wanderers(8, parent), track)
    assert keyframes(track) == [49] * 8


def test_each_tree_is_written_for_its_own_period(track):
    model = Glb()
    nodes = [model.node(f"Sign{i}", mesh=model.box(), translation=[4 * i, 0, 0]) for i in range(3)]
    model.clip(
        "Wind", *(sway(model, n, 12, period) for n, period in zip(nodes, (2, 3, 2), strict=True))
    )
    model.json["nodes"][2]["mesh"] = model.box(size=(1, 0.5, 0.3))
    file = played(model, track)
    assert lengths(track) == pytest.approx([2, 3])
    assert any("repeats every 3 s" in text for text in messages(file, "rvgl-track"))
    assert (
        "unpaired" not in run("diff", track.parent / "thing.glb", track, "--tolerance=5mm").stderr
    )


def test_jumps_and_blinking_repeat_too(track):
    times = np.arange(21) / 2
    places = np.outer(np.arange(21) % 4, X)
    shown = np.arange(21) % 4 != 2
    played(box(("translation", times, places, "STEP"), ("visible", times, shown)), track)
    assert lengths(track) == pytest.approx([2])


TIMES = np.arange(361) / 30
SWING = 0.2 * np.sin(np.pi * TIMES)
NEAR_REPEATS = {
    "one larger swing": SWING * np.where((TIMES > 6) & (TIMES < 7), 1.05, 1),
    "one stray key": SWING + 0.005 * (np.arange(361) == 250),
    "a slow drift": SWING + 0.005 * np.sin(np.pi * TIMES / 12),
    "a changing pace": 0.2 * np.sin(np.pi * (TIMES + 0.01 * np.sin(np.pi * TIMES / 12))),
}


@pytest.mark.parametrize("heights", NEAR_REPEATS.values(), ids=NEAR_REPEATS)
def test_motion_that_nearly_repeats_is_written_out(track, heights):
    played(box(("translation", TIMES, np.outer(heights, Y))), track)
    assert lengths(track) == pytest.approx([12])
    played_at_keys = Track(track).vertices(TIMES[:-1])
    source = Gltf(track.parent / "thing.glb")
    assert gap(source.vertices(source.clip(0), TIMES[:-1]), played_at_keys) <= 0.002


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "once"},
        {"triggers": [{"centre": [0, 0, 0], "size": [1, 1, 1]}]},
        {"effects": [{"sound": {"name": "bell"}}]},
        {"effects": [{"time": 5, "light": {"type": 0}}]},
    ],
    ids=["once", "triggered", "a sound that plays once", "a late light"],
)
def test_what_happens_once_a_clip_keeps_the_clip_whole(track, options):
    export(box(("translation", TIMES, np.outer(SWING, Y))), track, **options)
    assert lengths(track) == pytest.approx([12])


def test_a_period_that_does_not_divide_the_clip_is_not_looped(track):
    model = Glb()
    model.clip("Wind", sway(model, model.node("Sign", mesh=model.box()), seconds=7, period=2))
    played(model, track)
    assert lengths(track) == pytest.approx([7])


def test_a_period_between_two_frames_is_looped_rather_than_handed_over(track):
    model, times = Glb(), np.arange(1441) / 24
    sign = model.node("Sign", mesh=model.box(size=(2, 1, 0.1), at=(1, 0, 0)))
    angles = 30 * np.sin(2 * np.pi * times * 37 / 60)
    model.clip("Wind", model.track(sign, "rotation", times, turn(Y, angles)))
    assert diagnostics(played(model, track), "tolerance-widened")
    assert lengths(track) == pytest.approx([60 / 37])


def tumbler():
    times, places = zigzag(600)
    angles = 40 * places[:, 0]
    return box(("translation", times, places), ("rotation", times, turn(Y, angles)))


def test_slots_hand_over_past_256_keyframes_and_share_their_model_and_collision(track):
    times, places = zigzag(600)
    played(box(("translation", times, places)), track, collision=True)
    assert lengths(track) == pytest.approx([20] * 3)
    assert sorted(path.suffix for path in track.glob("custom/*")) == [".m", ".ncp"]
    shown = ~np.isnan(Track(track).vertices(moments(20, 200))[..., 0])
    assert set(shown.sum(axis=0)) == {len(shown) // 3}, "one slot shows at a time"


def test_a_slot_that_hands_over_ends_where_it_began_and_never_slides_while_it_turns(track):
    played(tumbler(), track)
    for slot in rvgl.slots(track).values():
        steps = [step for key in slot["KEYFRAME"] for step in key["BONE"]]
        assert not any("Translation" in step and "RotationAmount" in step for step in steps)
        assert np.abs(np.sum([s.get("Translation", (0, 0, 0)) for s in steps], axis=0)).max() < 0.01


def test_effects_follow_from_slot_to_slot(track):
    effects = [
        {"time": 1, "light": {"type": 0, "reach": 500}, "sound": {"name": "bell"}},
        {"time": 2, "light": {"color": [255, 0, 0]}},
        {"time": 10, "light": {"type": -1}},
    ]
    export(box(("translation", *zigzag(600)), extras=settings(effects=effects)), track)

    def changes(slot, kind):
        starts = np.cumsum([0] + [key["Time"] for key in slot["KEYFRAME"]])
        keys = zip(starts.round(1), slot["KEYFRAME"], strict=False)
        return [(time, it) for time, key in keys for step in key["BONE"] for it in step[kind]]

    first, second, _ = rvgl.slots(track).values()
    off = {"Type": -1}
    assert changes(first, "LIGHT")[-1] == (6.7, off)
    assert changes(second, "LIGHT") == [
        (0, off),
        (6.7, {"Type": 0, "Color": [255, 0, 0], "Reach": 500}),
        (10, off),
        (13.3, off),
    ]
    assert all(sound.get("SfxID", -1) == -1 for _, sound in changes(second, "SFX"))


@pytest.mark.parametrize("mode", ["once", "ping_pong"])
def test_the_other_modes_hand_over_too(track, mode):
    times, places = zigzag(300)
    places[-1] = (2, 0, 0)
    (clip,) = export(box(("translation", times, places)), track, mode=mode)["clips"]
    source, later = Gltf(track.parent / "thing.glb"), moments(10, 50)
    clock = np.full(50, 10 - 1e-9) if mode == "once" else 10 - later
    wanted = source.vertices(source.clip(0), np.r_[later, clock])
    assert gap(wanted, Track(track).vertices(np.r_[later, 10 + later])) <= clip["max_error"]


def test_still_children_are_no_bones_and_cost_no_samples(track):
    model = Glb()
    bulb = model.box(size=(0.1, 0.1, 0.1))
    wheel = model.node("Wheel", mesh=model.box())
    for index in range(700):
        place = [10 * np.cos(index), 10 * np.sin(index), 0]
        model.node(f"Bulb{index}", wheel, mesh=bulb, translation=place)
    model.clip("Turn", spin(model, wheel, seconds=60, axis=Z))
    played(model, track)
    assert keyframes(track) == [1]


def test_still_children_of_a_scaled_bone_move_with_the_scale(track):
    model = Glb()
    piston = model.node("Piston")
    model.node(
        "Tip", piston, translation=[0, 2, 0], extras=settings(effects=[{"light": {"type": 0}}])
    )
    model.node("Rod", mesh=model.box())
    model.clip("Push", model.track(piston, "scale", [0, 1, 2], [(1, 1, 1), (1, 2, 1), (1, 1, 1)]))
    export(model, track)
    slides = [
        s["Translation"]
        for k in rvgl.slots(track)[0]["KEYFRAME"]
        for s in k["BONE"]
        if "Translation" in s
    ]
    assert slides == [[0, -200, 0], [0, 200, 0]]


def test_each_turning_part_that_cars_hit_is_bone_0_of_a_slot(track):
    model = Glb()
    base = model.node("Base", mesh=model.box(size=(9, 1, 9)))
    table = model.node("Table", base, mesh=model.box(size=(8, 0.2, 8)), translation=[0, 1, 0])
    lift = model.node("Lift", base, mesh=model.box(), translation=[6, 0, 0])
    vane = model.node("Vane", table, mesh=model.box(), extras=settings(collision=False))
    rise = model.track(lift, "translation", [0, 1, 2], [(6, 0, 0), (6, 2, 0), (6, 0, 0)])
    model.json["nodes"][base]["extras"] = settings(collision=True)
    model.clip("Go", spin(model, table), rise, spin(model, vane, axis=X))
    played(model, track)
    models = rvgl.read(track)["models"]
    names = [
        [models[b["ModelID"]].split("_")[-1] for b in s["BONE"]] for s in rvgl.slots(track).values()
    ]
    assert names == [["base", "lift"], ["table", "vane"]]


@pytest.mark.parametrize("tolerance", ["0.1mm", "2mm"])
def test_eased_moves_are_found_again_wherever_the_keys_fall(track, tolerance):
    moves = [(0.337, 0, 0), (0.411, 3, 170), (0.293, 3, -60)]
    text = 'MODEL 0 "arm"\nANIMATION {\nBONE {\nModelID 0\n}\nBONE {\nBoneID 1\nModelID 0\n'
    text += "OffsetTranslation 900 0 0\n}\n"
    for number, (time, kind, degrees) in enumerate(moves):
        step = f"BONE {{\nRotationAxis 0 1 0\nRotationAmount {degrees}\n}}"
        text += f"KEYFRAME {{\nFrameNr {number}\nTime {time}\nType {kind}\n{step}\n}}\n"
    (track / rvgl.MAIN).write_text(text + "}\n")
    rvgl.give_stand_ins(track)
    convert(track, track.parent / "opened.glb", "--tolerance", tolerance)
    plain = edit.strip_extras(track.parent / "opened.glb")
    export(plain, track.parent / "refit", "--tolerance=1cm", easing=True)
    found = [
        (key["Time"], key["Type"]) for key in rvgl.slots(track.parent / "refit")[0]["KEYFRAME"]
    ]
    assert found == [(pytest.approx(time, abs=0.002), kind) for time, kind, _ in moves]


def random_track(model, node, random, seconds, travel):
    """A motion of any kind, which takes the node about `travel` metres from where it rests."""
    count = random.integers(3, 9)
    times = np.r_[0, np.sort(random.uniform(0.05, 0.95, count - 2)), 1] * seconds
    places = model.json["nodes"][node]["translation"] + random.normal(size=(count, 3)) * travel
    match random.integers(7):
        case 0:
            return model.track(node, "translation", times, places)
        case 1:
            return model.track(node, "translation", times, places, "STEP")
        case 2:
            keys = np.stack([0 * places, places, 0 * places], axis=1).reshape(-1, 3)
            return model.track(node, "translation", times, keys, "CUBICSPLINE")
        case 3:
            return model.track(node, "rotation", times, Rotation.random(count, random).as_quat())
        case 4:
            period = seconds / random.integers(1, seconds // 2)
            return sway(model, node, seconds, period, axis=random.normal(size=3))
        case 5:
            return spin(model, node, seconds, axis=random.normal(size=3))
    return model.track(node, "visible", times, np.arange(count) % 2 == 0)


def random_tree(model, random, meshes, seconds, reach):
    """Adds up to three nested parts within `reach` metres of the origin, and gives their tracks."""
    node = None
    for _ in range(random.integers(1, 4)):
        spread = reach if node is None else 2
        node = model.node(
            "Part",
            node,
            mesh=int(random.choice(meshes)),
            translation=random.uniform(-spread, spread, 3),
            rotation=Rotation.random(None, random).as_quat(),
        )
        yield random_track(model, node, random, seconds, spread / 10)


@pytest.mark.parametrize(
    ("seed", "trees", "seconds", "metres"),
    [(1, 40, 180, 500), (2, 40, 8, 500), (3, 3, 180, 20), *((s, 8, 20, 200) for s in range(4, 9))],
)
def test_a_random_rigid_scene_goes_in_with_the_defaults(track, seed, trees, seconds, metres):
    model, random = Glb(), np.random.default_rng(seed)
    meshes = [model.box(size=random.uniform(0.05, 3, 3)) for _ in range(5)]
    tracks = [random_tree(model, random, meshes, seconds, metres / 2) for _ in range(trees)]
    model.clip("Scene", *(it for tree in tracks for it in tree))
    played(model, track)

"""glTF motion into keyframes."""

import numpy as np
import pytest
from glb import Glb, turn
from scipy.spatial.transform import Rotation
from support import EXAMPLES, convert, diagnostics, run, rvgl, snapshot

Y = (0, 1, 0)


def export(model, track, *arguments, status=0, **options):
    """Exports, and has the independent players confirm the reported error."""
    source = model.save(track.parent / "thing.glb") if isinstance(model, Glb) else model
    file = convert(source, track, "--to", "rvgl", *arguments, status=status, **options)
    if status == 0:
        (clip,) = file["clips"]
        assert clip["max_error"] <= clip["tolerance"] or "deform" in options
        measured = rvgl.distance(source, track, rvgl.slots(track), scale=options.get("scale", 0.01))
        assert measured <= clip["max_error"]
    return file


def spin(model, node, degrees, seconds=2.0, axis=Y):
    share = np.linspace(0, 1, int(abs(degrees) / 60) + 2)
    return model.track(node, "rotation", share * seconds, turn(axis, share * degrees))


def one_box(*tracks, **fields):
    """A box with tracks given as (path, times, values[, interpolation])."""
    model = Glb()
    node = model.node("Box", mesh=model.box(), **fields)
    model.clip("Move", *(model.track(node, *track) for track in tracks))
    return model


def spinner(degrees=360, axis=Y):
    model = Glb()
    model.clip("Spin", spin(model, model.node("Box", mesh=model.box()), degrees, axis=axis))
    return model


def steps(animation):
    return [step for keyframe in animation["KEYFRAME"] for step in keyframe["BONE"]]


@pytest.mark.parametrize("name", ["windmill", "train", "robot_arm"])
def test_the_examples_export_without_a_warning(track, name):
    file = export(EXAMPLES / f"{name}.glb", track)
    assert [found for found in file["diagnostics"] if found["severity"] != "note"] == []
    assert {keyframe["Type"] for keyframe in rvgl.slots(track)[0]["KEYFRAME"]} == {0}


def test_ten_turns_are_one_keyframe_that_turns_the_right_way(track):
    # glTF's +Y is the game's -Y, and the game turns left-handed: the two changes of sign cancel.
    assert export(spinner(3600), track)["clips"][0]["keys_out"] == 1
    assert steps(rvgl.slots(track)[0]) == [
        {"BoneID": 0, "RotationAxis": [0, 1, 0], "RotationAmount": 3600}
    ]


def test_positions_are_in_the_games_axes_and_units(track):
    export(one_box(("translation", [0, 1], [(1, 2, 3), (1, 2.5, 2)])), track, scale=0.005)
    animation = rvgl.slots(track)[0]
    assert animation["BONE"][0]["OffsetTranslation"] == [200, -400, -600]
    assert steps(animation)[0]["Translation"] == [0, -100, 200]


def test_a_step_stays_a_jump_of_a_millisecond_taken_from_what_follows(track):
    export(one_box(("translation", [0, 1, 3], [(0, 0, 0), (2, 0, 0), (2, 0, 0)], "STEP")), track)
    keyframes = rvgl.slots(track)[0]["KEYFRAME"]
    assert [(keyframe["Time"], len(keyframe["BONE"])) for keyframe in keyframes] == [
        (1, 0),
        (0.001, 1),
        (1.999, 0),
    ]


@pytest.mark.parametrize(
    "hiding",
    [
        ("visible", [0, 1, 2], [1, 0, 1]),
        ("scale", [0, 1, 2], [(2, 2, 2), (0, 0, 0), (2, 2, 2)], "STEP"),
    ],
)
def test_hiding_becomes_visible_and_costs_no_further_keyframe(track, hiding):
    model = one_box(hiding, ("translation", [0, 3], [(0, 0, 0), (6, 0, 0)]))
    model.node("Child", 0, mesh=model.box(), translation=[0, 1, 0])
    export(model, track)
    animation = rvgl.slots(track)[0]
    assert [(step["Visible"], step["Translation"]) for step in steps(animation)] == [
        (shown, [200, 0, 0]) for shown in (True, False, True)
    ]


def test_children_are_hidden_one_by_one_and_a_last_key_counts(track):
    model = one_box(("visible", [0, 2], [1, 0]))
    child = model.node("Child", 0, mesh=model.box(), translation=[0, 1, 0])
    model.json["animations"] = []
    model.clip("Go", model.track(0, "visible", [0, 2], [1, 0]), spin(model, child, 90))
    export(model, track)
    last = rvgl.slots(track)[0]["KEYFRAME"][-1]
    assert (last["Time"], [step["Visible"] for step in last["BONE"]]) == (0.001, [False, False])


def test_no_bone_slides_and_turns_at_once_while_bones_can_be_spared(track):
    export(
        one_box(
            ("translation", [0, 1], [(0, 0, 0), (1, 0, 0)]),
            ("rotation", [0, 1], turn(Y, [20, 110])),
        ),
        track,
    )
    animation = rvgl.slots(track)[0]
    carrier, turner = animation["BONE"]
    assert (carrier["ModelID"], turner["ModelID"]) == (
        -1,
        0,
    ) and "OffsetRotationAmount" not in carrier
    assert [("Translation" in step, "RotationAmount" in step) for step in steps(animation)] == [
        (True, False),
        (False, True),
    ]


def swarm(count, nested=False, slides=False):
    model, tracks, parent = Glb(), [], None
    mesh = model.box()
    for index in range(count):
        node = model.node(
            f"Bee{index}",
            parent,
            mesh=mesh,
            translation=[1.5, 0, 0] if nested else [2 * index, 0, 0],
        )
        tracks.append(spin(model, node, 3 + index, axis=(0, 1, index % 3)))
        tracks += [
            model.track(node, "translation", [0, 2], [(2 * index, 0, 0), (2 * index, 1, index)])
        ] * slides
        parent = node if nested else None
    model.clip("Swarm", *tracks)
    return model


def test_a_combined_step_is_reported_when_no_bone_is_free(track):
    file = export(swarm(15, slides=True), track)
    assert len(rvgl.slots(track)) == 1
    assert (
        "slides and turns in the same keyframe"
        in diagnostics(file, "rvgl-unconfirmed")[0]["message"]
    )


@pytest.mark.parametrize(
    ("model", "count"), [(swarm(40), 3), (swarm(20, nested=True), 2)], ids=["wide", "deep"]
)
def test_more_than_16_bones_are_split_over_slots_of_equal_length(track, model, count):
    export(model, track)
    slots = rvgl.slots(track).values()
    assert len(slots) == count == len(rvgl.records(track / "demo.fob"))
    assert all(
        len(slot["BONE"]) <= 16 and sum(k["Time"] for k in slot["KEYFRAME"]) == pytest.approx(2)
        for slot in slots
    )
    assert sum(bone["ModelID"] >= 0 for slot in slots for bone in slot["BONE"]) == len(
        model.json["nodes"]
    )
    assert len(rvgl.read(track)["models"]) == 1


def test_static_nodes_fold_and_their_scale_and_mirror_are_baked(track):
    model = Glb()
    base = model.node("Base", scale=[2, 2, 2], rotation=turn(Y, 30), translation=[5, 0, 0])
    arm = model.node(
        "Arm",
        model.node("Spacer", base, translation=[0, 1, 0]),
        scale=[-1, 3, 1],
        mesh=model.box(at=(0, 0, 0)),
    )
    model.node("Bolt", arm, mesh=model.box(at=(0, 0, 0)), scale=[0.5, 0.5, 0.5])
    model.clip("Go", spin(model, arm, 720))
    export(model, track)
    assert len(rvgl.slots(track)[0]["BONE"]) == 1
    polygons, points, normals = rvgl.mesh(next(track.glob("custom/*.m")))
    assert len(polygons) == 24 and np.ptp(points, axis=0) == pytest.approx([200, 360, 60])
    a, b, c = (points[polygons["vertices"][:, corner]] for corner in range(3))
    assert (np.sum(np.cross(c - a, b - a) * (a + b + c), axis=1) > 0).all(), (
        "front faces are clockwise"
    )
    assert (np.sum(normals * points, axis=1) > 0).all()


def test_geometry_named_bone_exports_as_a_bone_only(track):
    model = Glb()
    pivot = model.node("BONE_Pivot", mesh=model.box(size=(9, 9, 9)))
    blade = model.node("Blade", pivot, mesh=model.box(), translation=[1, 0, 0])
    model.clip("Go", spin(model, pivot, 360), spin(model, blade, 360, axis=(1, 0, 0)))
    convert(model.save(track.parent / "a.glb"), track, "--to", "rvgl")
    assert [bone["ModelID"] for bone in rvgl.slots(track)[0]["BONE"]] == [-1, 0]


def skinned(upper_weight):
    model = Glb()
    lower = model.node("Lower")
    upper = model.node("Upper", lower, translation=[0, 1, 0])
    points = [(0, 0, 0), (0.3, 0, 0), (0, 0.9, 0), (0, 1, 0), (0.3, 1, 0), (0, 2, 0)]
    weights = [(1, 0, 0, 0)] * 3 + [(1 - upper_weight, upper_weight, 0, 0)] * 2 + [(0, 1, 0, 0)]
    mesh = model.mesh(
        model.primitive(
            points, [(0, 1, 2), (3, 4, 5)], JOINTS_0=[(0, 1, 0, 0)] * 6, WEIGHTS_0=weights
        )
    )
    binds = np.tile(np.eye(4), (2, 1, 1))
    binds[1, 3, 1] = -1
    model.node(
        "Limb",
        mesh=mesh,
        skin=model.add(
            "skins", {"joints": [lower, upper], "inverseBindMatrices": model.accessor(binds)}
        ),
    )
    model.clip("Bend", spin(model, lower, 30), spin(model, upper, 80, axis=(0, 0, 1)))
    return model


def test_a_rigid_skin_is_split_into_parts(track):
    assert export(skinned(1), track)["clips"][0]["keys_out"] == 1
    assert [len(rvgl.mesh(path)[0]) for path in track.glob("custom/*.m")] == [1, 1]


def sheared():
    model = Glb()
    model.clip(
        "Go",
        spin(
            model, model.node("Limb", model.node("Stretch", scale=[3, 1, 1]), mesh=model.box()), 60
        ),
    )
    return model


def morphing():
    model = one_box(("weights", [0, 1], [0, 1]))
    model.json["meshes"][0]["primitives"][0]["targets"] = [
        {"POSITION": model.accessor(np.eye(8, 3), bounds=True)}
    ]
    return model


def growing():
    return one_box(("scale", [0, 1], [(1, 1, 1), (2, 2, 2)]))


@pytest.mark.parametrize(
    ("model", "part", "cause"),
    [
        (growing(), "Box", "scale"),
        (sheared(), "Limb", "shears"),
        (skinned(0.5), "Limb", "blended skin"),
        (morphing(), "Box", "morph"),
    ],
)
def test_what_the_game_cannot_play_is_refused_by_name(track, model, part, cause):
    before = snapshot(track)
    (refusal,) = diagnostics(export(model, track, status=1), "not-rigid")
    assert (
        refusal["object"] == part
        and cause in refusal["message"]
        and "deform=rigid" in refusal["help"]
    )
    assert snapshot(track) == before


def test_a_refusal_points_at_the_moment_of_the_change(track):
    model = one_box(("scale", [0, 1, 1.5, 2], np.outer([1, 1, 2, 1], (1, 1, 1))))
    assert diagnostics(export(model, track, status=1), "not-rigid")[0]["time"] == 1.5


def test_a_mesh_that_bends_in_many_clips_is_named_once(track):
    model = growing()
    model.json["animations"] += [model.json["animations"][0] | {"name": name} for name in "ABCDE"]
    (refusal,) = diagnostics(export(model, track, status=1), "not-rigid")
    assert refusal["message"].endswith('off (also in "A", "B", "C", 2 more)')


@pytest.mark.parametrize("model", [growing(), sheared(), skinned(0.5)])
def test_both_approximations_state_their_error_and_the_flipbook_is_closer(track, model):
    errors = []
    for deform in ["rigid", "flipbook"]:
        file = export(model, track, deform=deform)
        (warning,) = diagnostics(file, "approximated")
        assert warning["distance"] == pytest.approx(file["clips"][0]["max_error"], abs=1e-5)
        errors.append(warning["distance"])
    assert errors[1] < errors[0] / 2


def test_a_flipbook_shows_exactly_one_page_at_a_time(track):
    convert(
        morphing().save(track.parent / "a.glb"),
        track,
        "--to",
        "rvgl",
        deform="flipbook",
        flipbook_rate=5,
    )
    animation, shown = rvgl.slots(track)[0], {}
    for page, keyframe in enumerate(animation["KEYFRAME"]):
        shown |= {step["BoneID"]: step["Visible"] for step in keyframe["BONE"]}
        assert [bone for bone, visible in shown.items() if visible] == [page + 1]
    assert len(shown) == 5 == len(animation["KEYFRAME"])


def test_a_flipbook_hides_when_its_mesh_does(track):
    model = one_box(
        ("scale", [0, 1], [(1, 1, 1), (2, 2, 2)]), ("visible", [0, 0.3, 0.6], [1, 0, 1])
    )
    model.node("Far", mesh=model.box(), translation=[9, 0, 0])
    assert export(model, track, deform="flipbook", flipbook_rate=2)["clips"][0]["max_error"] < 0.2


def test_the_wait_for_a_trigger_reports_its_lag(track):
    model = one_box(("translation", [0, 1], [(0, 0, 0), (20, 0, 0)]))
    file = convert(model.save(track.parent / "a.glb"), track, "--to", "rvgl", needs_trigger=True)
    assert diagnostics(file, "rvgl-track")[0]["distance"] == pytest.approx(0.02)


def test_easing_is_fitted_on_request_and_its_doubt_reported(track):
    linear = export(EXAMPLES / "robot_arm.glb", track)["clips"][0]["keys_out"]
    file = export(EXAMPLES / "robot_arm.glb", track, easing=True)
    assert file["clips"][0]["keys_out"] == 8 < linear / 4
    assert diagnostics(file, "rvgl-unconfirmed")[0]["distance"] > 0


def test_a_curve_between_close_keys_is_followed(track):
    values = [(0, 0, 0), (0, 0, 0), (90, 0, 0), (90, 0, 0), (0.1, 0, 0), (0, 0, 0)]
    assert (
        export(one_box(("translation", [0, 0.05], values, "CUBICSPLINE")), track)["clips"][0][
            "keys_out"
        ]
        > 12
    )


def test_a_given_tolerance_is_kept_however_many_keyframes_it_takes(track):
    frames = np.arange(121)
    slopes = 24 * np.cos(frames)
    values = np.stack([slopes, np.sin(frames), slopes], axis=1).reshape(-1, 1) * (1, 0, 0)
    model = one_box(("translation", frames / 24, values, "CUBICSPLINE"))
    (clip,) = export(model, track, "--tolerance", "1mm")["clips"]
    assert clip["keys_out"] > 256 and clip["max_error"] <= 0.001


def test_a_tolerance_that_cannot_be_met_is_refused_with_one_that_works(track):
    # Single precision holds the vertices of this beam to no better than 0.03 mm.
    model = Glb()
    beam = model.node("Beam", mesh=model.box(size=(1234.567, 1, 1)), scale=[1.1, 1, 1])
    model.clip("Go", model.track(beam, "translation", [0, 0.1], [(0, 0, 0), (0, 1, 0)]))
    file = export(model, track, "--tolerance", "0.001mm", status=1)
    (refusal,) = diagnostics(file, "tolerance-exceeded")
    (suggested,) = (it["value"] for it in refusal["advice"] if it.get("option") == "tolerance")
    assert refusal["object"] == "Beam"
    export(model, track, "--tolerance", suggested)


def test_an_open_loop_warns_with_the_size_of_the_jump(track):
    model = one_box(("translation", [0, 1], [(0, 0, 0), (3, 4, 0)]))
    assert diagnostics(export(model, track), "open-loop")[0]["distance"] == pytest.approx(5)
    assert diagnostics(export(model, track, mode="once"), "open-loop") == []


def test_a_swing_uses_the_games_mode_only_where_that_is_certain(track):
    export(one_box(("translation", [0, 1], [(0, 0, 0), (1, 0, 0)])), track, mode="ping_pong")
    assert rvgl.slots(track)[0]["Mode"] == 2
    times = np.linspace(0, 1, 61)
    export(
        one_box(("translation", times, np.outer(times**2, (1, 0, 0)))),
        track,
        mode="ping_pong",
        easing=True,
    )
    animation = rvgl.slots(track)[0]
    assert (animation["Mode"], [keyframe["Type"] for keyframe in animation["KEYFRAME"]]) == (
        0,
        [1, 2],
    )
    assert [step["Translation"] for step in steps(animation)] == [[100, 0, 0], [-100, 0, 0]]


def test_a_single_key_still_has_a_length_and_no_clip_is_refused(track):
    export(one_box(("translation", [0], [(1, 0, 0)])), track)
    assert [keyframe["Time"] for keyframe in rvgl.slots(track)[0]["KEYFRAME"]] == [0.001]
    still = Glb()
    still.node("Box", mesh=still.box())
    assert diagnostics(export(still, track, status=1), "no-animation")


def test_a_mesh_too_large_for_one_model_takes_several(track):
    model = Glb()
    points = np.random.default_rng(2).random((36_000, 3))
    node = model.node("Heap", mesh=model.mesh(model.primitive(points, np.arange(36_000))))
    model.clip("Go", model.track(node, "translation", [0, 0.1], [(0, 0, 0), (1, 0, 0)]))
    convert(model.save(track.parent / "a.glb"), track, "--to", "rvgl")
    sizes = [len(rvgl.mesh(path).positions) for path in track.glob("custom/*.m")]
    assert (len(sizes), sum(sizes)) == (2, 36000) and max(sizes) <= 32767


@pytest.mark.parametrize("axis", [Y, (1, 2, 2)])
def test_a_car_on_a_roundabout_turns_about_its_middle_in_one_keyframe(track, axis):
    times = np.linspace(0, 8, 481)
    turns = turn(axis, 90 * times)
    places = np.add(Rotation.from_quat(turns).apply([4, 0, -2]), (1, 2, 3))
    export(one_box(("translation", times, places), ("rotation", times, turns)), track)
    assert len(rvgl.slots(track)[0]["KEYFRAME"]) == 1


def test_a_wide_jump_does_not_count_against_the_import_of_its_export(track):
    model = one_box(("rotation", [0, 2.1234, 3.3], turn(Y, [0, 170, 170]), "STEP"), scale=[9, 9, 9])
    export(model, track, "--tolerance=0.2mm")
    run("diff", track.parent / "thing.glb", track, "--tolerance=0.2mm")

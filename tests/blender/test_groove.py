"""Carmageddon grooves into and out of Blender, judged by a second player of the game's files."""

import pytest
from blender.harness import distance, distance_between, problems
from groove import game, samples
from groove.samples import writable_copy
from support import corpus, needs_corpus, snapshot


def export(kit, path):
    return kit.call("export_scene.keyferry_groove", filepath=path)


def load(kit, path):
    return kit.succeed("import_scene.keyferry", filepath=path)


def play(kit, start=None, end=None):
    return kit.play(start=start, end=end, step=1.25)


@pytest.mark.parametrize("blend", corpus("blender/windmill.blend", "blender/plane_propeller.blend"))
def test_an_artists_scene_becomes_spins_within_tolerance(blender, tmp_path, blend):
    def open_file(_kit, blend):
        import bpy

        bpy.ops.wm.open_mainfile(filepath=blend)

    path = tmp_path / "scene.txt"
    blender(open_file, blend)
    outcome = blender(export, path)
    assert not outcome["error"]
    measured, (clip,) = (
        distance(blender(play), lambda times: game.vertices(path, times)),
        outcome["clips"],
    )
    print(f"{blend.stem}: {clip['keys_out']} grooves, {measured:.6f} m of {clip['tolerance']:.6f}")
    assert measured <= clip["tolerance"]
    rates = sorted(abs(animation[2]) for *_, animation in game.grooves_in(path))
    assert rates == pytest.approx({"windmill": [1], "plane_propeller": [2 / 3, 20 / 3]}[blend.stem])


def test_an_import_plays_on_past_its_clip_and_exports_unchanged(blender, tmp_path):
    path = samples.fairground(tmp_path / "track")
    blender(load, path)
    assert distance(blender(play, 0, 150), lambda times: game.vertices(path, times)) < 0.005
    assert not blender(export, path)["error"]
    assert snapshot(path.parent) == snapshot(samples.FAIRGROUND)


def test_a_swing_plays_beside_the_slots_of_a_car(blender, tmp_path):
    groove = "&A|no|constant|straight|absolute|0,0,0|13|0,1,0|rock|harmonic|0.5|0,0,0|z|30"
    path = samples.one_part(tmp_path, groove, before=samples.CAR_HEADER)
    before = snapshot(tmp_path)
    blender(load, path)
    assert distance(blender(play), lambda times: game.vertices(path, times)) < 0.005
    assert not blender(export, path)["error"]
    assert snapshot(tmp_path) == before


@needs_corpus
def test_a_real_car_comes_back_unchanged(blender, tmp_path):
    path = writable_copy("c2_car/bigdump.txt", tmp_path / "car")
    before = snapshot(path.parent)
    blender(load, path)
    outcome = blender(export, path)
    assert not outcome["error"]
    assert not problems(outcome, "not-carried")
    assert snapshot(path.parent) == before


def test_a_one_shot_move_is_refused_and_can_be_fixed(blender, tmp_path):
    def door(kit):
        import bpy

        bpy.context.scene.keyferry.format = "groove"
        kit.spin(kit.box("Door"), 2, {0: 0, 24: 90})

    def fix(kit, index):
        return kit.succeed("keyferry.fix", index=index)

    blender(door)
    outcome = blender(export, tmp_path / "door.txt")
    (problem,) = problems(outcome, "groove-one-shot")
    assert (problem["object"], problem["frame"], snapshot(tmp_path)) == ("Door", 24, {})
    assert all(
        it["severity"] != "error"
        for it in blender(fix, outcome["problems"].index(problem))["problems"]
    )


def test_the_panels_settings_reach_the_file_and_come_back(blender, tmp_path):
    def build(kit):
        tree, wheel = kit.box("Tree"), kit.box("Tyre", (2, 0, 0))
        tree.keyferry_groove.lollipop, tree.keyferry_groove.trigger = "y", "distance"
        wheel.keyferry_groove.wheel, wheel.keyferry_groove.spin_slot = "rear-left", 12

    def unset_lollipop(kit):
        import bpy

        tree = bpy.data.objects["TREE.ACT"]
        kit.select(tree)
        was, tree.keyferry_groove.lollipop = tree.keyferry_groove.lollipop, "usual"
        return was, kit.sidebar()["Groove"]

    path = tmp_path / "parts.txt"
    blender(build)
    assert not blender(export, path)["error"]
    tree, wheel = game.grooves_in(path)
    assert tree == ("TREE.ACT", "ylollipop", "distance", None, None)
    assert (wheel[0], wheel[3][3], wheel[4][:3]) == ("RLWHEEL.ACT", 6, ["spin", "controlled", 12])

    def clear(kit):
        kit.clear()

    blender(clear)
    blender(load, path)
    was, panel = blender(unset_lollipop)
    assert (was, panel[:3]) == ("y", ["TREE.ACT", "Runs", "Face Camera"])
    assert not blender(export, path)["error"]
    assert game.grooves_in(path) == [wheel]


def test_a_wheel_steers_the_other_way_and_an_act_opens_alone(blender, tmp_path):
    def build(kit):
        body = kit.box("Body")
        for x, side in ((-1, "left"), (1, "right")):
            wheel = kit.box("Tyre", (x, -2, 0), body).keyferry_groove
            wheel.wheel, wheel.steering = f"rear-{side}", "opposite"

    def reopen(kit, path):
        kit.clear()
        kit.succeed("import_scene.keyferry", filepath=path)
        return kit.play(step=50)

    path = tmp_path / "cart.txt"
    blender(build)
    before = blender(play, 0, 1)
    assert not blender(export, path)["error"]
    steered = [part for *_, part in game.grooves_in(path) if part and part[0] == "rock"]
    assert len(steered) == 2
    path.unlink()
    (act,) = (one for one in tmp_path.iterdir() if one.suffix.lower() == ".act")
    assert distance_between(before, blender(reopen, act)) < 1e-3


def test_a_fix_gives_a_large_part_of_a_car_an_idle_groove(blender, tmp_path):
    def hull(kit, path):
        import bpy

        kit.grid("Hull", 40).parent = kit.box("Body")
        bpy.context.scene.keyferry.format = "groove"
        before = kit.call("export_scene.keyferry_groove", filepath=path, carmageddon="c2")
        codes = [problem["code"] for problem in before["problems"]]
        kit.succeed("keyferry.fix", index=codes.index("groove-large-model"))
        return kit.succeed("keyferry.export_again")

    path = samples.one_part(tmp_path, "&A|no|constant|no|no", before=samples.CAR_HEADER)
    assert not problems(blender(hull, path), "groove-large-model")
    assert "HULL.ACT" in [actor for actor, *_ in game.grooves_in(path)]

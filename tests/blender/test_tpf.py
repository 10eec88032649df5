"""Transport Fever's events and position cases in Blender. The written files are played by plain Lua
and Python.
"""

import shutil

import numpy as np
from blender.harness import problems
from support import EXAMPLES, snapshot
from tpf.game import Model, apart, between, inserted, load

RAILCAR = "content/vehicle/train/railcar/railcar.mdl"


def export(kit, path):
    return kit.succeed("export_scene.keyferry_tpf", filepath=path)


def test_tracks_become_events_and_a_marked_part_gets_its_pair(blender, tmp_path):
    def coach(kit):
        import bpy

        bpy.context.scene.keyferry.format = "tpf"
        door, lamp = kit.box("Door", (2, 1, 0)), kit.box("Lamp", (5, 0, 2))
        kit.spin(door, 2, {0: 0, 24: 100}, "BEZIER")
        played = kit.play([door], step=3)
        kit.select(door)
        kit.succeed("keyferry.tpf_name_event", event="wipers")
        kit.succeed("keyferry.tpf_drive_event", event="wipers", driver="distance")
        lamp.keyferry_tpf.cases = {"back_backward"}
        return played, kit.sidebar()["Events"]

    path = tmp_path / "content/coach.mdl"
    played, panel = blender(coach)
    blender(export, path)
    written = Model(path)
    assert panel == ["wipers", "By Distance", "Make Action an Event"]
    assert sorted(written.named["Lamp"]["animations"]) == [
        "back_backward_parts_off",
        "back_backward_parts_on",
    ]
    assert load(path.with_suffix(".script.lua"))["drivers"] == {"wipers": {"by": "distance"}}
    del written.named["Lamp"]["mesh"]
    assert (
        apart(map(np.array, played["vertices"]), written.vertices("wipers", played["times"]))
        < 0.005
    )


def test_names_are_completed_and_a_slip_is_corrected(blender):
    def slip(kit):
        import bpy

        bpy.context.scene.keyferry.format = "tpf"
        door = kit.box("Door")
        kit.key(door, "location", 0, {0: 0, 24: 1})
        kit.select(door)
        kit.succeed("keyferry.tpf_name_event", event="open_door_left")
        offered = kit.addon("games.tpf")._complete(None, bpy.context, "open left")
        return (
            offered,
            kit.call("keyferry.tpf_name_event", event="x")["error"],
            kit.succeed("keyferry.check"),
        )

    def fix(kit, index):
        import bpy

        kit.succeed("keyferry.fix", index=index)
        return bpy.data.objects["Door"].animation_data.nla_tracks.keys()

    offered, refusal, outcome = blender(slip)
    assert offered == ["open_doors_left", "open_door_left"]
    assert "no loose action" in refusal and not problems(outcome, "tpf-layout")
    assert blender(fix, outcome["problems"].index(problems(outcome, "tpf-unknown-event")[0])) == [
        "open_doors_left"
    ]


def test_a_model_goes_through_blender_and_takes_a_new_event(blender, tmp_path):
    def read(kit, path):
        import bpy

        kit.succeed("import_scene.keyferry", filepath=path)
        objects = bpy.data.objects
        return sorted(objects["door_left"].animation_data.nla_tracks.keys()), list(
            objects["lamp"].keyferry_tpf.cases
        )

    def spin_the_fan(kit):
        import bpy

        kit.spin(bpy.data.objects["fan"], 2, {0: 0, 24: 360})
        kit.select(bpy.data.objects["fan"])
        kit.succeed("keyferry.tpf_name_event", event="forever")

    path = shutil.copytree(EXAMPLES / "railcar", tmp_path / "mod") / RAILCAR
    original, text, before = Model(path), path.read_text(), snapshot(tmp_path / "mod")
    assert blender(read, path) == [["close_doors_left", "open_doors_left"], ["front_forward"]]

    blender(export, tmp_path / "content/copy.mdl")
    copy = Model(tmp_path / "content/copy.mdl")
    assert copy.events == original.events and copy.table["metadata"] == original.table["metadata"]
    assert max(between(original, copy, event, count=5) for event in original.events) < 0.001

    blender(export, path)
    assert snapshot(tmp_path / "mod") == before
    blender(spin_the_fan)
    blender(export, path)
    assert len(inserted(text, path.read_text())) == 8 and list(
        Model(path).named["fan"]["animations"]
    ) == ["forever"]


def test_a_whole_vehicle_takes_its_settings_and_its_parts_from_the_panels(blender, tmp_path):
    def cart(kit, path):
        body = kit.box("Body", (0, 0, 1), size=(4, 2, 1))
        for name, x in (("Fore", 1.5), ("Aft", -1.5)):
            kit.box(name, (x, 0, -0.5), body, (1, 2, 1)).keyferry_tpf.part = "axle"
        options = {"vehicle": True, "carrier": "train", "title": "Ore Cart", "weight": 7.5}
        return kit.succeed("export_scene.keyferry_tpf", filepath=path, **options)

    path = tmp_path / "mod/content/vehicle/train/cart/cart.mdl"
    outcome = blender(cart, path)
    metadata = str(Model(path).table["metadata"])
    assert "Ore Cart" in metadata and "axles" in metadata
    assert not [one for one in problems(outcome, "tpf-assumed") if "weight" in one["advice"]]

"""Made the files beside it, with the add-on of commit 69ce65a in Blender 4.2.

python make.py keyferry-0.1.0.zip FOLDER
"""

import json
import os
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parents[1]))
import kit

archive, folder = sys.argv[1], Path(sys.argv[2]).absolute()
kit.install(archive)
kit.clear()
scene = bpy.context.scene
scene.frame_end = 96
sails = kit.box("Sails", (0, -1, 3), kit.box("Tower"))
kit.spin(sails, 1, {0: 0, 96: 360})
kit.spin(kit.box("Vane", (0, 4, 0)), 2, {0: 0, 96: 720})
sails.keyferry_rvgl.collision, sails.keyferry_rvgl.surface = True, "wood"
door = kit.box("Door", (5, 0, 0))
kit.key(door, "location", 2, {0: 0, 6: 1, 12: 0})
door.keyferry_tree.own_clip = True
kit.select(door)
kit.succeed("keyferry.rvgl_add_effect", kind="spark")
kit.succeed("keyferry.rvgl_add_trigger_box")
bpy.ops.wm.save_as_mainfile(filepath=str(folder / "mill.blend"), compress=True)
kit.succeed("export_scene.keyferry_rvgl", directory=str(folder / "farm"), scope="MOVING")
scene.keyferry_export_rvgl.directory = "//farm"

# Further scenes hold every setting, with each of the first choices of every list.
for turn in range(5):
    other, stored = bpy.data.scenes.new(f"Settings {turn}"), {}
    for group in (name for name in dir(other) if name.startswith("keyferry")):
        owner = getattr(other, group)
        for field in owner.bl_rna.properties[2:]:
            name = field.identifier
            if name.startswith("use_") or field.type in ("POINTER", "COLLECTION"):
                continue
            choices = field.enum_items.keys() if field.type == "ENUM" else None
            plain = {"BOOLEAN": True, "INT": 2, "FLOAT": 0.5, "STRING": "text"}.get(field.type)
            setattr(owner, name, choices[-1 - turn % len(choices)] if choices else plain)
            stored[f"{group}.{name}"] = getattr(owner, name)
    other["stored"] = json.dumps(stored)
bpy.context.preferences.filepaths.save_version = 0
bpy.ops.wm.save_mainfile(compress=True)
os._exit(0)

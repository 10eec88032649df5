"""A machine and a dressed track exported to RVGL from Blender, beside its own glTF exporter."""

import importlib
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import BUILD, ROOT, TOOLS, fastest, ratio, show

PARTS = 16
FRAMES = 240
SCENERY = 2000
STOCK = {"export_animation_mode": "SCENE"}
"""In its default mode the stock exporter leaves what follows a path standing still."""
TRACK = "the dressed track, in CPU time"


def run(folder: Path) -> None:
    python = TOOLS / f"bpy-{os.environ.get('KEYFERRY_BLENDER', '4.5')}/bin/python"
    library = os.environ.get("KEYFERRY_LIBRARY", BUILD / "libkeyferry.so")
    build = [
        sys.executable,
        str(ROOT / "blender_addon/build.py"),
        "--library",
        str(library),
        "--output",
        str(folder),
    ]
    archive = subprocess.run(build, check=True, capture_output=True, text=True).stdout.strip()
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(folder)}
    subprocess.run(
        [python, "-B", __file__, archive, folder],
        check=True,
        stdout=subprocess.DEVNULL,
        env=environment,
    )
    for scene, (ours, stock) in json.loads((folder / "times.json").read_text()).items():
        show(f"{scene}: export_scene.keyferry_rvgl", f"{ours:.3f} s")
        show(f"{scene}: export_scene.gltf", f"{stock:.3f} s")
        ratio(
            f"{scene}: time / the stock exporter's",
            ours / stock,
            at_most=0.3 if scene == TRACK else 1,
        )


def add_box(bpy: Any, location: tuple[float, float, float]) -> Any:
    corners = [(x, y, z) for x in (0, 1) for y in (-0.2, 0.2) for z in (-0.2, 0.2)]
    mesh = bpy.data.meshes.new("Box")
    mesh.from_pydata(
        corners,
        [],
        [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)],
    )
    box = bpy.data.objects.new("Box", mesh)
    box.location = location
    bpy.context.scene.collection.objects.link(box)
    return box


def add_machine(bpy: Any) -> None:
    """A turning hub with five arms of three joints, each swinging on Bezier keys at its
    own pace.
    """
    hub = parent = add_box(bpy, (0, 0, 0))
    for part in range(PARTS):
        box = add_box(bpy, (1, part % 5, 0)) if part else hub
        if part:
            box.parent, parent = hub if part % 3 == 1 else parent, box
        for key, frame in enumerate(range(0, FRAMES + 1, (120, 60, 40)[part % 3])):
            box.rotation_euler[(part + 2) % 3] = key % 2 * math.radians(40 + 3 * part)
            box.keyframe_insert("rotation_euler", frame=frame)
        box.select_set(True)


def cpu_seconds(call: Callable[[], object]) -> float:
    """Of all threads."""
    start = time.process_time()
    call()
    return time.process_time() - start


def time_the_track(bpy: Any, folder: Path) -> list[float]:
    sys.path.insert(0, str(ROOT / "tests/blender"))
    kit, scenes = importlib.import_module("kit"), importlib.import_module("scenes")
    kit.clear()
    scenes.dressed_track(kit)
    exporters = (
        lambda: kit.export_track(str(folder / "dressed")),
        lambda: bpy.ops.export_scene.gltf(filepath=str(folder / "stock.glb"), **STOCK),
    )
    rounds = [[cpu_seconds(export) for export in exporters] for _ in range(2)]
    return [min(own) for own in zip(*rounds, strict=True)]


def inside_blender(archive: str, folder: Path) -> None:
    import bpy

    bpy.ops.extensions.package_install_files(
        filepath=archive, repo="user_default", enable_on_install=True
    )
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 0, FRAMES
    add_machine(bpy)
    exporters = (
        lambda: bpy.ops.export_scene.keyferry_rvgl(
            directory=str(folder / "track"), scope="SELECTION"
        ),
        lambda: bpy.ops.export_scene.gltf(filepath=str(folder / "stock.glb"), use_selection=True),
    )
    times = {}
    for scene, count in (("alone", 0), (f"among {SCENERY} objects", SCENERY)):
        for place in range(count):
            add_box(bpy, (place % 50, place // 50, -5))
        rounds = [[fastest(export, runs=1) for export in exporters] for _ in range(5)]
        times[scene] = [min(own) for own in zip(*rounds, strict=True)]
    times[TRACK] = time_the_track(bpy, folder)
    (folder / "times.json").write_text(json.dumps(times))


if __name__ == "__main__":
    inside_blender(sys.argv[1], Path(sys.argv[2]))
    # The bpy module can hang while Python shuts down.
    os._exit(0)

"""The track that the scene exports to: what it holds, and its world as a backdrop."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ... import scenery
from ...importing.armatures import matrices
from ...importing.materials import make_materials
from ...importing.meshes import Geometry
from ...importing.stand_ins import make_stand_in
from ...library import keyferry
from ...problems import Refusal
from ...records import BACKDROP, entry
from ...timebase import metres_per_unit, typed

MAIN_FILE = "custom_animations.txt"


@dataclass(frozen=True)
class Item:
    """One animation in a track."""

    name: str
    export: str
    """The name of the export that it is part of."""
    export_id: str | None
    id: str | None
    slots: list[int]
    placed: int
    trigger_id: int | None
    is_foreign: bool
    """Keyferry did not write it."""

    @property
    def key(self) -> str:
        return f"{self.export_id or self.export}/{self.id or self.name}"


@dataclass(frozen=True)
class Listing:
    items: list[Item] = field(default_factory=list)
    budgets: list[dict[str, Any]] = field(default_factory=list)
    fault: str = ""


def folder_of(scene: Any) -> Path | None:
    directory = scene.keyferry_export_rvgl.directory
    is_known = directory and (bpy.data.filepath or not directory.startswith("//"))
    return Path(bpy.path.abspath(directory)).absolute() if is_known else None


def listing(folder: Path | None) -> Listing:
    """It is read again only once the track has changed, so that panels can ask for it."""
    if not folder or not folder.is_dir():
        return Listing()
    watched = (folder, folder / "custom", folder / MAIN_FILE)
    return _read(folder, tuple(path.stat().st_mtime_ns for path in watched if path.exists()))


@lru_cache(maxsize=1)
def _read(folder: Path, _changed: tuple[int, ...]) -> Listing:
    try:
        # Asked about a game, the library would fit every slot anew to count its keyframes.
        (found,) = keyferry.info(folder, from_="rvgl", to="glb").json["files"]
    except keyferry.Error as error:
        (found,) = error.report.json["files"]
    errors = [one["message"] for one in found["diagnostics"] if one["severity"] == "error"]
    items = [item for export in found.get("exports", ()) for item in _items(export, False)]
    items += [item for other in found.get("others", ()) for item in _items(other, True)]
    fault = errors[0] if errors and (folder / MAIN_FILE).exists() else ""
    return Listing(items, found.get("budgets", []), fault)


def _items(export: dict[str, Any], is_foreign: bool) -> list[Item]:
    details = export.get("details", {})
    return [
        Item(
            clip["name"],
            export["name"],
            export.get("id"),
            clip.get("id"),
            clip["slots"],
            int(clip["placed"]),
            clip.get("trigger_id"),
            is_foreign,
        )
        for clip in details.get("clips", ())
    ]


def remove(folder: Path, item: Item) -> keyferry.Report:
    clips = [] if item.is_foreign else [item.name]
    return keyferry.remove(folder, item.export, clips=clips, from_="rvgl")


def read_options(scene: Any) -> dict[str, Any]:
    saved = scene.keyferry_export_rvgl
    return {"scale": typed(saved.scale)} if saved.is_property_set("scale") else {}


def show_world(context: Any, folder: Path) -> keyferry.Report:
    """Replaces the backdrop."""
    options = read_options(context.scene) | {"world": True}
    unit = metres_per_unit(context.scene)
    with keyferry.Scene.load(folder, from_="rvgl", up="z", unit=unit, options=options) as scene:
        shown = [
            (index, node.name, geometry)
            for index, node in enumerate(scene.nodes)
            if node.mesh is not None and entry(node.extras, "rvgl").get("world")
            if (geometry := Geometry.of(scene.meshes[node.mesh]))
        ]
        if not shown:
            raise Refusal(
                f"there is no world, {folder.name}.w, in {folder}. Open a track's folder, in levels"
            )
        scenery.remove(BACKDROP)
        with scenery.marked_as(context, BACKDROP):
            points = _add_backdrop(context, folder.name, scene, shown)
    if space := scenery.viewport(context):
        scenery.show_materials(space)
        scenery.bring_into_view(space, points)
    return scene.report


def _add_backdrop(
    context: Any, name: str, scene: keyferry.Scene, shown: list[tuple[int, str, Geometry]]
) -> Any:
    """Returns the corners of its box."""
    collection = bpy.data.collections.new(f"{name} (backdrop)")
    collection.hide_select = True
    context.scene.collection.children.link(collection)
    materials = [made.material for made in make_materials(scene, as_in_game=True)]
    world, points = matrices(scene.sample(None).world), []
    for index, own_name, geometry in shown:
        obj = make_stand_in(geometry, own_name or name, materials)
        obj.matrix_world, obj.hide_select = world[index].T.tolist(), True
        collection.objects.link(obj)
        points.append(geometry.positions @ world[index, :3, :3].T + world[index, :3, 3])
    bpy.data.batch_remove([material for material in materials if not material.users])
    everywhere = np.concatenate(points)
    return np.array([everywhere.min(axis=0), everywhere.max(axis=0)])

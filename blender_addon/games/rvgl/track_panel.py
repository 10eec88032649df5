"""The Track panel, and its buttons."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import StringProperty

from ... import games, identity, scenery, upgrading
from ...exporting.scope import root_of
from ...library import formats
from ...operators.base import Guarded, leave_edit_modes, select_only
from ...operators.imports import import_file
from ...options import PATH_FLAGS
from ...panels import Sidebar, draw_budget, paragraph
from ...problems import Outcome, Problem, Refusal
from ...records import BACKDROP
from . import track


def _outcome(action: str, diagnostics: Any) -> Outcome:
    wording = games.of(formats()["rvgl"]).wording
    return Outcome(action, "rvgl", [Problem.of(found, wording) for found in diagnostics])


class KEYFERRY_OT_rvgl_open_track(Guarded, bpy.types.Operator):
    bl_idname = "keyferry.rvgl_open_track"
    bl_label = "Open Track"
    bl_description = (
        "Choose the track to export to, and show its world as a backdrop that cannot be selected "
        "or exported"
    )
    bl_options = {"UNDO"}
    __annotations__ = {
        "directory": StringProperty(
            name="Folder", subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE"} | PATH_FLAGS
        )
    }

    def invoke(self, context: Any, _event: Any) -> set[str]:
        if folder := track.folder_of(context.scene):
            self.properties.directory = f"{folder}/"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, _context: Any) -> None:
        self.layout.label(text=games.of(formats()["rvgl"]).folder_hint, icon="INFO")

    def run(self, context: Any) -> bool:
        scene, chosen = context.scene, self.properties.directory
        folder = Path(bpy.path.abspath(chosen)).absolute() if chosen else track.folder_of(scene)
        if not folder:
            raise Refusal("Choose the track's folder")
        report = track.show_world(context, folder)
        if upgrading.is_older(scene):
            upgrading.upgrade(scene)
        if folder != track.folder_of(scene):
            scene.keyferry_export_rvgl.directory = str(folder)
        scene.keyferry.format = "rvgl"
        return self.conclude(context, _outcome("open", report.diagnostics), f"Opened {folder.name}")


class KEYFERRY_OT_rvgl_remove_backdrop(Guarded, bpy.types.Operator):
    bl_idname = "keyferry.rvgl_remove_backdrop"
    bl_label = "Remove Backdrop"
    bl_description = "Take the track's world out of this scene"
    bl_options = {"UNDO"}

    def run(self, _context: Any) -> bool:
        scenery.remove(BACKDROP)
        return True


class KEYFERRY_OT_rvgl_detach(Guarded, bpy.types.Operator):
    bl_idname = "keyferry.rvgl_detach"
    bl_label = "Leave Earlier Exports Alone"
    bl_description = (
        "For a copy of a file that is to become other objects: what it has exported so far stays "
        "in the track, and belongs to the original"
    )

    def invoke(self, context: Any, event: Any) -> Any:
        return context.window_manager.invoke_confirm(self, event)

    def run(self, context: Any) -> bool:
        identity.renew(context.scene)
        return True


class _OnItem(Guarded):
    __annotations__ = {
        "item": StringProperty(
            name="Animation", description="Its name in the Track panel", options={"SKIP_SAVE"}
        )
    }

    def found(self, context: Any) -> tuple[Path, track.Item]:
        folder, wanted = track.folder_of(context.scene), self.properties.item
        items = track.listing(folder).items
        matches = [item for item in items if item.key == wanted]
        matches = matches or [item for item in items if item.name == wanted]
        if not folder or len(matches) != 1:
            count = "several animations" if matches else "no animation"
            raise Refusal(f'The track has {count} called "{wanted}"')
        return folder, matches[0]


class KEYFERRY_OT_rvgl_select(_OnItem, bpy.types.Operator):
    bl_idname = "keyferry.rvgl_select"
    bl_label = "Select"
    bl_description = "Select the object that this was exported from"
    bl_options = {"UNDO"}

    def run(self, context: Any) -> bool:
        _, item = self.found(context)
        obj = identity.object_with(context.scene, item.id or "")
        if not obj or obj.name not in context.view_layer.objects:
            raise Refusal(f'"{item.name}" was deleted, or its collection is switched off')
        select_only(context, root_of(obj))
        return True


class KEYFERRY_OT_rvgl_import(_OnItem, bpy.types.Operator):
    bl_idname = "keyferry.rvgl_import"
    bl_label = "Import"
    bl_description = "Bring this into the scene, as objects that you can edit"
    bl_options = {"UNDO"}

    def run(self, context: Any) -> bool:
        folder, item = self.found(context)
        leave_edit_modes(context)
        outcome = Outcome("import", "rvgl")
        options = track.read_options(context.scene) | {"slots": item.slots}
        import_file(context, folder / track.MAIN_FILE, options, outcome)
        return self.conclude(context, outcome, f'Imported "{item.name}"')


class KEYFERRY_OT_rvgl_remove(_OnItem, bpy.types.Operator):
    bl_idname = "keyferry.rvgl_remove"
    bl_label = "Remove from Track"
    bl_description = (
        "Take this out of the track, with the files that nothing else needs. An object that is "
        "still in the scene comes back with the next export"
    )

    def invoke(self, context: Any, event: Any) -> Any:
        return context.window_manager.invoke_confirm(self, event)

    def run(self, context: Any) -> bool:
        folder, item = self.found(context)
        outcome = _outcome("remove", track.remove(folder, item).diagnostics)
        return self.conclude(context, outcome, f'Removed "{item.name}" from {folder.name}')


class KEYFERRY_PT_rvgl_track(Sidebar, bpy.types.Panel):
    bl_label = "Track"
    bl_order = 3
    formats = ("rvgl",)

    def draw(self, context: Any) -> None:
        layout, scene = self.layout, context.scene
        row = layout.row(align=True)
        row.operator("keyferry.rvgl_open_track", text="Open Track...", icon="WORLD")
        if scenery.collection_of(scene, BACKDROP):
            row.operator("keyferry.rvgl_remove_backdrop", text="", icon="X")
        listing = track.listing(track.folder_of(scene))
        if listing.fault:
            paragraph(layout, context, f"The track cannot be read: {listing.fault}", "ERROR")
        column = layout.column(align=True)
        for item in listing.items:
            _draw_item(column.row(align=True), item, item.export_id == scene.keyferry.id)
        column = layout.column(align=True)
        for budget in listing.budgets:
            draw_budget(column, budget)
        if any(item.export_id == scene.keyferry.id for item in listing.items):
            layout.operator("keyferry.rvgl_detach", icon="UNLINKED", emboss=False)


def _draw_item(row: Any, item: track.Item, is_own: bool) -> None:
    notes = [] if is_own or item.is_foreign else [item.export]
    notes += ["not placed"] if not item.placed else []
    text = f"{item.name} ({', '.join(notes)})" if notes else item.name
    row.label(text=text, icon="OBJECT_DATA" if is_own else "FILE", translate=False)
    buttons = {"select": "RESTRICT_SELECT_OFF"} if is_own else {}
    for verb, icon in (buttons | {"import": "IMPORT", "remove": "TRASH"}).items():
        row.operator(f"keyferry.rvgl_{verb}", text="", icon=icon).item = item.key


CLASSES = (
    KEYFERRY_OT_rvgl_open_track,
    KEYFERRY_OT_rvgl_remove_backdrop,
    KEYFERRY_OT_rvgl_detach,
    KEYFERRY_OT_rvgl_select,
    KEYFERRY_OT_rvgl_import,
    KEYFERRY_OT_rvgl_remove,
    KEYFERRY_PT_rvgl_track,
)

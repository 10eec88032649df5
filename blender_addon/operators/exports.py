"""`export_scene.keyferry_<format>`, made for each format in the registry."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, StringProperty

from .. import games, settings
from ..exporting import Export
from ..library import Format
from ..options import PATH_FLAGS
from ..panels import draw_export_settings, draw_options, shown_options
from ..problems import NothingToExport, Outcome, Refusal, counted, distance_text
from ..settings import Request
from ..work import Steps, Stopped
from .base import Lengthy, bones_posed

_HIDDEN = {"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"}


def export(context: Any, request: Request) -> Steps[tuple[Outcome, str]]:
    """Writes the files. Returns the outcome, and what to say if it is good."""
    if not request.destination:
        raise Refusal(f"Choose the {'folder' if request.target.main_file else 'file'} to export to")
    place = Path(request.destination).name
    with bones_posed(context):
        try:
            work = Export(context, request)
        except NothingToExport:
            if emptied := games.of(request.target).export_nothing(context.scene, request):
                return emptied, f"Nothing moves any more, so this scene's objects have left {place}"
            raise
        outcome = yield from work.write("export", request.destination)
    if not bpy.data.filepath and not outcome.with_severity("error"):
        # Saving the file will give it a name, and the next export must still replace this one.
        context.scene.keyferry.export_name = work.name
    worst = max((clip["max_error"] for clip in outcome.clips), default=0.0)
    return (
        outcome,
        f"Exported {counted(len(outcome.clips), 'animation')} to {place}, within "
        f"{distance_text(worst)}",
    )


class _ExportOperator(Lengthy):
    if TYPE_CHECKING:
        target: Format

    def _shared(self) -> list[str]:
        """The properties that the .blend keeps too."""
        return list(settings.export_properties(self.target, set(), "SCENE"))

    def invoke(self, context: Any, _event: Any) -> set[str]:
        own, saved = self.properties, settings.saved(context.scene, self.target)
        is_chosen, scope = own.is_property_set("scope"), own.scope
        _copy(self._shared(), saved, own)
        if not saved.is_property_set("clips"):
            own.clips = games.of(self.target).clip_source(context.scene)
        if is_chosen:
            own.scope = scope
        elif own.clips == "OBJECTS":
            # Something is nearly always selected, and a selection would not keep a track in step.
            own.scope = saved.scope
        elif saved.scope in ("MOVING", "SELECTION"):
            own.scope = "SELECTION" if context.selected_objects else "MOVING"
        own.filepath = self._first_path(
            bpy.path.abspath(getattr(saved, settings.destination_property(self.target)))
        )
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def _first_path(self, saved: str) -> str:
        blend = Path(bpy.data.filepath or "untitled")
        if self.target.main_file:
            return str(Path(saved or blend.parent) / self.target.main_file)
        return saved or str(blend.with_suffix(f".{self.target.extensions[0]}"))

    def _destination(self) -> str:
        own = self.properties
        path = Path(bpy.path.abspath(own.filepath))
        if self.target.main_file:
            names_a_file = path.suffix[1:].lower() in self.target.extensions
            return str(own.directory or (own.filepath and (path.parent if names_a_file else path)))
        return str(own.filepath)

    def steps(self, context: Any) -> Steps[bool]:
        own = self.properties
        # A collection's exporter names its collection and nothing else.
        is_exporter = bool(own.collection) and not own.is_property_set("scope")
        selection = [obj.name for obj in context.selected_objects]
        request = Request.of(context, self.target, own, self._destination(), selection)
        if is_exporter:
            request.scope = "COLLECTION"
        is_kept = bool(request.destination) and not is_exporter
        try:
            return self.conclude(context, *(yield from export(context, request)))
        except (Stopped, GeneratorExit):
            is_kept = False
            raise
        finally:
            # Also after an error, so that the sidebar's Fix and Check go on from these settings.
            if is_kept:
                self._keep_settings(context, request)

    def _keep_settings(self, context: Any, request: Request) -> None:
        saved = settings.saved(context.scene, self.target)
        _copy(self._shared(), self.properties, saved)
        saved.scope = request.scope
        if request.clips != settings.clip_source(context.scene, self.target, saved):
            saved.clips = request.clips
        setattr(saved, settings.destination_property(self.target), request.destination)
        context.scene.keyferry.format = self.target.name

    def draw(self, context: Any) -> None:
        layout = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        in_dialog = context.space_data.type == "FILE_BROWSER"
        if in_dialog and self.target.main_file:
            layout.label(text=games.of(self.target).folder_hint, icon="INFO")
        draw_export_settings(layout, context, self.properties, self.target, with_scope=in_dialog)
        if not shown_options(self.target):
            return
        header, body = layout.panel(f"keyferry_{self.target.name}_options")
        header.label(text="Options")
        if body:
            draw_options(body, self.properties, self.target)


def _copy(names: list[str], source: Any, target: Any) -> None:
    """Unset properties stay unset, since that is what leaves an option to the library."""
    for name in names:
        if source.is_property_set(name):
            setattr(target, name, getattr(source, name))
        else:
            target.property_unset(name)


def operator_for(target: Format) -> type:
    patterns = ";".join(f"*.{extension}" for extension in target.extensions)
    properties = settings.export_properties(target, set(), "SCENE") | {
        "filepath": StringProperty(name="File", subtype="FILE_PATH", options=_HIDDEN | PATH_FLAGS),
        "filter_glob": StringProperty(default=patterns, options=_HIDDEN),
        # A folder's main file is merged into, never overwritten.
        "check_existing": BoolProperty(default=not target.main_file, options=_HIDDEN),
    }
    if target.main_file:
        properties["directory"] = StringProperty(
            name="Folder", subtype="DIR_PATH", options=_HIDDEN | PATH_FLAGS
        )
    return type(
        f"EXPORT_SCENE_OT_keyferry_{target.name}",
        (_ExportOperator, bpy.types.Operator),
        {
            "bl_idname": f"export_scene.keyferry_{target.name}",
            "bl_label": f"Export {target.short_title}",
            "bl_description": f"Export objects and their animation as {target.title}",
            "bl_options": {"PRESET"},
            "target": target,
            "__annotations__": properties,
        },
    )

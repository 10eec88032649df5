"""Export settings. A format's dialog and its settings in the .blend share one set of properties."""

import json
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from . import games, options
from .library import Format, formats
from .options import PATH_FLAGS
from .problems import Refusal
from .registration import add_classes, add_settings
from .timebase import typed

_SCOPES = [
    ("MOVING", "What Moves", "Every object that moves, with its parents and their children"),
    ("SELECTION", "Selection", "The selected objects and their children"),
    ("COLLECTION", "Collection", "The objects of one collection"),
    ("SCENE", "Whole Scene", "Every object, moving or not"),
]
_SCOPE = {"name": "Objects", "description": "Which objects to export", "items": _SCOPES}
_CLIP_SOURCES = [
    ("SCENE", "Scene Range", "One animation: what plays from the scene's first frame to its last"),
    ("ACTIONS", "Actions", "One animation for each action of the objects"),
    (
        "NLA",
        "NLA Tracks",
        "One animation for each track name; tracks of the same name play together",
    ),
    ("MARKERS", "Markers", "One animation from each timeline marker to the next"),
]
_TOLERANCE = (
    "How far, in metres, any point may stray from your animation. Larger needs fewer keyframes. "
    "0 chooses a thousandth of the model's size"
)


def destination_property(target: Format) -> str:
    return "directory" if target.main_file else "filepath"


def export_properties(
    target: Format, flags: set[str], scope: str, can_browse: bool = False
) -> dict[str, Any]:
    # Presets leave these out.
    of_this_file = flags | {"SKIP_SAVE"}
    made = {
        "scope": EnumProperty(**_SCOPE, default=scope, options=of_this_file),
        "collection": StringProperty(
            name="Collection", description="The collection to export", options=of_this_file
        ),
        "clips": EnumProperty(
            name="Animation",
            description="Where the animations come from",
            items=_CLIP_SOURCES,
            options=flags,
        ),
        "tolerance": FloatProperty(
            name="Tolerance (m)",
            description=_TOLERANCE,
            min=0,
            soft_max=1,
            step=0.1,
            precision=4,
            options=flags,
        ),
    }
    for option in write_options(target):
        made |= option.properties(flags, can_browse)
    return made


def write_options(target: Format) -> list[options.Option]:
    # An option that shares a name with one of the add-on's own cannot be told from it.
    taken = {"scope", "collection", "clips", "tolerance", "directory", "filepath", "selection"}
    return [option for option in _options(target, target.write_options) if option.name not in taken]


def read_options(source: Format) -> list[options.Option]:
    return _options(source, source.read_options)


def _options(owner: Format, schemas: dict[str, Any]) -> list[options.Option]:
    return options.options_of(schemas, games.of(owner).wording)


def clip_source(scene: Any, target: Format, owner: Any) -> str:
    return str(
        owner.clips if owner.is_property_set("clips") else games.of(target).clip_source(scene)
    )


def saved(scene: Any, target: Format) -> Any:
    """The settings that the .blend keeps for exports to a format."""
    return getattr(scene, f"keyferry_export_{target.name}")


def current_format(scene: Any) -> Format:
    """The format that the sidebar is set to."""
    return formats()[scene.keyferry.format]


def remember_selection(context: Any, settings: Any) -> None:
    settings.selection = json.dumps([obj.name for obj in context.selected_objects])


def remembered_selection(settings: Any) -> list[str]:
    return list(json.loads(settings.selection or "[]"))


@dataclass
class Request:
    """One export, as asked for by a dialog, a script or the sidebar."""

    target: Format
    destination: str
    scope: str
    selection: list[str]
    collection: str
    clips: str
    tolerance: float | None
    options: dict[str, Any]

    @staticmethod
    def of(
        context: Any, target: Format, owner: Any, destination: str, selection: list[str]
    ) -> "Request":
        return Request(
            target,
            _resolved(destination, target) if destination else "",
            owner.scope,
            selection,
            owner.collection,
            clip_source(context.scene, target, owner),
            typed(owner.tolerance) or None,
            options.values(write_options(target), owner),
        )

    @staticmethod
    def of_sidebar(context: Any) -> "Request":
        """The selection is the remembered one, since visiting a problem selects its object."""
        target = current_format(context.scene)
        settings = saved(context.scene, target)
        if settings.scope == "SELECTION" and not remembered_selection(settings):
            remember_selection(context, settings)
        destination = getattr(settings, destination_property(target))
        return Request.of(context, target, settings, destination, remembered_selection(settings))


def _resolved(destination: str, target: Format) -> str:
    """The absolute path, with the format's extension."""
    if destination.startswith("//") and not bpy.data.filepath:
        raise Refusal(
            f"{destination} lies beside the .blend, which is not saved yet. Save it first"
        )
    path = Path(bpy.path.abspath(destination)).absolute()
    is_complete = target.main_file or path.suffix[1:].lower() in target.extensions or path.is_dir()
    return str(path) if is_complete else f"{path}.{target.extensions[0]}"


def _scope_changed(settings: Any, context: Any) -> None:
    remember_selection(context, settings)


def _saved_group(target: Format) -> type:
    place = {
        "name": "Folder" if target.main_file else "File",
        "description": f"The folder that holds {target.main_file}"
        if target.main_file
        else "The file to write",
        "subtype": "DIR_PATH" if target.main_file else "FILE_PATH",
    }
    properties = export_properties(target, set(), "MOVING", can_browse=True) | {
        destination_property(target): StringProperty(**place, options=PATH_FLAGS),
        "scope": EnumProperty(**_SCOPE, options=set(), update=_scope_changed),
        "selection": StringProperty(options={"HIDDEN"}),
    }
    return type(
        f"KeyferryExport_{target.name}", (bpy.types.PropertyGroup,), {"__annotations__": properties}
    )


@cache
def _format_items() -> list[tuple[str, str, str, int]]:
    """A .blend stores the number, so it comes from the name and not from the order of
    the registry.
    """
    number = {name: int.from_bytes(name.encode(), "little") % 8_388_593 for name in formats()}
    return [(name, target.title, "", number[name]) for name, target in formats().items()]


def _scene_group() -> type:
    default = "rvgl" if "rvgl" in formats() else next(iter(formats()))
    properties = {
        "format": EnumProperty(
            name="Format",
            description="The game or file to export to",
            items=_format_items(),
            default=default,
        ),
        "clip_name": StringProperty(
            name="Name",
            description="What the scene's animation is called in the export. Exporting under "
            "the same name "
            "replaces the earlier export. Empty takes the name of the first object that moves",
        ),
        "all_budgets": BoolProperty(
            name="Show All",
            description="List every animation, not only those nearest to a limit",
            options=set(),
        ),
        "export_name": StringProperty(options={"HIDDEN"}),
    }
    return type("KeyferryScene", (bpy.types.PropertyGroup,), {"__annotations__": properties})


def _own_clip_changed(settings: Any, context: Any) -> None:
    if not settings.is_property_set("frame_start"):
        settings.frame_start = context.scene.frame_start


class KeyferryObject(bpy.types.PropertyGroup):
    __annotations__ = {
        "own_clip": BoolProperty(
            name="Separate Animation",
            description="Export this object and its children as an animation of their own, "
            "which ends at "
            "their last key, apart from the rest of the scene",
            options=set(),
            update=_own_clip_changed,
        ),
        "frame_start": IntProperty(
            name="Start", description="The first frame of this animation", options=set()
        ),
    }


def register(stack: ExitStack) -> None:
    groups = [
        (bpy.types.Scene, "keyferry", _scene_group()),
        (bpy.types.Object, "keyferry_tree", KeyferryObject),
    ]
    groups += [
        (bpy.types.Scene, f"keyferry_export_{name}", _saved_group(target))
        for name, target in formats().items()
    ]
    for owner, name, group in groups:
        add_classes(stack, group)
        add_settings(stack, owner, name, group)

"""Export settings. A format's dialog and its settings in the .blend share one set of properties."""

import json
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from . import games, identity, options, upgrading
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
# A .blend stores the numbers.
_CLIP_SOURCES = [
    (
        "OBJECTS",
        "Each Object",
        "One animation for each tree of objects, as long as its own loop",
        4,
    ),
    (
        "SCENE",
        "Scene Range",
        "One animation: what plays from the scene's first frame to its last",
        0,
    ),
    ("ACTIONS", "Actions", "One animation for each action of the objects", 1),
    ("NLA", "NLA Tracks", "One animation for each track name; namesakes play together", 2),
    ("MARKERS", "Markers", "One animation from each timeline marker to the next", 3),
]
_TOLERANCE = (
    "How far, in metres, any point may stray from your animation. Larger needs fewer keyframes"
)
_LOOKS = [
    ("GHOST", "Ghost", "Blue and see-through, to compare the motion"),
    ("GAME", "Game Look", "With the exported colours, shading and textures"),
]
_PLACES = [
    ("BESIDE", "Beside", "Next to the active object, within view"),
    ("IN_PLACE", "In Place", "Where it will stand in the game, over your own objects"),
]


def _tolerance(automatic: str, flags: set[str]) -> Any:
    return FloatProperty(
        name="Tolerance (m)",
        description=f"{_TOLERANCE}. {automatic}",
        min=0,
        soft_max=1,
        step=0.1,
        precision=4,
        options=flags,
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
            default="SCENE",
            options=flags,
        ),
        "tolerance": _tolerance("0 suits each part's size and travel", flags),
    }
    for option in write_options(target):
        made |= option.properties(flags, can_browse)
    return made


def write_options(target: Format) -> list[options.Option]:
    # An option that shares a name with one of the add-on's own cannot be told from it.
    taken = {"scope", "collection", "clips", "tolerance", "directory", "filepath", "selection"}
    schemas = {**target.write_options, **games.of(target).further_options}
    return [option for option in _options(target, schemas) if option.name not in taken]


def read_options(source: Format) -> list[options.Option]:
    return _options(source, source.read_options)


def _options(owner: Format, schemas: dict[str, Any]) -> list[options.Option]:
    return options.options_of(schemas, games.of(owner).wording)


def clip_source(scene: Any, target: Format, owner: Any) -> str:
    """`owner` is the sidebar's settings, or an operator's."""
    if owner.is_property_set("clips"):
        return str(owner.clips)
    game = games.of(target)
    is_sidebar = owner == saved(scene, target)
    return game.clip_source(scene) if is_sidebar else game.script_clip_source(scene)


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
        if upgrading.is_older(context.scene):
            upgrading.upgrade(context.scene)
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
        names = identity.present_names(context.scene, remembered_selection(settings))
        if names != remembered_selection(settings):
            settings.selection = json.dumps(names)
        return Request.of(context, target, settings, destination, names)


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


def _folder_changed(settings: Any, _context: Any) -> None:
    upgrading.mark_current(settings.id_data)


def _saved_group(target: Format) -> type:
    place = {
        "name": "Folder" if target.main_file else "File",
        "description": f"The folder that holds {target.main_file}"
        if target.main_file
        else "The file to write",
        "subtype": "DIR_PATH" if target.main_file else "FILE_PATH",
    }
    changed = _folder_changed if target.name == "rvgl" else lambda _settings, _context: None
    properties = export_properties(target, set(), "MOVING", can_browse=True) | {
        destination_property(target): StringProperty(**place, options=PATH_FLAGS, update=changed),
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


def _id_properties() -> dict[str, Any]:
    """The id, and the name that its owner had when it was stored, which a duplicate has not."""
    return {name: StringProperty(options={"HIDDEN"}) for name in ("id", "id_owner")}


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
            description="What the scene's animation is called in the export. Empty takes the name "
            "of the first object that moves",
        ),
        "all_budgets": BoolProperty(
            name="Show All",
            description="List every animation, not only those nearest to a limit",
            options=set(),
        ),
        "preview_look": EnumProperty(name="Preview", items=_LOOKS, options=set()),
        "preview_place": EnumProperty(name="Place", items=_PLACES, options=set()),
        "export_name": StringProperty(options={"HIDDEN"}),
        "former_name": StringProperty(options={"HIDDEN"}),
        "version": IntProperty(options={"HIDDEN"}),
        **_id_properties(),
    }
    return type("KeyferryScene", (bpy.types.PropertyGroup,), {"__annotations__": properties})


def _own_clip_changed(settings: Any, context: Any) -> None:
    if not settings.is_property_set("frame_start"):
        settings.frame_start = context.scene.frame_start


def _frame_switch(name: str, label: str, description: str) -> Any:
    """It stores nothing, and shows whether the frame `name` is set."""

    def put(settings: Any, is_on: bool) -> None:
        if not is_on:
            settings.property_unset(name)
        elif not settings.is_property_set(name):
            setattr(settings, name, getattr(bpy.context.scene, name))

    return BoolProperty(
        name=label,
        description=description,
        options=set(),
        get=lambda settings: settings.is_property_set(name),
        set=put,
    )


class KeyferryObject(bpy.types.PropertyGroup):
    __annotations__ = {
        "own_clip": BoolProperty(
            name="Separate Animation",
            description="Export this object and its children as an animation of their own, as "
            "long as their own loop, apart from the rest of the scene",
            options=set(),
            update=_own_clip_changed,
        ),
        "frame_start": IntProperty(
            name="Start", description="The first frame of this animation", options=set()
        ),
        "frame_end": IntProperty(
            name="End", description="The last frame of this animation", options=set()
        ),
        "use_start": _frame_switch("frame_start", "Start", "Otherwise it starts with the scene"),
        "use_end": _frame_switch(
            "frame_end", "End", "Otherwise it ends at its last key, or where it repeats"
        ),
        "tolerance": _tolerance("0 takes the export's", set()),
        **_id_properties(),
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

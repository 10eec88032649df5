"""What a format needs beyond the generic import and export: one module here, with a `GAME` in it.

A format without a module still gets its operators, dialog and sidebar from the library's registry.
"""

import importlib
import pkgutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy

from ..library import Format, formats, keyferry
from ..problems import Fix, Outcome, Problem, last_outcome
from ..records import ClipRecord, Extras
from ..registration import add_classes, add_settings
from ..timebase import Timebase
from ..wording import Wording

if TYPE_CHECKING:
    from ..exporting import Export
    from ..exporting.clips import Clip
    from ..exporting.parts import Part
    from ..exporting.scope import Movers
    from ..exporting.surfaces import Styling
    from ..settings import Request

_STILLS_A_SECOND = 12


class Game:
    """The hooks of one game. `extras` is always the whole content of `extras.keyferry`, edited in
    place.
    """

    formats: tuple[str, ...] = ()
    """Their names in the library's registry."""
    classes: tuple[type, ...] = ()
    """Property groups, operators and panels, in the order to register them."""
    settings: Mapping[str, type] = {}
    """Groups among `classes`, by the Blender type that gets them as `keyferry_<module>`:
    `{"Object": PartSettings}`.
    """
    hidden_options: frozenset[str] = frozenset()
    """Write options that only scripts see, because a panel offers the same."""
    further_options: Mapping[str, Any] = {}
    """The schemas of edits that any export can make, where this game's artists need them."""
    place_options: frozenset[str] = frozenset()
    """Write options about files at the destination. The preview, which writes into an empty folder,
    goes without.
    """
    wording = Wording()
    fixes: Mapping[str, Fix] = {}
    """By diagnostic code, or by an `option=value` that a diagnostic advises."""
    folder_hint = "Open the folder to export into"
    """Shown in the dialog of a format that lives in a folder."""
    usual_folder = ""
    """Folders that the game wants around a file, as `res/models/model`. The preview writes under
    them.
    """
    is_whole_model = False
    """A file holds a whole model, not the moving parts of a level, so what stands still belongs in
    it too.
    """
    clip_per_tree = False
    """Each imported clip plays a tree of its own, at the same time as the others."""
    has_skins = True
    has_morphs = True
    further_extensions: tuple[str, ...] = ()
    """Of files that can be imported, besides those that the format writes."""

    def clip_source(self, scene: Any) -> str:
        """Where clips come from until the artist chooses: `OBJECTS`, `SCENE`, `ACTIONS`, `NLA` or
        `MARKERS`.
        """
        return "SCENE"

    def script_clip_source(self, scene: Any) -> str:
        """The same for a script or a collection's exporter."""
        return self.clip_source(scene)

    def furnish(self, scratch: Path, destination: str) -> None:
        """Makes the place of a preview look enough like the artist's `destination` to get the same
        advice.
        """

    def companions(self, scene: Any, request: "Request", objects: list[Any]) -> Iterable[Any]:
        """Further objects that an export of these needs."""
        return ()

    def changing_effects(self, objects: list[Any], movers: "Movers") -> Iterable[Any]:
        """The lamps and the like for whose sake What Moves takes a tree that stands still."""
        return ()

    def is_collider(self, obj: Any) -> bool:
        """Whether a mesh is of use to the game even if it is disabled in renders."""
        return False

    def turn_of(self, obj: Any) -> Any:
        """A matrix from the axes that the game wants an object's node to have, to its own."""
        return None

    def styling(self, mesh: Any) -> "Styling | None":
        """What a mesh's attributes say about its faces in this game."""
        return None

    def shape_rate(self, request: "Request", clip: "Clip") -> float:
        """Still meshes a second for those that change; 0 if the game cannot show that."""
        return _STILLS_A_SECOND if self.has_morphs else 0

    def export_clips(self, export: "Export", clips: list["Clip"]) -> list["Clip"]:
        """Edits or replaces the clips found in the scene, before they are sampled."""
        return clips

    def exported_name(self, clip_name: str) -> str:
        """What the game's rules rename a clip to, so that later diagnostics are traced
        back to it.
        """
        return clip_name

    def export_part(
        self, scene: Any, request: "Request", part: "Part", clips: list["Clip"], extras: Extras
    ) -> None:
        """Adds to a node's extras what only an export to this game needs."""

    def export_options(self, export: "Export", options: dict[str, Any]) -> None:
        """Adds write options that come from the game's panels."""

    def check(self, export: "Export") -> Iterable[Problem]:
        """Problems that only Blender can see."""
        return ()

    def export_nothing(self, scene: Any, request: "Request") -> Outcome | None:
        """Takes the scene's earlier export back, if the game's files follow the scene."""
        return None

    def exported(self, export: "Export") -> None:
        """Runs once the artist's files are written."""

    def left_out(self, path: Path, scene: keyferry.Scene) -> Iterable[Problem]:
        """Notes on what lies beside an imported file and is not imported."""
        return ()

    def import_clip(self, scene: Any, clip: ClipRecord, actions: list[Any]) -> None:
        """Runs once a clip's actions are made, before the record is kept on them."""

    def repeat(self, clip: ClipRecord, root: Extras) -> str | None:
        """How an imported clip goes on after its end: `REPEAT`, `MIRROR` or not at all."""
        return None

    # The hooks below run for every format, so that one game's settings ride along in a glTF file.

    def has_effects(self, obj: Any) -> bool:
        """Whether an object without a mesh can still be seen or heard."""
        return False

    def export_node(self, owner: Any, extras: Extras, timebases: dict[str, Timebase]) -> None:
        """Puts the settings of an object or a pose bone into its extras. `timebases` are its
        clips', by name.
        """

    def import_node(self, owner: Any, extras: Extras, timebase: Timebase) -> None:
        """Moves extras into the settings of an object or a pose bone. What is left is kept for the
        next export.
        """

    def export_material(self, material: Any, extras: Extras) -> None:
        """As `export_node`."""

    def import_material(self, material: Any, extras: Extras) -> None:
        """As `import_node`."""


@cache
def _by_module() -> dict[str, Game]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    found = {name: importlib.import_module(f".{name}", __name__).GAME for name in names}
    return {name: game for name, game in found.items() if formats().keys() & set(game.formats)}


def every() -> Iterable[Game]:
    return _by_module().values()


def of(target: Format) -> Game:
    return next((game for game in every() if target.name in game.formats), Game())


def _accept_error(context: Any, problem: Problem) -> None:
    saved_settings(context).tolerance = problem.with_room


def _take_whole_scene(context: Any, _problem: Problem) -> None:
    saved_settings(context).scope = "SCENE"


_SHARED_FIXES = {
    "still-objects": Fix("Export Whole Scene", _take_whole_scene),
    "tolerance-exceeded": Fix(
        "Raise Tolerance", _accept_error, lambda _context, problem: bool(problem.distance)
    ),
}


def saved_settings(context: Any) -> Any:
    """The export settings of the sidebar's format. Each write option is a property of it."""
    return getattr(context.scene, f"keyferry_export_{context.scene.keyferry.format}")


def fix_for(context: Any, problem: Problem) -> Fix | None:
    """The fix that the sidebar's format offers for a listed problem. It cannot mend an export to
    another format.
    """
    if (outcome := last_outcome(context)) and outcome.format != context.scene.keyferry.format:
        return None
    fixes = {**_SHARED_FIXES, **of(formats()[context.scene.keyferry.format]).fixes}
    keys = [problem.code, *(f"{option}={value}" for option, value in problem.advice.items())]
    fix = next((fixes[key] for key in keys if key in fixes), None)
    return fix if fix and fix.offered(context, problem) else None


def register(stack: ExitStack) -> None:
    for name, game in _by_module().items():
        add_classes(stack, *game.classes)
        for owner, group in game.settings.items():
            add_settings(stack, getattr(bpy.types, owner), f"keyferry_{name}", group)

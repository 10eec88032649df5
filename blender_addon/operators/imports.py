"""`import_scene.keyferry`, for every format."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, StringProperty

from .. import games, options, settings
from ..importing import import_scene
from ..library import Format, formats, keyferry
from ..options import PATH_FLAGS
from ..problems import Outcome, Problem, Refusal, counted
from ..timebase import metres_per_unit
from ..wording import Wording
from .base import Guarded, leave_edit_modes

_HIDDEN = {"HIDDEN", "SKIP_SAVE"}


def _read_options(sources: list[Format]) -> list[options.Option]:
    return list(
        {
            option.name: option for source in sources for option in settings.read_options(source)
        }.values()
    )


class _ImportOperator(Guarded):
    def invoke(self, context: Any, _event: Any) -> set[str]:
        if self.properties.is_property_set("filepath"):
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, _context: Any) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for option in _read_options(_formats_of(Path(self.properties.filepath))):
            option.draw(self.layout, self.properties)

    def _paths(self) -> list[Path]:
        own = self.properties
        paths = [str(Path(own.directory, file.name)) for file in own.files if file.name] or [
            own.filepath or own.directory
        ]
        if not paths[0]:
            raise Refusal("Choose the file to import")
        return [Path(bpy.path.abspath(path)) for path in paths]

    def run(self, context: Any) -> bool:
        paths, outcome, imported = self._paths(), Outcome("import", ""), 0
        leave_edit_modes(context)
        chosen = options.values(_read_options(list(formats().values())), self.properties)
        for path in paths:
            imported += import_file(context, path, chosen, outcome)
        self.conclude(
            context,
            outcome,
            f"Imported {paths[0].name if len(paths) == 1 else counted(len(paths), 'file')}",
        )
        return imported > 0


def import_file(context: Any, path: Path, chosen: dict[str, Any], outcome: Outcome) -> bool:
    """Adds what it finds to `outcome`, and says whether the file could be read."""
    try:
        unit = metres_per_unit(context.scene)
        scene = keyferry.Scene.load(path, up="z", unit=unit, options=chosen)
    except keyferry.Error as error:
        # The format of a file that cannot be read is a guess.
        likely = _formats_of(path)
        wording = games.of(likely[0]).wording if likely else Wording()
        outcome.problems += [Problem.of(found, wording) for found in error.report.diagnostics]
        return False
    with scene:
        source = formats()[str(scene.report.files[0].format)]
        game = games.of(source)
        name = path.parent.name if path.name.lower() == source.main_file else path.stem
        outcome.format = source.name
        outcome.problems += [Problem.of(found, game.wording) for found in scene.report.diagnostics]
        outcome.problems += import_scene(context, name, scene, source)
        outcome.problems += game.left_out(path, scene)
    return True


def extensions_of(source: Format) -> list[str]:
    return [*source.extensions, *games.of(source).further_extensions]


def _formats_of(path: Path) -> list[Format]:
    extension = path.suffix[1:].lower()
    return [source for source in formats().values() if extension in extensions_of(source)]


def operator() -> type:
    extensions = dict.fromkeys(
        extension for source in formats().values() for extension in extensions_of(source)
    )
    properties = {
        "filepath": StringProperty(name="File", subtype="FILE_PATH", options=_HIDDEN | PATH_FLAGS),
        "directory": StringProperty(subtype="DIR_PATH", options=_HIDDEN | PATH_FLAGS),
        "files": CollectionProperty(type=bpy.types.OperatorFileListElement, options=_HIDDEN),
        "filter_glob": StringProperty(
            default=";".join(f"*.{one}" for one in extensions), options={"HIDDEN"}
        ),
    }
    for option in _read_options(list(formats().values())):
        properties |= option.properties({"SKIP_SAVE"}, can_browse=False)
    return type(
        "IMPORT_SCENE_OT_keyferry",
        (_ImportOperator, bpy.types.Operator),
        {
            "bl_idname": "import_scene.keyferry",
            "bl_label": "Import Game Animation",
            "bl_description": (
                "Import a game's models with their animation, as curves that you can edit"
            ),
            "bl_options": {"UNDO"},
            "__annotations__": properties,
        },
    )

"""Samples the scene for the library's builder, and has the library write it."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import bpy

from .. import games
from ..identity import Ids
from ..library import keyferry
from ..problems import Outcome, Problem, counted
from ..settings import Request
from ..timebase import Timebase
from ..wording import in_frames
from ..work import Progress, Steps, in_background
from . import losses
from .clips import Clip, blocks_of, clips_of, split_by_loops
from .parts import Part, parts_of
from .sampling import SAMPLING_DONE, Sampling
from .scope import Movers, armature_of, objects_in, root_of, still_meshes


class Export:
    """One export of a scene. It leaves the frame, the selection and the data as it found them."""

    def __init__(self, context: Any, request: Request) -> None:
        self.scene, self.request = context.scene, request
        self._game = games.of(request.target)
        self._movers = Movers()
        self.objects = objects_in(self.scene, request, self._movers)
        self._parts = parts_of(self.objects, self._movers)
        if bpy.app.handlers.frame_change_pre or bpy.app.handlers.frame_change_post:
            # A script that runs on every frame can move anything.
            for part in self._parts:
                part.may_move = True
        for part in self._parts:
            part.turn = None if part.bone else self._game.turn_of(part.object)
        self.ids = Ids(self.scene)
        self.problems: list[Problem] = []
        self.clips = self._find_clips()
        for clip in self.clips:
            clip.shape_rate = self._game.shape_rate(request, clip)
        self.clips = self._game.export_clips(self, self.clips)
        self._choose_reshaped_parts()
        self.problems += self._game.check(self)
        if request.clips == "NLA":
            self.problems += losses.of_loose_actions(blocks_of(self._parts))
        if self._game.is_whole_model and request.scope == "MOVING":
            self._warn_of_still_objects()

    def _find_clips(self) -> list[Clip]:
        dependencies = self._movers.dependencies
        clips = clips_of(self.scene, self._parts, self.request.clips, dependencies)
        if self.request.clips != "OBJECTS" or not self._game.clip_per_tree:
            return clips
        return [own for clip in clips for own in split_by_loops(self.scene, clip, dependencies)]

    def _choose_reshaped_parts(self) -> None:
        """Taking a mesh shape by shape costs it its skin and its shape keys, which is worth it
        only where the game has neither.
        """
        flipped = {part for clip in self.clips if clip.shape_rate for part in clip.parts}
        for part in self._parts:
            if not part.bone and self._movers.changes_shape(part.object):
                is_rigged = armature_of(part.object) or part.shape_keys
                if not is_rigged or (part in flipped and not self._game.has_skins):
                    part.is_reshaped, part.shape_keys = True, None
                else:
                    part.loses_shapes = True

    def _warn_of_still_objects(self) -> None:
        if still := still_meshes(self.scene, self.objects):
            others = f" and {counted(len(still) - 1, 'other object')}" if still[1:] else ""
            message = f'What Moves leaves out "{still[0].name}"{others}'
            help_text = "if the model has parts that stand still, set Objects to Whole Scene"
            self.problems.append(
                Problem("still-objects", "warning", message, help_text, still[0].name)
            )

    @property
    def name(self) -> str:
        """What this export is called in a game's files."""
        return str(
            self.scene.keyferry.export_name
            or Path(bpy.data.filepath).stem
            or root_of(self.objects[0]).name
        )

    def scratch_destination(self, folder: Path) -> str:
        """A place under `folder` that is laid out as the format wants, for exports that are not
        kept.
        """
        target = self.request.target
        name = Path(self.request.destination).name or (
            "track" if target.main_file else target.file_name
        )
        scratch = folder.joinpath(*self._game.usual_folder.split("/"), name)
        self._game.furnish(scratch, self.request.destination)
        return str(scratch)

    def write(self, action: str, destination: str) -> Steps[Outcome]:
        """Exports to `destination`. The action `check` does all of that but the writing."""
        options = dict(self.request.options)
        self._game.export_options(self, options)
        dependencies = self._movers.dependencies
        sampling = Sampling(
            self.scene, self.request, self._parts, self.clips, dependencies, self.problems
        )
        diagnostics: list[keyferry.Diagnostic] = []
        try:
            with (yield from sampling.build()) as scene:
                diagnostics += scene.report.diagnostics
                report = yield from self._write(scene, action, destination, options)
        except keyferry.Error as error:
            report = error.report
        diagnostics += report.diagnostics
        outcome = Outcome(
            action,
            self.request.target.name,
            self.problems + [self._placed(diagnostic) for diagnostic in diagnostics],
            [asdict(clip) for clip in report.clips],
            [str(path) for path in report.outputs],
        )
        if action == "export" and not outcome.with_severity("error"):
            self._game.exported(self)
        return outcome

    def _write(
        self, scene: keyferry.Scene, action: str, destination: str, options: dict[str, Any]
    ) -> Steps[keyferry.Report]:
        has_failed = any(problem.severity == "error" for problem in self.problems)
        settings: dict[str, Any] = {
            "to": self.request.target.name,
            "name": self.name,
            "tolerance": self.request.tolerance,
            "dry_run": action == "check" or has_failed,
            "options": options,
        }
        progress = Progress(SAMPLING_DONE + 0.05, "Fitting and measuring")
        yield progress
        return (
            yield from in_background(
                lambda go_on: scene.write(destination, progress=go_on, **settings),
                progress,
                is_final=action == "export",
            )
        )

    def clips_called(self, name: str | None) -> list[Clip]:
        """The clips that have this name in Blender or in the export."""
        return [
            clip
            for clip in self.clips
            if name and name in (clip.name, self._game.exported_name(clip.name))
        ]

    def _placed(self, diagnostic: keyferry.Diagnostic) -> Problem:
        """Ties a diagnostic to its object and frame."""
        # Without a destination the lines are those of a scratch file, which the artist cannot open.
        problem = Problem.of(
            diagnostic if self.request.destination else replace(diagnostic, location=None),
            self._game.wording,
        )
        clip, part = self._place_of(diagnostic)
        if part:
            problem.object = part.in_scene.name
            problem.bone = None if part.instancer else part.bone
        elif clip and clip.root and diagnostic.clip:
            problem.object = (clip.parts[0].in_scene if clip.is_branch else clip.root).name
        if clip:
            timebase = Timebase.of(self.scene, clip.start)
            if diagnostic.time is not None:
                problem.frame = timebase.frame(diagnostic.time)
            is_named = self.request.clips not in ("SCENE", "OBJECTS")
            problem.message = in_frames(problem.message, timebase, None if is_named else clip.name)
        return problem

    def _place_of(self, diagnostic: keyferry.Diagnostic) -> tuple[Clip | None, Part | None]:
        clips = self.clips_called(diagnostic.clip) or self.clips
        found = (
            (clip, part) for clip in clips for part in clip.parts if part.name == diagnostic.object
        )
        return next(found, (clips[0] if clips else None, None))

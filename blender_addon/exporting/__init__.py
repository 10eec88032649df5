"""Samples the scene for the library's builder, and has the library write it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import games, records
from ..library import keyferry
from ..problems import Outcome, Problem, counted
from ..settings import Request
from ..timebase import Timebase, metres_per_unit
from . import losses
from .clips import Clip, blocks_of, clips_of, key_frames, playing
from .meshes import Meshes
from .parts import Part, parts_of
from .playback import Playback, Watch, frame_preserved, needs_own_scene
from .scope import Movers, objects_in, root_of, still_meshes


class Export:
    """One export of a scene. It leaves the frame, the selection and the data as it found them."""

    def __init__(self, context: Any, request: Request) -> None:
        self._context, self._scene, self.request = context, context.scene, request
        self._game = games.of(request.target)
        movers = Movers()
        self.objects = objects_in(self._scene, request, movers)
        self._parts = parts_of(self.objects, movers)
        if bpy.app.handlers.frame_change_pre or bpy.app.handlers.frame_change_post:
            # A script that runs on every frame can move anything.
            for part in self._parts:
                part.may_move = True
        self.clips = self._game.export_clips(
            self._scene, clips_of(self._scene, self._parts, request.clips)
        )
        self._in_own_scene = needs_own_scene(self._scene)
        self._problems = list(self._game.check(self._scene, self.objects))
        if request.clips == "NLA":
            self._problems += losses.of_loose_actions(blocks_of(self._parts))
        is_partial = self._game.is_whole_model and request.scope == "MOVING"
        if is_partial and (still := still_meshes(self._scene, self.objects)):
            others = f" and {counted(len(still) - 1, 'other object')}" if still[1:] else ""
            message = f'What Moves leaves out "{still[0].name}"{others}'
            help_text = "if the model has parts that stand still, set Objects to Whole Scene"
            self._problems.append(
                Problem("still-objects", "warning", message, help_text, still[0].name)
            )

    @property
    def name(self) -> str:
        """What marks this export in a game's files, so that the next one replaces it."""
        return str(
            self._scene.keyferry.export_name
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

    def write(self, action: str, destination: str) -> Outcome:
        """Exports to `destination`. The action `check` does all of that but the writing."""
        options = dict(self.request.options)
        self._game.export_options(self._scene, options)
        diagnostics: list[keyferry.Diagnostic] = []
        with _progress(self._context):
            try:
                with self._build() as scene:
                    diagnostics += scene.report.diagnostics
                    report = scene.write(
                        destination,
                        to=self.request.target.name,
                        name=self.name,
                        tolerance=self.request.tolerance,
                        dry_run=action == "check"
                        or any(problem.severity == "error" for problem in self._problems),
                        options=options,
                    )
            except keyferry.Error as error:
                report = error.report
        problems = self._problems + [
            self._placed(diagnostic) for diagnostic in diagnostics + list(report.diagnostics)
        ]
        clips = [asdict(clip) for clip in report.clips]
        return Outcome(
            action,
            self.request.target.name,
            problems,
            clips,
            [str(path) for path in report.outputs],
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
        clips = self.clips_called(diagnostic.clip) or self.clips
        candidates = (
            (clip, part) for clip in clips for part in clip.parts if part.name == diagnostic.object
        )
        clip, part = next(candidates, (clips[0] if clips else None, None))
        if part:
            problem.object, problem.bone = part.in_scene.name, None if part.instancer else part.bone
        elif clip and clip.root and diagnostic.clip:
            problem.object = clip.root.name
        if clip and diagnostic.time is not None:
            problem.frame = Timebase.of(self._scene, clip.start).frame(diagnostic.time)
        return problem

    def _build(self) -> keyferry.Scene:
        with ExitStack() as stack:
            if self._in_own_scene:
                stack.enter_context(frame_preserved(self._scene))
            builder = keyferry.Builder(
                up="z", unit=metres_per_unit(self._scene), tolerance=self.request.tolerance
            )
            stack.enter_context(builder)
            with playing(None, self.clips), Playback(self._scene, self._in_own_scene) as playback:
                meshes = self._add_parts(builder, playback)
            for number, clip in enumerate(self.clips):
                with (
                    playing(clip, self.clips),
                    Playback(self._scene, self._in_own_scene) as playback,
                ):
                    self._add_clip(builder, playback, meshes, clip, number)
            return builder.finish()

    def _add_parts(self, builder: keyferry.Builder, playback: Playback) -> Meshes:
        scene = self._scene
        watch, meshes = (
            Watch(playback, self._parts),
            Meshes(builder, playback, self._parts, self._problems),
        )
        timebases: dict[Part, dict[str, Timebase]] = {}
        for clip in self.clips:
            timebase = Timebase.of(scene, clip.start)
            for part in clip.parts:
                timebases.setdefault(part, {})[clip.name] = timebase
        playback.simulate_until(scene.frame_start)
        playback.go_to(scene.frame_start)
        world, visible, all_weights = watch.world(), watch.visible(), watch.weights()
        weights = [] if all_weights is None else all_weights.tolist()
        for part in self._parts:
            extras = records.extras_of(part.owner)
            for game in games.every():
                game.export_node(
                    part.owner, extras, timebases.get(part) or {"": Timebase.of(scene)}
                )
            mesh = meshes.mesh(part)
            count = len(part.shape_keys.key_blocks) - 1 if part.shape_keys else 0
            own_weights, weights = weights[:count], weights[count:]
            if mesh is None:
                part.shape_keys, own_weights = None, []
            builder.add_node(
                part.name,
                parent=part.parent.index if part.parent else None,
                world=world[part.index],
                visible=bool(visible[part.index]),
                mesh=mesh,
                skin=meshes.skin(part),
                weights=own_weights,
                extras=extras,
            )
        # Odd shares of the range, at which a wave is unlikely to repeat its first shape.
        length = scene.frame_end - scene.frame_start
        meshes.warn_of_lost_geometry(
            [round(scene.frame_start + share * length) for share in (0.382, 0.764)]
        )
        return meshes

    def _add_clip(
        self, builder: keyferry.Builder, playback: Playback, meshes: Meshes, clip: Clip, number: int
    ) -> None:
        timebase = Timebase.of(self._scene, clip.start)
        parts = [part for part in clip.parts if self._is_sampled(part)]
        keys = {
            timebase.seconds(frame): frame
            for frame in key_frames(parts)
            if clip.start <= frame <= clip.end
        }
        seconds = timebase.seconds(clip.end) if clip.seconds is None else clip.seconds
        sampler = builder.add_sampled_clip(
            clip.name,
            seconds,
            nodes=[part.index for part in parts],
            hints=sorted(keys),
            fps=timebase.fps,
            extras=clip.extras,
        )
        # Times come back in single precision, and a hair before a stepped key is the wrong side of
        # it.
        exact = {
            float(np.float32(time)): frame for time, frame in (keys | {seconds: clip.end}).items()
        }
        watch, watched = Watch(playback, parts), {part.object for part in parts}
        playback.simulate_until(clip.end)
        for count, time in enumerate(sampler):
            playback.go_to(
                exact[time]
                if time in exact
                else min(_snapped(timebase.frame(time), timebase), clip.end)
            )
            sampler.add(watch.world(), watch.visible(), watch.weights())
            meshes.warn_of_slipping_skins(playback, watched)
            if count % 64 == 0:
                self._context.window_manager.progress_update(
                    (number + time / (seconds or 1)) / len(self.clips)
                )

    def _is_sampled(self, part: Part) -> bool:
        """Listing a still tree's root ties the tree to the clip; otherwise it would join every
        separate one.
        """
        return part.may_move or (
            not part.parent and any(clip.root for clip in self.clips) and _has_body(part)
        )


def _has_body(root: Part) -> bool:
    return bool(
        root.object.keyferry_tree.own_clip or root.object.type != "EMPTY" or root.object.children
    )


def _snapped(frame: float, timebase: Timebase) -> float:
    whole = round(frame)
    return whole if abs(frame - whole) <= 1.2e-7 * (frame - timebase.start) else frame


@contextmanager
def _progress(context: Any) -> Iterator[None]:
    context.window_manager.progress_begin(0, 1)
    try:
        yield
    finally:
        context.window_manager.progress_end()

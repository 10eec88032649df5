"""Plays an export's clips, and answers the builder's requests for samples."""

from collections import defaultdict
from typing import Any

import numpy as np

from .. import games, records
from ..library import keyferry
from ..problems import Problem
from ..settings import Request
from ..timebase import Timebase, metres_per_unit
from ..work import Progress, Steps, in_background
from .clips import Clip, key_frames, playing
from .dependencies import Dependencies
from .material_keys import MaterialKeys
from .meshes import Meshes
from .parts import Part
from .playback import Playback, Watch
from .samples import Samples, SharedSamples
from .scope import armature_of

_MESHES_DONE, SAMPLING_DONE = 0.1, 0.8
"""Shares of a whole export."""


class Sampling:
    def __init__(
        self,
        scene: Any,
        request: Request,
        parts: list[Part],
        clips: list[Clip],
        dependencies: Dependencies,
        problems: list[Problem],
    ) -> None:
        self._scene, self._request, self._game = scene, request, games.of(request.target)
        self._parts, self._clips = parts, clips
        self._dependencies, self._problems = dependencies, problems

    def build(self) -> Steps[keyferry.Scene]:
        unit, tolerance = metres_per_unit(self._scene), self._request.tolerance
        with keyferry.Builder(up="z", unit=unit, tolerance=tolerance) as builder:
            with playing(None, self._clips), self._playback(self._parts) as playback:
                meshes = yield from self._add_parts(builder, playback)
            materials = MaterialKeys(meshes.materials.used)
            shared = self._shared_samples(materials)
            bar = _Bar(sum(clip.end - clip.start + 1 for clip in self._clips))
            for number, clip in enumerate(self._clips):
                bar.begin(clip)
                with playing(clip, self._clips):
                    yield from self._add_clip(
                        builder, meshes, materials, clip, shared.get(number), bar
                    )
            self._problems += materials.losses()
            progress = Progress(SAMPLING_DONE, "Making keys")
            return (yield from in_background(lambda _: builder.finish(), progress))

    def _playback(self, parts: list[Part]) -> Playback:
        return Playback(self._scene, self._dependencies.behind(part.object for part in parts))

    def _add_parts(self, builder: keyferry.Builder, playback: Playback) -> Steps[Meshes]:
        scene = self._scene
        watch = Watch(playback, self._parts)
        meshes = Meshes(builder, playback, self._parts, self._game, self._problems)
        clips: dict[Part, list[Clip]] = {}
        for clip in self._clips:
            for part in clip.parts:
                clips.setdefault(part, []).append(clip)
        for _ in playback.simulate_until(scene.frame_start):
            yield Progress(0, "Simulating")
        playback.go_to(scene.frame_start)
        world, visible, all_weights = watch.world(), watch.visible(), watch.weights()
        weights = [] if all_weights is None else all_weights.tolist()
        for part in self._parts:
            yield Progress(_MESHES_DONE * part.index / len(self._parts), f'Reading "{part.name}"')
            mesh = meshes.mesh(part)
            count = len(part.shape_keys.key_blocks) - 1 if part.shape_keys else 0
            own_weights, weights = weights[:count], weights[count:]
            if mesh is None:
                part.shape_keys, own_weights = None, []
            builder.add_node(
                part.name,
                parent=part.parent.index if part.parent and not part.is_detached else None,
                world=world[part.index],
                visible=bool(visible[part.index]),
                mesh=mesh,
                skin=meshes.skin(part),
                weights=own_weights,
                extras=self._extras(part, clips.get(part, [])),
            )
        # Odd shares of the range, at which a wave is unlikely to repeat its first shape.
        length = scene.frame_end - scene.frame_start
        meshes.warn_of_lost_geometry(
            [round(scene.frame_start + share * length) for share in (0.382, 0.764)]
        )
        return meshes

    def _extras(self, part: Part, clips: list[Clip]) -> records.Extras:
        timebases = {clip.name: Timebase.of(self._scene, clip.start) for clip in clips}
        extras = records.extras_of(part.owner)
        for game in games.every():
            game.export_node(part.owner, extras, timebases or {"": Timebase.of(self._scene)})
        self._game.export_part(self._scene, self._request, part, clips, extras)
        return extras

    def _shared_samples(self, materials: MaterialKeys) -> dict[int, SharedSamples]:
        """By the number of the clip. Only places and visibility are shared."""
        groups = defaultdict(list)
        for number, clip in enumerate(self._clips):
            deforms = any(
                part.is_reshaped or part.shape_keys or armature_of(part.object)
                for part in clip.parts
            )
            if clip.root and not deforms and not materials.of_parts(clip.parts):
                groups[clip.start, clip.end].append(number)
        shared: dict[int, SharedSamples] = {}
        for numbers in (numbers for numbers in groups.values() if len(numbers) > 1):
            parts = [part for own in numbers for part in self._sampled_parts(self._clips[own])]
            shared |= dict.fromkeys(numbers, SharedSamples(parts))
        return shared

    def _add_clip(
        self,
        builder: keyferry.Builder,
        meshes: Meshes,
        materials: MaterialKeys,
        clip: Clip,
        shared: SharedSamples | None,
        bar: "_Bar",
    ) -> Steps[None]:
        parts = self._sampled_parts(clip)
        moments = _Moments(Timebase.of(self._scene, clip.start), clip, key_frames(parts))
        sampler = builder.add_sampled_clip(
            clip.name,
            moments.seconds,
            nodes=[part.index for part in parts],
            hints=moments.hints,
            fps=moments.timebase.fps,
            tolerance=clip.tolerance,
            find_loop=clip.may_repeat_sooner,
            shape_rate=clip.shape_rate,
            extras=clip.extras,
        )
        if shared and shared.is_empty:
            with self._playback(shared.parts) as playback:
                yield from (bar.at(0) for _ in playback.simulate_until(clip.end))
                yield from map(bar.at, shared.record(playback, moments.frames(sampler.wanted())))

        with self._playback(clip.parts) as playback:
            watch, watched = Watch(playback, parts), {part.object for part in parts}
            shapes = meshes.shapes(playback, parts)
            materials.begin(playback, clip.parts)
            yield from (bar.at(0) for _ in playback.simulate_until(clip.end))
            while times := sampler.wanted():
                frames, samples = moments.frames(times), Samples.blank(len(times), parts)
                for row in shared.fill(samples, parts, frames) if shared else range(len(times)):
                    playback.go_to(frames[row])
                    samples.take(row, watch)
                    shapes.add_to(sampler)
                    materials.sample(playback, times[row])
                    meshes.warn_of_slipping_skins(playback, watched)
                    yield bar.at(row / len(times))
                sampler.add_round(samples.world, samples.visible, samples.weights)
                yield bar.at(1)
        materials.end(builder)

    def _sampled_parts(self, clip: Clip) -> list[Part]:
        return [part for part in clip.parts if self._is_sampled(part)]

    def _is_sampled(self, part: Part) -> bool:
        """Listing a still tree's root ties the tree to the clip; otherwise it would join every
        separate one.
        """
        return part.may_move or (
            not part.parent and any(clip.root for clip in self._clips) and _has_body(part)
        )


def _has_body(root: Part) -> bool:
    obj = root.object
    return bool(
        obj.keyferry_tree.own_clip or obj.type != "EMPTY" or obj.instance_collection or obj.children
    )


class _Moments:
    """From a clip's seconds to the scene's frames."""

    def __init__(self, timebase: Timebase, clip: Clip, key_frames: set[float]) -> None:
        self.timebase, self._clip = timebase, clip
        self.seconds = timebase.seconds(clip.end) if clip.seconds is None else clip.seconds
        inside = (frame for frame in key_frames if clip.start <= frame <= clip.end)
        keys = {timebase.seconds(frame): frame for frame in inside}
        self.hints = sorted(keys)
        # Times come back in single precision, and a hair before a stepped key is the wrong side of
        # it.
        keys[self.seconds] = clip.end
        self._exact = {float(np.float32(time)): frame for time, frame in keys.items()}

    def frames(self, times: Any) -> list[float]:
        clip = self._clip
        frames = clip.start + np.asarray(times) * self.timebase.fps
        is_whole = np.abs(frames - frames.round()) <= 1.2e-7 * (frames - clip.start)
        snapped = np.minimum(np.where(is_whole, frames.round(), frames), clip.end).tolist()
        found = [self._exact.get(time, frame) for time, frame in zip(times, snapped, strict=True)]
        if clip.wraps_at is None:
            return found
        return [frame - (clip.end - clip.start) * (frame > clip.wraps_at) for frame in found]


class _Bar:
    """The progress through all clips, of which each takes a share for its frames."""

    def __init__(self, frames: float) -> None:
        self._per_frame = (SAMPLING_DONE - _MESHES_DONE) / (frames or 1)
        self._start, self._length = _MESHES_DONE, 0.0
        self._shown = Progress(_MESHES_DONE, "")

    def begin(self, clip: Clip) -> None:
        self._start += self._length
        self._length = self._per_frame * (clip.end - clip.start + 1)
        self._shown = Progress(self._start, f'Playing "{clip.name}"')

    def at(self, share: float) -> Progress:
        """Later rounds start over, and the bar must not."""
        reached = self._start + share * self._length
        if reached > self._shown.share + 0.005:
            self._shown = Progress(reached, self._shown.doing)
        return self._shown

"""A scene's clips as actions."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import bpy
import numpy as np

from .. import curves, records
from ..library import keyferry
from ..timebase import Timebase
from .armatures import lineage
from .keys import Keys
from .materials import Made
from .motion import Playing
from .objects import Place

_Channel = tuple[Any, str, int, Keys, int, float]
"""A curve's owner, path and index, its keys and their column, and its value at rest."""


def playing_by_node(clip: keyferry.Clip, timebase: Timebase) -> dict[int, Playing]:
    nodes = {track.node for track in clip.tracks} | {segment.node for segment in clip.segments}
    playing = {node: Playing(timebase, clip.duration) for node in sorted(nodes)}
    for track in clip.tracks:
        playing[track.node].tracks[track.property] = track
    for segment in sorted(clip.segments, key=lambda segment: segment.start):
        playing[segment.node].segments.append(segment)
    return playing


class Actions:
    """Makes the actions of one clip, one for each object that it moves, and leaves them
    assigned.
    """

    def __init__(
        self, scene: keyferry.Scene, places: list[Place], clip: keyferry.Clip, timebase: Timebase
    ) -> None:
        self._scene, self._places, self._clip, self._timebase = scene, places, clip, timebase
        self._playing = playing_by_node(clip, timebase)
        self.made: dict[Any, Any] = {}
        """By the object, the shape keys or the node tree that play them."""
        self._rests: dict[Any, dict[str, float]] = {}

    def make(
        self, nodes: list[int], blinking: set[int], materials: list[Made], repeat: str | None
    ) -> None:
        """Keys `nodes` and `materials`.

        The nodes in `blinking` are hidden at rest or in some clip.
        """
        found = chain(
            *(self._channels(node, blinking) for node in nodes), self._material_channels(materials)
        )
        for block, path, index, keys, channel, rest in found:
            curve = keys.write(self._with_action(block), path, index, channel)
            self._rests.setdefault(block, {})[curves.address(curve)] = rest
            if repeat:
                cycles = curve.modifiers.new("CYCLES")
                cycles.mode_before, cycles.mode_after = "NONE", repeat

    def _material_channels(self, materials: list[Made]) -> Iterator[_Channel]:
        span = self._timebase.start, self._timebase.frame(self._clip.duration)
        for track in self._clip.material_tracks:
            rows = len(track.times) * (3 if track.interpolation == "cubic" else 1)
            values = np.asarray(track.values, np.float64).reshape(rows, -1)
            for target in materials[track.material].keyable.get(track.channel, ()):
                socket, index = target.socket, target.index
                rest = socket.default_value if index is None else socket.default_value[index]
                keys = Keys.of_track(
                    track.times, target.sign * values, track.interpolation, self._timebase
                ).spanning(*span)
                if keys.changes(target.column, rest):
                    path = socket.path_from_id("default_value")
                    yield socket.id_data, path, index or 0, keys, target.column, rest

    def _with_action(self, block: Any) -> Any:
        if block not in self.made:
            name = self._clip.name or "Action"
            self.made[block] = bpy.data.actions.new(f"{name} ({block.name})")
            records.keep_name(self.made[block], name)
            curves.assign(block, self.made[block])
        return block

    def _channels(self, node: int, blinking: set[int]) -> Iterator[_Channel]:
        place, playing = self._places[node], self._playing.get(node)
        for name, keys in place.basis.channels(playing) if playing and not place.is_fixed else ():
            rests = list(getattr(place.owner, name))
            moving = [channel for channel, rest in enumerate(rests) if keys.changes(channel, rest)]
            # Blender normalises a quaternion as a whole when it blends strips, so all four belong
            # together.
            for channel in range(4) if moving and name == "rotation_quaternion" else moving:
                yield (
                    place.object,
                    place.owner.path_from_id(name),
                    channel,
                    keys,
                    channel,
                    rests[channel],
                )
        shapes = place.shape_keys
        if shapes and playing and (weights := playing.keys("weights")):
            for channel, key in enumerate(shapes.key_blocks[1 : 1 + weights.values.shape[1]]):
                key.slider_min = min(0, weights.values[:, channel].min())
                key.slider_max = max(1, weights.values[:, channel].max())
                yield shapes, key.path_from_id("value"), 0, weights, channel, key.value
        shown = place.body or (place.object if node in blinking and not place.bone else None)
        if (shown or place.bone) and blinking.intersection(
            line := list(lineage(self._scene, node))
        ):
            hidden, rest = (
                self._hidden(line),
                not all(self._scene.nodes[above].visible for above in line),
            )
            yield from ((shown, flag, 0, hidden, 0, rest) for flag in curves.VISIBILITY if shown)
            if place.bone and hidden.changes(0, rest):
                yield place.object, records.hidden_path(place.owner), 0, hidden, 0, rest

    def _hidden(self, line: list[int]) -> Keys:
        """In the library a hidden node hides its descendants; in Blender each object hides only
        itself.
        """
        tracks = {
            node: self._playing[node].tracks.get("visibility")
            for node in line
            if node in self._playing
        }
        times = np.unique(
            np.concatenate([[0.0], *(track.times for track in tracks.values() if track)])
        )
        hidden = np.zeros(len(times), bool)
        for node in line:
            if track := tracks.get(node):
                hidden |= (
                    np.asarray(track.values)[
                        (np.searchsorted(track.times, times, "right") - 1).clip(0)
                    ]
                    == 0
                )
            else:
                hidden |= not self._scene.nodes[node].visible
        changes = np.r_[True, hidden[1:] != hidden[:-1]]
        keys = Keys.of_track(
            times[changes], hidden[changes, None].astype(np.float64), "step", self._timebase
        )
        return keys.spanning(self._timebase.start, self._timebase.frame(self._clip.duration))

    def stack(self, name: str, is_muted: bool) -> None:
        """Moves the actions into NLA tracks, so that the objects can take the next clip's."""
        start, end = self._timebase.start, self._timebase.frame(self._clip.duration)
        for block, action in self.made.items():
            records.keep_rest_values(block, self._rests[block] | records.rest_values(block))
            animation = block.animation_data
            slot, animation.action = curves.slot_of(animation), None
            track = animation.nla_tracks.new()
            track.name, track.mute = name, is_muted
            strip = track.strips.new(name, int(start), action)
            if slot:
                strip.action_slot = slot
            strip.extrapolation = "HOLD_FORWARD"
            if end > start:
                strip.action_frame_start, strip.action_frame_end = start, end

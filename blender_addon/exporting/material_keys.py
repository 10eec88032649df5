"""Follows keyed materials while a clip is played, and hands their tracks to the builder."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from .. import curves
from ..library import keyferry
from ..problems import Problem
from . import shaders
from .materials import Paint, channels_of
from .parts import Part
from .playback import Playback
from .shaders import Look

_OFFSETS = ("uv_offset", "emission_uv_offset")


def is_keyed(material: Any) -> bool:
    return bool(material and (curves.changing(material) or curves.changing(material.node_tree)))


class MaterialKeys:
    """The keyed materials of an export. Those whose keys do not all arrive are named at the end."""

    def __init__(self, used: dict[Any, dict[int, Paint]]) -> None:
        self._used = used
        paints = ((obj, paint) for obj, own in used.items() for paint in own.values())
        self._users = {paint.material: obj for obj, paint in paints if is_keyed(paint.material)}
        self._rests = {
            paint.index: _state(paint.look, paint.look)
            for own in used.values()
            for paint in own.values()
            if paint.look and paint.material in self._users
        }
        self._carried: set[Any] = set()
        self._lost: set[Any] = set()
        self._paints: list[Paint] = []
        self._states: dict[float, list[dict[str, Any]]] = {}

    def of_parts(self, parts: list[Part]) -> list[Paint]:
        """The keyed ones that these parts show."""
        used = (self._used.get(part.object, {}) for part in parts)
        keyed = {
            index: paint for own in used for index, paint in own.items() if index in self._rests
        }
        return list(keyed.values())

    def begin(self, playback: Playback, parts: list[Part]) -> None:
        """Starts on a clip of these parts."""
        self._paints = self.of_parts(parts)
        self._states = {}
        if self._paints:
            # Blender evaluates only the materials of what it shows.
            holder = playback.temporary(bpy.data.meshes.new("Keyferry materials"))
            for paint in self._paints:
                holder.materials.append(paint.material)
            playback.show([playback.temporary(bpy.data.objects.new(holder.name, holder))])

    def sample(self, playback: Playback, time: float) -> None:
        if self._paints:
            self._states[time] = [
                _state(
                    shaders.look_of(paint.material.evaluated_get(playback.depsgraph)), paint.look
                )
                for paint in self._paints
            ]

    def end(self, builder: keyferry.Builder) -> None:
        """Adds the tracks to the builder's last clip."""
        times = sorted(self._states)
        for place, paint in enumerate(self._paints):
            for channel, rest in self._rests[paint.index].items():
                values = np.array([self._states[time][place][channel] for time in times])
                # An offset has no value at rest, so a track holds even one that stays the same.
                if np.allclose(values, 0 if channel in _OFFSETS else rest, atol=1e-6):
                    continue
                if channel == "uncarried":
                    self._lost.add(paint.material)
                    continue
                self._carried.add(paint.material)
                track = keyferry.MaterialTrack(paint.index, channel, "linear", times, values)
                builder.add_material_track(track)

    def losses(self) -> Iterator[Problem]:
        for material, obj in self._users.items():
            if material in self._lost or material not in self._carried:
                message = f'the material "{material.name}" has keys or drivers that are left out'
                help_text = (
                    "key only its Base Color, Alpha or Emission, or the Location of a Mapping "
                    "node in front of an image"
                )
                yield Problem("not-carried", "warning", message, help_text, obj.name)


def _state(look: Look, rest: Look | None) -> dict[str, Any]:
    """By channel. What no track can carry is under `uncarried`."""
    state = channels_of(look)
    main, at_rest = look.main_picture, rest and rest.main_picture
    uncarried = [shaders.number(look.input(name), 0) for name in ("Metallic", "Roughness")]
    if main and at_rest:
        uncarried += main.matrix[:, :2].ravel().tolist()
        for channel, picture in zip(_OFFSETS, (main, look.emission.picture), strict=True):
            if picture:
                # Blender's V runs up the picture.
                state[channel] = (picture.matrix[:, 2] - at_rest.matrix[:, 2]) * (1, -1)
    return state | {"uncarried": np.array(uncarried)}

"""Blender's lamps and speakers as the game's lights and sounds."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ... import curves
from ...exporting.clips import Clip
from ...exporting.dependencies import Dependencies
from ...exporting.pictures import srgb
from ...exporting.playback import Playback
from ...exporting.shapes import playing_copy
from ...fields import Fields
from ...problems import Problem
from ...timebase import Timebase, metres_per_unit

_OFF, _OMNI, _SPOT = -1, 1, 3
"""The kinds of light that, like Blender's, reach only the faces that are turned to them."""
_SMALLEST_CHANGE = 32
"""Of a light's colour bytes. Each change of a light takes one of the slot's keyframes."""
_LONGEST_NAME = 19
SPOT_TURN = Matrix.Rotation(-math.pi / 2, 4, "X")
"""A lamp shines along its -Z, and the game's light is taken to do so along Blender's +Y."""


def is_effect(obj: Any) -> bool:
    if obj.type == "LIGHT":
        return bool(obj.data.type != "SUN" and (not obj.hide_render or curves.changing(obj)))
    return bool(obj.type == "SPEAKER" and obj.data.sound and not obj.data.muted)


def _glow(lamp: Any, is_hidden: bool = False) -> tuple[float, Any]:
    """Its power and its colour."""
    return 0 if is_hidden or lamp.hide_render else lamp.data.energy, np.array(lamp.data.color)


def _played_glows(scene: Any, lamp: Any, frames: list[float]) -> list[tuple[float, Any]]:
    with Playback(scene, Dependencies().behind([lamp])) as playback:
        source, glows = playing_copy(playback, lamp), []
        playback.show([source])
        for frame in frames:
            playback.go_to(frame)
            shown = source.evaluated_get(playback.depsgraph)
            glows.append(_glow(shown, shown.hide_viewport))
        return glows


def light_cues(scene: Any, lamp: Any, clip: Clip, metres_per_game_unit: float) -> Iterator[Fields]:
    """Its reach is that of its greatest power, and less power dims its colour."""
    light, timebase = lamp.data, Timebase.of(scene, clip.start)
    is_keyed = curves.changing(light) or any(
        curve.data_path in curves.VISIBILITY for curve in curves.changing(lamp)
    )
    frames = np.arange(clip.start, clip.end).tolist() if is_keyed else []
    glows = _played_glows(scene, lamp, frames) if frames else [_glow(lamp)]
    most = max(abs(power) for power, _ in glows)
    # At the root of its watts in metres, a point lamp has faded to about a fiftieth of white.
    reach = light.cutoff_distance if light.use_custom_distance else math.sqrt(most)
    is_spot = light.type in ("SPOT", "AREA")
    steady = {
        "type": _SPOT if is_spot else _OMNI,
        "reach": round(reach * metres_per_unit(scene) / metres_per_game_unit),
    }
    if is_spot:
        cone = light.spot_size if light.type == "SPOT" else light.spread
        steady["cone_size"] = max(round(math.degrees(cone)), 1)
    shown = None
    for frame, (power, hue) in zip(frames or [clip.start], glows, strict=True):
        color = (255 * srgb(hue.clip(0, 1)) * power / (most or 1)).round()
        is_switched = shown is None or color.any() != shown.any()
        if is_switched or np.abs(color - shown).max() >= _SMALLEST_CHANGE:
            shown = color
            fields = steady | {"color": color.tolist()} if color.any() else {"type": _OFF}
            yield {"time": timebase.seconds(frame), "light": fields}


def start_frames(speaker: Any) -> list[float]:
    """Where its sound strips begin."""
    tracks = speaker.animation_data.nla_tracks if speaker.animation_data else ()
    strips = (strip for track in tracks if not track.mute for strip in track.strips)
    return sorted(strip.frame_start for strip in strips if strip.type == "SOUND" and not strip.mute)


def sound_cues(scene: Any, speaker: Any, clip: Clip) -> Iterator[Fields]:
    """It sounds where a strip begins. With no strip in its loop, it sounds from the start."""
    timebase = Timebase.of(scene, clip.start)
    frames = [frame for frame in start_frames(speaker) if clip.start <= frame < clip.end]
    sound = {
        "name": sound_name(speaker.data.sound),
        "range": min(speaker.data.distance_reference, 100),
        "looping": speaker.keyferry_rvgl.loop_sound,
    }
    for frame in frames or [clip.start]:
        yield {"time": timebase.seconds(frame), "sound": sound}


def _plain_name(sound: Any) -> str:
    stem = Path(bpy.path.basename(sound.filepath) or sound.name).stem.lower()
    letters = (letter if letter.isascii() and letter.isalnum() else "_" for letter in stem)
    return "".join(letters)[:_LONGEST_NAME] or "sound"


def sound_name(sound: Any) -> str:
    """As every system's copy of the game can open it. Other files of one name are numbered."""
    name = _plain_name(sound)
    files = sorted({one.filepath for one in bpy.data.sounds if _plain_name(one) == name})
    place = files.index(sound.filepath)
    return f"{name[: _LONGEST_NAME - 3]}_{place + 1}" if place else name


def gather_sounds(objects: list[Any], problems: list[Problem]) -> list[str]:
    """The speakers' sounds as .wav files under their names in the game, in Blender's own
    temporary folder.
    """
    folder = Path(bpy.app.tempdir, "keyferry-sounds")
    speakers = {obj.data.sound: obj for obj in objects if obj.type == "SPEAKER" and is_effect(obj)}
    gathered = set()
    for sound, speaker in speakers.items():
        path = folder / f"{sound_name(sound)}.wav"
        folder.mkdir(exist_ok=True)
        try:
            _write_wave(sound, path)
            gathered.add(str(path))
        except OSError as error:
            message = (
                f'the sound "{sound.name}" of "{speaker.name}" is not copied: {error.strerror}'
            )
            help_text = "open a .wav file in the speaker's properties"
            problems.append(
                Problem("unreadable-sound", "warning", message, help_text, speaker.name)
            )
    return sorted(gathered)


def _write_wave(sound: Any, path: Path) -> None:
    source = Path(bpy.path.abspath(sound.filepath, library=sound.library))
    content = bytes(sound.packed_file.data) if sound.packed_file else source.read_bytes()
    if (content[:4], content[8:12]) != (b"RIFF", b"WAVE"):
        raise OSError(0, "it is no .wav file, which is all that the game plays")
    path.write_bytes(content)

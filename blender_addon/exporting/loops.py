"""The frames of one tree's own loop, as far as its keys, modifiers and drivers tell them."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import bpy

from .. import curves
from .dependencies import active_modifiers, reads_the_clock
from .expressions import Expression

_MOST_CYCLES = 4
"""A loop that all cycles fit into may be this many times the longest, or as long as the scene."""
_MOST_STEPS = 360
"""A turn that is added up step by step must come round within this many."""
_LONGEST_PERIOD = 100_000
"""In frames. What takes longer to come round is not played to its end."""


@dataclass(frozen=True)
class Loop:
    end: float
    """The frame on which it is back at its start."""
    is_guess: bool = False
    """It may repeat sooner, which only playing it shows."""
    wraps_at: float | None = None
    """Its keys begin a frame before its start, so that frame is played after this one."""
    goes_on: bool = False
    """Blender plays it for ever, and no part of it only once."""


@dataclass
class _Timing:
    periods: list[float] = field(default_factory=list)
    """In frames, of all that repeats for ever."""
    ends: list[float] = field(default_factory=list)
    """The last frames of all that plays once."""
    holds: list[float] = field(default_factory=list)
    """The last keys of curves that keep one value."""
    is_endless: bool = False
    """Something goes on for ever, at a pace that is not known."""


def loop_of(scene: Any, blocks: list[Any], start: float, end: float | None) -> Loop:
    """`blocks` are all that the tree depends on, and `end` is the artist's choice."""
    timing = _Timing(is_endless=any(map(reads_the_clock, blocks)))
    for block in blocks:
        _add_block(timing, block, start)
    ends = [last for last in timing.ends if last > start]
    if end is not None:
        # Artists end a seamless loop a frame before the key that repeats its first.
        rounds = [(end + 1 - start) / period for period in timing.periods]
        closes_later = end + 1 in ends or (rounds and all(map(_is_whole, rounds)))
        return Loop(max(end + 1 if closes_later else end, start))
    period = _common_period(timing.periods, scene.frame_end + 1 - start)
    if timing.is_endless:
        last = max(scene.frame_end + 1, start + period, *ends)
        return Loop(last, is_guess=True, goes_on=not ends)
    if ends:
        last = max(ends if timing.periods else ends + timing.holds)
        if _closes_between(blocks, start - 1, last):
            return Loop(last + 1, wraps_at=last)
        return Loop(last)
    if period:
        return Loop(start + period, goes_on=True)
    return Loop(max((last for last in timing.holds if last > start), default=scene.frame_end))


def fits_into(loop: Loop, longer: Loop, start: float) -> bool:
    """Whether a loop is known to be back at its start when another one is."""
    if loop.is_guess or longer.is_guess:
        return False
    return _is_whole((longer.end - start) / (loop.end - start))


def _is_whole(number: float) -> bool:
    return abs(number - round(number)) < 1e-4


def _common_period(periods: list[float], scene_length: float) -> float:
    if not periods:
        return 0
    longest = max(periods)
    for cycles in range(1, max(_MOST_CYCLES, int(scene_length / longest)) + 1):
        if all(_is_whole(cycles * longest / period) for period in periods):
            return cycles * longest
    return longest


def _closes_between(blocks: list[Any], first: float, last: float) -> bool:
    """Whether the keys begin on `first`, and are on `last` where they were then."""
    played = [curve for block in blocks for curve in curves.playing_curves(block)]
    if min((curve.range()[0] for curve in played), default=None) != first:
        return False
    changes = ((curve, curve.evaluate(last) - curve.evaluate(first)) for curve in played)
    return all(
        _is_whole(change / math.tau) if _is_angle(curve) else abs(change) < 1e-6
        for curve, change in changes
    )


def _is_angle(curve: Any) -> bool:
    return bool(curve.data_path.endswith("rotation_euler"))


def _add_block(timing: _Timing, block: Any, start: float) -> None:
    for wave in (modifier for modifier in active_modifiers(block) if modifier.type == "WAVE"):
        if wave.use_cyclic and wave.speed:
            _add_period(timing, 2 * wave.width / abs(wave.speed))
    if not getattr(block, "animation_data", None):
        return
    for curve in (curve for curve in block.animation_data.drivers if not curve.mute):
        _add_driver(timing, block, curve)
    for track, strip in curves.strips_of(block):
        if block.animation_data.use_nla and not (track.mute or strip.mute):
            timing.ends.append(strip.frame_end)
    for curve in curves.playing_curves(block):
        _add_curve(timing, block, curve, start)


def _add_period(timing: _Timing, frames: float) -> None:
    if 0 < frames <= _LONGEST_PERIOD:
        timing.periods.append(round(frames) if frames > 1 and _is_whole(frames) else frames)
    else:
        timing.is_endless = True


def _add_driver(timing: _Timing, block: Any, curve: Any) -> None:
    """Its periods only say how long it must be played. The library finds where it repeats."""
    expression = Expression(curve.driver)
    for frames in expression.periods():
        _add_period(timing, frames)
    _add_drift(timing, block, curve, 1, expression.slope)


def _add_curve(timing: _Timing, block: Any, curve: Any, start: float) -> None:
    modifiers = [modifier for modifier in curve.modifiers if not modifier.mute]
    moving = [modifier for modifier in modifiers if modifier.type not in ("LIMITS", "STEPPED")]
    if moving and len(modifiers) > 1:
        timing.is_endless = True
    for modifier in moving:
        _add_modifier(timing, block, curve, modifier, start)
    if moving:
        return
    if curve.extrapolation == "LINEAR" and (slope := _last_slope(curve)):
        if len(curve.keyframe_points) == 2 and slope == _mean_slope(curve):
            _add_drift(timing, block, curve, 1, _exact_slope(curve))
        else:
            timing.is_endless = True
    else:
        (timing.ends if curves.changes(curve) else timing.holds).append(curve.range()[1])


def _add_modifier(timing: _Timing, block: Any, curve: Any, modifier: Any, start: float) -> None:
    if modifier.type == "CYCLES":
        _add_cycles(timing, block, curve, modifier, start)
    elif _is_line(modifier):
        _add_drift(timing, block, curve, 1, modifier.coefficients[1])
    else:
        timing.is_endless = True
        is_wave = modifier.type == "FNGENERATOR" and modifier.function_type in ("SIN", "COS")
        if is_wave and modifier.phase_multiplier:
            _add_period(timing, math.tau / abs(modifier.phase_multiplier))


def _is_line(modifier: Any) -> bool:
    return bool(
        modifier.type == "GENERATOR"
        and (modifier.mode, modifier.poly_order) == ("POLYNOMIAL", 1)
        and not (modifier.use_additive or modifier.use_restricted_range)
    )


def _last_slope(curve: Any) -> float:
    last = curve.range()[1]
    return float(f"{(curve.evaluate(last + 64) - curve.evaluate(last)) / 64:.3g}")


def _exact_slope(curve: Any) -> float:
    first, last = (point.co for point in curve.keyframe_points)
    return float((last.y - first.y) / (last.x - first.x))


def _mean_slope(curve: Any) -> float:
    return float(f"{_exact_slope(curve):.3g}")


def _add_cycles(timing: _Timing, block: Any, curve: Any, cycles: Any, start: float) -> None:
    first, last = curve.range()
    if not curves.changes(curve) or last <= first:
        return
    if cycles.use_restricted_range:
        timing.ends.append(cycles.frame_end)
    elif cycles.mode_after == "NONE" or cycles.cycles_after:
        repeats = 0 if cycles.mode_after == "NONE" else cycles.cycles_after
        timing.ends.append(last + repeats * (last - first))
    elif first > start and (cycles.mode_before == "NONE" or cycles.cycles_before):
        timing.is_endless = True
    elif cycles.mode_after == "REPEAT_OFFSET":
        points = curve.keyframe_points
        _add_drift(timing, block, curve, last - first, points[-1].co.y - points[0].co.y, True)
    else:
        timing.periods.append((last - first) * (2 if cycles.mode_after == "MIRROR" else 1))


def _add_drift(
    timing: _Timing, block: Any, curve: Any, frames: float, change: float, in_steps: bool = False
) -> None:
    """For a curve that gains `change` every so many `frames`, steadily or in equal steps."""
    if abs(change) < 1e-9:
        timing.periods += [frames] if in_steps else []
    elif not (lap := _lap(block, curve)):
        timing.is_endless = True
    elif not in_steps:
        _add_period(timing, frames * lap / abs(change))
    elif _is_whole((steps := _steps_round(change / lap)) * change / lap):
        _add_period(timing, frames * steps)
    else:
        timing.is_endless = True


def _lap(block: Any, curve: Any) -> float | None:
    """What a curve must gain for all to look as before: a turn, a lap of a path, or a picture."""
    if _is_angle(curve):
        return math.tau
    for channel, _ in curves.channels(block, [curve]):
        holder, name = channel.holder, channel.name
        if isinstance(holder, bpy.types.Curve) and name == "eval_time":
            return float(holder.path_duration)
        if isinstance(holder, bpy.types.FollowPathConstraint) and holder.target:
            return {"offset": holder.target.data.path_duration, "offset_factor": 1.0}.get(name)
        if isinstance(holder, bpy.types.NodeSocket) and holder.node.type == "MAPPING":
            return {"Location": _picture_lap(holder.node), "Rotation": math.tau}.get(holder.name)
    return None


def _picture_lap(mapping: Any) -> float | None:
    """A mirrored image comes round after two widths, and a procedural texture may never."""
    fed = [link.to_node for link in mapping.outputs[0].links]
    if mapping.vector_type != "POINT" or any(node.type != "TEX_IMAGE" for node in fed):
        return None
    return 2.0 if any(node.extension == "MIRROR" for node in fed) else 1.0


def _steps_round(laps: float) -> int:
    return Fraction(laps).limit_denominator(_MOST_STEPS).denominator

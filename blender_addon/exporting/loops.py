"""The frames of one tree's own loop, as far as its keys and their modifiers tell them."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from .. import curves
from .dependencies import reads_the_clock

_MOST_CYCLES = 4
"""A loop that all cycles fit into may be this many times the longest, or as long as the scene."""
_MOST_STEPS = 360
"""A turn that is added up step by step must come round within this many."""


@dataclass(frozen=True)
class Loop:
    end: float
    """The frame on which it is back at its start."""
    is_guess: bool = False
    """It may repeat sooner, which only playing it shows."""
    wraps_at: float | None = None
    """Its keys begin a frame before its start, so that frame is played after this one."""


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
    if timing.is_endless:
        longest = start + max(timing.periods, default=0)
        return Loop(max(scene.frame_end + 1, longest, *ends), is_guess=True)
    if ends:
        last = max(ends if timing.periods else ends + timing.holds)
        if _closes_between(blocks, start - 1, last):
            return Loop(last + 1, wraps_at=last)
        return Loop(last)
    if timing.periods:
        return Loop(start + _common_period(timing.periods, scene.frame_end + 1 - start))
    return Loop(max((last for last in timing.holds if last > start), default=scene.frame_end))


def _is_whole(number: float) -> bool:
    return abs(number - round(number)) < 1e-4


def _common_period(periods: list[float], scene_length: float) -> float:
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
    if not getattr(block, "animation_data", None):
        return
    for track, strip in curves.strips_of(block):
        if block.animation_data.use_nla and not (track.mute or strip.mute):
            timing.ends.append(strip.frame_end)
    for curve in curves.playing_curves(block):
        modifiers = [modifier for modifier in curve.modifiers if not modifier.mute]
        last = curve.range()[1]
        if len(modifiers) == 1 and modifiers[0].type == "CYCLES":
            _add_cycles(timing, block, curve, modifiers[0], start)
        elif len(modifiers) == 1 and _is_line(modifiers[0]):
            _add_drift(timing, block, curve, 1, modifiers[0].coefficients[1])
        elif any(modifier.type not in ("LIMITS", "STEPPED") for modifier in modifiers):
            timing.is_endless = True
        elif curve.extrapolation == "LINEAR" and (slope := _last_slope(curve)):
            if len(curve.keyframe_points) == 2 and slope == _mean_slope(curve):
                _add_drift(timing, block, curve, 1, _exact_slope(curve))
            else:
                timing.is_endless = True
        else:
            (timing.ends if curves.changes(curve) else timing.holds).append(last)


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
    lap = math.tau if _is_angle(curve) else None
    if curve.data_path == "eval_time" and hasattr(block, "path_duration"):
        lap = block.path_duration
    if abs(change) < 1e-9:
        timing.periods += [frames] if in_steps else []
    elif lap is None:
        timing.is_endless = True
    elif not in_steps:
        period = frames * lap / abs(change)
        timing.periods.append(round(period) if _is_whole(period) else period)
    elif _is_whole((steps := _steps_round(change / lap)) * change / lap):
        timing.periods.append(frames * steps)
    else:
        timing.is_endless = True


def _steps_round(laps: float) -> int:
    return Fraction(laps).limit_denominator(_MOST_STEPS).denominator

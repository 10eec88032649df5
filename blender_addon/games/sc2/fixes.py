"""Fix buttons. An export repairs only its own copy; these make the same repair in the artist's
scene.
"""

import math
from typing import Any

from ... import curves
from ...operators.base import leave_edit_modes
from ...problems import Fix, Problem, Refusal
from . import clip_list, names

_SMALLEST_SCALE = 1e-4
_RAISED_SCALE = 1e-3
"""Well above the limit, since scale is read back out of single-precision matrices."""
_MOST_INFLUENCES = 4
_PREFIX = "bone_"


def _owner(context: Any, problem: Problem) -> Any:
    """The object or pose bone of a problem, if it is still there and belongs to this file."""
    obj = context.scene.objects.get(problem.object or "")
    if not obj or obj.library:
        return None
    return obj.pose.bones.get(problem.bone) if problem.bone and obj.pose else obj


def _is_repairable(context: Any, problem: Problem) -> bool:
    """What the export could not repair stays an error."""
    return problem.severity != "error" and _owner(context, problem) is not None


def _rename_clip(context: Any, problem: Problem, name: str | None) -> None:
    clip_list.refresh(context)
    for entry in context.scene.keyferry_sc2.clips:
        own = clip_list.game_name(entry)
        if name and problem.clip in (own, names.exported(own)):
            entry.tokens = name
            return
    raise Refusal(f'"{problem.clip}" is no longer among the clips. Check again')


def _raise_scale(context: Any, problem: Problem) -> None:
    owner = _owner(context, problem)
    obj, path = owner.id_data, owner.path_from_id("scale")
    played = [
        played
        for clip in clip_list.found_clips(context)
        for played in clip.actions
        if played[0] == obj
    ]
    found = curves.keyed_curves(obj) + [
        curve for _, action, slot in played for curve in curves.curves_of(action, slot)
    ]
    raised = [_raise_keys(curve) for curve in found if curve.data_path == path]
    for axis, scale in enumerate(owner.scale):
        if abs(scale) < _SMALLEST_SCALE:
            owner.scale[axis] = _RAISED_SCALE
            raised.append(True)
    if not any(raised):
        raise Refusal(
            f'The scale of "{owner.name}" has no key at 0. Look at its drivers, '
            "constraints and parents"
        )


def _raise_keys(curve: Any) -> bool:
    """Each zero takes the sign of the key before it, so that the curve does not start
    to cross 0.
    """
    points = list(curve.keyframe_points)
    zeros = [abs(point.co.y) < _SMALLEST_SCALE for point in points]
    sign = next(
        (point.co.y for point, is_zero in zip(points, zeros, strict=True) if not is_zero), 1.0
    )
    for point, is_zero in zip(points, zeros, strict=True):
        if is_zero:
            point.co.y = point.handle_left.y = point.handle_right.y = math.copysign(
                _RAISED_SCALE, sign
            )
        sign = point.co.y
    curve.update()
    return any(zeros)


def _has_own_weights(context: Any, problem: Problem) -> bool:
    obj = _owner(context, problem)
    return (
        _is_repairable(context, problem)
        and getattr(obj, "type", "") == "MESH"
        and not obj.data.library
    )


def _limit_weights(context: Any, problem: Problem) -> None:
    """Groups that are no bones, such as a modifier's mask, are left alone."""
    leave_edit_modes(context)
    obj = _owner(context, problem)
    armature = obj.find_armature()
    bones = [bone.name for bone in armature.data.bones if bone.use_deform] if armature else []
    order = {
        group.index: bones.index(group.name) for group in obj.vertex_groups if group.name in bones
    }
    for vertex in obj.data.vertices:
        weights = [
            (use.weight, use.group)
            for use in vertex.groups
            if use.group in order and use.weight > 0
        ]
        if len(weights) <= _MOST_INFLUENCES:
            continue
        weights.sort(key=lambda entry: (-entry[0], order[entry[1]]))
        total = sum(weight for weight, _ in weights[:_MOST_INFLUENCES])
        for weight, group in weights[:_MOST_INFLUENCES]:
            obj.vertex_groups[group].add([vertex.index], weight / total, "REPLACE")
        for _, group in weights[_MOST_INFLUENCES:]:
            obj.vertex_groups[group].remove([vertex.index])
    obj.data.update()


def _drop_prefix(context: Any, problem: Problem) -> None:
    obj = _owner(context, problem)
    obj.name = obj.name[len(_PREFIX) :] or "Mesh"


def _is_hidden_skin(context: Any, problem: Problem) -> bool:
    """A plain `bone_` shape is a handle, as meant; only a skinned one draws a warning."""
    return (
        problem.severity == "warning" and not problem.bone and _owner(context, problem) is not None
    )


def _collapse(context: Any, _problem: Problem) -> None:
    context.scene.keyferry_sc2.collapse = True


_USE_TOKENS = Fix(
    "Use Suggested Name",
    lambda context, problem: _rename_clip(context, problem, names.better(problem.clip or "")),
    lambda _context, problem: names.better(problem.clip or "") is not None,
)

FIXES = {
    "unknown-token": _USE_TOKENS,
    "disallowed-token": _USE_TOKENS,
    "name-spelling": _USE_TOKENS,
    "run-without-walk": Fix(
        "Name It Walk", lambda context, problem: _rename_clip(context, problem, "Walk")
    ),
    "zero-scale": Fix("Raise the Scale", _raise_scale, _is_repairable),
    "too-many-influences": Fix("Keep Four Weights", _limit_weights, _has_own_weights),
    "bone-prefix": Fix("Drop the Prefix", _drop_prefix, _is_hidden_skin),
    "needless-transform": Fix(
        "Collapse", _collapse, lambda context, _: not context.scene.keyferry_sc2.collapse
    ),
}

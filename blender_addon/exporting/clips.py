"""The clips of an export: from each tree, the scene's range, actions, NLA tracks or markers."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from .. import curves, records
from ..problems import Refusal
from ..records import ClipRecord, Extras
from ..timebase import END_MARKER, LAST_FRAME, Timebase, last_whole_frame, typed
from .dependencies import Dependencies
from .loops import Loop, fits_into, loop_of
from .parts import Part
from .playback import selection_preserved
from .scope import armature_of, has_own_clip, root_of, tree_of

_STASH = "[Action Stash]"


@dataclass
class Clip:
    name: str
    start: float
    end: float
    """The last frame, which is played too."""
    parts: list[Part]
    """Those that it is about. The other parts keep their rest pose, or belong to another clip."""
    extras: Extras = field(default_factory=dict)
    seconds: float | None = None
    """The exact length of an imported clip; frames have too few digits for it."""
    root: Any = None
    """The object at the top of a separate animation."""
    is_branch: bool = False
    """It holds only a branch of its root's tree, which has a loop of its own."""
    tolerance: float | None = None
    """In place of the export's."""
    may_repeat_sooner: bool = False
    """The library may cut it to a shorter loop."""
    wraps_at: float | None = None
    """Past this frame, it plays those just before its start."""
    shape_rate: float = 0.0
    """Still meshes a second for those that change; at 0 only rigid change is carried."""
    actions: list[tuple[Any, Any, Any]] = field(default_factory=list)
    """What plays instead of the timeline: a data block, its action, and the action's slot."""
    tracks: list[Any] = field(default_factory=list)
    """What plays instead of the timeline: NLA tracks."""

    def restore(self, record: ClipRecord | None, timebase: Timebase) -> "Clip":
        """Takes back what an import kept. The length holds only while the clip still ends where it
        did.
        """
        if record:
            self.extras = record.extras
            if math.isclose(
                self.start + record.seconds * timebase.fps, self.end, rel_tol=2e-7, abs_tol=1e-6
            ):
                self.seconds = record.seconds
        return self


def clips_of(scene: Any, parts: list[Part], source: str, dependencies: Dependencies) -> list[Clip]:
    find: Callable[[Any, list[Part]], list[Clip]]
    by_trees = partial(_from_trees, source=source, dependencies=dependencies)
    find, missing = {
        "ACTIONS": (_from_actions, "actions"),
        "NLA": (_from_tracks, "NLA tracks"),
        "MARKERS": (_from_markers, "timeline markers"),
    }.get(source, (by_trees, "objects"))
    clips = find(scene, parts)
    if not clips and any(part.may_move for part in parts):
        raise Refusal(
            f"There are no {missing} to export. Add some, or set Animation to Scene Range"
        )
    if late := next((clip for clip in clips if clip.end > LAST_FRAME), None):
        raise Refusal(
            f'"{late.name}" has keys past frame {LAST_FRAME}, where Blender stops. Use '
            "a lower frame rate"
        )
    return clips


def blocks_of(parts: list[Part]) -> list[Any]:
    """The objects, shape keys and materials of these parts that have animation."""
    objects = dict.fromkeys(part.object for part in parts if part.may_move)
    return list(dict.fromkeys(block for obj in objects for block in curves.animated_blocks(obj)))


def key_frames(parts: list[Part]) -> set[float]:
    return set().union(*map(curves.key_frames, blocks_of(parts)))


def _from_trees(
    scene: Any, parts: list[Part], source: str, dependencies: Dependencies
) -> list[Clip]:
    """A clip for each tree that has its own, and one of the scene's range for the rest."""
    trees: dict[Any, list[Part]] = {}
    for part in parts:
        root = tree_of(part.in_scene)
        is_loose = root.type == "EMPTY" and not (root.children or root.instance_collection)
        is_own = root.keyferry_tree.own_clip or (
            has_own_clip(root, source) and (part.may_move or not is_loose)
        )
        trees.setdefault(root if is_own else None, []).append(part)
    others = trees.pop(None, [])
    clips = [_separate(scene, root, own, dependencies) for root, own in trees.items()]
    # Empties that only stand around, such as trigger boxes, are not worth a clip beside the
    # separate ones.
    if not clips or any(part.object.type != "EMPTY" for part in others):
        clips.append(_scene_range(scene, others))
    return clips


def _separate(scene: Any, root: Any, parts: list[Part], dependencies: Dependencies) -> Clip:
    settings, record = root.keyferry_tree, ClipRecord.of(root)
    timebase = Timebase.of(scene, settings.frame_start if settings.use_start else None)
    end = settings.frame_end if settings.use_end else None
    if record and end is None:
        # An import's keys span its clip exactly, and its Cycles modifiers only show the mode.
        loop = Loop(max(key_frames(parts), default=timebase.frame(record.seconds)))
    else:
        loop = loop_of(scene, _blocks_behind(parts, dependencies), timebase.start, end)
    clip = Clip(
        record.name if record else records.name_of(root),
        timebase.start,
        max(loop.end, timebase.start),
        parts,
        root=root,
        tolerance=typed(settings.tolerance) or None,
        may_repeat_sooner=loop.is_guess,
        wraps_at=loop.wraps_at,
    )
    return clip.restore(record, timebase)


def _blocks_behind(parts: list[Part], dependencies: Dependencies) -> list[Any]:
    """A still instance is left out, since it depends on all of its collection."""
    own = (part for part in parts if part.may_move or not part.object.instance_collection)
    return dependencies.behind(part.object for part in own)


def split_by_loops(scene: Any, clip: Clip, dependencies: Dependencies) -> list[Clip]:
    """A tree's clip, and one for each branch that goes on for ever at a pace that it does not fit.

    Artists group unrelated props under one empty, or put several on one building. What is keyed
    to play once stays together, since it is timed against the rest.
    """
    root = clip.root
    if not root or root.keyferry_tree.use_end or ClipRecord.of(root):
        return [clip]
    branches = _moving_branches(clip.parts)
    if len(branches) < 2 or any(armature_of(part.object) for part in clip.parts):
        return [clip]
    whole, apart = Loop(clip.end, clip.may_repeat_sooner), []
    for branch in branches:
        loop = loop_of(scene, _blocks_behind(branch, dependencies), clip.start, None)
        if loop.goes_on and not fits_into(loop, whole, clip.start):
            apart.append(branch)
    if len(apart) == len(branches):
        del apart[0]
    if not apart:
        return [clip]
    leaving = {part for branch in apart for part in branch}
    staying = [part for part in clip.parts if part not in leaving]
    clips = [_separate(scene, root, staying, dependencies)]
    for branch in apart:
        branch[0].is_detached = True
        own = _separate(scene, root, branch, dependencies)
        clips.append(replace(own, name=branch[0].name, is_branch=True))
    return clips


def _moving_branches(parts: list[Part]) -> list[list[Part]]:
    """Each starts with a part that may move, and whose parent does not."""
    tops: dict[Part | None, Part] = {}
    branches: dict[Part, list[Part]] = {}
    for part in parts:
        if part.parent in tops or part.may_move:
            top = tops[part] = tops.get(part.parent, part)
            branches.setdefault(top, []).append(part)
    return list(branches.values())


def _scene_range(scene: Any, parts: list[Part]) -> Clip:
    timebase, record, end = Timebase.of(scene), ClipRecord.of(scene), scene.frame_end
    if record and last_whole_frame(timebase, record.seconds) == end:
        end = float(np.float32(timebase.frame(record.seconds)))
    first = next((part for part in parts if part.may_move), parts[0])
    name = scene.keyferry.clip_name or records.name_of(root_of(first.in_scene))
    return Clip(name, timebase.start, end, parts).restore(record, timebase)


def _from_markers(scene: Any, parts: list[Part]) -> list[Clip]:
    markers = [marker for marker in scene.timeline_markers if not marker.camera]
    frames = sorted(key_frames(parts))
    clips = []
    for marker in sorted(markers, key=lambda marker: marker.frame):
        if marker.name.strip().lower() == END_MARKER:
            continue
        later = [other for other in markers if other.frame > marker.frame]
        # Artists often narrow the scene's range to the clip that they are working on.
        last = scene.frame_end if marker.frame < scene.frame_end else max([marker.frame, *frames])
        end = min((other.frame for other in later), default=last)
        if not any(
            other.frame == end and other.name.strip().lower() == END_MARKER for other in later
        ):
            last_key = max((frame for frame in frames if marker.frame < frame < end), default=end)
            end = last_key if _is_still(parts, last_key, end) else end
        clips.append(Clip(marker.name, marker.frame, end, parts))
    return clips


def _is_still(parts: list[Part], start: float, end: float) -> bool:
    """Whether a stretch is only the gap that artists leave between two clips."""
    blocks = blocks_of(parts)
    if any(block.animation_data.drivers or any(curves.strips_of(block)) for block in blocks):
        return False
    frames = np.linspace(start, end, 7, endpoint=False).tolist()
    played = (
        [curve.evaluate(frame) for frame in frames]
        for block in blocks
        for curve in curves.active_curves(block)
    )
    return all(max(values) - min(values) < 1e-6 for values in played)


def _from_actions(scene: Any, parts: list[Part]) -> list[Clip]:
    clips: dict[str, Clip] = {}
    for block, action, slot in _action_users(parts):
        record, (start, end) = ClipRecord.of(action), action.frame_range
        name = record.name if record and not records.is_renamed(action) else action.name
        clip = clips.setdefault(name, Clip(name, start, end, parts))
        clip.start, clip.end = min(clip.start, start), max(clip.end, end)
        clip.actions.append((block, action, slot))
        clip.restore(record, Timebase.of(scene))
    return _with_own_trees(list(clips.values()), parts)


def _action_users(parts: list[Part]) -> list[tuple[Any, Any, Any]]:
    users = []
    for block in blocks_of(parts):
        players = [block.animation_data, *(strip for _, strip in curves.strips_of(block))]
        users += [
            (block, player.action, curves.slot_of(player)) for player in players if player.action
        ]
    # Artists keep a character's other actions unassigned, with a fake user.
    used = {action for _, action, _ in users}
    for armature in dict.fromkeys(
        part.object for part in parts if part.bone and part.object.animation_data
    ):
        for action in (
            action
            for action in bpy.data.actions
            if action not in used and records.PREVIEW not in action
        ):
            slots = action.slots if curves.HAS_SLOTS else [None]
            users += [
                (armature, action, slot)
                for slot in slots
                if _poses(armature, curves.curves_of(action, slot))
            ][:1]
    return list(dict.fromkeys(users))


def _poses(armature: Any, found: list[Any]) -> bool:
    """Whether curves move bones, and only such as this armature has."""
    posing = [curve for curve in found if curve.data_path.startswith("pose.bones")]
    return bool(posing) and len(list(curves.channels(armature, posing))) == len(posing)


def _from_tracks(scene: Any, parts: list[Part]) -> list[Clip]:
    clips: dict[str, Clip] = {}
    for block in blocks_of(parts):
        for track, strip in curves.strips_of(block):
            name = strip.action.name if track.name.startswith(_STASH) else track.name
            clip = clips.setdefault(name, Clip(name, strip.frame_start, strip.frame_end, parts))
            clip.start, clip.end = (
                min(clip.start, strip.frame_start),
                max(clip.end, strip.frame_end),
            )
            clip.tracks.append(track)
            clip.restore(ClipRecord.of(strip.action), Timebase.of(scene))
    return _with_own_trees(list(clips.values()), parts)


def _with_own_trees(clips: list[Clip], parts: list[Part]) -> list[Clip]:
    """Takes out of each clip the trees that only other clips move, or a game would show them once
    for each.
    """
    roots = {part: root_of(part.in_scene) for part in parts}
    trees: dict[Any, set[Any]] = {}
    for part in parts:
        for block in curves.animated_blocks(part.object):
            trees.setdefault(block, set()).add(roots[part])
    played = (
        [block for block, _, _ in clip.actions] + [track.id_data for track in clip.tracks]
        for clip in clips
    )
    moved = [{root for block in blocks for root in trees[block]} for blocks in played]
    # Constraints and drivers can answer to any clip.
    reacting = {roots[part] for part in parts if part.owner.constraints}
    reacting.update(
        root for block, own in trees.items() if block.animation_data.drivers for root in own
    )
    only_keyed = set().union(*moved) - reacting
    for clip, own in zip(clips, moved, strict=True):
        clip.parts = [part for part in parts if roots[part] in own or roots[part] not in only_keyed]
    return clips


@contextmanager
def playing(clip: Clip | None, clips: list[Clip]) -> Iterator[None]:
    """Has the objects play one clip alone, or with `None` stand at rest, and afterwards puts
    everything back.
    """
    with ExitStack() as undo:
        if any(other.actions or other.tracks for other in clips):
            undo.enter_context(selection_preserved())
            for block in blocks_of([part for other in clips for part in other.parts]):
                _silence(undo, block, clips)
            for block, action, slot in clip.actions if clip else ():
                curves.assign(block, action, slot)
            for track in clip.tracks if clip else ():
                track.mute = False
        yield


def _change(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    if getattr(owner, name) != value:
        undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def _silence(undo: ExitStack, block: Any, clips: list[Clip]) -> None:
    animation = block.animation_data
    _change(undo, animation, "use_tweak_mode", False)
    loose = (
        curves.curves_of(action, slot)
        for clip in clips
        for user, action, slot in clip.actions
        if user == block
    )
    keyed = curves.keyed_curves(block) + [curve for found in loose for curve in found]
    # A channel that a clip leaves alone would keep whatever the current frame gave it.
    imported = records.rest_values(block)
    for channel, curve in reversed(list(curves.channels(block, keyed))):
        present = channel.get()
        if not isinstance(present, str):
            undo.callback(channel.set, present)
            channel.set(
                type(present)(imported.get(curves.address(curve), _rest_value(channel, curve)))
            )
    undo.callback(curves.assign, block, animation.action, curves.slot_of(animation))
    animation.action = None
    _change(undo, animation, "use_nla", True)
    for track in animation.nla_tracks:
        _change(undo, track, "is_solo", False)
        undo.callback(setattr, track, "mute", track.mute)
        track.mute = True


def _rest_value(channel: curves.Channel, curve: Any) -> Any:
    """A bone rests in its rest pose, and anything else as its first action starts."""
    if isinstance(channel.holder, bpy.types.PoseBone) and not channel.custom:
        definition = channel.holder.bl_rna.properties[channel.name]
        return (
            definition.default if channel.index is None else definition.default_array[channel.index]
        )
    return curve.evaluate(curve.range()[0])

"""Makes objects, meshes and editable curves from a scene that the library has read."""

from collections.abc import Iterator
from typing import Any

import bpy

from .. import games, records, settings
from ..library import Format, keyferry
from ..problems import Problem
from ..records import ClipRecord
from ..timebase import END_MARKER, LAST_FRAME, Timebase, last_whole_frame
from .actions import Actions, playing_by_node
from .armatures import lineage
from .materials import Made, make_materials
from .motion import Playing
from .objects import Objects


class Model:
    """The objects of a scene, in a new collection, playing its clips from the frames in
    `starts`.
    """

    def __init__(
        self,
        context: Any,
        name: str,
        scene: keyferry.Scene,
        source: Format,
        materials: list[Made],
        starts: list[float],
        is_scenery: bool = False,
    ) -> None:
        self._materials = materials
        self._scene, self._game = scene, games.of(source)
        self.collection = bpy.data.collections.new(name)
        context.scene.collection.children.link(self.collection)
        self.timebases = [Timebase.of(context.scene, start) for start in starts]
        self.records = [
            ClipRecord(clip.name, clip.duration, dict(clip.extras)) for clip in scene.clips
        ]
        self.roots = [list(lineage(scene, node))[-1] for node in range(len(scene.nodes))]

        by_node: list[list[Playing]] = [[] for _ in scene.nodes]
        self.casts: list[set[int]] = []
        """For each clip, the roots of the trees that it is about."""
        for clip, timebase in zip(scene.clips, self.timebases, strict=True):
            playing = playing_by_node(clip, timebase)
            self.casts.append({self.roots[node] for node in playing})
            for node, own in playing.items():
                by_node[node].append(own)
        objects = Objects(
            context, self.collection, scene, [one.material for one in materials], is_scenery
        )
        objects.arrange(by_node)
        self.places = objects.places
        self.problems: list[Problem] = []
        self.is_stacked = len(scene.clips) > 1 and not self._game.clip_per_tree
        """Whether the clips are NLA tracks."""
        self.actions = self._animate(by_node, in_turn=len(set(starts)) > 1)

    def _animate(self, by_node: list[list[Playing]], in_turn: bool) -> list[list[Any]]:
        scene = self._scene
        hidden = {index for index, node in enumerate(scene.nodes) if not node.visible}
        blinking = hidden | {
            node
            for node, own in enumerate(by_node)
            if any("visibility" in one.tracks for one in own)
        }
        for index, place in enumerate(self.places):
            if place.body and hidden.intersection(lineage(scene, index)):
                place.body.hide_render = place.body.hide_viewport = True
            if place.bone and blinking.intersection(line := list(lineage(scene, index))):
                place.owner[records.HIDDEN] = bool(hidden.intersection(line))
        made = []
        for number, (clip, cast) in enumerate(zip(scene.clips, self.casts, strict=True)):
            actions = Actions(scene, self.places, clip, self.timebases[number])
            nodes = [
                node
                for node, root in enumerate(self.roots)
                if root in cast or not self._game.clip_per_tree
            ]
            root_extras = scene.nodes[min(cast)].extras if cast else {}
            repeat = self._game.repeat(self.records[number], root_extras)
            actions.make(nodes, blinking, self._materials, repeat)
            if self.is_stacked:
                actions.stack(_track_name(scene, number), is_muted=number > 0 and not in_turn)
            made.append(list(actions.made.values()))
        return made


def _track_name(scene: keyferry.Scene, number: int) -> str:
    """Tracks of one name are exported as one clip, so namesakes are numbered."""
    name = scene.clips[number].name
    earlier = sum(clip.name == name for clip in scene.clips[:number])
    return f"{name or 'Clip'} {earlier + 1}" if earlier or not name else name


def import_scene(context: Any, name: str, scene: keyferry.Scene, source: Format) -> list[Problem]:
    """Adds a scene to the artist's, with all that an export needs to give it back."""
    is_first = not any(obj.animation_data for obj in context.scene.objects)
    starts = [context.scene.frame_start] * len(scene.clips)
    model = Model(context, name, scene, source, make_materials(scene), starts)
    for node, place in zip(scene.nodes, model.places, strict=True):
        extras = dict(node.extras)
        for game in games.every():
            game.import_node(place.owner, extras, Timebase.of(context.scene))
        records.keep_extras(place.owner, extras)
    _keep_clips(context.scene, model, source)
    _fit_range(context.scene, model, is_first)
    if scene.timeline:
        _mark_ranges(context.scene, scene.timeline)
        settings.saved(context.scene, source).clips = "MARKERS"
    context.scene.keyferry.format = source.name
    imported = set(model.collection.objects)
    context.view_layer.update()
    for obj in context.view_layer.objects:
        obj.select_set(obj in imported)
    context.view_layer.objects.active = (
        model.places[model.roots[0]].object if model.places else None
    )
    return [*model.problems, *_left_out(scene)]


def _left_out(scene: keyferry.Scene) -> Iterator[Problem]:
    for mesh in scene.meshes:
        if not all(len(primitive.triangles) for primitive in mesh.primitives):
            message = f'the points and lines of the mesh "{mesh.name}" are not imported'
            yield Problem("not-imported", "warning", message)
    for material in (one for one in scene.materials if len(set(one.wrap)) > 1):
        message = (
            f'the images of the material "{material.name}" wrap one way along U and another '
            "along V, and Blender has one setting for both"
        )
        yield Problem("not-imported", "note", message)


def _keep_clips(scene: Any, model: Model, source: Format) -> None:
    game = games.of(source)
    for record, actions, cast in zip(model.records, model.actions, model.casts, strict=True):
        game.import_clip(scene, record, actions)
        for action in actions:
            record.keep(action)
        if game.clip_per_tree:
            for root in (model.places[root].object for root in cast):
                root.keyferry_tree.own_clip = True
                record.keep(root)
        elif not model.is_stacked:
            record.keep(scene)
            scene.keyferry.clip_name = record.name
    if model.is_stacked:
        settings.saved(scene, source).clips = "NLA"


def _mark_ranges(scene: Any, timeline: dict[str, Any]) -> None:
    """Clips that the file lays end to end become markers, from which an export cuts them again."""
    timebase = Timebase.of(scene)
    for clip in timeline["clips"]:
        for name, frame in ((clip["name"], clip["start"]), (END_MARKER, clip["end"])):
            scene.timeline_markers.new(
                name, frame=min(round(timebase.frame(frame / timeline["fps"])), LAST_FRAME)
            )


def _fit_range(scene: Any, model: Model, is_first: bool) -> None:
    """Makes the timeline as long as the clips; beside other animation, it only ever grows."""
    longest = max(model.records, key=lambda record: record.seconds, default=None)
    if not longest or not longest.seconds:
        return
    end = last_whole_frame(Timebase.of(scene), longest.seconds)
    scene.frame_end = min(end if is_first else max(end, scene.frame_end), LAST_FRAME)
    if end > LAST_FRAME:
        message = (
            f'"{longest.name}" lasts {longest.seconds:.0f} s, more than Blender\'s timeline '
            "holds at this frame rate"
        )
        help_text = "lower the frame rate and import it again"
        model.problems.append(Problem("too-long", "warning", message, help_text, clip=longest.name))

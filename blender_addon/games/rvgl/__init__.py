"""RVGL: a slot for each animation, with triggers, collision and effects."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy

from ... import curves, identity, upgrading
from ...exporting import Export
from ...exporting.clips import Clip
from ...exporting.parts import Part
from ...exporting.scope import Movers, has_own_clip, objects_in, root_of, tree_of
from ...exporting.surfaces import Styling
from ...fields import Fields, export_settings, import_settings
from ...library import keyferry
from ...operators.base import in_object_mode
from ...problems import Fix, Outcome, Problem
from ...records import ClipRecord, Extras, entry, name_of, own_objects
from ...settings import Request
from ...timebase import Timebase
from ...wording import Wording
from .. import Game, saved_settings
from . import community, effects, panels, track, track_panel
from .settings import (
    MATERIAL_FIELDS,
    KeyferryRvglEffect,
    KeyferryRvglMaterial,
    KeyferryRvglPart,
    KeyferryRvglSlot,
    collision_fields,
    part_fields,
    slot_fields,
    take_part_fields,
    take_slot_fields,
)
from .slots import box_id, boxes, sidebar_source, slot_settings

_KEY = "rvgl"
_WHOLE = ("MOVING", "SCENE")
"""The scopes whose export is all that the scene has for the track."""
_USUAL_SCALE = 0.01
_USUAL_FLIPBOOK_RATE = 12


def _object(problem: Problem) -> Any:
    return bpy.data.objects.get(problem.object or "")


def _set_mode(context: Any, problem: Problem) -> None:
    slot_settings(context.scene, _object(problem), sidebar_source(context.scene)).mode = "ping_pong"
    saved_settings(context).property_unset("mode")


def _own_tree(context: Any, problem: Problem) -> Any:
    """The root of a problem's object, if that tree has settings of its own."""
    root = _object(problem) and tree_of(_object(problem))
    return root if root and has_own_clip(root, sidebar_source(context.scene)) else None


def _use_flipbook(context: Any, problem: Problem) -> None:
    root = _own_tree(context, problem)
    (root.keyferry_rvgl.animation if root else saved_settings(context)).deform = "flipbook"


def _accept_error(context: Any, problem: Problem) -> None:
    root = _own_tree(context, problem)
    (root.keyferry_tree if root else saved_settings(context)).tolerance = problem.with_room


def _apply_box_size(_context: Any, problem: Problem) -> None:
    box = _object(problem)
    box.scale *= box.empty_display_size
    box.empty_display_size = 1


def _keep_out_of_world(context: Any, _problem: Problem) -> None:
    objects = objects_in(context.scene, Request.of_sidebar(context), Movers())
    with in_object_mode(context):
        community.keep_out_of_world(objects)


def _use_material(context: Any, problem: Problem) -> None:
    with in_object_mode(context):
        community.use_own_materials(_object(problem).data)


_FLIPBOOK = Fix("Export as Flipbook", _use_flipbook)


class Rvgl(Game):
    formats = ("rvgl",)
    classes = (
        KeyferryRvglSlot,
        KeyferryRvglEffect,
        KeyferryRvglPart,
        KeyferryRvglMaterial,
        *panels.CLASSES,
        *track_panel.CLASSES,
    )
    settings = {
        "Scene": KeyferryRvglSlot,
        "Object": KeyferryRvglPart,
        "PoseBone": KeyferryRvglPart,
        "Material": KeyferryRvglMaterial,
    }
    hidden_options = frozenset(
        {"name", "id", "sync", "keep", "adopt", "sounds", "triggers", "effects", "slot", "mode"}
        | {"needs_trigger", "trigger_once", "pre_countdown", "trigger_id"}
        | {"start_delay", "hide_in_time_trial"}
    )
    wording = Wording(
        labels={"scale": "Game Unit (m)", "placement=auto": "Automatic"},
        first_choices={"placement": ("origin", "centre", "none")},
        places={
            "slot": "Slot in the RVGL Animation panel",
            "triggers": "Add Trigger Box in the RVGL Animation panel",
            "needs_trigger": "Wait for Trigger in the RVGL Animation panel",
            "sounds": "a speaker on the part",
        },
    )
    fixes = {
        "open-loop": Fix("Set Mode to Ping Pong", _set_mode),
        "not-rigid": _FLIPBOOK,
        "shape-changes": _FLIPBOOK,
        "deform=flipbook": _FLIPBOOK,
        "tolerance-exceeded": Fix(
            "Raise Tolerance", _accept_error, lambda _context, problem: bool(problem.distance)
        ),
        "trigger-box-size": Fix(
            "Move Size to Scale", _apply_box_size, lambda _context, problem: bool(_object(problem))
        ),
        "frozen-in-world": Fix("Keep Out of the World", _keep_out_of_world),
        "page-over-material": Fix(
            "Use the Material", _use_material, lambda _context, problem: bool(_object(problem))
        ),
    }
    folder_hint = "Open your track's folder, in levels"
    clip_per_tree = True
    has_skins = False

    def clip_source(self, scene: Any) -> str:
        # Settings for the scene's one animation would have no effect with a clip for each tree.
        return "SCENE" if upgrading.is_older(scene) or scene.keyferry_rvgl.keys() else "OBJECTS"

    def script_clip_source(self, scene: Any) -> str:
        return "SCENE"

    def furnish(self, scratch: Path, destination: str) -> None:
        (scratch / "custom").mkdir(parents=True)
        (scratch / f"{scratch.name}.inf").touch()
        if not destination:
            return
        folder = Path(destination)
        for sound in folder.glob("custom/*.[wW][aA][vV]"):
            (scratch / "custom" / sound.name).touch()
        # Faces may name the track's own pages, and its world's moving textures.
        for path in (*folder.glob("*.*"), *folder.glob("custom/*.*")):
            if path.suffix.lower() in (".bmp", ".w", ".inf") and path.is_file():
                shutil.copyfile(path, scratch / path.relative_to(folder))

    def companions(self, scene: Any, request: Request, objects: list[Any]) -> Iterable[Any]:
        own, chosen, source = own_objects(scene), set(objects), request.clips
        slots = {slot_settings(scene, obj, source) for obj in objects}
        awaited = {slot.trigger_id for slot in slots if slot.needs_trigger}
        starting = [box for box in boxes(own) if box_id(scene, box, source) in awaited]
        return starting + [obj for obj in own if effects.is_effect(obj) and obj.parent in chosen]

    def changing_effects(self, objects: list[Any], movers: Movers) -> Iterable[Any]:
        carried = (obj for obj in objects if obj.parent and effects.is_effect(obj))
        return [obj for obj in carried if movers.may_move(obj) or curves.changing(obj.data)]

    def has_effects(self, obj: Any) -> bool:
        return bool(obj.keyferry_rvgl.effects) or any(map(effects.is_effect, obj.children))

    def is_collider(self, obj: Any) -> bool:
        return bool(obj.keyferry_rvgl.collision)

    def turn_of(self, obj: Any) -> Any:
        is_aimed = obj.type == "LIGHT" and obj.data.type in ("SPOT", "AREA")
        return effects.SPOT_TURN if is_aimed else None

    def styling(self, mesh: Any) -> Styling | None:
        return community.styling(mesh)

    def shape_rate(self, request: Request, clip: Clip) -> float:
        deform = _own_deform(clip) or request.options.get("deform")
        rate = request.options.get("flipbook_rate", _USUAL_FLIPBOOK_RATE)
        return float(rate) if deform == "flipbook" else 0.0

    def export_clips(self, export: Export, clips: list[Clip]) -> list[Clip]:
        scene, source = export.scene, export.request.clips
        shared = slot_fields(scene.keyferry_rvgl)
        has_boxes = bool(boxes(own_objects(scene)))
        for clip in clips:
            fields = {"id": _clip_id(export, clip), "tolerance": clip.tolerance}
            fields["deform"] = _own_deform(clip)
            if clip.is_branch:
                # It plays as its tree does, but a slot that was chosen is the tree's.
                fields |= slot_fields(clip.root.keyferry_rvgl.animation) | {"slot": None}
            elif not clip.root:
                fields |= shared
                shared = shared | ({"slot": shared["slot"] + 1} if "slot" in shared else {})
            slots = {slot_settings(scene, part.in_scene, source) for part in clip.parts}
            if has_boxes:
                # To the library a trigger box means waiting, but here a checkbox shows that.
                fields["needs_trigger"] = any(slot.needs_trigger for slot in slots)
            said = {name: value for name, value in fields.items() if value is not None}
            clip.extras[_KEY] = entry(clip.extras, _KEY) | said
            modes = {export.request.options.get("mode") or slot.mode for slot in slots}
            if modes != {"loop"} or any(_has_later_effects(part, clip) for part in clip.parts):
                clip.may_repeat_sooner = False
        return clips

    def export_options(self, export: Export, options: dict[str, Any]) -> None:
        request = export.request
        if sounds := effects.gather_sounds(export.objects, export.problems):
            options["sounds"] = [*sounds, *options.get("sounds", ())]
        if "name" in options:
            # A script that names its export tells it from the scene's others by that name.
            return
        options.setdefault("id", _scene_id(export.ids, request))
        if request.scope in _WHOLE:
            options.setdefault("sync", True)
        elif request.clips == "OBJECTS" and (kept := _ids_to_keep(export)) is not None:
            options.setdefault("sync", True)
            options.setdefault("keep", kept)
        if name := _name_to_adopt(export):
            options.setdefault("adopt", name)

    def export_nothing(self, scene: Any, request: Request) -> Outcome | None:
        own, folder = _scene_id(identity.Ids(scene), request), Path(request.destination)
        is_there = any(item.export_id == own for item in track.listing(folder).items)
        if request.scope not in _WHOLE or not is_there:
            return None
        report = keyferry.remove(folder, own, from_=_KEY)
        return Outcome(
            "export", _KEY, [Problem.of(one, self.wording) for one in report.diagnostics]
        )

    def exported(self, export: Export) -> None:
        export.ids.keep()
        if export.request.scope in _WHOLE and export.scene.keyferry.former_name:
            export.scene.keyferry.former_name = ""

    def check(self, export: Export) -> Iterable[Problem]:
        yield from community.frozen_props(export.objects)
        yield from community.overruled_materials(export.objects)
        for box in boxes(export.objects):
            if box.type == "EMPTY" and box.empty_display_size != 1:
                message = (
                    f'the trigger box "{box.name}" is drawn at another size than it will '
                    "have in the game"
                )
                help_text = "resize it by scaling it"
                yield Problem("trigger-box-size", "warning", message, help_text, box.name)

    def repeat(self, clip: ClipRecord, root: Extras) -> str | None:
        mode = (entry(root, _KEY) | entry(clip.extras, _KEY)).get("mode", "loop")
        return "REPEAT" if mode == "loop" else "MIRROR" if mode == "ping_pong" else None

    def export_node(self, owner: Any, extras: Extras, timebases: dict[str, Timebase]) -> None:
        part = owner.keyferry_rvgl
        if fields := slot_fields(part.animation) | part_fields(part, timebases):
            extras[_KEY] = entry(extras, _KEY) | fields

    def export_part(
        self, scene: Any, request: Request, part: Part, clips: list[Clip], extras: Extras
    ) -> None:
        obj, fields = part.object, entry(extras, _KEY)
        if part.bone:
            return
        if part.is_detached:
            fields = _inherited_collision(part) | fields
        if obj.keyferry_rvgl.is_trigger_box:
            fields["trigger_box"]["id"] = box_id(scene, obj, request.clips)
        if obj.hide_render and not part.hiding_flags and self.is_collider(obj):
            fields["collision_only"] = True
        for clip in clips if effects.is_effect(obj) else ():
            scale = request.options.get("scale", _USUAL_SCALE)
            cues = (
                effects.light_cues(scene, obj, clip, scale)
                if obj.type == "LIGHT"
                else effects.sound_cues(scene, obj, clip)
            )
            named = {"clip": clip.name} if len(clips) > 1 else {}
            fields["effects"] = [*(cue | named for cue in cues), *fields.get("effects", ())]
        if fields:
            extras[_KEY] = fields

    def import_node(self, owner: Any, extras: Extras, timebase: Timebase) -> None:
        if not (fields := entry(extras, _KEY)):
            return
        part = owner.keyferry_rvgl
        take_slot_fields(part.animation, fields)
        take_part_fields(part, fields, timebase)
        extras[_KEY] = fields
        if part.is_trigger_box and isinstance(owner, bpy.types.Object):
            owner.empty_display_type, owner.empty_display_size = "CUBE", 1

    def export_material(self, material: Any, extras: Extras) -> None:
        export_settings(material.keyferry_rvgl, MATERIAL_FIELDS, extras, _KEY)

    def import_material(self, material: Any, extras: Extras) -> None:
        import_settings(material.keyferry_rvgl, MATERIAL_FIELDS, extras, _KEY)

    def left_out(self, path: Path, scene: keyferry.Scene) -> Iterable[Problem]:
        folder = path if path.is_dir() else path.parent
        has_world = any(entry(node.extras, _KEY).get("world") for node in scene.nodes)
        if not has_world and any(folder.glob("*.[wW]")):
            message = "only the animations are imported, not the track's world or its other objects"
            yield Problem("not-imported", "note", message, "Open Track shows the world around them")
        cues = (cue for node in scene.nodes for cue in entry(node.extras, _KEY).get("effects", ()))
        if any(cue.get("sound", {}).get("name") for cue in cues):
            message = "sounds are imported by their names, and their files stay in the track"
            help_text = "copy them to the custom folder of another track that you export to"
            yield Problem("not-imported", "note", message, help_text)


def _own_deform(clip: Clip) -> str | None:
    deform = clip.root and clip.root.keyferry_rvgl.animation.deform
    return deform if deform and deform != "usual" else None


def _inherited_collision(part: Part) -> Fields:
    """A part's collision holds for its children, and also for those that are exported apart."""
    if not part.parent:
        return {}
    return _inherited_collision(part.parent) | collision_fields(part.parent.owner.keyferry_rvgl)


def _has_later_effects(part: Part, clip: Clip) -> bool:
    """A loop that is cut shorter could lose them."""
    obj = part.object
    frames = [effect.frame for effect in part.owner.keyferry_rvgl.effects]
    frames += effects.start_frames(obj) if obj.type == "SPEAKER" else []
    is_keyed_lamp = obj.type == "LIGHT" and obj.data.animation_data
    return bool(is_keyed_lamp) or any(frame > clip.start for frame in frames)


def _clip_id(export: Export, clip: Clip) -> str:
    """Its tree's, or for a clip of several trees the first one's, with any name that it has."""
    objects = list(dict.fromkeys(part.in_scene for part in clip.parts))
    # A tree that is only scenery must not give its id to the clip.
    movers = {tree_of(part.in_scene) for part in clip.parts if part.may_move}
    objects.sort(key=lambda obj: tree_of(obj) not in movers)
    if clip.is_branch:
        return export.ids.of_branch(clip.root, objects, clip.name)
    if clip.root:
        return export.ids.of_tree([clip.root, *objects])
    own = export.ids.of(objects)
    is_named = export.request.clips not in ("SCENE", "OBJECTS")
    name = clip.name if is_named else export.scene.keyferry.clip_name
    is_whole = export.request.scope in _WHOLE and not is_named
    return own if is_whole or not name else identity.derived(own, name)


def _track_items(request: Request) -> list[track.Item]:
    return track.listing(Path(request.destination) if request.destination else None).items


def _scene_id(ids: identity.Ids, request: Request) -> str:
    ids.avoid((item.export_id, item.id, item.name) for item in _track_items(request))
    return ids.scene


def _ids_to_keep(export: Export) -> list[str] | None:
    """What the track holds of the scene beside some of its trees; `None` if nothing is to go.

    Their own earlier clips go. A collection also takes back the trees that were deleted.
    """
    ids = export.ids
    held = {item.id for item in _track_items(export.request) if item.export_id == ids.scene}
    kept = {own for own in held if own and identity.tree_id(own) not in ids.covered}
    if export.request.scope == "COLLECTION":
        present = ids.all_trees()
        return sorted(own for own in kept if identity.tree_id(own) in present)
    written = {clip.extras[_KEY]["id"] for clip in export.clips}
    return sorted(kept) if held - kept - written - {None} else None


def _name_to_adopt(export: Export) -> str:
    """The name under which the track holds this scene's exports from before it had an id."""
    items = _track_items(export.request)
    older = [item for item in items if not (item.export_id or item.is_foreign)]
    if any(item.export == export.scene.keyferry.former_name for item in older):
        return str(export.scene.keyferry.former_name)
    # The scene may never have been saved after its export. Then only the names tell.
    names = {clip.name for clip in export.clips} | {name_of(root_of(obj)) for obj in export.objects}
    is_known = any(item.export == export.name and item.name in names for item in older)
    return export.name if is_known else ""


GAME = Rvgl()

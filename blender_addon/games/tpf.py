"""Transport Fever: NLA tracks are events, and an object can be shown by its place in a train."""

from typing import Any

import bpy

from .. import curves
from ..exporting import Export
from ..exporting.clips import Clip
from ..fields import USUAL, export_settings, fixed, import_settings
from ..library import formats
from ..operators.base import Guarded
from ..panels import Sidebar, paragraph
from ..problems import Fix, Problem, Refusal
from ..records import Extras, entry, own_objects
from ..timebase import Timebase
from ..wording import Wording, title
from . import Game

_KEY = "tpf"
_DRIVERS = [
    ("time", "Time", "Repeat it for ever"),
    ("distance", "Distance", "Play one second of it for each metre travelled"),
    ("speed", "Speed", "Go from its start at a standstill to its end at the top speed"),
    ("none", "Nothing", "Leave it to a script of your own"),
    ("flight", "Flight", "Play it when an aircraft takes off, and back when it lands"),
    ("time_of_day", "Time of Day", "Go from its start to its end in the course of a day"),
]


def _known(option: str, key: str) -> list[str]:
    """Names that the library lists in the schema of a write option."""
    return list(formats()[_KEY].write_options[option][key]) if _KEY in formats() else []


_EVENTS = _known("drivers", "x-events")
_CASES = _known("positions", "x-cases")
_KINDS = _known("parts", "x-kinds")


def _event_of(clip_name: str) -> str:
    return clip_name.split("#")[0].strip()


def _tracks(objects: Any) -> list[Any]:
    return [
        track
        for obj in objects
        if obj and obj.animation_data
        for track in obj.animation_data.nla_tracks
    ]


def _complete(_owner: Any, context: Any, typed: str) -> list[str]:
    """The game's events, then the custom ones in the scene, that hold every word typed."""
    custom = sorted(
        {_event_of(track.name) for track in _tracks(own_objects(context.scene))} - set(_EVENTS)
    )
    return [
        event
        for event in _EVENTS + custom
        if all(word in event.lower() for word in typed.lower().split())
    ]


def _cases_in(text: str) -> list[str]:
    return [case.strip().removesuffix("_parts") for case in text.split(",") if case.strip()]


def _get_cases(part: Any) -> int:
    return sum(1 << bit for bit, case in enumerate(_CASES) if case in _cases_in(part.position))


def _set_cases(part: Any, bits: int) -> None:
    part.position = ",".join(case for bit, case in enumerate(_CASES) if bits >> bit & 1)


class KeyferryTpfPart(bpy.types.PropertyGroup):
    __annotations__ = {
        # The file keeps names, not bits, so that the list of cases can grow.
        "position": bpy.props.StringProperty(name="Position Cases"),
        "cases": bpy.props.EnumProperty(
            name="Show Only As",
            description=(
                "When the game shows this part. Hold Shift to choose several; with none it "
                "always shows"
            ),
            items=[(case, title(case), "") for case in _CASES],
            options={"ENUM_FLAG"},
            get=_get_cases,
            set=_set_cases,
        ),
        "part": fixed(
            bpy.props.EnumProperty,
            "Vehicle Part",
            "What this is in a whole vehicle",
            items=[(USUAL, "By Its Name", ""), *((kind, title(kind), "") for kind in _KINDS)],
        ),
    }


class KeyferryTpfDriver(bpy.types.PropertyGroup):
    """Its name is the event."""

    __annotations__ = {
        "driver": bpy.props.EnumProperty(name="Played By", items=_DRIVERS, options=set())
    }


class KeyferryTpfScene(bpy.types.PropertyGroup):
    __annotations__ = {"drivers": bpy.props.CollectionProperty(type=KeyferryTpfDriver)}


class KEYFERRY_OT_tpf_name_event(Guarded, bpy.types.Operator):
    bl_idname = "keyferry.tpf_name_event"
    bl_label = "Name Event"
    bl_description = (
        "Choose the event that plays this motion. Type to search the game's events, or "
        "give a new name"
    )
    bl_options = {"UNDO"}
    bl_property = "event"
    __annotations__ = {
        "event": bpy.props.StringProperty(name="Event", search=_complete, options={"SKIP_SAVE"}),
        "track": bpy.props.IntProperty(
            description="The NLA track to rename; -1 moves the active action onto a new one",
            default=-1,
            options={"HIDDEN", "SKIP_SAVE"},
        ),
    }

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.object and context.object.animation_data)

    def invoke(self, context: Any, _event: Any) -> Any:
        tracks = _tracks([context.object])
        if 0 <= self.properties.track < len(tracks):
            self.properties.event = tracks[self.properties.track].name
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Any) -> bool:
        animation, event, index = (
            context.object.animation_data,
            self.properties.event.strip(),
            self.properties.track,
        )
        if not event:
            raise Refusal("Give the event a name")
        if index >= len(animation.nla_tracks):
            raise Refusal(f"{context.object.name} has no NLA track {index}")
        if any(
            track.name == event
            for number, track in enumerate(animation.nla_tracks)
            if number != index
        ):
            raise Refusal(f'{context.object.name} already has a track for "{event}"')
        (animation.nla_tracks[index] if index >= 0 else _push_down(context.object)).name = event
        return True


def _push_down(obj: Any) -> Any:
    animation = obj.animation_data
    action, slot = animation.action, curves.slot_of(animation)
    if not action or animation.use_tweak_mode:
        raise Refusal(
            f"{obj.name} has no loose action. Key its motion first, outside the NLA's tweak mode"
        )
    track = animation.nla_tracks.new()
    strip = track.strips.new(action.name, int(action.frame_range[0]), action)
    if slot:
        strip.action_slot = slot
    animation.action = None
    return track


class KEYFERRY_OT_tpf_drive_event(Guarded, bpy.types.Operator):
    bl_idname = "keyferry.tpf_drive_event"
    bl_label = "Played By"
    bl_description = (
        "The game does not know this event. Choose what the script that is written for it goes by"
    )
    bl_options = {"UNDO"}
    __annotations__ = {
        "event": bpy.props.StringProperty(options={"HIDDEN"}),
        "driver": bpy.props.EnumProperty(name="Played By", items=_DRIVERS),
    }

    def run(self, context: Any) -> bool:
        drivers = context.scene.keyferry_tpf.drivers
        chosen = drivers.get(self.properties.event) or drivers.add()
        chosen.name, chosen.driver = self.properties.event, self.properties.driver
        return True


class KEYFERRY_PT_tpf_events(Sidebar, bpy.types.Panel):
    bl_label = "Events"
    bl_order = 10
    formats = (_KEY,)

    def draw(self, context: Any) -> None:
        tracks = _tracks([context.object])
        for index, track in enumerate(tracks):
            row, event = self.layout.row(align=True), _event_of(track.name)
            row.operator(
                "keyferry.tpf_name_event", text=track.name, icon="NLA", translate=False
            ).track = index
            if event not in _EVENTS:
                chosen = context.scene.keyferry_tpf.drivers.get(event)
                text = f"By {title(chosen.driver)}" if chosen else "Played By"
                row.operator_menu_enum(
                    "keyferry.tpf_drive_event", "driver", text=text
                ).event = event
        if not tracks:
            paragraph(
                self.layout,
                context,
                "Each NLA track is an event. Key an object's motion, then name it.",
            )
        row, animation = self.layout.row(), context.object and context.object.animation_data
        row.enabled = bool(animation and animation.action)
        row.operator("keyferry.tpf_name_event", text="Make Action an Event", icon="NLA_PUSHDOWN")


class KEYFERRY_PT_tpf_position(Sidebar, bpy.types.Panel):
    bl_label = "Part of the Vehicle"
    bl_order = 11
    bl_options = {"DEFAULT_CLOSED"}
    formats = (_KEY,)

    def draw(self, context: Any) -> None:
        if owner := context.active_pose_bone or context.object:
            self.layout.prop(owner.keyferry_tpf, "part")
            self.layout.label(text=f"Show {owner.name} only as:", translate=False)
            self.layout.grid_flow(columns=2, align=True).prop(
                owner.keyferry_tpf, "cases", expand=True
            )
        else:
            paragraph(self.layout, context, "Select a lamp, a coupler or another part.")


def _suggestion(problem: Problem) -> str | None:
    opening, _, rest = problem.help.partition('"')
    return rest.partition('"')[0] if opening.lower() == "did you mean " else None


def _misnamed(context: Any, problem: Problem) -> list[Any]:
    return [
        track
        for track in _tracks(own_objects(context.scene))
        if _event_of(track.name) == problem.clip
    ]


def _rename(context: Any, problem: Problem) -> None:
    for track in _misnamed(context, problem):
        track.name = track.name.replace(problem.clip, _suggestion(problem), 1)


class TransportFever(Game):
    formats = (_KEY,)
    classes = (
        KeyferryTpfPart,
        KeyferryTpfDriver,
        KeyferryTpfScene,
        KEYFERRY_OT_tpf_name_event,
        KEYFERRY_OT_tpf_drive_event,
        KEYFERRY_PT_tpf_events,
        KEYFERRY_PT_tpf_position,
    )
    settings = {"Scene": KeyferryTpfScene, "Object": KeyferryTpfPart, "PoseBone": KeyferryTpfPart}
    is_whole_model = True
    has_morphs = False
    hidden_options = frozenset(("drivers", "positions", "parts"))
    place_options = frozenset(("mode",))
    wording = Wording(
        labels={
            "game=tf2": "Fever 2",
            "game=tf3": "Fever 3",
            "mode": "Existing Model",
            "mode=auto": "Automatic",
            "mode=add": "Add Events",
            "carrier": "Vehicle Type",
            "vehicle": "Whole Vehicle",
            "power": "Power (kW)",
            "tractive_effort": "Traction (kN)",
            "weight": "Weight (t)",
            "top_speed": "Speed (km/h)",
            "lod": "Level of Detail",
            "front": "Front Faces",
            "front=x": "+X",
            "front=z": "-Y",
        },
        places={
            "drivers": "Played By in the Events panel",
            "positions": "Show Only As in the panel Part of the Vehicle",
            "parts": "Vehicle Part in the panel Part of the Vehicle",
        },
    )
    fixes = {
        "tpf-unknown-event": Fix(
            "Correct the Name",
            _rename,
            lambda context, problem: bool(_suggestion(problem) and _misnamed(context, problem)),
        )
    }

    @property
    def usual_folder(self) -> str:  # type: ignore[override]
        saved = bpy.context.scene.keyferry_export_tpf
        older = "res/models/model"
        is_implied = saved.game != "tf3" and older in saved.filepath.replace("\\", "/")
        return older if saved.game == "tf2" or is_implied else "content"

    def clip_source(self, scene: Any) -> str:
        return "NLA" if _tracks(own_objects(scene)) else "SCENE"

    def export_clips(self, export: Export, clips: list[Clip]) -> list[Clip]:
        for clip in clips:
            if chosen := export.scene.keyferry_tpf.drivers.get(_event_of(clip.name)):
                clip.extras[_KEY] = entry(clip.extras, _KEY) | {"driver": chosen.driver}
        return clips

    def export_node(self, owner: Any, extras: Extras, timebases: dict[str, Timebase]) -> None:
        export_settings(owner.keyferry_tpf, ("part",), extras, _KEY)
        if position := owner.keyferry_tpf.position:
            extras[_KEY] = entry(extras, _KEY) | {"position": position}

    def import_node(self, owner: Any, extras: Extras, timebase: Timebase) -> None:
        import_settings(owner.keyferry_tpf, ("part",), extras, _KEY)
        if isinstance((fields := entry(extras, _KEY)).get("position"), str):
            owner.keyferry_tpf.position = fields.pop("position")
            extras[_KEY] = fields


GAME = TransportFever()

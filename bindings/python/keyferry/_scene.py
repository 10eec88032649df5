"""A scene that the library holds: read it, play it, fix it and write it."""

import ctypes
import json
from array import array
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from . import _abi
from ._context import Files, run
from ._library import Handle, StrPath, call
from ._parts import (
    Clip,
    Image,
    Material,
    MaterialTrack,
    Mesh,
    Node,
    Pose,
    Primitive,
    Segment,
    Skin,
    Track,
)
from ._report import Json, Report
from ._values import Numbers, constant, field, index, json_text, numbers, optional, text

T = TypeVar("T")
#: Calls kf_scene_<part> with indices, and returns the struct that it fills in.
Query = Callable[..., Any]

_STRUCTS: dict[str, Callable[[], Any]] = {
    "primitive": _abi.Geometry,
    "material_maps": _abi.MaterialMaps,
    "material_track": _abi.MaterialTrack,
    "material_track_count": ctypes.c_int32,
}


class Scene(Handle):
    """Made by `Scene.load`, `Scene.from_bytes` or `Builder.finish`, whose report it keeps as
    `report`.

    Its lists are copies, in the axes and unit that it was made with, and outlive it.
    """

    def __init__(self, pointer: ctypes.c_void_p, report: Report) -> None:
        super().__init__(pointer, "kf_scene_free")
        self.report = report

    @staticmethod
    def load(path: StrPath, *, up: str = "y", unit: float = 1.0, **settings: Any) -> "Scene":
        """Reads a file of any format. `up` is "y" or "z", and `unit` is in metres."""
        return _load(path, None, up, unit, settings)

    @staticmethod
    def from_bytes(
        files: Files, input: str, *, up: str = "y", unit: float = 1.0, **settings: Any
    ) -> "Scene":
        """Like `load`, for `files[input]` with its side files."""
        return _load(input, files, up, unit, settings)

    @cached_property
    def nodes(self) -> list[Node]:
        """In any order: a parent may follow its child."""
        return self._all("node", _node)

    @cached_property
    def meshes(self) -> list[Mesh]:
        return self._all("mesh", _mesh)

    @cached_property
    def materials(self) -> list[Material]:
        return self._all("material", _material)

    @cached_property
    def images(self) -> list[Image]:
        return self._all("image", _image)

    @cached_property
    def skins(self) -> list[Skin]:
        return self._all("skin", _skin)

    @cached_property
    def clips(self) -> list[Clip]:
        return self._all("clip", _clip)

    @property
    def timeline(self) -> Json | None:
        """The `fps` and the named ranges (`clips`) of the first clip, if several were laid end to
        end in it.
        """
        with self._held():
            timeline: Json | None = json.loads(self._query("summary").timeline or "null")
            return timeline

    def sample(self, clip: int | None, time: float = 0.0) -> Pose:
        """The state of every node at `time` seconds of a clip, or at rest for None."""
        return self.sample_poses(clip, [time])

    def sample_poses(self, clip: int | None, times: Numbers) -> Pose:
        """Like `sample` for each of `times`, one after another in each of the pose's arrays."""
        seconds = numbers(times, "d")
        count = len(seconds) * len(self.nodes)
        targets = len(seconds) * sum(len(node.weights) for node in self.nodes)
        pose = Pose(
            world=_zeros("d", 16 * count),
            visible=_zeros("B", count),
            weights=_zeros("d", targets),
            local=_zeros("d", 10 * count),
        )
        arrays = (seconds, pose.local, pose.world, pose.visible, pose.weights)
        buffers = [part for values in arrays for part in values.buffer_info()]
        with self._held() as scene:
            call("kf_scene_sample_poses", scene, index(clip), *buffers)
        return pose

    def sample_vertices(self, clip: int | None, node: int, times: Numbers) -> "array[float]":
        """Time after time, x, y, z in the world of each vertex of a node's mesh, morphed and
        skinned, primitive after primitive.
        """
        seconds = numbers(times, "d")
        mesh = self.nodes[node].mesh
        primitives = [] if mesh is None else self.meshes[mesh].primitives
        positions = _zeros("f", len(seconds) * sum(len(part.positions) for part in primitives))
        buffers = (*seconds.buffer_info(), *positions.buffer_info())
        with self._held() as scene:
            call("kf_scene_sample_vertices", scene, index(clip), index(node), *buffers)
        return positions

    def set_extras(self, owner: str, which: int, extras: Json | None) -> None:
        """Replaces the content of `extras.keyferry` of a "node", "material" or "clip"."""
        with self._held() as scene:
            call(
                "kf_scene_set_extras",
                scene,
                constant(_abi.OWNERS, owner, "owner"),
                index(which),
                json_text(extras),
            )
            vars(self).pop(f"{owner}s", None)

    def check(self, **settings: Any) -> Report:
        """Like `keyferry.check`."""
        with self._held() as scene:
            return run("kf_scene_check", [scene], settings).report(findings_raise=False)

    def fix(self, **settings: Any) -> Report:
        """Makes the clip edits among the settings, such as `add_clips`, `trim` or `height`, then
        repairs what the profile `rules` objects to, and reports each change.

        Indices may change.
        """
        with self._held() as scene:
            for name in ("nodes", "meshes", "materials", "images", "skins", "clips"):
                vars(self).pop(name, None)
            return run("kf_scene_fix", [scene], settings).report()

    def write(self, output: StrPath, *, name: str | None = None, **settings: Any) -> Report:
        """Like `keyferry.convert`. A later export of the same `name` replaces this one in files
        that hold several.
        """
        return self._write(output, name, None, settings)

    def write_bytes(
        self,
        output: str,
        *,
        name: str | None = None,
        existing: Files | None = None,
        **settings: Any,
    ) -> Report:
        """Like `write`, into the report's `contents`, merged with the `existing` files."""
        return self._write(output, name, existing or {}, settings)

    def _write(
        self, output: StrPath, name: str | None, files: Files | None, settings: Json
    ) -> Report:
        with self._held() as scene:
            return run(
                "kf_scene_write",
                [scene, text(name) if name else None, text(output)],
                settings,
                files,
            ).report()

    def _query(self, part: str, *indices: int) -> Any:
        """What the struct points to lasts only while the scene is held."""
        struct = (_STRUCTS.get(part) or getattr(_abi, part.capitalize()))()
        call(f"kf_scene_{part}", self._pointer, *indices, struct)
        return struct

    def _all(self, part: str, read: Callable[[Query, int], T]) -> list[T]:
        with self._held():
            return [
                read(self._query, which)
                for which in range(getattr(self._query("summary"), f"{part}_count"))
            ]


def _zeros(code: str, count: int) -> "array[Any]":
    return array(code, [0]) * count


def _load(path: StrPath, files: Files | None, up: str, unit: float, settings: Json) -> Scene:
    pointer, axis = ctypes.c_void_p(), constant(_abi.UPS, up, "up")
    scene = Scene(pointer, Report({}))
    with scene._held():
        scene.report = run("kf_scene_load", [text(path)], settings, files, pointer).report()
        call("kf_scene_set_space", pointer, axis, unit)
    return scene


def _node(query: Query, which: int) -> Node:
    node = query("node", which)
    return Node(
        name=node.name.decode(),
        parent=optional(node.parent),
        translation=tuple(node.translation),
        rotation=tuple(node.rotation),
        scale=tuple(node.scale),
        matrix=tuple(node.matrix) if _abi.PLACEMENTS[node.placement] == "local" else None,
        visible=node.visible,
        mesh=optional(node.mesh),
        skin=optional(node.skin),
        weights=tuple(field(node, "weights", "f")),
        extras=json.loads(node.extras),
    )


def _mesh(query: Query, which: int) -> Mesh:
    mesh = query("mesh", which)
    return Mesh(
        mesh.name.decode(),
        [_primitive(query("primitive", which, i)) for i in range(mesh.primitive_count)],
    )


def _primitive(geometry: Any) -> Primitive:
    arrays = {
        name: field(geometry, name, code)
        for name, code in _abi.GEOMETRY.items()
        if name != "corners"
    }
    morphs, materials, each = (
        arrays.pop("morphs"),
        arrays.pop("materials"),
        max(len(arrays["positions"]), 1),
    )
    targets = [morphs[start : start + each] for start in range(0, len(morphs), each)]
    return Primitive(
        **arrays, morphs=targets, material=optional(materials[0]) if materials else None
    )


def _material(query: Query, which: int) -> Material:
    material = query("material", which)
    maps = query("material_maps", which)
    return Material(
        name=material.name.decode(),
        color=tuple(material.color),
        texture=optional(material.texture),
        normal_texture=optional(material.normal_texture),
        metallic=material.metallic,
        roughness=material.roughness,
        alpha=_abi.ALPHAS[material.alpha],
        alpha_cutoff=material.alpha_cutoff,
        double_sided=material.double_sided,
        unlit=material.unlit,
        extras=json.loads(material.extras),
        emission=tuple(maps.emission),
        emission_strength=maps.emission_strength,
        wrap=tuple(_abi.WRAPS[wrap] for wrap in maps.wrap),
        **{name: optional(getattr(maps, name)) for name in _abi.MAPS},
    )


def _image(query: Query, which: int) -> Image:
    image = query("image", which)
    return Image(image.name.decode(), field(image, "bytes", "B").tobytes())


def _skin(query: Query, which: int) -> Skin:
    skin = query("skin", which)
    return Skin(
        skin.name.decode(), field(skin, "joints", "i").tolist(), field(skin, "inverse_binds", "d")
    )


def _clip(query: Query, which: int) -> Clip:
    clip = query("clip", which)
    tracks = [_track(query("track", which, i)) for i in range(clip.track_count)]
    segments = [_segment(query("segment", which, i)) for i in range(clip.segment_count)]
    count = query("material_track_count", which).value
    materials = [_material_track(query("material_track", which, i)) for i in range(count)]
    extras = json.loads(clip.extras)
    return Clip(clip.name.decode(), clip.duration, extras, tracks, segments, materials)


def _material_track(track: Any) -> MaterialTrack:
    kinds = _abi.CHANNELS[track.channel], _abi.INTERPOLATIONS[track.interpolation]
    keys = field(track, "times", "f"), field(track, "values", "f")
    return MaterialTrack(track.material, *kinds, *keys)


def _track(track: Any) -> Track:
    kinds = _abi.PROPERTIES[track.property], _abi.INTERPOLATIONS[track.interpolation]
    return Track(track.node, *kinds, field(track, "times", "f"), field(track, "values", "f"))


def _segment(segment: Any) -> Segment:
    names = ("from_translation", "from_rotation", "from_scale", "translation", "axis")
    vectors = {name: tuple(getattr(segment, name)) for name in names}
    easing = _abi.EASINGS[segment.easing]
    return Segment(
        segment.node, segment.start, segment.duration, easing, turns=segment.turns, **vectors
    )

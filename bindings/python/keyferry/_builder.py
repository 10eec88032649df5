"""Builds a scene from what a DCC host knows."""

import ctypes
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from . import _abi
from ._library import Handle, ask, call
from ._parts import MaterialTrack, Track
from ._report import Error, Json
from ._scene import Scene
from ._values import (
    Numbers,
    constant,
    copied,
    exactly,
    index,
    json_text,
    numbers,
    text,
    with_arrays,
)


class Builder(Handle):
    """A scene under construction, in the host's axes (`up` is "y" or "z") and `unit` (in metres).

    Give the `tolerance` of the export: sampled motion is followed to about a tenth of it. Methods
    return the index of what they add. Matrices are 16 numbers, column by column; transpose a
    row-major 4 by 4 array first.
    """

    def __init__(
        self, up: str = "y", unit: float = 1.0, tolerance: float | str | None = None
    ) -> None:
        pointer, length = ctypes.c_void_p(), None if tolerance is None else text(str(tolerance))
        call("kf_builder_new", constant(_abi.UPS, up, "up"), unit, length, pointer)
        super().__init__(pointer, "kf_builder_free")
        self._weight_counts: list[int] = []

    def _call(self, verb: str, *arguments: Any) -> None:
        with self._held() as builder:
            call(f"kf_builder_{verb}", builder, *arguments)

    def _add(self, part: str, *arguments: Any) -> int:
        added = ctypes.c_int32()
        self._call(f"add_{part}", *arguments, added)
        return added.value

    def add_image(self, name: str, data: Numbers, *, width: int = 0, height: int = 0) -> int:
        """The bytes of a picture file; or, with a size, sRGB bytes R, G, B, A, top row first."""
        image = _abi.Image(name=text(name), width=index(width), height=index(height))
        return self._add("image", with_arrays(image, bytes=numbers(data, "B")))

    def add_material(
        self,
        name: str,
        *,
        color: Numbers = (1, 1, 1, 1),
        texture: int | None = None,
        normal_texture: int | None = None,
        metallic: float = 0.0,
        roughness: float = 1.0,
        alpha: str = "opaque",
        alpha_cutoff: float = 0.5,
        double_sided: bool = False,
        unlit: bool = False,
        emission: Numbers = (0, 0, 0),
        emission_strength: float = 1.0,
        emission_texture: int | None = None,
        metal_roughness_texture: int | None = None,
        occlusion_texture: int | None = None,
        specular_texture: int | None = None,
        wrap: Sequence[str] = ("repeat", "repeat"),
        extras: Json | None = None,
    ) -> int:
        """`color` is linear RGBA, the textures are images, and `alpha` is "opaque", "mask" or
        "blend". `wrap` is "repeat", "clamp" or "mirror", along U and along V.
        """
        material = _abi.Material(
            name=text(name),
            color=exactly(color, 4, "color"),
            texture=index(texture),
            normal_texture=index(normal_texture),
            metallic=metallic,
            roughness=roughness,
            alpha=constant(_abi.ALPHAS, alpha, "alpha"),
            alpha_cutoff=alpha_cutoff,
            double_sided=double_sided,
            unlit=unlit,
            extras=json_text(extras),
        )
        maps = _abi.MaterialMaps(
            emission=exactly(emission, 3, "emission"),
            emission_strength=emission_strength,
            emission_texture=index(emission_texture),
            metal_roughness_texture=index(metal_roughness_texture),
            occlusion_texture=index(occlusion_texture),
            specular_texture=index(specular_texture),
            wrap=tuple(constant(_abi.WRAPS, along, "wrap") for along in wrap),
        )
        return self._add("material_with_maps", material, maps)

    def add_mesh(
        self,
        name: str,
        positions: Numbers,
        triangles: Numbers,
        *,
        corners: Numbers = None,
        normals: Numbers = None,
        uvs: Numbers = None,
        colors: Numbers = None,
        materials: Numbers = None,
        joints: Numbers = None,
        weights: Numbers = None,
        morphs: Numbers = None,
    ) -> int:
        """Equal corners are welded, and the triangles are split by their `materials` (-1 for none).

        With `corners`, the vertex of each corner, `triangles` index corners, and `normals`, `uvs`
        (from the top left) and `colors` are per corner. `joints`, `weights` and each of the
        `morphs` are per vertex.
        """
        geometry = _geometry(
            positions=positions,
            corners=corners,
            triangles=triangles,
            materials=materials,
            normals=normals,
            uvs=uvs,
            colors=colors,
            joints=joints,
            weights=weights,
            morphs=morphs,
        )
        return self._add("mesh", text(name), geometry)

    def add_skin(self, name: str, joints: Numbers, inverse_binds: Numbers) -> int:
        """`joints` are nodes, which may be added later. Each has a matrix from the mesh's space to
        its own.
        """
        skin = _abi.Skin(name=text(name))
        return self._add(
            "skin",
            with_arrays(
                skin, joints=numbers(joints, "i"), inverse_binds=numbers(inverse_binds, "d")
            ),
        )

    def add_node(
        self,
        name: str,
        *,
        parent: int | None = None,
        world: Numbers = None,
        translation: Numbers = (0, 0, 0),
        rotation: Numbers = (0, 0, 0, 1),
        scale: Numbers = (1, 1, 1),
        visible: bool = True,
        mesh: int | None = None,
        skin: int | None = None,
        weights: Numbers = None,
        extras: Json | None = None,
    ) -> int:
        """Adds a node after its parent, mesh and skin, placed by its `world` matrix or else by its
        pose in the parent.

        `visible` is its own: a hidden parent does not hide it. Give a rest weight for each morph
        target to be sampled.
        """
        node = _abi.Node(
            name=text(name),
            parent=index(parent),
            mesh=index(mesh),
            skin=index(skin),
            visible=visible,
            extras=json_text(extras),
        )
        if world is None:
            node.translation = exactly(translation, 3, "translation")
            node.rotation = exactly(rotation, 4, "rotation")
            node.scale = exactly(scale, 3, "scale")
        else:
            node.placement, node.matrix = (
                _abi.PLACEMENTS.index("world"),
                exactly(world, 16, "world"),
            )
        added = self._add("node", with_arrays(node, weights=numbers(weights, "f")))
        self._weight_counts.append(node.weights_len)
        return added

    def add_clip(
        self,
        name: str,
        tracks: Iterable[Track],
        *,
        duration: float = 0.0,
        extras: Json | None = None,
    ) -> None:
        """A clip of keyed tracks. It lasts at least until its last key."""
        structs = [_track(track) for track in tracks]
        self._call(
            "add_clip",
            _abi.Clip(name=text(name), duration=duration or 0.0, extras=json_text(extras)),
        )
        self._add_tracks(structs)

    def _add_tracks(self, structs: list[_abi.Sized]) -> None:
        try:
            for struct in structs:
                self._call("add_track", struct)
        except Error:
            self.remove_clip()
            raise

    def add_sampled_clip(
        self,
        name: str,
        duration: float,
        *,
        nodes: Numbers = None,
        hints: Numbers = None,
        fps: float = 24.0,
        tolerance: float | str | None = None,
        find_loop: bool = False,
        shape_rate: float = 0.0,
        frames_only: bool = False,
        tracks: Iterable[Track] = (),
        extras: Json | None = None,
    ) -> "Sampler":
        """A clip made from samples of `nodes` (default: all); the others keep their place in their
        parents.

        `hints` are the times of the host's keys, in seconds. Add all nodes, and all that they show,
        first. `tolerance` replaces the builder's. `find_loop` cuts the clip to the shortest loop
        that plays all of it. For `shape_rate`, see `Sampler.add_shape`. `frames_only` asks for
        nothing between frames. Keyed `tracks` are taken as they are: they may move any node that is
        not sampled, and give the visibility or the morph weights of any.
        """
        keyed = [_track(track) for track in tracks]
        length = None if tolerance is None else text(str(tolerance))
        sampling = _abi.Sampling(
            tolerance=length, find_loop=find_loop, shape_rate=shape_rate, frames_only=frames_only
        )
        self._call("set_sampling", sampling)
        listed = numbers(range(len(self._weight_counts)) if nodes is None else nodes, "i")
        clip, times = (
            _abi.Clip(name=text(name), duration=duration, extras=json_text(extras)),
            numbers(hints, "d"),
        )
        self._call("add_sampled_clip", clip, *listed.buffer_info(), *times.buffer_info(), fps)
        self._add_tracks(keyed)
        return Sampler(self, len(listed), sum(self._weight_counts[node] for node in listed))

    def add_material_track(self, track: MaterialTrack) -> None:
        """Adds to the last clip. In a sampled one, keys that a straight line passes are dropped."""
        struct = _abi.MaterialTrack(
            material=index(track.material),
            channel=constant(_abi.CHANNELS, track.channel, "channel"),
            interpolation=constant(_abi.INTERPOLATIONS, track.interpolation, "interpolation"),
        )
        times, values = numbers(track.times, "f"), numbers(track.values, "f")
        self._call("add_material_track", with_arrays(struct, times=times, values=values))

    def remove_clip(self) -> None:
        """Takes back the clip that was added last, such as one whose sampling was broken off."""
        self._call("remove_clip")

    def set_timeline(self, timeline: Json | None) -> None:
        """Names ranges of the first clip: `{"fps": 30, "clips": [{"name": "Walk", "start": 1,
        "end": 30}]}`.
        """
        self._call("set_timeline", json_text(timeline))

    def finish(self) -> Scene:
        """The scene. The nodes keep their indices, and helper nodes of the same names may follow
        them.
        """
        pointer = ctypes.c_void_p()
        with self._held() as builder:
            return Scene(pointer, ask("kf_builder_finish", builder, pointer).report())


class Sampler:
    """Yields the times at which a clip needs samples, in a few rising rounds. Call `add` once for
    each.
    """

    def __init__(self, builder: Builder, nodes: int, weights: int) -> None:
        self._builder = builder
        self._widths = {"world": 16 * nodes, "visible": nodes, "weights": weights}
        self._round: dict[str, array[Any]] = {}
        self._added = 0

    def __iter__(self) -> Iterator[float]:
        while times := self.wanted():
            self._round, self._added = (
                {"world": array("f"), "visible": array("B"), "weights": array("f")},
                0,
            )
            for count, time in enumerate(times, 1):
                yield time
                if self._added != count:
                    raise ValueError(f"Sampler.add must be called once for the time {time}")
            self.add_round(**self._round)

    def wanted(self) -> "array[float]":
        """The times of the next round, for a host that would rather answer all at once with
        `add_round`. Empty when the clip is complete.
        """
        address, length = ctypes.c_void_p(), ctypes.c_size_t()
        with self._builder._held() as builder:
            call("kf_builder_times", builder, address, length)
            return copied(address.value, length.value, "d")

    def add_round(self, world: Numbers, visible: Numbers = None, weights: Numbers = None) -> None:
        """What `add` takes, for each of the wanted times in turn."""
        arrays = numbers(world, "f"), numbers(visible, "B"), numbers(weights, "f")
        self._builder._call("add_samples", *(part for own in arrays for part in own.buffer_info()))

    def add(self, world: Numbers, visible: Numbers = None, weights: Numbers = None) -> None:
        """The state at the time last yielded. Node after node: a world matrix, a flag, and its
        morph weights.
        """
        if not self._round:
            raise ValueError("Sampler.add belongs inside a loop over the sampler")
        checked = {}
        for name, given in (("world", world), ("visible", visible), ("weights", weights)):
            checked[name] = flat = numbers(given, self._round[name].typecode)
            if given is not None and len(flat) != self._widths[name]:
                raise ValueError(
                    f"{name} has {len(flat)} numbers, but these nodes need {self._widths[name]}"
                )
        for name, flat in checked.items():
            self._round[name] += flat
        self._added += 1

    def add_shape(
        self, node: int, name: str, positions: Numbers, triangles: Numbers, **arrays: Numbers
    ) -> None:
        """The mesh of a node at the time last yielded, or the next of a round, in the arrays of
        `Builder.add_mesh`. A node that gets one must get one at every time.

        A mesh that only moves as a whole becomes motion of its node. Any other keeps its first
        shape, unless the clip has a `shape_rate`: then it gets morph targets, or if its faces
        change, that many still meshes a second.
        """
        geometry = _geometry(positions=positions, triangles=triangles, **arrays)
        self._builder._call("add_shape", index(node), text(name), geometry)


def _geometry(**given: Numbers) -> _abi.Sized:
    if unknown := given.keys() - _abi.GEOMETRY.keys():
        raise TypeError(f"a mesh has no array called {min(unknown)}")
    arrays = {name: numbers(values, _abi.GEOMETRY[name]) for name, values in given.items()}
    return with_arrays(_abi.Geometry(), **arrays)


def _track(track: Track) -> _abi.Sized:
    struct = _abi.Track(
        node=index(track.node),
        property=constant(_abi.PROPERTIES, track.property, "property"),
        interpolation=constant(_abi.INTERPOLATIONS, track.interpolation, "interpolation"),
    )
    return with_arrays(struct, times=numbers(track.times, "f"), values=numbers(track.values, "f"))

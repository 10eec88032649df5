"""The parts of a scene, as plain data. keyferry.h describes each field.

Indices are ints, or None. Matrices are 16 numbers, column by column, and quaternions are x, y, z,
w. Bulk numbers are flat `array.array`s, which `numpy.asarray` views without a copy.
"""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field

from ._report import Json
from ._values import Numbers

Vector = tuple[float, ...]


@dataclass(frozen=True)
class Node:
    """A place in the hierarchy, at rest in its parent's space.

    `matrix` is set only if it shears.
    """

    name: str
    parent: int | None
    translation: Vector
    rotation: Vector
    scale: Vector
    matrix: Vector | None
    visible: bool
    mesh: int | None
    skin: int | None
    weights: Vector
    extras: Json


@dataclass(frozen=True, repr=False)
class Primitive:
    """Triangles of one material.

    `joints` and `weights` hold equally many numbers for each vertex.
    """

    positions: array[float]
    normals: array[float]
    uvs: array[float]
    colors: array[float]
    triangles: array[int]
    joints: array[int]
    weights: array[float]
    morphs: list[array[float]]
    material: int | None


@dataclass(frozen=True)
class Mesh:
    """Geometry that nodes can share."""

    name: str
    primitives: list[Primitive]


@dataclass(frozen=True)
class Material:
    """A surface. Colours are linear, `alpha` is "opaque", "mask" or "blend", and `wrap` is
    "repeat", "clamp" or "mirror" along U and along V.
    """

    name: str
    color: Vector
    texture: int | None
    normal_texture: int | None
    metallic: float
    roughness: float
    alpha: str
    alpha_cutoff: float
    double_sided: bool
    unlit: bool
    extras: Json
    emission: Vector = (0.0, 0.0, 0.0)
    emission_strength: float = 1.0
    emission_texture: int | None = None
    metal_roughness_texture: int | None = None
    occlusion_texture: int | None = None
    specular_texture: int | None = None
    wrap: tuple[str, ...] = ("repeat", "repeat")


@dataclass(frozen=True, repr=False)
class Image:
    """A picture as its file holds it; empty if the file is missing."""

    name: str
    data: bytes


@dataclass(frozen=True)
class Skin:
    """The nodes that a skinned mesh follows, and a matrix for each."""

    name: str
    joints: list[int]
    inverse_binds: array[float]


@dataclass(frozen=True)
class Track:
    """The keys of a node's "translation", "rotation", "scale", "visibility" or "weights".

    `interpolation` is "step", "linear" or "cubic".
    """

    node: int
    property: str
    interpolation: str
    times: Numbers
    values: Numbers


@dataclass(frozen=True)
class MaterialTrack:
    """The keys of a material's "color", "emission", "emission_strength", "uv_offset" or
    "emission_uv_offset".
    """

    material: int
    channel: str
    interpolation: str
    times: Numbers
    values: Numbers


@dataclass(frozen=True)
class Segment:
    """One move as a game file states it: a slide, and `turns` about the node's own `axis`."""

    node: int
    start: float
    duration: float
    easing: str
    from_translation: Vector
    from_rotation: Vector
    from_scale: Vector
    translation: Vector
    axis: Vector
    turns: float


@dataclass(frozen=True)
class Clip:
    """An animation of `duration` seconds. Its `segments`, if it has any, play the same motion as
    its `tracks`.
    """

    name: str
    duration: float
    extras: Json
    tracks: list[Track]
    segments: list[Segment]
    material_tracks: list[MaterialTrack] = field(default_factory=list)


@dataclass(frozen=True)
class Pose:
    """Node after node: a world matrix, 1 or 0, as many morph weights as the node has, and the 10
    numbers of a translation, a quaternion and a scale in its parent's space.
    """

    world: array[float]
    visible: array[int]
    weights: array[float]
    local: array[float] = field(default_factory=lambda: array("d"))

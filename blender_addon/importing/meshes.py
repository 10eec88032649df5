"""A mesh's primitives as one Blender mesh."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from .. import records
from ..library import keyferry
from .materials import COLORS


@dataclass
class Geometry:
    """Every array but `triangles` and `slots` has a row for each vertex."""

    name: str
    positions: Any
    normals: Any
    uvs: Any
    colors: Any
    joints: Any
    weights: Any
    morphs: list[Any]
    triangles: Any
    slots: Any
    materials: list[int | None]

    @staticmethod
    def of(mesh: keyferry.Mesh) -> "Geometry | None":
        primitives = [primitive for primitive in mesh.primitives if len(primitive.triangles)]
        if not primitives:
            return None
        counts = [len(primitive.positions) // 3 for primitive in primitives]

        def joined(arrays: list[Any], fill: float) -> Any:
            """One table from the primitives' arrays, of which some may be missing or narrower."""
            tables = [
                np.reshape(array, (count, len(array) // count))
                for array, count in zip(arrays, counts, strict=True)
            ]
            width = max(table.shape[1] for table in tables)
            padded = [
                np.pad(table, ((0, 0), (0, width - table.shape[1])), constant_values=fill)
                for table in tables
            ]
            return np.concatenate(padded).astype(np.float32) if width else None

        fills = {"positions": 0, "normals": 0, "uvs": 0, "colors": 1, "joints": 0, "weights": 0}
        tables = {
            name: joined([getattr(one, name) for one in primitives], fill)
            for name, fill in fills.items()
        }
        targets = range(max(len(one.morphs) for one in primitives))
        morphs = [
            joined([one.morphs[n] if n < len(one.morphs) else () for one in primitives], 0)
            for n in targets
        ]
        materials = list(dict.fromkeys(one.material for one in primitives))
        firsts = np.cumsum([0, *counts])
        return Geometry(
            mesh.name,
            morphs=[
                np.zeros_like(tables["positions"]) if morph is None else morph for morph in morphs
            ],
            triangles=np.concatenate(
                [np.reshape(one.triangles, (-1, 3)) + firsts[n] for n, one in enumerate(primitives)]
            ),
            slots=np.concatenate(
                [
                    np.full(len(one.triangles) // 3, materials.index(one.material))
                    for one in primitives
                ]
            ),
            materials=materials,
            **tables,
        )

    def sharing_joints(self) -> list[int]:
        """The joints that move some vertex together with another."""
        if self.joints is None:
            return []
        is_used = self.weights > 0
        return list(
            map(int, np.unique(self.joints[is_used & (is_used.sum(axis=1, keepdims=True) > 1)]))
        )

    def rebind(self, matrices: Any) -> None:
        """Moves each vertex by its joints' matrices, into the space of the armature at rest."""
        self.weights = self.weights / np.maximum(self.weights.sum(axis=1, keepdims=True), 1e-30)
        blends = np.einsum(
            "vj,vjab->vab",
            self.weights,
            matrices[self.joints.astype(int).clip(0, len(matrices) - 1)],
        )

        def turned(vectors: Any) -> Any:
            return np.einsum("vab,vb->va", blends[:, :3, :3], vectors).astype(np.float32)

        self.positions = turned(self.positions) + blends[:, :3, 3].astype(np.float32)
        self.morphs = [turned(morph) for morph in self.morphs]
        if self.normals is not None:
            normals = turned(self.normals)
            self.normals = normals / np.maximum(
                np.linalg.norm(normals, axis=1, keepdims=True), 1e-30
            )

    def make_object(self, name: str, materials: list[Any], bones: list[str]) -> Any:
        """`bones` names the skin's joints, if there is one."""
        kept, corners, slots = self._welded()
        mesh = bpy.data.meshes.new(self.name or name)
        records.keep_name(mesh, self.name)
        mesh.vertices.add(len(kept))
        mesh.vertices.foreach_set("co", self.positions[kept].ravel())
        mesh.loops.add(corners.shape[1])
        mesh.loops.foreach_set("vertex_index", corners[1].astype(np.int32))
        mesh.polygons.add(len(slots))
        mesh.polygons.foreach_set("loop_start", np.arange(0, corners.shape[1], 3, dtype=np.int32))
        mesh.polygons.foreach_set("material_index", slots.astype(np.int32))
        mesh.update(calc_edges=True)
        self._paint(mesh, corners[0])
        for material in self.materials if self.materials != [None] else ():
            mesh.materials.append(None if material is None else materials[material])

        obj = bpy.data.objects.new(name, mesh)
        for number, morph in enumerate([0 * self.positions, *self.morphs] if self.morphs else []):
            key = obj.shape_key_add(name=f"Key {number}" if number else "Basis", from_mix=False)
            key.data.foreach_set("co", (self.positions + morph)[kept].ravel())
            key.value = 0
        if bones and self.joints is not None:
            self._weigh(obj, kept, bones)
        return obj

    def _welded(self) -> tuple[Any, Any, Any]:
        """Joins vertices that differ only in what Blender keeps on corners.

        Returns those that stay; for each corner, its vertex before and after; and each triangle's
        material slot.
        """
        tables = (self.positions, self.normals, self.joints, self.weights, *self.morphs)
        rows = np.hstack([table for table in tables if table is not None]) + np.float32(0)
        _, kept, numbers = np.unique(
            rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True
        )
        order = np.argsort(kept)
        after = np.argsort(order)[numbers][self.triangles]
        has_area = (after != np.roll(after, 1, axis=1)).all(axis=1)
        return (
            kept[order],
            np.array([self.triangles[has_area].ravel(), after[has_area].ravel()]),
            self.slots[has_area],
        )

    def _paint(self, mesh: Any, corners: Any) -> None:
        if self.uvs is not None:
            uvs = self.uvs[corners]
            uvs[:, 1] = 1 - uvs[:, 1]
            mesh.uv_layers.new().uv.foreach_set("vector", uvs.ravel())
        if self.colors is not None:
            attribute = mesh.color_attributes.new(COLORS, "FLOAT_COLOR", "CORNER")
            attribute.data.foreach_set("color", self.colors[corners].ravel())
            mesh.color_attributes.active_color_index = mesh.color_attributes.render_color_index = 0
        if self.normals is None:
            mesh.shade_flat()
        else:
            mesh.normals_split_custom_set(self.normals[corners])

    def _weigh(self, obj: Any, kept: Any, bones: list[str]) -> None:
        groups = {name: obj.vertex_groups.new(name=name) for name in dict.fromkeys(bones)}
        joints, weights = self.joints[kept].astype(int), self.weights[kept]
        for vertex, place in zip(*np.nonzero(weights), strict=True):
            groups[bones[joints[vertex, place]]].add(
                [int(vertex)], float(weights[vertex, place]), "ADD"
            )

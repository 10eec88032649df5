"""Objects that show a mesh without being mesh objects.

Other add-ons export every mesh object in the file, or fail on one that is hidden. So the ghost and
the backdrop keep each triangle as a curve of three points, from which geometry nodes make its face.
"""

from typing import Any

import bpy
import numpy as np

from .materials import COLORS
from .meshes import Geometry

_UVS, _SLOT = "UVMap", "slot"


def make_stand_in(geometry: Geometry, name: str, materials: list[Any]) -> Any:
    corners = geometry.triangles.ravel()
    data = bpy.data.hair_curves.new(geometry.name or name)
    data.add_curves([3] * len(geometry.triangles))
    data.attributes["position"].data.foreach_set("vector", geometry.positions[corners].ravel())
    data.attributes.new(_SLOT, "INT", "CURVE").data.foreach_set(
        "value", geometry.slots.astype(np.int32)
    )
    painted = {}
    if geometry.uvs is not None:
        uvs = (geometry.uvs[corners] * (1, -1) + (0, 1)).astype(np.float32)
        data.attributes.new(_UVS, "FLOAT2", "POINT").data.foreach_set("vector", uvs.ravel())
        painted[_UVS] = "FLOAT2"
    if geometry.colors is not None:
        attribute = data.attributes.new(COLORS, "FLOAT_COLOR", "POINT")
        attribute.data.foreach_set("color", geometry.colors[corners].ravel())
        painted[COLORS] = "FLOAT_COLOR"

    slots = [None if index is None else materials[index] for index in geometry.materials]
    obj = bpy.data.objects.new(name, data)
    obj.modifiers.new("Faces", "NODES").node_group = _Faces(name, painted, slots).group
    return obj


class _Faces:
    """The node group that makes the faces."""

    def __init__(self, name: str, painted: dict[str, str], slots: list[Any]) -> None:
        self.group = bpy.data.node_groups.new(f".{name}", "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            self.group.interface.new_socket(
                "Geometry", in_out=side, socket_type="NodeSocketGeometry"
            )
        self._curves = self.group.nodes.new("NodeGroupInput").outputs[0]

        count = self._node("AttributeDomainSize", {"Geometry": self._curves}, component="CURVE")
        triangle = self._node("MeshCircle", {"Vertices": 3}, fill_type="NGON").outputs[0]
        inputs = {"Geometry": triangle, "Amount": count.outputs["Spline Count"]}
        mesh = self._node("DuplicateElements", inputs, domain="FACE").outputs[0]
        position = self._stored("position", "FLOAT_VECTOR", "POINT")
        mesh = self._node("SetPosition", {"Geometry": mesh, "Position": position}).outputs[0]
        for attribute, kind in painted.items():
            value = self._stored(attribute, "FLOAT_VECTOR" if kind == "FLOAT2" else kind, "POINT")
            inputs = {"Geometry": mesh, "Name": attribute, "Value": value}
            mesh = self._node(
                "StoreNamedAttribute", inputs, data_type=kind, domain="CORNER"
            ).outputs[0]
        mesh = self._with_materials(mesh, slots)
        self.group.links.new(mesh, self.group.nodes.new("NodeGroupOutput").inputs[0])

    def _node(self, kind: str, inputs: dict[Any, Any], **properties: Any) -> Any:
        node = self.group.nodes.new(kind if "Node" in kind else f"GeometryNode{kind}")
        for name, value in properties.items():
            setattr(node, name, value)
        for name, value in inputs.items():
            if isinstance(value, bpy.types.NodeSocket):
                self.group.links.new(value, node.inputs[name])
            else:
                node.inputs[name].default_value = value
        return node

    def _stored(self, name: str, kind: str, domain: str) -> Any:
        """An attribute of the curves, for the mesh's element of the same number."""
        inputs = {
            "Geometry": self._curves,
            "Value": self._node("InputNamedAttribute", {"Name": name}, data_type=kind).outputs[0],
            "Index": self._node("InputIndex", {}).outputs[0],
        }
        return self._node("SampleIndex", inputs, data_type=kind, domain=domain).outputs[0]

    def _with_materials(self, mesh: Any, slots: list[Any]) -> Any:
        slot = self._stored(_SLOT, "INT", "CURVE")
        for number, material in enumerate(slots):
            test = self._node("ShaderNodeMath", {0: slot, 1: number, 2: 0.5}, operation="COMPARE")
            inputs = {"Geometry": mesh, "Selection": test.outputs[0], "Material": material}
            mesh = self._node("SetMaterial", inputs).outputs[0]
        return mesh

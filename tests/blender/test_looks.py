"""Materials and changing meshes arrive as Blender shows them."""

import numpy as np
import pytest
from blender.harness import distance, problems
from players import Gltf, Track, rvgl_files
from support import assert_valid

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def export(kit, folder, options):
    return kit.export_track(folder, scope="SCENE", **options)


def export_glb(kit, path):
    return kit.succeed("export_scene.keyferry_glb", filepath=path)


def colour_at(folder, x, y):
    """What the game draws at Blender's x and y on a level mesh at the origin."""
    track = Track(folder)
    for mesh in track.meshes():
        for polygon in mesh.polygons:
            corners = mesh.positions[polygon["vertices"][:3]][:, [0, 2]] / 100
            weights = np.linalg.solve(np.vstack([corners.T, np.ones(3)]), [x, y, 1])
            if weights.min() >= 0:
                return track.colours(polygon, weights)[0]
    raise AssertionError(f"nothing is at {x}, {y}")


def quarters(folder):
    """The colours at the top left, top right, bottom left and bottom right."""
    return np.array([colour_at(folder, x, y) for y in (0.52, -0.47) for x in (-0.51, 0.45)])


def painted(kit, kind):
    square = kit.grid("Square", 2)
    nodes, links, shader = kit.material(square)
    picture = nodes.new("ShaderNodeTexImage")
    picture.image = kit.image([[(1, 0, 0, 1), (0, 1, 0, 1)], [(0, 0, 1, 1), (1, 1, 1, 1)]])
    color = picture.outputs["Color"]
    if kind == "glow":
        shader.inputs["Base Color"].default_value = (0, 0, 0, 1)
        shader.inputs["Emission Strength"].default_value = 1
        links.new(color, shader.inputs["Emission Color"])
        return
    if kind in ("EEVEE", "CYCLES"):
        nodes["Material Output"].target = kind
    if kind == "mapping":
        mapping = nodes.new("ShaderNodeMapping")
        mapping.inputs["Location"].default_value.x = 1
        mapping.inputs["Rotation"].default_value.z = 1.5707964
        links.new(nodes.new("ShaderNodeTexCoord").outputs["UV"], mapping.inputs["Vector"])
        links.new(mapping.outputs[0], picture.inputs["Vector"])
    if kind == "inverted":
        links.new(color, (invert := nodes.new("ShaderNodeInvert")).inputs["Color"])
        color = invert.outputs[0]
    if kind.startswith("checker"):
        checker = nodes.new("ShaderNodeTexChecker")
        checker.inputs["Color1"].default_value = (1, 0, 0, 1)
        checker.inputs["Color2"].default_value = (0, 0, 1, 1)
        checker.inputs["Scale"].default_value = 1
        links.new(nodes.new("ShaderNodeTexCoord").outputs["Object"], checker.inputs["Vector"])
        color = checker.outputs["Color"]
    if kind == "checker without UVs":
        square.data.uv_layers.remove(square.data.uv_layers[0])
    if kind == "named attribute":
        for name, corner in (("Mask", (0, 0, 1, 1)), ("Paint", (1, 0, 0, 1))):
            layer = square.data.color_attributes.new(name, "FLOAT_COLOR", "CORNER")
            layer.data.foreach_set("color", corner * len(layer.data))
        (reader := nodes.new("ShaderNodeVertexColor")).layer_name = "Paint"
        color = reader.outputs["Color"]
    if kind == "object property":
        square["tint"], reader = (0.0, 1.0, 0.0), nodes.new("ShaderNodeAttribute")
        reader.attribute_type, reader.attribute_name = "OBJECT", "tint"
        color = reader.outputs["Color"]
    links.new(color, shader.inputs["Base Color"])
    if kind == "glass":
        links.new(color, (glass := nodes.new("ShaderNodeBsdfGlass")).inputs["Color"])
        links.new(glass.outputs[0], nodes["Material Output"].inputs["Surface"])
    if kind == "metal in a group":
        import bpy

        tree = bpy.data.node_groups.new("Metal", "ShaderNodeTree")
        tree.interface.new_socket("Color", in_out="INPUT", socket_type="NodeSocketColor")
        tree.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
        kinds = ("NodeGroupInput", "ShaderNodeBsdfPrincipled", "NodeGroupOutput")
        start, metal, end = map(tree.nodes.new, kinds)
        metal.inputs["Metallic"].default_value = 1
        tree.links.new(start.outputs[0], metal.inputs["Base Color"])
        tree.links.new(metal.outputs[0], end.inputs[0])
        (group := nodes.new("ShaderNodeGroup")).node_tree = tree
        links.new(color, group.inputs[0])
        links.new(group.outputs[0], nodes["Material Output"].inputs["Surface"])
    if kind == "mixed shaders":
        mix = nodes.new("ShaderNodeMixShader")
        mix.inputs[0].default_value = 0
        links.new(shader.outputs[0], mix.inputs[1])
        links.new(nodes.new("ShaderNodeBsdfDiffuse").outputs[0], mix.inputs[2])
        links.new(mix.outputs[0], nodes["Material Output"].inputs["Surface"])


@pytest.mark.parametrize(
    ("kind", "wanted", "is_baked"),
    [
        ("EEVEE", [RED, GREEN, BLUE, WHITE], False),
        ("CYCLES", [RED, GREEN, BLUE, WHITE], False),
        ("glow", [RED, GREEN, BLUE, WHITE], False),
        ("mapping", [BLUE, RED, WHITE, GREEN], False),
        ("inverted", 255 - np.array([RED, GREEN, BLUE, WHITE]), True),
        ("mixed shaders", [RED, GREEN, BLUE, WHITE], True),
        ("glass", [RED, GREEN, BLUE, WHITE], True),
        ("metal in a group", [RED, GREEN, BLUE, WHITE], True),
        ("named attribute", [RED] * 4, False),
        ("object property", [GREEN] * 4, True),
        ("checker", [RED, BLUE, BLUE, RED], True),
        ("checker without UVs", [RED, BLUE, BLUE, RED], True),
    ],
)
def test_a_material_has_its_colours_where_blender_does(blender, tmp_path, kind, wanted, is_baked):
    blender(painted, kind)
    outcome = blender(export, tmp_path, {"shading": "none"})
    assert bool(problems(outcome, "baked")) == is_baked and not problems(outcome, "not-carried")
    assert np.abs(quarters(tmp_path) - wanted).max() <= 12


def test_linked_duplicates_keep_their_object_colours(blender, tmp_path):
    def cars(kit):
        import bpy

        nodes, links, shader = kit.material(red := kit.grid("Red", 1))
        links.new(nodes.new("ShaderNodeObjectInfo").outputs["Color"], shader.inputs["Base Color"])
        bpy.context.scene.collection.objects.link(green := red.copy())
        red.color, green.color, green.location.x = (1, 0, 0, 1), (0, 1, 0, 1), 5

    blender(cars)
    blender(export, tmp_path, {"shading": "none"})
    track = Track(tmp_path)
    shown = [track.colours(mesh.polygons[0], np.full(3, 1 / 3))[0] for mesh in track.meshes()]
    assert np.abs(np.array(sorted(map(tuple, shown))) - [GREEN, RED]).max() <= 12


def test_transparency_that_a_bake_loses_is_named(blender, tmp_path):
    def veil(kit):
        nodes, links, shader = kit.material(kit.grid("Veil", 1))
        shader.inputs["Alpha"].default_value = 0.3
        mix = nodes.new("ShaderNodeMixShader")
        links.new(shader.outputs[0], mix.inputs[1])
        links.new(nodes.new("ShaderNodeBsdfDiffuse").outputs[0], mix.inputs[2])
        links.new(mix.outputs[0], nodes["Material Output"].inputs["Surface"])

    blender(veil)
    (problem,) = problems(blender(export, tmp_path, {}), "not-carried")
    assert problem["object"] == "Veil" and "transparency" in problem["message"]


def test_a_bake_is_remembered_until_its_material_changes(blender):
    def count_bakes(kit):
        import bpy

        baking, counts = kit.addon("exporting.baking"), []
        bpy.context.scene.keyferry_export_rvgl.scope = "SCENE"
        baking._remembered.clear()
        checker = bpy.data.materials["Paint"].node_tree.nodes["Checker Texture"]
        for scale, x in ((1, 0), (1, 3), (2, 3)):
            checker.inputs["Scale"].default_value, bpy.data.objects["Square"].location.x = scale, x
            kit.succeed("keyferry.check")
            counts.append(len(baking._remembered))
        return counts, len(bpy.data.scenes), len(bpy.data.materials), bpy.context.mode

    blender(painted, "checker without UVs")
    assert blender(count_bakes) == [[1, 1, 2], 1, 1, "OBJECT"]


def keyed(kit):
    import bpy

    square = kit.grid("Belt", 1)
    nodes, links, shader = kit.material(square)
    picture, mapping = nodes.new("ShaderNodeTexImage"), nodes.new("ShaderNodeMapping")
    picture.image = kit.image([[(1, 0, 0, 1), (0, 1, 0, 1)]])
    links.new(nodes.new("ShaderNodeTexCoord").outputs["UV"], mapping.inputs["Vector"])
    links.new(mapping.outputs[0], picture.inputs["Vector"])
    links.new(picture.outputs["Color"], shader.inputs["Base Color"])
    shader.inputs["Emission Color"].default_value = (1, 0.5, 0, 1)
    kit.key(mapping.inputs["Location"], "default_value", 1, {0: 0, 24: 1})
    kit.key(shader.inputs["Alpha"], "default_value", None, {0: 1, 12: 0.5, 24: 1})
    kit.key(shader.inputs["Emission Strength"], "default_value", None, {0: 0, 12: 4, 24: 0})
    bpy.context.scene.frame_set(0)


@pytest.mark.parametrize("trips", [0, 1])
def test_keyed_shader_nodes_are_material_tracks_both_ways(blender, tmp_path, trips):
    def through_blender(kit, path):
        kit.clear()
        kit.succeed("import_scene.keyferry", filepath=path)
        return kit.succeed("export_scene.keyferry_glb", filepath=path, scope="MOVING")

    path = tmp_path / "belt.glb"
    blender(keyed)
    outcome = blender(export_glb, path)
    for _ in range(trips):
        outcome = blender(through_blender, path)
    assert not problems(outcome, "not-carried")
    assert_valid(path)
    model = Gltf(path)
    (material,) = model.json["materials"]
    assert (material["alphaMode"], material["emissiveFactor"]) == ("BLEND", [1, 0.5, 0])
    channels = model.channels(model.clip(0), np.array([0.25]))
    played = {name.rsplit("/", 1)[1]: at[0] for name, at in channels.items() if "/" in name}
    assert played["baseColorFactor"] == pytest.approx([1, 1, 1, 0.75])
    assert played["emissiveStrength"] == pytest.approx([2])
    assert played["offset"] == pytest.approx([0, -0.25])


def test_a_scrolling_texture_becomes_a_flipbook_through_a_fix(blender, tmp_path):
    def fix(kit, folder):
        import bpy

        bpy.context.scene.keyferry_export_rvgl.directory = folder
        kit.succeed("keyferry.check")
        assert "Fix: Export as Flipbook" in kit.sidebar()["Problems"]
        found = kit.succeed("keyferry.check")["problems"]
        kit.succeed(
            "keyferry.fix", index=[one["advice"].get("deform") for one in found].index("flipbook")
        )
        return kit.succeed("keyferry.export_again")

    blender(keyed)
    blender(fix, tmp_path)
    assert len({mesh.polygons["uv"].tobytes() for mesh in Track(tmp_path).meshes()}) >= 6


def test_metal_and_roughness_maps_are_packed_and_come_back(blender, tmp_path):
    def there_and_back(kit, path):
        nodes, links, shader = kit.material(kit.grid("Plate", 1))
        for name, grey in (("Metallic", 0.2), ("Roughness", 0.6)):
            picture = nodes.new("ShaderNodeTexImage")
            picture.image = kit.image([[(grey, grey, grey, 1)]], name)
            links.new(picture.outputs["Color"], shader.inputs[name])
        kit.succeed("export_scene.keyferry_glb", filepath=path)
        kit.clear()
        kit.succeed("import_scene.keyferry", filepath=path)
        kit.succeed("export_scene.keyferry_glb", filepath=path)

    blender(there_and_back, tmp_path / "plate.glb")
    model = Gltf(tmp_path / "plate.glb")
    surface = model.json["materials"][0]["pbrMetallicRoughness"]
    assert (surface.get("metallicFactor", 1), surface.get("roughnessFactor", 1)) == (1, 1)
    assert model.picture(surface["metallicRoughnessTexture"]["index"])[0, 0, 1:3].tolist() == [
        153,
        51,
    ]


def wave(kit):
    import bpy

    bpy.context.scene.frame_end = 80
    ripple = kit.grid("Flag").modifiers.new("Wave", "WAVE")
    ripple.use_y, ripple.height, ripple.width = False, 0.2, 0.6
    ripple.speed, ripple.time_offset = 0.1, -240


def along_a_curve(kit):
    import bpy

    bpy.ops.curve.primitive_bezier_circle_add(radius=3)
    bend, snake = bpy.context.object, kit.grid("Snake")
    snake.modifiers.new("Curve", "CURVE").object = bend
    kit.key(snake, "location", 0, {0: 0, 12: 0.3, 24: 0})


def cloth(kit):
    import bpy

    bpy.context.scene.frame_start = 1
    sheet = kit.grid("Sheet", 3)
    sheet.vertex_groups.new(name="Pins").add([0, 3], 1, "REPLACE")
    sheet.modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Pins"


def built_up(kit):
    array = kit.box("Bridge").modifiers.new("Array", "ARRAY")
    kit.key(array, "count", None, {0: 1, 8: 2, 16: 4}, "CONSTANT")


@pytest.mark.parametrize("scene", [wave, along_a_curve, cloth, built_up])
def test_a_changing_mesh_plays_in_gltf_as_on_blenders_frames(blender, tmp_path, scene):
    def export_and_play(kit, path):
        import bpy

        outcome = kit.succeed("export_scene.keyferry_glb", filepath=path, scope="MOVING")
        scene = bpy.context.scene
        return outcome, kit.play(start=scene.frame_start, end=24, step=1, offset=0.001)

    blender(scene)
    outcome, played = blender(export_and_play, tmp_path / "a.glb")
    assert not problems(outcome, "not-carried") + problems(outcome, "shape-changes")
    assert_valid(tmp_path / "a.glb")
    model = Gltf(tmp_path / "a.glb")
    assert distance(played, lambda times: model.vertices(model.clip(0), times)) < 0.003


def test_a_wave_keeps_its_first_shape_until_a_fix_makes_a_flipbook_of_one_period(blender, tmp_path):
    def fix(kit, index):
        kit.succeed("keyferry.fix", index=index)
        return kit.succeed("keyferry.export_again"), kit.play(step=2, offset=0.01)

    blender(wave)
    outcome = blender(export, tmp_path, {})
    (problem,) = problems(outcome, "shape-changes")
    assert (problem["object"], len(Track(tmp_path).meshes())) == ("Flag", 1)
    outcome, played = blender(fix, outcome["problems"].index(problem))
    assert [clip["duration"] for clip in outcome["clips"]] == [0.5]
    assert 6 <= len(Track(tmp_path).meshes()) <= 12
    assert distance(played, Track(tmp_path).vertices) <= outcome["clips"][0]["max_error"] < 0.15


def test_geometry_nodes_that_only_turn_a_part_are_rigid_motion(blender, tmp_path):
    def rotor(kit, folder):
        group, start, end = kit.geometry_nodes(kit.box("Rotor", (3, 0, 0)))
        kinds = "GeometryNodeInputSceneTime ShaderNodeCombineXYZ GeometryNodeTransform"
        clock, angles, move = map(group.nodes.new, kinds.split())
        scatter = group.nodes.new("GeometryNodeGeometryToInstance")
        group.links.new(clock.outputs["Frame"], angles.inputs["Z"])
        group.links.new(angles.outputs[0], move.inputs["Rotation"])
        group.links.new(start, scatter.inputs[0])
        group.links.new(scatter.outputs[0], move.inputs["Geometry"])
        group.links.new(move.outputs[0], end)
        return kit.export_track(folder), kit.play(end=60, step=1.3)

    outcome, played = blender(rotor, tmp_path)
    assert all(problem["severity"] == "note" for problem in outcome["problems"])
    assert len(Track(tmp_path).meshes()) == 1
    assert distance(played, Track(tmp_path).vertices) < 0.005


def test_the_community_add_ons_attributes_reach_the_faces(blender, tmp_path):
    def panels(kit, folder):
        mesh = kit.grid("Panels", 2).data
        for name, values in (("Type", [0x1, 0x3, 0x105, 0]), ("Texture Number", [0, 1, 1, -1])):
            mesh.attributes.new(name, "INT", "FACE").data.foreach_set("value", values)
        for name, corner in (("Col", (200, 100, 50, 0)), ("Alpha", (64, 64, 64, 255))):
            layer = mesh.attributes.new(name, "BYTE_COLOR", "CORNER")
            layer.data.foreach_set("color_srgb", [value / 255 for value in corner] * 16)
        kit.export_track(folder, scope="SCENE")

    blender(panels, tmp_path)
    (mesh,) = Track(tmp_path).meshes()
    shown = rvgl_files.DOUBLE_SIDED | rvgl_files.TRANSLUCENT | rvgl_files.ADDITIVE
    faces = {(int(one["flags"]) & shown, int(one["page"])) for one in mesh.polygons}
    assert faces == {(0, 0), (0x2, 1), (0x104, 1), (0, -1)}
    assert (mesh.polygons["bgra"][:, :3, :3] == (50, 100, 200)).all()
    assert (mesh.polygons["bgra"][mesh.polygons["flags"] & 0x4 > 0, :3, 3] == 64).all()
    assert not list(tmp_path.glob("*.bmp"))


def test_a_fix_keeps_a_prop_out_of_the_community_add_ons_world(blender):
    def beside_it(kit):
        import bpy

        kit.fan("Fan"), kit.box("Ground")
        bpy.types.Scene.texture_animations = bpy.props.StringProperty()
        try:
            codes = [one["code"] for one in kit.succeed("keyferry.check")["problems"]]
            fixed = kit.succeed("keyferry.fix", index=codes.index("frozen-in-world"))
        finally:
            del bpy.types.Scene.texture_animations
        marked = [obj for obj in bpy.data.objects if obj.get("is_bbox")]
        pages = {one.value for one in marked[0].data.attributes["Texture Number"].data}
        return fixed, [obj.name for obj in marked], list(pages)

    fixed, marked, pages = blender(beside_it)
    assert marked == ["Fan"] and not problems(fixed, "frozen-in-world")
    assert pages == [-1], "its exports would replace the material of faces without a page"


def test_a_material_that_the_community_add_ons_first_page_hides_is_named(blender, tmp_path):
    def repainted(kit, folder):
        _, _, shader = kit.material(fan := kit.fan("Fan"))
        shader.inputs["Base Color"].default_value = (1, 0, 0, 1)
        kit.material(sign := kit.fan("Sign", 5), "farma.bmp")
        for obj in (fan, sign):
            obj.data.attributes.new("Texture Number", "INT", "FACE")
        before = kit.export_track(folder)
        codes = [one["code"] for one in before["problems"]]
        kit.succeed("keyferry.fix", index=codes.index("page-over-material"))
        return before, kit.succeed("keyferry.export_again")

    before, after = blender(repainted, tmp_path)
    assert [one["object"] for one in problems(before, "page-over-material")] == ["Fan"]
    assert not problems(after, "page-over-material")
    fan, sign = sorted(
        (one.polygons[0] for one in Track(tmp_path).meshes()), key=lambda one: one["page"]
    )
    assert (fan["page"], sign["page"]) == (-1, 0)
    assert fan["bgra"][0, 2] > 60 > fan["bgra"][0, 1] and fan["flags"] & rvgl_files.DOUBLE_SIDED


def test_the_games_look_is_shown_in_place_without_mesh_objects(blender):
    def preview(kit):
        import bpy

        scene = bpy.context.scene
        scene.keyferry.preview_look, scene.keyferry.preview_place = "GAME", "IN_PLACE"
        scene.keyferry_export_rvgl.scope = "SCENE"
        kit.succeed("keyferry.preview")
        instances = bpy.context.evaluated_depsgraph_get().object_instances
        shown = next(one.object.data for one in instances if one.is_instance)
        nodes = shown.materials[shown.polygons[0].material_index].node_tree.nodes
        found = [
            [obj.name for obj in bpy.data.objects if obj.type == "MESH"],
            list(bpy.data.objects["Keyferry Preview"].location),
            shown.uv_layers.keys() + shown.color_attributes.keys(),
            any(node.type == "TEX_IMAGE" for node in nodes),
        ]
        kit.succeed("keyferry.remove_preview")
        return [*found, bpy.data.images.keys()]

    blender(painted, "EEVEE")
    assert blender(preview) == [["Square"], [0, 0, 0], ["UVMap", "Color"], True, ["Picture"]]

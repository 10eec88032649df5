"""Materials and textures as the game's editor wants them. Pillow reads the pictures."""

import io
import struct

import numpy as np
import pytest
from glb import Glb
from PIL import Image
from players import Gltf
from support import assert_valid, convert, diagnostics, report
from tpf import dds_kinds
from tpf.game import Model, gltf_json, load, save
from tpf.mods import PLACES, export, leaf, model, plain, png

CLAMP, MIRROR = 33071, 33648


def texture(scene, file, **sampler):
    image = scene.add("images", {"bufferView": scene.view(file), "mimeType": "image/png"})
    return {
        "index": scene.add("textures", {"source": image, "sampler": scene.add("samplers", sampler)})
    }


def sign(path, make_material, skinned=False):
    """A triangle whose UVs leave its texture."""
    scene = Glb()
    material = scene.add("materials", {"name": "paint", **make_material(scene)})
    weights = {"JOINTS_0": [(0, 0, 0, 0)] * 3, "WEIGHTS_0": [(1, 0, 0, 0)] * 3} if skinned else {}
    corners, uvs = [(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 2), (2, 2), (0, 0)]
    mesh = scene.mesh(scene.primitive(corners, [0, 1, 2], material, TEXCOORD_0=uvs, **weights))
    skin = {"skin": scene.add("skins", {"joints": [scene.node("bone")]})} if skinned else {}
    scene.node("sign", mesh=mesh, **skin)
    return scene.save(path)


class Material:
    """The only material of a written model, in either game's form."""

    def __init__(self, path):
        self.model = Model(path)
        (reference,) = (
            name
            for node in self.model.nodes
            for name in node.get("materials") or node.get("skinMaterials", [])
        )
        self.path = self.model.resolve(reference)
        self.table = load(self.path)

    def setting(self, key):
        group = self.table["params"][key]
        return group.get("fragmentProperties", [group])[0]

    def sampler(self, key):
        group = self.table["params"][f"map_{key}"]
        (sampler,) = group.get("fragmentSamplers", {"": group}).values()
        return sampler

    def file(self, key):
        name = self.sampler(key)["fileName"]
        is_beside = self.model.table["version"] == 2 and not name.startswith("/")
        return self.path.parent / name if is_beside else self.model.resolve(name)

    def picture(self, key):
        return np.asarray(Image.open(self.file(key)).convert("RGBA"), int)[::-1]


def full(scene):
    return {
        "pbrMetallicRoughness": {
            "baseColorTexture": texture(scene, plain((255, 0, 0), 4), wrapT=CLAMP),
            "metallicRoughnessTexture": texture(
                scene, png(np.repeat([[(0, 255, 0)] * 32, [(0, 0, 255)] * 32], 16, 0))
            ),
            "metallicFactor": 0.5,
        },
        "occlusionTexture": texture(scene, plain((66, 0, 0))),
        "normalTexture": texture(scene, png(np.tile((200, 90, 230), (3, 6000, 1)))),
    }


@pytest.mark.parametrize("game", PLACES)
def test_each_map_has_its_own_format_its_wrapping_and_sides_that_the_editor_takes(tmp_path, game):
    path, file = export(sign(tmp_path / "in.glb", full), tmp_path, game=game)
    written = Material(path)
    assert written.table["type"] == "PHYSICAL_NRML_MAP" and not file["diagnostics"]
    for key, code, size in [
        ("albedo", b"DXT1", (16, 16)),
        ("metal_gloss_ao", b"DXT1", (32, 32)),
        ("normal", b"ATI2", (4096, 16)),
    ]:
        data, sampler = written.file(key).read_bytes(), written.sampler(key)
        assert (data[84:88], Image.open(written.file(key)).size) == (code, size)
        top = size[0] * size[1] // (2 if code == b"DXT1" else 1)
        assert struct.unpack_from("<3I", data, 20) == (top, 1, max(size).bit_length())
        assert (sampler["wrapS"], sampler["wrapT"]) == ("REPEAT", "CLAMP_TO_EDGE")
    assert written.sampler("normal")["redGreen"]
    assert written.picture("normal")[0, 0, :2] == pytest.approx([200, 90], abs=2)
    metal = written.picture("metal_gloss_ao")[[0, -1], 0, :3]
    assert metal == pytest.approx(np.array([(0, 0, 66), (128, 255, 66)]), abs=5)


def test_the_metal_map_and_the_wrapping_come_back(tmp_path):
    path, _ = export(sign(tmp_path / "in.glb", full), tmp_path)
    convert(path, tmp_path / "back.glb")
    assert_valid(tmp_path / "back.glb")
    (material,) = gltf_json(tmp_path / "back.glb")["materials"]
    assert (
        material["occlusionTexture"] == material["pbrMetallicRoughness"]["metallicRoughnessTexture"]
    )
    first, again = Material(path), Material(export(tmp_path / "back.glb", tmp_path / "new")[0])
    assert again.picture("metal_gloss_ao") == pytest.approx(first.picture("metal_gloss_ao"), abs=5)
    assert again.sampler("albedo") == first.sampler("albedo")


def test_a_plain_colour_is_a_picture_that_the_editor_takes(tmp_path):
    surface = {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 1, 1], "roughnessFactor": 0}}
    written = Material(export(sign(tmp_path / "in.glb", lambda _: surface), tmp_path)[0])
    assert written.picture("albedo").tolist() == [[[0, 0, 255, 255]] * 64] * 64
    assert written.picture("metal_gloss_ao").tolist() == [[[255] * 4] * 64] * 64


@pytest.mark.parametrize("game", PLACES)
def test_blended_materials_are_sorted_and_masked_ones_cut_out(tmp_path, game):
    for mode in ("BLEND", "MASK"):
        source = sign(
            tmp_path / "in.glb", lambda _, mode=mode: {"alphaMode": mode, "alphaCutoff": 0.3}
        )
        written = Material(export(source, tmp_path, game=game)[0])
        test = written.setting("alpha_test")
        assert (test["sorted"], test["cutout"]) == (mode == "BLEND", mode == "MASK")
        assert written.file("albedo_opacity").read_bytes()[84:88] == b"DXT5"
    assert test["a2CThreshold"] == test["alphaThreshold"] == 0.3


GLOW = {
    "emissiveFactor": [0, 1, 0],
    "extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": 3}},
}


@pytest.mark.parametrize(
    ("game", "skinned", "surface", "kind", "lost"),
    [
        ("tf3", True, {}, "SKINNING_PHYS_NRML_MAP", None),
        ("tf2", True, {"alphaMode": "BLEND"}, "SKINNING_PHYS_TRANSPARENT_NRML_MAP", None),
        ("tf3", True, GLOW, "SKINNING_EMISSIVE", None),
        ("tf2", True, GLOW, "SKINNING_PHYS_NRML_MAP", "glow"),
        ("tf2", False, GLOW, "EMISSIVE", None),
        ("tf3", False, {"emissiveFactor": [0.01, 0, 0]}, "PHYSICAL", "glow"),
        ("tf3", False, GLOW | {"alphaMode": "MASK"}, "PHYS_TRANSPARENT", "glow"),
    ],
)
def test_each_surface_gets_its_type_and_what_that_lacks_is_said(
    tmp_path, game, skinned, surface, kind, lost
):
    path, file = export(sign(tmp_path / "in.glb", lambda _: surface, skinned), tmp_path, game=game)
    written = Material(path)
    assert written.table["type"] == kind
    assert [it["message"].split()[-1] for it in diagnostics(file, "not-carried")] == (
        [lost] if lost else []
    )
    if kind.endswith("EMISSIVE"):
        assert written.picture("emissive")[0, 0].tolist() == [0, 255, 0, 255]
        assert written.setting("emissive_scale") == {"emissiveScale": [3, 3, 3]}


def test_mirrored_wrapping_is_reported(tmp_path):
    def mirrored(scene):
        return {
            "pbrMetallicRoughness": {
                "baseColorTexture": texture(scene, plain((9, 9, 9)), wrapS=MIRROR)
            }
        }

    _, file = export(sign(tmp_path / "in.glb", mirrored), tmp_path)
    assert "mirrored" in diagnostics(file, "not-carried")[0]["message"]


def dds(color, pixel_format):
    file = io.BytesIO()
    Image.new("RGB" if pixel_format == "BC5" else "RGBA", (16, 16), color).save(
        file, "DDS", pixel_format=pixel_format
    )
    return file.getvalue()


@pytest.mark.parametrize("between", ["between.glb", None])
def test_a_model_written_into_a_new_mod_takes_its_textures_along(tmp_path, between):
    source = model(tmp_path / "old", leaf("door"))
    save(tmp_path / "old/mod.json", '{"modId": "old_mod"}')
    maps = {
        "albedo": ("tex/a.dds", (255, 0, 0, 255), "DXT1"),
        "normal": ("tex/n.dds", (90, 160, 0), "BC5"),
        "metal_gloss_ao": ("/things/tex/m.dds", (255, 0, 132, 255), "DXT1"),
        "cblend_dirt_rust": ("old_mod::/things/tex/c.dds", (0, 255, 0, 100), "DXT5"),
    }
    (source.parent / "tex").mkdir()
    for name, color, pixel_format in maps.values():
        (source.parent / "tex" / name[-5:]).write_bytes(dds(color, pixel_format))
    names = {key: name for key, (name, _, _) in maps.items()} | {"rust": "::/shared/rust.dds"}
    params = {
        f"map_{key}": {"fragmentSamplers": {"tex": {"fileName": name}}}
        for key, name in names.items()
    }
    for key, sampler in [
        ("albedo", "albedoTex"),
        ("normal", "normalTex"),
        ("metal_gloss_ao", "metalGlossAoTex"),
    ]:
        params[f"map_{key}"]["fragmentSamplers"] = {sampler: {"fileName": names[key]}}
    save(source.parent / "a.mtl", {"type": "PHYSICAL_NRML_MAP_CBLEND_DIRT", "params": params})
    if between:
        convert(source, source := tmp_path / between)
    path, _ = export(source, tmp_path)
    written = Material(path)
    for key, (_, color, _) in maps.items():
        channels = 2 if key == "normal" else 4
        assert written.picture(key)[0, 0, :channels] == pytest.approx(color[:channels], abs=5), key
    assert written.sampler("rust")["fileName"] == "::/shared/rust.dds"
    assert not report("check", path)["diagnostics"]


def test_every_kind_of_dds_reads_as_pillow_reads_it(tmp_path):
    convert(dds_kinds.write_model(tmp_path), tmp_path / "back.glb", "--strict")
    scene = Gltf(tmp_path / "back.glb")
    materials = {material["name"]: material for material in scene.json["materials"]}
    for kind, content in dds_kinds.KINDS.items():
        index = materials[kind]["pbrMetallicRoughness"]["baseColorTexture"]["index"]
        picture = Image.fromarray(np.asarray(scene.picture(index), "u1"))
        ours = np.asarray(picture.convert("RGBA"), int)[::-1]
        theirs = np.asarray(Image.open(io.BytesIO(content)).convert("RGBA"), int)
        # Pillow leaves the third channel of a normal map empty.
        channels = slice(2 if kind.startswith("bc5") else 4)
        assert np.abs(ours - theirs)[..., channels].max() <= 2, kind

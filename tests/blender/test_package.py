"""The zip, and upgrading and removing it in a running Blender."""

import zipfile

from blender.harness import LIBRARY, Blender, build_zip


def test_the_zip_holds_the_licence_and_one_library_and_no_build_script(archive):
    names = zipfile.ZipFile(archive).namelist()
    assert {"LICENSE", "blender_manifest.toml", "keyferry/__init__.py"} <= set(names)
    assert len([name for name in names if name.startswith("libraries/")]) == 1
    assert "build.py" not in names


def test_upgrading_loads_the_new_library_and_removing_leaves_nothing(archive, tmp_path):
    def upgrade_and_remove(kit, archives, output):
        from pathlib import Path

        import bpy

        used = []
        for archive in archives:
            kit.install(archive)
            kit.clear()
            kit.box("Crate")
            kit.succeed("export_scene.keyferry_glb", filepath=output)
            used.append(Path(kit.addon("keyferry._library")._state.library._name).name)
        folder = Path(kit.addon("library").__file__).parent
        repository = [repo.module for repo in bpy.context.preferences.extensions.repos].index(
            "user_default"
        )
        bpy.ops.extensions.package_uninstall(repo_index=repository, pkg_id="keyferry")
        owners = (bpy.types, bpy.types.Scene.bl_rna.properties, bpy.types.Object.bl_rna.properties)
        names = [
            name
            for owner in owners
            for name in (dir(owner) if owner is bpy.types else owner.keys())
        ]
        return used, folder.exists(), [name for name in names if "keyferry" in name.lower()]

    rebuilt = tmp_path / LIBRARY.name
    rebuilt.write_bytes(LIBRARY.read_bytes() + b"\0")
    blender = Blender(tmp_path)
    try:
        used, is_on_disk, left = blender(
            upgrade_and_remove, [archive, build_zip(tmp_path, rebuilt)], tmp_path / "a.glb"
        )
    finally:
        blender.close()
    assert used[0] != used[1]
    assert (is_on_disk, left) == (False, [])

"""The lasting ids by which a game's files know a scene and its trees, whatever they are called.

An id is first made from a path or a name, not drawn at random. So an export that the artist never
saved is still found again the next time that the file is opened.
"""

import hashlib
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import count
from typing import Any

import bpy

from .registration import add_callback

_DIGITS = 12
_given: dict[int, str] = {}
"""The ids of scenes by their session's number, which undo leaves alone."""


class Ids:
    """The ids for one export. Nothing is stored until `keep` is called."""

    def __init__(self, scene: Any) -> None:
        self._scene = scene
        owners = _owners(bpy.data.scenes, lambda other: other.keyferry)
        known = owners.get(scene) or _given.get(scene.session_uid)
        self._is_new, self._taken = not known, set(owners.values())
        self.scene = known or _new_id(scene, self._taken)
        self._objects = _owners(bpy.data.objects, lambda obj: obj.keyferry_tree)
        self._roots: dict[Any, str] = {}
        self.covered: set[str] = set()
        """The ids of the trees in this export, and of those that have become part of them."""

    def avoid(self, exported: Iterable[tuple[str | None, str | None, str]]) -> None:
        """Keeps a new id from being that of another file, which once had this one's path.

        `exported` has the scene's id, the tree's id and the name of all that a game's files hold.
        An id with none of this scene's objects is another file's.
        """
        if not self._is_new:
            return
        objects = self._scene.objects
        trees = {_unused(obj.name_full, ()) for obj in objects}
        held = [(own, tree in trees or name in objects) for own, tree, name in exported if own]
        others = {own for own, _ in held} - {own for own, is_here in held if is_here}
        self.scene = _new_id(self._scene, self._taken | others)

    def of(self, tree: list[Any]) -> str:
        """The id of some objects: the first that any of them has, or a new one for the first."""
        if known := next((self._objects[obj] for obj in tree if obj in self._objects), None):
            return known
        made = self._objects[tree[0]] = _unused(tree[0].name_full, self._objects.values())
        return made

    def of_tree(self, tree: list[Any]) -> str:
        """The id of a tree, whose root comes first. It stays when the tree gets a new root, and
        the ids of trees that have joined it are given up.
        """
        own = self._roots[tree[0]] = self.of(tree)
        self._cover(own, tree)
        return own

    def of_branch(self, root: Any, objects: list[Any], name: str) -> str:
        """The id of a further clip of a tree. It begins with the tree's, which must be known."""
        own = self._roots[root]
        self._cover(own, objects)
        return own + derived(own, name)

    def _cover(self, own: str, objects: list[Any]) -> None:
        self.covered.add(own)
        for obj in objects:
            if self._objects.get(obj, own) != own:
                self.covered.add(self._objects.pop(obj))

    def all_trees(self) -> set[str]:
        """Those of the scene's objects."""
        return {own for obj, own in self._objects.items() if self._scene in obj.users_scene}

    def keep(self) -> None:
        _given[self._scene.session_uid] = self.scene
        _store(self._scene, self._scene.keyferry, self.scene)
        for obj in bpy.data.objects:
            if obj in self._objects or obj.keyferry_tree.id:
                _store(obj, obj.keyferry_tree, self._objects.get(obj, ""))


def tree_id(clip_id: str) -> str:
    """A branch's id begins with its tree's."""
    return clip_id[:_DIGITS]


def object_with(scene: Any, clip_id: str) -> Any:
    """The object of a scene that has the id of this clip's tree, if any."""
    owners = _owners(scene.objects, lambda obj: obj.keyferry_tree)
    return next((obj for obj, own in owners.items() if own == tree_id(clip_id)), None)


def present_names(scene: Any, names: list[str]) -> list[str]:
    """What objects are called now that had these names at the last export."""
    if all(name in scene.objects for name in names):
        return names
    owners = _owners(scene.objects, lambda obj: obj.keyferry_tree)
    renamed = {obj.keyferry_tree.id_owner: obj.name for obj in owners}
    return [name if name in scene.objects else renamed.get(name, name) for name in names]


def _owners(blocks: Iterable[Any], settings_of: Callable[[Any], Any]) -> dict[Any, str]:
    """The blocks that have an id. A duplicate comes with its original's, which is not its own."""
    holders = defaultdict(list)
    for block in blocks:
        if stored := settings_of(block).id:
            holders[stored].append(block)

    def newness(block: Any) -> tuple[bool, int]:
        return settings_of(block).id_owner != block.name, block.session_uid

    return {min(blocks, key=newness): stored for stored, blocks in holders.items()}


def _new_id(scene: Any, taken: set[str]) -> str:
    place = bpy.data.filepath or secrets.token_hex()
    return _unused(f"{place}\n{scene.name}", taken)


def _unused(seed: str, taken: Iterable[str]) -> str:
    used = set(taken)
    made = (hashlib.sha256(f"{seed}\n{salt}".encode()).hexdigest()[:_DIGITS] for salt in count())
    return next(one for one in made if one not in used)


def derived(own: str, name: str) -> str:
    """The id of one of several clips of a tree."""
    return _unused(f"{own}\n{name}", ())


def _store(block: Any, settings: Any, value: str) -> None:
    # What is linked from another file cannot be changed, and goes by its name.
    if not block.library and (settings.id, settings.id_owner) != (value, block.name):
        settings.id, settings.id_owner = value, block.name


def renew(scene: Any) -> None:
    """Makes a scene a stranger to all that it has exported."""
    _store(scene, scene.keyferry, secrets.token_hex(_DIGITS // 2))
    scene.keyferry.former_name = ""


@bpy.app.handlers.persistent
def _forget(*_arguments: Any) -> None:
    _given.clear()


def register(stack: ExitStack) -> None:
    add_callback(stack, bpy.app.handlers.load_post, _forget)

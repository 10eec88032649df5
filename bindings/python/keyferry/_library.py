"""Finds, loads and unloads libkeyferry, calls it, and owns its handles."""

import _ctypes
import ctypes
import json
import os
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from . import _abi
from ._report import Cancelled, Error, Report, UsageError

FILE_NAME = {"win32": "keyferry.dll", "darwin": "libkeyferry.dylib"}.get(
    sys.platform, "libkeyferry.so"
)

StrPath = str | os.PathLike[str]


class LibraryError(OSError):
    """libkeyferry is missing, cannot be loaded, or does not fit this package."""


class Result:
    """What a call had to say, copied out of the library."""

    def __init__(self, library: Any, status: int, result: ctypes.c_void_p) -> None:
        self.status = status
        self.message: str = library.kf_result_message(result).decode()
        self.json: Any = json.loads(library.kf_result_json(result))
        self.contents: dict[str, bytes] = {}
        for index in range(library.kf_result_file_count(result)):
            file = _abi.File()
            library.kf_result_file(result, index, file, None)
            self.contents[file.path.decode()] = ctypes.string_at(file.bytes, file.bytes_len)

    def report(self, *, findings_raise: bool = True) -> Report:
        """The report of a call that succeeded. Any other raises an exception that carries it."""
        report = Report(self.json, self.contents)
        if self.status == _abi.OK or (self.status == _abi.FAILED and not findings_raise):
            return report
        raise {_abi.INVALID: UsageError, _abi.CANCELLED: Cancelled}.get(self.status, Error)(
            self.message, report
        )


class _State:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.path: Path | None = None
        self.library: ctypes.CDLL | None = None
        self.calls = 0
        self.handles: weakref.WeakSet[Handle] = weakref.WeakSet()


_state = _State()


def load_library(path: StrPath) -> None:
    """Names the library to use, which is loaded when it is first needed.

    The default is `$KEYFERRY_LIBRARY`, else the one inside this package. Any other that is loaded
    is unloaded.
    """
    with _state.lock:
        if Path(path).absolute() != _state.path:
            unload_library()
            _state.path = Path(path).absolute()


def unload_library() -> None:
    """Closes all scenes and builders and unloads the library, so that its file can be replaced or
    deleted.
    """
    with _state.lock:
        if _state.calls:
            raise LibraryError("the library cannot be unloaded while a call is running")
        for handle in list(_state.handles):
            handle.close()
        library, _state.library = _state.library, None
        if library is not None:
            _close(library)


def version() -> str:
    """The version of the library."""
    with entered() as library:
        return str(library.kf_version().decode())


def _close(library: ctypes.CDLL) -> None:
    getattr(_ctypes, "FreeLibrary" if sys.platform == "win32" else "dlclose")(library._handle)


def _open(path: Path) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        cause = error if path.exists() else "there is no such file"
        raise LibraryError(f"Keyferry's library {path} cannot be loaded: {cause}") from None
    found = library.kf_abi_version() if hasattr(library, "kf_abi_version") else None
    missing = [name for name in _abi.FUNCTIONS if not hasattr(library, name)]
    if found != _abi.ABI_VERSION or missing:
        _close(library)
        is_other = found not in (None, _abi.ABI_VERSION)
        cause = (
            f"has ABI version {found}, not {_abi.ABI_VERSION}"
            if is_other
            else f"lacks {missing[0]}"
        )
        raise LibraryError(
            f"{path} does not fit this package: it {cause}. Install Keyferry again, and restart."
        )
    for name, (returned, *parameters) in _abi.FUNCTIONS.items():
        function = getattr(library, name)
        function.restype, function.argtypes = returned, parameters
    return library


@contextmanager
def entered() -> Iterator[Any]:
    """The library, which stays loaded meanwhile."""
    with _state.lock:
        if _state.library is None:
            default = os.environ.get("KEYFERRY_LIBRARY") or Path(__file__).with_name(FILE_NAME)
            _state.library = _open(_state.path or Path(default).absolute())
        _state.calls += 1
    try:
        yield _state.library
    finally:
        with _state.lock:
            _state.calls -= 1


def ask(function: str, *arguments: Any) -> Result:
    """Calls a function that always gives a result."""
    result = _call(function, arguments)
    assert result is not None
    return result


def call(function: str, *arguments: Any) -> None:
    """Calls a function that gives a result only when it fails, and raises then."""
    if result := _call(function, arguments):
        result.report()


def _call(function: str, arguments: tuple[Any, ...]) -> Result | None:
    result = ctypes.c_void_p()
    with entered() as library:
        try:
            status = getattr(library, function)(*arguments, result)
            return Result(library, status, result) if result else None
        finally:
            library.kf_result_free(result)


Self = TypeVar("Self", bound="Handle")


class Handle:
    """Owns something in the library. It is freed by `close`, by leaving a `with` block, or when it
    is collected.
    """

    def __init__(self, pointer: ctypes.c_void_p, free: str) -> None:
        self._pointer = pointer
        # Calls release the GIL, so without it another thread could change or free the handle under
        # one.
        self._lock = threading.RLock()
        self._users = 0
        with _state.lock, entered() as library:
            self._free = weakref.finalize(self, getattr(library, free), pointer)
            # At exit a daemon thread may still be using it.
            self._free.atexit = False
            _state.handles.add(self)

    @contextmanager
    def _held(self) -> Iterator[ctypes.c_void_p]:
        self._expect_open()
        # In this order, since `unload_library` takes the library first and then each handle.
        with entered(), self._lock:
            self._expect_open()
            self._expect_idle()
            self._users += 1
            try:
                yield self._pointer
            finally:
                self._users -= 1

    def _expect_open(self) -> None:
        if not self._free.alive:
            raise ValueError(f"the {type(self).__name__.lower()} is closed")

    def _expect_idle(self) -> None:
        if self._users:
            raise RuntimeError(
                f"the {type(self).__name__.lower()} cannot be used from its own progress callback"
            )

    def close(self) -> None:
        """Frees it now. Closing twice is harmless."""
        with self._lock:
            self._expect_idle()
            self._free()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled; pass a file instead")

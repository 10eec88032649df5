"""The surroundings of one job: plug-ins, files in memory, progress and Ctrl-C."""

import ctypes
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from . import _abi
from ._library import Result, StrPath, ask, call, entered
from ._values import Numbers, json_text, text

Files = Mapping[str, Numbers]
#: Told the share of the inputs that is done, on the calling thread. Returning False cancels
#: the job.
Progress = Callable[[float], bool | None]


@contextmanager
def context(
    plugins: Iterable[StrPath] | StrPath = (), files: Files | None = None
) -> Iterator[ctypes.c_void_p]:
    """A kf_context, which works in memory if `files` are given."""
    pointer = ctypes.c_void_p()
    with entered() as library:
        try:
            call("kf_context_new", pointer)
            for plugin in paths(plugins):
                call("kf_context_load_plugin", pointer, plugin)
            if files is not None:
                call("kf_context_set_resolver", pointer, None, None)
                for path, content in files.items():
                    data = content if isinstance(content, bytes) else memoryview(content).tobytes()
                    call("kf_context_add_file", pointer, text(path), data, len(data))
            yield pointer
        finally:
            library.kf_context_free(pointer)


def paths(given: Iterable[StrPath] | StrPath) -> list[bytes]:
    """One path, or several."""
    return (
        [text(path) for path in given]
        if isinstance(given, Iterable) and not isinstance(given, str)
        else [text(given)]
    )


def run(
    function: str,
    arguments: Iterable[Any],
    settings: Mapping[str, Any],
    files: Files | None = None,
    *outputs: Any,
) -> Result:
    """Calls a function that takes a context, `arguments`, the settings as JSON and `outputs`."""
    settings = {"from" if name == "from_" else name: value for name, value in settings.items()}
    progress = settings.pop("progress", None)
    with (
        context(settings.pop("plugins", None) or (), files) as pointer,
        _watched(pointer, progress),
    ):
        return ask(function, pointer, *arguments, json_text(settings), *outputs)


@contextmanager
def _watched(pointer: ctypes.c_void_p, progress: Progress | None) -> Iterator[None]:
    """Reports progress. An exception in the callback, or Ctrl-C, cancels the job and is raised once
    it has ended.
    """
    raised: list[BaseException] = []

    def stop(*errors: BaseException) -> None:
        raised.extend(errors)
        with entered() as library:
            library.kf_context_cancel(pointer)

    def tell(_user: int | None, done: int, total: int, _input: bytes) -> None:
        try:
            if progress and not raised and progress(done / max(total, 1)) is False:
                stop()
        except BaseException as error:
            stop(error)

    # Python handles signals only while it runs, so the callback is set even without `progress`. Its
    # own handler would raise on entering the callback, where ctypes swallows the exception.
    callback = _abi.Progress(tell)
    call("kf_context_set_progress", pointer, callback, None)
    is_main = threading.current_thread() is threading.main_thread()
    takes_over = is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if takes_over:
        signal.signal(signal.SIGINT, lambda *_: stop(KeyboardInterrupt()))
    try:
        yield
    finally:
        if takes_over:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if raised:
        raise raised[0]

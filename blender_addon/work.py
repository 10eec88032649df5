"""Long work as a generator of small steps, between which Blender can draw and hear Esc."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple, TypeVar

T = TypeVar("T")

STEP_SECONDS = 0.02


class Progress(NamedTuple):
    share: float
    doing: str


Steps = Generator[Progress, None, T]


class Stopped(Exception):
    """Thrown into the steps when the artist presses Esc."""


def finish(steps: Steps[T]) -> T:
    """Runs all that is left."""
    try:
        while True:
            next(steps)
    except StopIteration as done:
        result: T = done.value
        return result
    finally:
        steps.close()


def in_background(
    call: Callable[[Callable[[float], bool]], T], progress: Progress, is_final: bool = False
) -> Steps[T]:
    """Runs a call into the library on a thread. It gets a progress callback that cancels it.

    A call that `is_final` changes the artist's files. If Esc comes too late for it, its result
    stands, because saying that nothing was written would be untrue.
    """
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(call, lambda _share: not stop.is_set())
        try:
            while not wait([running], STEP_SECONDS).done:
                yield progress
        except Stopped:
            stop.set()
            if running.exception() or not is_final:
                raise
        finally:
            stop.set()
        return running.result()

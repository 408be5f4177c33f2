"""Runs an iterator in a thread, so that the next frame is decoded while the network runs."""

from __future__ import annotations

import atexit
import threading
from collections import deque
from collections.abc import Generator
from typing import TypeVar

Item = TypeVar("Item")

AHEAD = 2
"""How many items may wait when none is dropped."""

PATIENCE = 1.0
"""Seconds to wait for the thread to end. One that is stuck in a read ends when the read returns."""


def read_ahead(items: Generator[Item, None, None], *, newest_only: bool) -> Generator[Item, None, None]:
    """Yields `items`, then raises whatever they raised. Closing this generator closes `items`.

    With `newest_only` the reader never waits, and each item replaces the one that was not yet taken.
    """
    waiting: deque[Item] = deque(maxlen=1 if newest_only else None)
    changed = threading.Condition()
    failures: list[BaseException] = []
    ended = False

    def end() -> None:
        nonlocal ended
        with changed:
            ended = True
            changed.notify_all()

    def read() -> None:
        try:
            for item in items:
                with changed:
                    waiting.append(item)
                    changed.notify_all()
                    changed.wait_for(lambda: ended or len(waiting) < AHEAD)
                    if ended:
                        return
        except BaseException as failure:
            failures.append(failure)
        finally:
            items.close()
            end()

    def stop() -> None:
        end()
        reader.join(PATIENCE)

    reader = threading.Thread(target=read, name="salient-frames", daemon=True)
    reader.start()
    # A daemon thread that is inside OpenCV when the interpreter ends aborts the process.
    atexit.register(stop)
    try:
        while True:
            with changed:
                changed.wait_for(lambda: ended or waiting)
                if not waiting:
                    break
                item = waiting.popleft()
                changed.notify_all()
            yield item
        if failures:
            raise failures[0]
    finally:
        atexit.unregister(stop)
        stop()

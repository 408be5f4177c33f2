"""Lets an engine let go of what a forked child inherits but can neither use nor free."""

from __future__ import annotations

import ctypes
import os
import weakref
from typing import Protocol


class ForkAware(Protocol):
    def after_fork(self) -> None:
        """Called in the child, which has one thread at that moment."""


def watch_forks(engine: ForkAware) -> None:
    _WATCHED.add(engine)


def keep_forever(resource: object) -> None:
    """Freeing an inherited session, even at exit, waits for threads that exist only in the parent."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(resource))


def _after_fork() -> None:
    for engine in _WATCHED:
        engine.after_fork()


_WATCHED: weakref.WeakSet[ForkAware] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

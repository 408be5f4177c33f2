"""What every engine offers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]
Feeds = Mapping[str, NDArray[Any]]


class EngineError(RuntimeError):
    """A graph cannot be loaded, built or run. The message names the cause, and the fix if there is one."""


class Engine(Protocol):
    """A loaded graph. One engine may be called from many threads."""

    @property
    def device(self) -> str:
        """Where it runs: "cpu", "cuda:0", "tensorrt:0" and so on."""

    @property
    def threads(self) -> int:
        """The CPU threads that one call uses."""

    def run(self, feeds: Feeds) -> Tensors:
        """Every output by name. The arrays are the caller's: no later call overwrites them."""

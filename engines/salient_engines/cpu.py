"""ONNX Runtime on the CPU."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from salient_engines.cores import usable_cores
from salient_engines.engine import EngineError, Feeds, Tensors
from salient_engines.forking import keep_forever, watch_forks
from salient_engines.session import open_session, session_options

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

PROVIDER = "CPUExecutionProvider"


class CpuEngine:
    """Runs the ONNX file at `path`. Safe from many threads, and in a process forked after it was made.

    `threads=None` takes the cores that the process may use. `optimized=True` says that `optimize` wrote
    the file on this machine, so that it is loaded as it is.
    """

    device = "cpu"

    def __init__(self, path: str | Path, threads: int | None = None, *, optimized: bool = False) -> None:
        if threads is not None and threads < 1:
            raise EngineError(f"threads must be 1 or more, not {threads}.")
        self._path = Path(path).absolute()
        self._asked_threads = threads
        self._optimized = optimized
        self._lock = threading.Lock()
        self._session: InferenceSession | None = None
        watch_forks(self)
        self._own_session()

    def run(self, feeds: Feeds) -> Tensors:
        """Every output by name."""
        session = self._own_session()
        try:
            return dict(zip(self._outputs, session.run(self._outputs, dict(feeds)), strict=True))
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise EngineError(f"ONNX Runtime could not run {self._path}: {error}") from error

    def _own_session(self) -> InferenceSession:
        with self._lock:
            if self._session is None:
                # Counted again in a forked worker, which may have been pinned to fewer cores.
                self.threads = self._asked_threads or usable_cores()
                options = session_options(self.threads, optimize=not self._optimized)
                self._session = open_session(self._path, options, PROVIDER)
                self._outputs = [output.name for output in self._session.get_outputs()]
            return self._session

    def after_fork(self) -> None:
        """The child makes a session of its own at its first call."""
        keep_forever(self._session)
        self._session = None
        self._lock = threading.Lock()


def optimize(source: str | Path, target: str | Path) -> None:
    """Saves the graph as ONNX Runtime optimises it. The result suits only this processor and version."""
    options = session_options(threads=1)
    options.optimized_model_filepath = str(target)
    open_session(Path(source), options, PROVIDER)

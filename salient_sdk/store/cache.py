"""The cache folder."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """The cache folder: `SALIENT_HOME`, or else the platform's place for caches."""
    return Path(os.environ.get("SALIENT_HOME") or platformdirs.user_cache_dir("salient")).expanduser()

"""Which wheels are installed."""

from __future__ import annotations

import re
from importlib import metadata


def installed(pattern: str) -> dict[str, str]:
    """The version of each wheel whose name, in lower case and with hyphens, matches `pattern`."""
    names = ((str(found.name).lower().replace("_", "-"), found) for found in metadata.distributions())
    return {name: found.version for name, found in names if re.fullmatch(pattern, name)}

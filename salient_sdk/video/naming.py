"""A track's name, by a vote over its life."""

from __future__ import annotations

MAJORITY = 1.3
"""How many times the votes of the present name another needs, so that a close race renames nothing."""

HEAD_START = 0.2
"""Seconds of sure votes that another name needs on top, so that a young track's is steady too."""


class Vote:
    """Each frame votes for the name that it gave. None, an object outside the known classes, is a name too."""

    def __init__(self, name: str | None) -> None:
        self.name = name
        self._votes = {name: 0.0}

    def cast(self, name: str | None, weight: float) -> None:
        """`weight` is the frame's seconds times its confidence."""
        self._votes[name] = self._votes.get(name, 0.0) + weight
        if self._votes[name] > MAJORITY * self._votes[self.name] + HEAD_START:
            self.name = max(self._votes, key=self._votes.__getitem__)

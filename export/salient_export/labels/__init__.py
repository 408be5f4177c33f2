"""Turns fixations into labels: density maps, salient regions, ranks and salient objects."""

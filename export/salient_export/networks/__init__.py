"""The papers' modules, as ordinary PyTorch over a trunk that gives a pyramid and proposals."""

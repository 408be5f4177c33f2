"""A quicker stand-in for a trunk that does not learn. It takes half of a step on a CPU."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from salient_export.networks.base import BaseNetwork


@contextmanager
def folded(network: BaseNetwork) -> Iterator[None]:
    """Meanwhile the modules from pinned files have batch norm folded into their convolutions."""
    originals = {name: network.get_submodule(name) for name in network.hub_files()}
    for name, module in originals.items():
        network.set_submodule(name, _without_batch_norm(module))
    try:
        yield
    finally:
        for name, module in originals.items():
            network.set_submodule(name, module)


def _without_batch_norm(module: nn.Module) -> nn.Module:
    """A ResNet registers each batch norm right after the convolution that feeds it."""
    module = copy.deepcopy(module).eval()
    for parent in list(module.modules()):
        for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                parent.register_module(first, fuse_conv_bn_eval(conv, norm))
                parent.register_module(second, nn.Identity())
    return module

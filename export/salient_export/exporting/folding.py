"""Folds batch norm into the convolution before it, as arithmetic on weights that joining carries out."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import onnx

from salient_export.exporting.editing import Editor, attribute, attributes, bias_of
from salient_sdk.store.join import Loader


def fold_batch_norm(model: onnx.ModelProto, weights: Mapping[str, Loader]) -> onnx.ModelProto:
    editor = Editor(model, weights)
    add = editor.add
    filter_axes = editor.constant(np.array([1, 2, 3]))
    for conv in editor.nodes:
        norm = editor.follower(conv.output[0], "BatchNormalization")
        if conv.op_type != "Conv" or norm is None or len(attribute(conv, "strides", ())) != 2:
            continue
        gamma, beta, mean, variance = norm.input[1:]
        epsilon = editor.constant(np.float32(attribute(norm, "epsilon", 1e-5)))
        gain = add("Div", gamma, add("Sqrt", add("Add", variance, epsilon)))
        if bias := bias_of(conv):
            mean = add("Sub", mean, bias)
        weight = add("Mul", conv.input[1], add("Unsqueeze", gain, filter_axes))
        shift = add("Sub", beta, add("Mul", mean, gain))
        add("Conv", conv.input[0], weight, shift, output=norm.output[0], **attributes(conv))
    return editor.finish()

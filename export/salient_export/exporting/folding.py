"""Folds batch norm into the convolution before it, as arithmetic on weights that joining carries out."""

from __future__ import annotations

import numpy as np
import onnx
import onnx_ir as ir

from salient_export.exporting.rewriting import constant, finish, follower, inputs_of, replace


def fold_batch_norm(proto: onnx.ModelProto) -> onnx.ModelProto:
    model = ir.from_proto(proto)
    tape = ir.tape.Tape(model.graph)
    op = tape.op
    filter_axes = constant(tape, np.array([1, 2, 3]))
    for conv in tuple(model.graph):
        norm = follower(conv.outputs[0], "BatchNormalization")
        if conv.op_type != "Conv" or norm is None or len(conv.attributes.get_ints("strides", ())) != 2:
            continue
        source, weight, *bias = inputs_of(conv)
        gamma, beta, mean, variance = inputs_of(norm)[1:]
        epsilon = constant(tape, np.float32(norm.attributes.get_float("epsilon", 1e-5)))
        gain = op("Div", [gamma, op("Sqrt", [op("Add", [variance, epsilon])])])
        if bias:
            mean = op("Sub", [mean, *bias])
        weight = op("Mul", [weight, op("Unsqueeze", [gain, filter_axes])])
        shift = op("Sub", [beta, op("Mul", [mean, gain])])
        replace(norm.outputs[0], op("Conv", [source, weight, shift], conv.attributes))
    return finish(model)

"""The node as an ONNX function, for every runtime that lacks the plugin.

The pyramid becomes one table with a row for each pixel, so that a single Gather reads every box from its own
level. Coordinates stay in float32 whatever the levels' precision. ONNX's own RoiAlign would need a pass for
each level, or shapes that depend on the data.

M boxes, C channels, S cells along a box's side, R samples and T = 2R pixels read along a cell's side.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from salient_engines.engine import EngineError
from salient_engines.roi_align.node import CANONICAL_STRIDE, DOMAIN, MAX_LEVELS, OP_TYPE, Settings

if TYPE_CHECKING:
    from onnx import ModelProto

MIN_OPSET = 15

# One level's rows of the table (h * w, C), its size, and the row at which the next level starts.
_LEVEL = """
    shape{k} = Shape(level{k})
    float_shape{k} = Cast <to = 1> (shape{k})
    height{k} = Gather(float_shape{k}, ints_2)
    width{k} = Gather(float_shape{k}, ints_3)
    count{k} = Mul(height{k}, width{k})
    start{next} = Add(start{k}, count{k})
    channels_last{k} = Transpose <perm = [0, 2, 3, 1]> (level{k})
    rows{k} = Flatten <axis = 3> (channels_last{k})
"""

# Each box's level, which is the number of coarser levels whose least area it reaches. All (M, 1).
_CHOICE = """
    x_from, y_from, x_to, y_to = Split <axis = 1> (boxes, ints_1_1_1_1)
    x_side = Sub(x_to, x_from)
    y_side = Sub(y_to, y_from)
    area = Mul(x_side, y_side)
    strides = Mul(finest_stride, octaves)
    zooms = Div(strides, canonical_stride)
    least_sides = Mul(canonical_size, zooms)
    least_areas = Mul(least_sides, least_sides)
    reached = GreaterOrEqual(area, least_areas)
    votes = Where(reached, coarser, zero)
    tally = ReduceSum <keepdims = 1> (votes, ints_1)
    level = Cast <to = 6> (tally)
    stride = Gather(strides, level)
    start = Gather(starts, level)
    y_size = Gather(heights, level)
    x_size = Gather(widths, level)
"""

# Where the samples lie along a box's side, from 0 to 1: (R, 1, S).
_SAMPLES = """
    cell_numbers = Range(zero_int, output_size_int, one_int)
    cells = Cast <to = 1> (cell_numbers)
    sample_numbers = Range(zero_int, sampling_ratio_int, one_int)
    sample_starts = Cast <to = 1> (sample_numbers)
    samples = Add(sample_starts, half)
    samples_3d = Unsqueeze(samples, ints_1_2)
    in_cell = Div(samples_3d, sampling_ratio)
    in_box = Add(in_cell, cells)
    fractions = Div(in_box, output_size)
"""

# The two pixels around each sample along one axis, and their weights: (T, M, S).
# A sample more than a pixel outside the level weighs nothing, and reads pixel 0.
_AXIS = """
    {a}_along = Mul(fractions, {a}_side)
    {a}_input = Add({a}_along, {a}_from)
    {a}_scaled = Div({a}_input, stride)
    {a}_raw = Sub({a}_scaled, half)
    {a}_past_first = GreaterOrEqual({a}_raw, minus_one)
    {a}_before_last = LessOrEqual({a}_raw, {a}_size)
    {a}_inside = And({a}_past_first, {a}_before_last)
    {a}_finite = Where({a}_inside, {a}_raw, zero)
    {a}_last = Sub({a}_size, one)
    {a}_positive = Max({a}_finite, zero)
    {a} = Min({a}_positive, {a}_last)
    {a}_low = Floor({a})
    {a}_high = Ceil({a})
    {a}_pixels = Concat <axis = 0> ({a}_low, {a}_high)
    {a}_high_share = Sub({a}, {a}_low)
    {a}_total = Where({a}_inside, one, zero)
    {a}_low_share = Sub({a}_total, {a}_high_share)
    {a}_shares = Concat <axis = 0> ({a}_low_share, {a}_high_share)
    {a}_weights = Div({a}_shares, sampling_ratio)
"""

# Pairs every row with every column, to (M * S * S, T * T). Broadcasting is faster with the short axes first.
_PAIRS = """
    {name}_y = Unsqueeze({y}, ints_1_4)
    {name}_x = Unsqueeze({x}, ints_0_3)
    {name}_5d = {op}({name}_y, {name}_x)
    {name}_2d = Flatten <axis = 2> ({name}_5d)
    {name} = Transpose <perm = [1, 0]> ({name}_2d)
"""

_ROWS = """
    y_offsets = Mul(y_pixels, x_size)
    y_rows = Add(y_offsets, start)
    y_index = Cast <to = 6> (y_rows)
    x_index = Cast <to = 6> (x_pixels)
"""

_BLEND = """
    read = Gather(table, index)
    weights_3d = Unsqueeze(weights, ints_1)
    level_weights = CastLike(weights_3d, table)
    blended = MatMul(level_weights, read)
    side = Unsqueeze(output_size_int, ints_0)
    channels = Gather(shape0, ints_1)
    any_count = Constant <value = int64[1] {-1}> ()
    cells_shape = Concat <axis = 0> (any_count, side, side, channels)
    channels_last = Reshape(blended, cells_shape)
    pooled = Transpose <perm = [0, 3, 1, 2]> (channels_last)
"""


def attach_body(model: ModelProto) -> None:
    """Gives the model's RoIAlign nodes their function, in place of any that they had.

    The body takes the levels' precision. Nodes may differ in their attributes, not in their number of levels.
    """
    from onnx import helper, parser

    counts = {
        len(node.input) - 1 for node in model.graph.node if (node.domain, node.op_type) == (DOMAIN, OP_TYPE)
    }
    if not counts:
        return
    if len(counts) > 1 or not 1 <= min(counts) <= MAX_LEVELS:
        raise EngineError(
            f"{OP_TYPE} nodes need one count of 1 to {MAX_LEVELS} levels, not {sorted(counts)}."
        )
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    if opsets[""] < MIN_OPSET:
        raise EngineError(f"{OP_TYPE} needs opset {MIN_OPSET} or later, not {opsets['']}.")
    if DOMAIN not in opsets:
        model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    others = [f for f in model.functions if (f.domain, f.name) != (DOMAIN, OP_TYPE)]
    del model.functions[:]
    model.functions.extend([*others, parser.parse_function(_function_text(counts.pop(), opsets[""]))])


def _function_text(count: int, opset: int) -> str:
    def each(name: str) -> str:
        return ", ".join(f"{name}{k}" for k in range(count))

    joined = {"table": "rows", "starts": "start", "heights": "height", "widths": "width"}
    steps = [
        *_constants(count),
        *(_LEVEL.format(k=k, next=k + 1) for k in range(count)),
        *(f"{whole} = Concat <axis = 0> ({each(part)})" for whole, part in joined.items()),
        _CHOICE,
        _SAMPLES,
        _AXIS.format(a="x"),
        _AXIS.format(a="y"),
        _ROWS,
        _PAIRS.format(name="index", op="Add", y="y_index", x="x_index"),
        _PAIRS.format(name="weights", op="Mul", y="y_weights", x="x_weights"),
        _BLEND,
    ]
    attributes = ", ".join([*Settings._fields, "plugin_version", "plugin_namespace"])
    header = f'<domain: "{DOMAIN}", opset_import: ["": {opset}]> {OP_TYPE} <{attributes}>'
    return "\n".join([f"{header} (boxes, {each('level')}) => (pooled) {{", *steps, "}"])


def _constants(count: int) -> list[str]:
    scalars = {"zero": 0, "half": 0.5, "one": 1, "minus_one": -1, "canonical_stride": CANONICAL_STRIDE}
    vectors = {"start0": [0], "octaves": [2**k for k in range(count)], "coarser": [0] + [1] * (count - 1)}
    lists = ["0", "1", "2", "3", "0_3", "1_2", "1_4", "1_1_1_1"]
    values = {
        "zero_int": "value_int = 0",
        "one_int": "value_int = 1",
        **{name: f"value = float {{{value}}}" for name, value in scalars.items()},
        **{name: f"value = float[{len(v)}] {{{', '.join(map(str, v))}}}" for name, v in vectors.items()},
        **{f"ints_{name}": f"value_ints = [{name.replace('_', ', ')}]" for name in lists},
        **{f"{name}_int": f"value_int: int = @{name}" for name in Settings._fields},
    }
    return [
        *(f"{name} = Constant <{value}> ()" for name, value in values.items()),
        *(f"{name} = Cast <to = 1> ({name}_int)" for name in Settings._fields),
    ]

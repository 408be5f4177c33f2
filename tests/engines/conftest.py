"""Tiny graphs, and RoIAlign cases with torchvision's answer to them."""

from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from onnx import helper, parser

from salient_engines import EngineError
from salient_engines.gpus import find_gpu
from salient_engines.roi_align import DOMAIN, OP_TYPE, Settings, attach_body


@pytest.fixture(scope="session")
def gpu():
    try:
        return find_gpu(0)
    except EngineError as error:
        pytest.skip(str(error))


@pytest.fixture
def stream(gpu):
    """A stream whose context is current."""
    pytest.importorskip("cuda.bindings")
    from salient_engines.driver import Stream

    stream = Stream(0)
    with stream.current():
        yield stream


@pytest.fixture(scope="session")
def tiny_graph(tmp_path_factory):
    """y = x @ x and its sum. Large inputs go through the thread pool."""
    path = tmp_path_factory.mktemp("graphs") / "tiny.onnx"
    text = """
        <ir_version: 10, opset_import: ["": 18]>
        tiny (float[N, N] x) => (float[N, N] y, float total) {
            y = MatMul(x, x)
            total = ReduceSum <keepdims = 0> (y)
        }
    """
    onnx.save(parser.parse_model(text), path)
    return path


@dataclass
class RoiCase:
    settings: Settings
    boxes: np.ndarray
    levels: list

    @property
    def feeds(self):
        return {"boxes": self.boxes, **{f"level{k}": level for k, level in enumerate(self.levels)}}

    def model(self):
        """One node, with dynamic box count, heights and widths."""
        kind = helper.np_dtype_to_tensor_dtype(self.levels[0].dtype)
        channels, side = self.levels[0].shape[1], self.settings.output_size
        inputs = [helper.make_tensor_value_info("boxes", onnx.TensorProto.FLOAT, ["M", 4])] + [
            helper.make_tensor_value_info(f"level{k}", kind, [1, channels, f"h{k}", f"w{k}"])
            for k in range(len(self.levels))
        ]
        output = helper.make_tensor_value_info("pooled", kind, ["M", channels, side, side])
        node = helper.make_node(OP_TYPE, self.feeds, ["pooled"], domain=DOMAIN, **self.settings.attributes())
        graph = helper.make_graph([node], "roi_align", inputs, [output])
        model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
        attach_body(model)
        return model

    def profile(self):
        """TensorRT's shapes, up to this case's own."""
        least = {name: (1, 4) if name == "boxes" else (*a.shape[:2], 1, 1) for name, a in self.feeds.items()}
        return {name: (least[name], array.shape, array.shape) for name, array in self.feeds.items()}

    def on_gpu(self, stream, launch):
        """Calls `launch(input addresses, output address)` and returns what it wrote."""
        from salient_engines.driver import Buffer

        side, first = self.settings.output_size, self.levels[0]
        blank = np.full((len(self.boxes), first.shape[1], side, side), np.nan, first.dtype)
        arrays = [self.boxes, *self.levels, blank]
        buffers = [Buffer(stream, array.nbytes) for array in arrays]
        for buffer, array in zip(buffers, arrays, strict=True):
            buffer.upload(array)
        launch([buffer.address for buffer in buffers[:-1]], buffers[-1].address)
        pooled = buffers[-1].download(blank.shape, blank.dtype)
        stream.synchronize()
        return pooled.copy()

    def check(self, pooled):
        """Compares with torchvision's level choice and sampling, in double precision."""
        torch = pytest.importorskip("torch")
        ops = pytest.importorskip("torchvision.ops")
        size, ratio, stride, canonical = self.settings
        boxes = torch.from_numpy(self.boxes).double()
        finest = stride.bit_length() - 1
        chosen = ops.poolers.LevelMapper(finest, finest + len(self.levels) - 1, canonical)([boxes])
        on_every_level = [
            ops.roi_align(torch.from_numpy(level).double(), [boxes], size, 1 / (stride << k), ratio, True)
            for k, level in enumerate(self.levels)
        ]
        expected = torch.stack(on_every_level)[chosen, torch.arange(len(boxes))].numpy()
        assert pooled.dtype == self.levels[0].dtype
        np.testing.assert_allclose(pooled, expected, atol=4e-3 if pooled.dtype == np.float16 else 1e-4)


@pytest.fixture(
    params=[
        (Settings(14, 1, 4), 3, 6, np.float32),
        (Settings(7, 2, 4), 4, 19, np.float32),
        (Settings(5, 2, 8, 112), 1, 3, np.float32),
        (Settings(14, 1, 8, 112), 2, 8, np.float16),
        (Settings(7, 2, 4), 4, 5, np.float16),
    ],
    ids=lambda p: f"{p[0].output_size}x{p[0].sampling_ratio}-{p[1]}levels-{p[3].__name__}",
)
def roi_case(request):
    settings, count, channels, dtype = request.param
    random = np.random.default_rng(count)
    width, height = 640, 480
    corners = random.uniform(-60, [width, height], (40, 2))
    sides = np.exp(random.uniform(0, 6.6, (40, 1))) * random.uniform(0.6, 1.6, (40, 2))
    special = [
        [0, 0, width, height],
        [100, 100, 100, 100],  # Empty.
        [50, 20, 50, 300],  # A line.
        [-500, -500, -300, -300],  # Wholly outside.
        [-900, -901, 1500, 1400],  # Around the image.
        [16, 16, 240, 240],  # Exactly on the step between two levels.
        [16, 16, 128, 128],
    ]
    boxes = np.vstack([np.hstack([corners, corners + sides]), special]).astype(np.float32)
    strides = [settings.finest_stride << k for k in range(count)]
    levels = [random.normal(size=(1, channels, height // s, width // s)).astype(dtype) for s in strides]
    return RoiCase(settings, boxes, levels)

"""A real preset around a toy network, so that device tests need no trunk and their own cache is cheap."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser
from safetensors.numpy import save_file

from salient_engines.roi_align import attach_body
from salient_sdk.store import Preset
from salient_sdk.store.cache import checksum
from salient_sdk.store.manifest import HEADS, NETWORK, NETWORK_INT8, PresetEntry

TOY = """
<ir_version: 10, opset_import: ["": 18, "ai.salient": 1]>
toy (uint8[1, H, W, 3] image) => (float[1, 1, h, w] saliency, float[1, 1, 7, 7] features) {
    pixels = Cast <to = 1> (image)
    planes = Transpose <perm = [0, 3, 1, 2]> (pixels)
    saliency = Conv <strides = [2, 2]> (planes, filters)
    features = ai.salient.MultiLevelRoIAlign <
        output_size = 7, sampling_ratio = 1, finest_stride = 2, canonical_size = 224,
        plugin_version = "1", plugin_namespace = "salient"
    > (box, saliency)
}
"""


@pytest.fixture
def toy(tmp_path):
    network = parser.parse_model(TOY)
    constants = {"filters": np.reshape([0.02, -0.03, 0.01], (1, 3, 1, 1)), "box": np.array([[4, 8, 60, 50]])}
    network.graph.initializer.extend(numpy_helper.from_array(v.astype("f"), k) for k, v in constants.items())
    attach_body(network)
    folder = tmp_path / "toy"
    folder.mkdir()
    for name in (NETWORK, NETWORK_INT8):
        onnx.save(network, folder / name)
    save_file({}, folder / HEADS)
    files = {path.name: checksum(path) for path in folder.iterdir()}
    return Preset("toy", folder, PresetEntry(128 * 96, ["saliency", "features"], files), tmp_path / "cache")

import json

import numpy as np
import onnx
import pytest

from salient_engines import CpuEngine
from salient_sdk.errors import ModelError
from salient_sdk.store import open_bundle
from salient_sdk.store.cache import checksum
from salient_sdk.store.join import fill

X = {"x": np.ones((1, 2), np.float32)}


def edit_manifest(bundle, change):
    fields = json.loads((bundle / "manifest.json").read_text())
    change(fields, fields["presets"]["tiny"])
    (bundle / "manifest.json").write_text(json.dumps(fields))


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_joined_graph_has_its_weights(bundle, trunk, precision):
    preset = open_bundle(bundle).preset()
    assert CpuEngine(preset.graph(precision)).run(X)["y"].tolist() == [[16, 34]]
    assert CpuEngine(preset.cpu_graph(precision), optimized=True).run(X)["y"].tolist() == [[16, 34]]


def test_arithmetic_on_weights_is_done_once(bundle, trunk):
    graph = onnx.load(open_bundle(bundle).preset().graph("fp32")).graph
    assert [node.op_type for node in graph.node] == ["MatMul", "Add"]
    assert [value.name for value in graph.input] == ["x"]


@pytest.mark.parametrize("name", open_bundle().presets)
@pytest.mark.parametrize("file", ["network.onnx", "network-int8.onnx"])
def test_only_a_cast_reads_the_image_once_a_graph_is_joined(name, file):
    """TensorRT allows nothing else on a uint8 input. The weights play no part, so they stay inputs here."""
    model = onnx.load(open_bundle().preset(name).file(file))
    weights = {value.name for value in model.graph.input} - {"image"}
    for value in model.graph.input[1:]:
        value.name = f"free.{value.name}"
    for node in model.graph.node:
        node.input[:] = [f"free.{one}" if one in weights else one for one in node.input]
    joined = fill(model, {})
    onnx.checker.check_model(joined)
    assert [node.op_type for node in joined.graph.node if "image" in node.input] == ["Cast"]


def test_ranker_needs_no_trunk(bundle, home):
    assert CpuEngine(open_bundle(bundle).preset().ranker()).run(X)["y"].tolist() == [[12, 22]]


def test_trunk_may_lie_in_the_bundle(bundle, trunk):
    trunk.parent.rename(bundle / "trunks")
    assert CpuEngine(open_bundle(bundle).preset().graph("fp32")).run(X)["y"].tolist() == [[16, 34]]


def test_optional_files_may_be_absent(bundle, trunk):
    edit_manifest(
        bundle, lambda _, tiny: [tiny["files"].pop(n) for n in ("ranker.onnx", "network-int8.onnx")]
    )
    preset = open_bundle(bundle).preset()
    assert preset.ranker() is None
    with pytest.raises(ModelError, match="no precision 'int8'; it has fp32, fp16"):
        preset.graph("int8")


def test_key_follows_content_and_not_place(bundle):
    key = open_bundle(bundle).preset().key
    moved = bundle.rename(bundle.with_name("moved"))
    assert open_bundle(moved).preset().key == key
    edit_manifest(moved, lambda _, tiny: tiny["files"].update({"heads.safetensors": "0" * 64}))
    assert open_bundle(moved).preset().key != key


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda top, _: top.update(version=99, presets=None), "format 99.*Upgrade"),
        (lambda top, _: top.update(default="other"), "not a valid manifest"),
        (lambda top, _: top.pop("version"), "not a valid manifest"),
        (lambda _, tiny: tiny.update(pixels="many"), "pixels must be"),
        (lambda _, tiny: tiny["files"].pop("network.onnx"), "must list"),
        (lambda top, tiny: top["presets"].update({"../up": tiny}), "cannot name"),
        (lambda _, tiny: tiny["trunks"]["network.trunk."].update(sha256="/../../../x"), "cannot name"),
        (lambda _, tiny: tiny.update(trunks={}), "needs the weight 'network.trunk.weight'"),
    ],
)
def test_bad_manifest_is_refused(bundle, trunk, change, message):
    edit_manifest(bundle, change)
    with pytest.raises(ModelError, match=message):
        open_bundle(bundle).preset().graph("fp32")


def test_wrong_folder_or_preset_is_named(bundle):
    with pytest.raises(ModelError, match="is not a bundle"):
        open_bundle(bundle / "tiny")
    with pytest.raises(ModelError, match="no preset 'huge'; this bundle has tiny"):
        open_bundle(bundle).preset("huge")


@pytest.mark.parametrize("name", ["heads.safetensors", "network.onnx"])
def test_damaged_bundle_file_is_named(bundle, trunk, name):
    (bundle / "tiny" / name).write_bytes(b"cut short")
    with pytest.raises(ModelError, match=f"{name} is missing or does not match"):
        open_bundle(bundle).preset().graph("fp32")


def test_graph_cannot_read_other_files(bundle, trunk):
    path = bundle / "tiny" / "network.onnx"
    model = onnx.load(path)
    model.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    path.write_bytes(model.SerializeToString())
    edit_manifest(bundle, lambda _, tiny: tiny["files"].update({"network.onnx": checksum(path)}))
    with pytest.raises(ModelError, match="not part of a bundle"):
        open_bundle(bundle).preset().graph("fp32")


def test_shipped_bundle_is_small_and_holds_no_trunk():
    shipped = open_bundle()
    assert sum(path.stat().st_size for path in shipped.path.rglob("*")) < 32_000_000
    assert shipped.preset().entry.trunks

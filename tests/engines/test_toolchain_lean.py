"""NVRTC, and TensorRT's real plugin classes. Run by .ci/toolchain."""

import numpy as np
import pytest

from salient_engines import EngineError
from salient_engines.roi_align import OP_TYPE, Settings

pytestmark = pytest.mark.toolchain
SETTINGS = Settings(14, 2, 8, 112)


@pytest.fixture
def trt():
    import tensorrt

    return tensorrt


@pytest.mark.parametrize("capability", [(7, 5), (8, 7), (8, 9), (9, 0), (12, 0)])
def test_the_kernel_compiles_to_a_cubin(capability):
    from salient_engines.roi_align.launcher import compile_kernel

    cubin = compile_kernel(capability)
    assert cubin.startswith(b"\x7fELF")
    assert b"roi_align_float32" in cubin and b"roi_align_float16" in cubin


def test_a_gpu_that_nvrtc_does_not_know_is_named():
    from salient_engines.roi_align.launcher import compile_kernel

    with pytest.raises(EngineError, match=r"sm_10: .*invalid"):
        compile_kernel((1, 0))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_the_plugin_registers_and_its_fields_round_trip(trt, dtype):
    from salient_engines.roi_align.plugin import register

    register()
    register()
    creator = trt.get_plugin_registry().get_creator(OP_TYPE, "1", "salient")
    assert [field.name for field in creator.field_names] == list(Settings._fields)
    kind = getattr(trt.PluginFieldType, dtype.upper())
    fields = [trt.PluginField(name, np.array([n], dtype), kind) for name, n in SETTINGS._asdict().items()]
    # Through the base class, so that each call crosses into C++ and back as TensorRT's own would.
    create = trt.IPluginCreatorV3One.create_plugin
    built = create(creator, "node", trt.PluginFieldCollection(fields[::-1]), trt.TensorRTPhase.BUILD)
    stored = built.clone().get_fields_to_serialize()
    loaded = create(creator, "node", stored, trt.TensorRTPhase.RUNTIME).attach_to_context(None)
    assert loaded.settings == SETTINGS
    assert (loaded.plugin_name, loaded.plugin_version, loaded.plugin_namespace) == (OP_TYPE, "1", "salient")

import numpy as np
import onnx
import pytest

from salient_engines import CpuEngine, EngineError
from salient_engines.roi_align import attach_body


def engine_for(model, folder):
    onnx.save(model, folder / "roi.onnx")
    return CpuEngine(folder / "roi.onnx", threads=1)


def test_matches_torchvision(roi_case, tmp_path):
    model = roi_case.model()
    onnx.checker.check_model(model, full_check=True)
    roi_case.check(engine_for(model, tmp_path).run(roi_case.feeds)["pooled"])


def test_no_boxes_and_boxes_that_are_not_numbers(roi_case, tmp_path):
    engine = engine_for(roi_case.model(), tmp_path)
    assert len(engine.run({**roi_case.feeds, "boxes": np.zeros((0, 4), np.float32)})["pooled"]) == 0
    broken = np.array([[np.nan] * 4, [0, 0, np.inf, np.inf]], np.float32)
    assert not engine.run({**roi_case.feeds, "boxes": broken})["pooled"].any()


def test_two_nodes_with_different_settings_share_the_body(roi_case, tmp_path):
    model = roi_case.model()
    second = model.graph.node.add()
    second.CopyFrom(model.graph.node[0])
    second.output[0] = "small"
    next(attribute for attribute in second.attribute if attribute.name == "output_size").i = 3
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info("small"))
    attach_body(model)
    assert len(model.functions) == 1
    outputs = engine_for(model, tmp_path).run(roi_case.feeds)
    roi_case.check(outputs["pooled"])
    roi_case.settings = roi_case.settings._replace(output_size=3)
    roi_case.check(outputs["small"])


def test_too_many_levels_are_refused(roi_case):
    model = roi_case.model()
    model.graph.node[0].input.extend(["level0"] * 4)
    with pytest.raises(EngineError, match="1 to 4 levels"):
        attach_body(model)

"""The kernel through its launcher. Skips without a GPU; .ci/toolchain runs it on the host driver."""

import numpy as np
import pytest

from salient_engines import EngineError


def pool(case, stream):
    from salient_engines.roi_align.launcher import GpuTensor, current_kernel

    def launch(inputs, output):
        boxes, *levels = map(GpuTensor, inputs, (array.shape for array in case.feeds.values()))
        current_kernel().launch(case.settings, case.levels[0].dtype, boxes, levels, output, stream.handle)

    return case.on_gpu(stream, launch)


def test_matches_torchvision(stream, roi_case):
    roi_case.check(pool(roi_case, stream))


def test_wild_boxes_read_nothing_outside_the_levels(stream, roi_case):
    roi_case.boxes = np.array([[np.nan] * 4, [0, 0, np.inf, np.inf], [1e30, -1e30, 3e38, 0]], np.float32)
    assert not pool(roi_case, stream).any()


def test_every_output_is_written(stream, roi_case):
    roi_case.levels = [np.ones_like(level) for level in roi_case.levels]
    roi_case.boxes = np.array([[0, 0, 640, 480], [630, 470, 640, 480], [5, 5, 5, 5]], np.float32)
    np.testing.assert_allclose(pool(roi_case, stream), 1, atol=1e-6)


def test_no_boxes(stream, roi_case):
    roi_case.boxes = roi_case.boxes[:0]
    assert len(pool(roi_case, stream)) == 0


def test_a_batch_is_refused(stream, roi_case):
    roi_case.levels = [level.repeat(2, axis=0) for level in roi_case.levels]
    with pytest.raises(EngineError, match=r"levels \(1, C, h, w\), not"):
        pool(roi_case, stream)

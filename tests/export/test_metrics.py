from dataclasses import astuple

import numpy as np
import pytest

from salient_export.data.masks import encode
from salient_export.metrics import gaze, ranking
from salient_export.metrics.average_precision import MaskAveragePrecision
from salient_export.metrics.overlap import best_union_iou, box_iou, mask_iou, match
from salient_export.metrics.salient_mask import mask_scores

A, B, C, STRAY = ([x, 0, x + 10, 10] for x in (0, 20, 40, 60))


def strips(*spans):
    return np.array([[[start <= x < end for x in range(100)]] for start, end in spans])


@pytest.mark.parametrize(
    ("reference", "predicted", "expected"),
    [
        ([A, B, C], [STRAY, A, B, C], (3, 3, 1, 1, 1)),
        ([A, B, C], [C, B, A], (3, 3, 0, -1, 0)),
        # One swap: Spearman is 1 - 6 * 2 / 24.
        ([A, B, C], [A, C, B], (3, 3, 0.75, 0.5, 1)),
        # Levels 2, 0, 1 against 3, 2, 1; the stray box between the matches does not count.
        ([A, B, C], [A, STRAY, C], (3, 2, 1, 0.5, 1)),
        # Levels 0, 1, 0.
        ([A, B, C], [B], (3, 1, None, 0, 0)),
        ([A, B], [], (2, 0, None, 0, 0)),
        ([A], [A, A], (1, 1, None, None, None)),
        ([], [A], (0, 0, None, None, None)),
    ],
)
def test_box_scores(reference, predicted, expected):
    assert astuple(ranking.box_scores(reference, predicted)) == pytest.approx(expected)


def test_matching_is_one_to_one_from_half_up_and_best_first():
    assert box_iou([A], [[0, 0, 5, 10], [5, 0, 15, 10], B]) == pytest.approx(np.array([[0.5, 1 / 3, 0]]))
    assert match(np.array([[0.6, 0.5, 0], [0.9, 0, 0], [0.7, 0, 0.49]])).tolist() == [1, 0, -1]


def test_mask_iou():
    assert mask_iou(strips((0, 10)), strips((5, 20))).item() == 5 / 20
    assert mask_iou(strips((0, 10)), np.zeros((0, 1, 100), bool)).shape == (1, 0)


def test_union_stops_at_the_best_prefix():
    assert best_union_iou(strips((0, 10), (10, 16), (50, 90)), strips((0, 20))[0]) == 0.8
    assert best_union_iou(strips((50, 90), (0, 20)), strips((0, 20))[0]) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("greys", "sor", "relevance"),
    [
        ([255, 229, 204], 1, [5, 5, 5]),
        ([204, 255, 229], 0.25, [3, 4, 4]),
        ([255, 0, 10], 1, [5, 1, 4]),
        ([9, 9, 9], 0.5, [3, 4, 5]),
        ([0, 0, 255], None, [0, 1, 3]),
    ],
)
def test_sor_and_ndcg(greys, sor, relevance):
    discount = np.array([1, 1 / np.log2(3), 1 / 2])
    assert ranking.sor(np.array(greys)) == pytest.approx(sor)
    assert ranking.ndcg(np.array(greys)) == pytest.approx(relevance @ discount / (5 * discount.sum()))


def test_rank_map_figures():
    rank_map = strips((0, 5))[0] * np.uint8(255)
    assert ranking.mean_greys(rank_map, strips((0, 10), (20, 30))).tolist() == [127.5, 0]
    assert ranking.rank_mae(rank_map, strips((0, 10))[0] * np.uint8(204)) == pytest.approx(
        (5 * 0.2 + 5 * 0.8) / 100
    )


def test_sa_sor_of_masks_keeps_the_ranks_of_stray_predictions():
    iou = mask_iou(strips((0, 10), (20, 30), (40, 50)), strips((0, 10), (60, 70), (20, 30)))
    assert ranking.matched_levels(iou).tolist() == [3, 1, 0]
    assert ranking.sa_sor(ranking.matched_levels(iou)) == pytest.approx(3 / np.sqrt(2 * 14 / 3))


def test_mask_average_precision(capsys):
    exact, other, loose, stray = map(encode, strips((0, 10), (20, 30), (20, 26), (60, 70)))
    precision = MaskAveragePrecision()
    precision.add([], [])
    assert precision.result() == {"ap50": None, "ap70": None}
    precision.add([(exact, False), (other, False)], [(exact, 0.9), (stray, 0.8), (loose, 0.7)])
    # Precision is 1 at the 51 recall points up to a half, and then 2/3 if the IoU of 0.6 counts.
    assert precision.result() == pytest.approx({"ap50": (51 + 50 * 2 / 3) / 101, "ap70": 51 / 101})
    assert capsys.readouterr().out == ""


def test_salient_mask_scores_are_of_the_stretched_map():
    truth = np.zeros((10, 10), bool)
    truth[2:6, 2:7] = True
    scores = mask_scores(truth * np.float32(0.4), truth)
    assert (scores.s, scores.mae, scores.mae_unstretched) == pytest.approx((1, 0, 0.2 * 0.6))
    # At the threshold 0 everything is foreground: precision 0.2, recall 1. E divides by one pixel less.
    assert scores.f_curve == pytest.approx([1] * 255 + [1.3 * 0.2 / (0.3 * 0.2 + 1)])
    assert scores.e_curve == pytest.approx([100 / 99] * 255 + [25 / 99])


def test_salient_mask_scores_are_those_of_pysodmetrics():
    y, x = np.mgrid[:60, :80]
    soft = 1 / (1 + np.exp((np.hypot(x - 44, y - 28) - 20) / 3))
    scores = mask_scores(soft.astype(np.float32), np.hypot(x - 50, y - 25) < 18)
    figures = scores.s, scores.mae, scores.f_curve.max(), scores.f_curve.mean(), scores.e_curve.mean()
    assert figures == pytest.approx((0.7861151, 0.1519150, 0.7954932, 0.6722795, 0.7750078))


def test_salient_mask_scores_with_half_found():
    truth, found = np.zeros((2, 10, 10), bool)
    truth[2:6, 2:7] = found[2:4, 2:7] = True
    scores = mask_scores(found.astype(np.float32), truth)
    assert (scores.mae, scores.f_curve.max()) == pytest.approx((0.1, 1.3 * 0.5 / (0.3 + 0.5)))
    assert mask_scores(found.astype(np.float32), np.zeros_like(truth)).s == pytest.approx(0.9)


def at(*columns):
    return np.zeros(len(columns), int), np.array(columns)


def test_nss_counts_every_fixation():
    saliency = np.float32([[0, 0, 0, 0, 5]])  # Mean 1, deviation 2.
    assert gaze.nss(saliency, at(4, 4, 0)) == pytest.approx((2 + 2 - 0.5) / 3)
    assert gaze.nss(np.full((1, 5), 0.1, np.float32), at(1)) == 0


def test_auc_judd():
    saliency = np.float32([[0, 1, 2, 3, 4, 5]])
    # The curve runs through (0, 1/2) and (1/2, 1).
    assert gaze.auc_judd(saliency, at(5, 2)) == pytest.approx(0.875)
    assert gaze.auc_judd(saliency, at(4, 5)) == 1
    assert gaze.auc_judd(np.ones((1, 6), np.float32), at(2)) == 0.5


def test_shuffled_auc_counts_ties_half():
    assert gaze.shuffled_auc(np.float32([[0, 1, 2, 3]]), at(3, 1), at(0, 1, 2)) == pytest.approx(
        (3 + 1.5) / 6
    )


def test_level_accuracy():
    counts = gaze.level_counts(np.uint8([0, 0, 0, 1, 1, 0]), np.uint8([0, 0, 0, 0, 1, 1]), 3)
    assert gaze.level_accuracy(counts) == pytest.approx(
        {
            "mean_accuracy": 0.625,
            "accuracy_0": 0.75,
            "accuracy_1": 0.5,
            "accuracy_2": None,
            "pixel_accuracy": 4 / 6,
        }
    )

"""From made-up network outputs to objects."""

import numpy as np

from salient_sdk.decoding import decode
from salient_sdk.decoding.faces import find_faces
from salient_sdk.thresholds import Thresholds

LABELS = ("", "person", "table", "cup")
SIDE = 32


def area(x0, y0, x1, y1, side=SIDE):
    logits = np.full((side, side), -10, np.float32)
    logits[y0:y1, x0:x1] = 6
    return logits


def objects_of(*proposals, salient=(0, 0, 0, 0), ranker=None, **thresholds):
    """Each proposal is a class, a confidence and a box in cells."""
    names, confidence, boxes = zip(*proposals, strict=True)
    outputs = {
        "boxes": np.array(boxes, np.float32) / SIDE,
        "confidence": np.array(confidence, np.float32),
        "classes": np.array([LABELS.index(name) for name in names], np.int32),
        "name_confidence": np.full(len(boxes), 0.6, np.float32),
        "masks": np.stack([area(*box) for box in boxes]),
        "salience": np.zeros(len(boxes), np.float32),
        "embeddings": np.zeros((len(boxes), 4), np.float32),
        "features": np.zeros((2, SIDE // 4, SIDE // 4), np.float32),
        "saliency": area(*(2 * edge for edge in salient), side=2 * SIDE)[None],
    }
    return decode(
        {name: value[None] for name, value in outputs.items()}, ranker, LABELS, (), Thresholds(**thresholds)
    ).instances


def test_nothing_confident_and_nothing_salient_gives_no_objects():
    assert objects_of(("cup", 0.05, (2, 2, 9, 9))) == ()


def test_duplicates_merge_into_the_surer_one():
    (only,) = objects_of(("cup", 0.8, (2, 2, 20, 20)), ("person", 0.95, (3, 2, 20, 21)))
    assert only.label == "person"


def test_a_table_does_not_swallow_its_cup():
    found = {
        one.label: one for one in objects_of(("table", 0.99, (0, 8, 32, 32)), ("cup", 0.8, (10, 12, 16, 18)))
    }
    cup, table = found["cup"].logits > 0, found["table"].logits > 0
    assert (cup.sum(), table.sum()) == (36, 32 * 24 - 36)
    assert found["table"].box == (0, 0.25, 1, 1)


def test_overlapping_neighbours_share_no_cell():
    first, second = objects_of(("person", 0.9, (0, 0, 18, 30)), ("person", 0.9, (14, 0, 32, 30)))
    assert (first.logits + second.logits).max() < 0
    assert first.score > second.score


def test_a_salient_area_that_no_proposal_explains_is_an_object_without_a_label():
    unknown, person = objects_of(("person", 0.9, (0, 0, 8, 30)), salient=(16, 4, 28, 20))
    assert (unknown.label, unknown.salient, unknown.box) == (None, True, (0.5, 0.125, 0.875, 0.625))
    assert (person.label, person.salient) == ("person", False)


def test_a_small_salient_part_is_an_object_on_a_table_but_not_on_a_person():
    unknown, table = objects_of(("table", 0.9, (0, 0, 32, 32)), salient=(8, 8, 16, 16))
    assert (unknown.label, unknown.box) == (None, (0.25, 0.25, 0.5, 0.5))
    assert (table.logits > 0).sum() == 32 * 32 - 64
    assert len(objects_of(("person", 0.9, (0, 0, 32, 32)), salient=(8, 8, 16, 16))) == 1


def test_the_rim_around_a_known_object_is_not_another():
    (person,) = objects_of(("person", 0.9, (8, 8, 20, 24)), salient=(7, 7, 21, 25))
    assert person.salient


def test_the_ranker_sets_the_order():
    def by_right_edge(inputs):
        return {"scores": inputs["boxes"][:, 2]}

    found = objects_of(("person", 0.99, (0, 0, 8, 8)), ("cup", 0.8, (20, 0, 24, 8)), ranker=by_right_edge)
    assert [(one.label, one.score) for one in found] == [("cup", 0.75), ("person", 0.25)]


def test_thresholds_decide_what_is_an_object_and_what_has_a_name():
    faint = ("cup", 0.3, (2, 2, 9, 9))
    assert objects_of(faint) == ()
    assert [one.label for one in objects_of(faint, min_confidence=0.2)] == ["cup"]
    assert [one.label for one in objects_of(faint, min_confidence=0.2, min_name_confidence=0.7)] == [None]
    assert objects_of(faint, salient=(16, 4, 28, 20), salient_leftovers=False) == ()


def test_a_nameless_mask_inside_a_surer_one_is_a_part_of_it():
    person, inside = ("person", 0.9, (0, 0, 20, 30)), (4, 4, 10, 10)
    assert len(objects_of(person, ("", 0.6, inside), part_inside=0.8)) == 1
    assert len(objects_of(person, ("cup", 0.6, inside), part_inside=0.8)) == 2


def test_what_a_neighbour_cuts_off_goes_if_it_is_a_speck():
    proposals = ("person", 0.9, (0, 10, 32, 14)), ("cup", 0.8, (26, 9, 30, 15))
    for share, cells in ((0, 28 * 4), (0.15, 26 * 4)):
        assert (objects_of(*proposals, speck_share=share)[0].logits > 0).sum() == cells


def test_faces_are_distinct_and_the_largest_comes_first():
    small, large = [0.1, 0.1, 0.2, 0.2], [0.5, 0.5, 0.9, 0.9]
    candidates = np.array(
        [[*small, 0.9], [*large, 0.6], [0.52, 0.5, 0.9, 0.9, 0.5], [0, 0.6, 0.1, 0.7, 0.1]], "f"
    )
    np.testing.assert_allclose(find_faces(candidates, 0.3), [large, small])
    assert find_faces(candidates, 0.95).shape == (0, 4)

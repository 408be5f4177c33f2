"""A bundle of format 1 gives the answers that it gave when it was written. See tests/stored."""

import json

import numpy as np
import pytest

from salient_sdk import Model
from salient_sdk.store import hub, open_bundle


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch, version_1):
    """The graphs are joined anew, beside the trunk that the usual cache has."""
    (trunk,) = open_bundle(version_1 / "bundle").preset().entry.trunks.values()
    copy = tmp_path / trunk.local_name
    copy.parent.mkdir()
    copy.symlink_to(hub.fetch(trunk))
    monkeypatch.setenv("SALIENT_HOME", str(tmp_path))


def test_its_objects_and_maps_are_the_same(version_1, photo):
    scene = Model(bundle=version_1 / "bundle", device="cpu").analyze(photo)
    expected, maps = json.loads((version_1 / "objects.json").read_text()), np.load(version_1 / "maps.npz")
    assert [one.label for one in scene.ranking] == [one["label"] for one in expected]
    for one, then in zip(scene.ranking, expected, strict=True):
        assert one.score == pytest.approx(then["score"], abs=1e-3)
        assert one.box == pytest.approx(then["box"], abs=1)
        assert one.area == pytest.approx(then["area"], rel=0.01)
    np.testing.assert_allclose(scene.segmentation.probability[::16, ::16], maps["saliency"], atol=0.01)
    np.testing.assert_allclose(scene.segmentation.attention[::16, ::16], maps["attention"], atol=0.01)


def test_it_still_runs_in_int8_where_it_has_that_graph(version_1):
    model = Model(bundle=version_1 / "bundle", preset="segnet-regions", device="cpu")
    regions, expected = (
        model.segment_salient(version_1 / "shapes.png").regions,
        np.load(version_1 / "maps.npz")["regions"],
    )
    assert model.precision == "int8"
    assert np.mean(regions != expected) < np.mean(expected > 0) / 20

"""Run by .ci/ray, which keeps the cluster off the network."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from salient_sdk.errors import SalientError
from salient_sdk.results import Scene

pytestmark = pytest.mark.ray


@pytest.fixture(scope="module")
def ray():
    if Path("/proc/net/route").read_text().splitlines()[1:]:
        pytest.fail("Ray queries cloud metadata addresses when it starts. Run these tests through .ci/ray.")
    import ray

    ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=200 << 20)
    yield ray
    ray.shutdown()


def test_the_example_writes_parquet_with_a_row_for_a_bad_image(ray, model, photo, tmp_path, monkeypatch):
    import pyarrow.parquet

    (tmp_path / "in").mkdir()
    shutil.copy(photo, tmp_path / "in/good.jpg")
    (tmp_path / "in/bad.jpg").write_text("no image")
    (tmp_path / "in/empty.JPG").touch()
    monkeypatch.setattr(sys, "argv", ["ray_batch.py", str(tmp_path / "in"), str(tmp_path / "out")])
    runpy.run_path(str(photo.parents[1] / "ray_batch.py"))

    bad, empty, good = pyarrow.parquet.read_table(tmp_path / "out").sort_by("path").to_pylist()
    assert bad["path"].endswith("bad.jpg") and bad["error"] and bad["objects"] is None
    assert empty["error"]
    assert good["error"] is None and "bytes" not in good
    expected = [(obj.label, obj.box) for obj in model.analyze(photo).ranking]
    assert [(obj["label"], tuple(obj["box"])) for obj in good["objects"]] == expected
    assert [(obj.label, obj.box) for obj in Scene.from_dict(json.loads(good["scene"])).ranking] == expected


def test_paths_and_arrays_keep_their_other_columns(ray, model, photo):
    from salient_sdk.integrations.ray import Analyzer

    pool = ray.data.ActorPoolStrategy(size=1)
    items = ray.data.from_items([{"path": str(photo), "width": 7}, {"path": "gone.jpg", "width": 8}])
    rows = items.map_batches(Analyzer, compute=pool, batch_size=1).take_all()
    assert sorted((row["input_width"], row["width"]) for row in rows) == [(7, 512), (8, None)]

    images = ray.data.read_images(str(photo), include_paths=True)
    (row,) = images.map_batches(Analyzer, compute=pool, batch_size=1).take_all()
    assert (row["path"], row["objects"][0]["label"], "image" in row) == (str(photo), "person", False)


def test_the_schema_does_not_depend_on_the_batch(model, photo):
    from salient_sdk.integrations.ray import Analyzer

    analyzer = Analyzer("file")
    good, bad = (analyzer({"file": np.array([data], object)}) for data in (photo.read_bytes(), b"text"))
    assert good.schema == bad.schema
    with pytest.raises(SalientError, match="column file, got url"):
        analyzer({"url": np.array(["a"])})

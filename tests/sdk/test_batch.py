import io
import itertools
import runpy
import shutil
import sys
import threading
from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image

from salient_sdk.batch import Pipeline
from salient_sdk.errors import ImageError


def test_results_keep_their_order_and_an_error_takes_its_images_place(model, photo, tmp_path):
    results = list(model.analyze_many([photo, tmp_path / "gone.jpg", b"text", photo.read_bytes()], top_k=1))
    assert [isinstance(result, ImageError) for result in results] == [False, True, True, False]
    assert "gone.jpg" in str(results[1])
    assert results[0].to_dict() == model.analyze(photo, top_k=1).to_dict()


def test_an_endless_source_is_read_only_a_little_ahead(model, photo):
    taken = itertools.count()
    results = model.analyze_many(photo for _ in taken)
    assert next(results).source == str(photo)
    results.close()
    assert next(taken) <= 4


def test_a_source_may_refill_its_buffer_and_close_its_files(model):
    def images():
        frame = np.empty((40, 60, 3), np.uint8)
        for grey in (10, 20):
            frame[:] = grey
            yield frame
        with io.BytesIO() as file:
            Image.new("L", (60, 40), 30).save(file, "PNG")
            file.seek(0)
            yield file

    assert [scene.image.max() for scene in list(model.analyze_many(images()))] == [10, 20, 30]


def test_a_source_that_fails_loses_nothing_that_it_gave(model, photo):
    def images():
        yield photo
        raise ConnectionError

    results = model.analyze_many(images())
    assert next(results).source == str(photo)
    with pytest.raises(ConnectionError):
        next(results)


def test_a_lower_min_confidence_reaches_decoding_and_a_higher_one_only_filters(model, photo):
    def objects(**options):
        (scene,) = model.analyze_many([photo], top_k=None, **options)
        return [(obj.box, obj.score, obj.confidence) for obj in scene.ranking]

    usual = objects()
    assert len(objects(min_confidence=0)) > len(usual)
    surest = max(usual, key=lambda obj: obj[2])
    assert objects(min_confidence=surest[2]) == [obj for obj in usual if obj[2] == surest[2]]


def test_one_path_is_not_taken_for_its_letters(model, photo):
    with pytest.raises(ImageError, match="iterable"):
        list(model.analyze_many(str(photo)))


@pytest.mark.parametrize(
    "exhaust",
    [lambda: np.empty(1 << 60, np.uint8), lambda: cv2.resize(np.zeros((1, 1), np.uint8), (1 << 30, 1 << 30))],
    ids=["numpy", "opencv"],
)
def test_running_out_of_memory_is_one_images_error(model, photo, monkeypatch, exhaust):
    def load(image, load=model.load, **options):
        return exhaust() if image == "huge.png" else load(image, **options)

    monkeypatch.setattr(model, "load", load)
    error, scene = model.analyze_many(["huge.png", photo])
    assert isinstance(error, ImageError) and str(error).startswith("huge.png: Not enough memory")
    assert scene.source == str(photo)


def test_an_image_whose_memory_went_to_a_neighbour_is_tried_again_alone(model):
    finished = []

    def work(name):
        if name == "small" and "large" not in finished:
            failed.set()
            raise MemoryError
        failed.wait(30)
        finished.append(name)
        return name

    failed = threading.Event()
    with closing(Pipeline(model, 2)) as pipeline:
        assert [job.result() for job in pipeline.map(work, ["small", "large"], 2)] == ["small", "large"]


def test_the_example_names_the_first_object_and_skips_a_bad_file(model, photo, tmp_path, monkeypatch, capsys):
    shutil.copy(photo, tmp_path)
    (tmp_path / "a.jpg").touch()
    monkeypatch.setattr(sys, "argv", ["analyze_folder.py", str(tmp_path)])
    runpy.run_path(str(photo.parents[1] / "analyze_folder.py"))
    printed = capsys.readouterr()
    assert printed.out.startswith("astronaut.jpg person")
    assert "a.jpg" in printed.err

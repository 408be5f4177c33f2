"""Ways to soften a cut-out's outline: their error on true mattes, and their time at 12 megapixels.

All start from the same solid mask.

python benchmarks/cutouts.py DATA/mattes --pymatting --refiner DATA/duts
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from measuring import arguments, interleave, markdown, photo, write_report
from numpy.typing import NDArray

import salient_sdk as salient
from salient_export.data import masks, read_dataset
from salient_export.metrics.cutouts import alpha_error, is_hazy
from salient_sdk.apps import edges, mattes
from salient_sdk.apps.mattes.outline import BAND, opacity
from salient_sdk.apps.mattes.shapes import Mask, dilated, eroded, percent
from salient_sdk.apps.mattes.solid import solid_mask
from salient_sdk.images import Picture
from salient_sdk.images.geometry import at_most, scaled
from salient_sdk.preprocess import resize

Pixels = NDArray[np.uint8]
Method = Callable[[Mask, Pixels, Pixels], Pixels]

SOLVED_PIXELS = 1_000_000
"""Closed-form matting is solved at no more than this size, and enlarged."""


def plain(mask: Mask, guide: Pixels, pixels: Pixels) -> Pixels:
    return cv2.resize(mask * np.uint8(255), pixels.shape[1::-1])


def guided(mask: Mask, guide: Pixels, pixels: Pixels) -> Pixels:
    """The filter that the SDK's binary masks follow, over the whole photo, with a ramp from logit -2 to 2."""
    size, small = pixels.shape[1::-1], scaled(guide.shape[1::-1], edges.GUIDE_PIXELS)
    logits = cv2.GaussianBlur(mask * np.float32(12) - 6, (0, 0), percent(mask) / 2)
    planes = edges.fit(cv2.resize(logits, small), resize(guide, small))
    evidence = edges.apply(np.stack([cv2.resize(plane, size) for plane in planes]), pixels)
    return (64 * (cv2.resize(logits, size) + evidence) + 128).clip(0, 255).astype(np.uint8)


def ours(mask: Mask, guide: Pixels, pixels: Pixels) -> Pixels:
    return opacity(mask, guide, pixels, (0, 0, *pixels.shape[1::-1]))


def closed_form(mask: Mask, guide: Pixels, pixels: Pixels) -> Pixels:
    from pymatting import estimate_alpha_cf

    size = at_most(pixels.shape[1::-1], SOLVED_PIXELS)
    band = BAND * percent(mask)
    trimap = (eroded(mask, band).astype(float) + dilated(mask, band)) / 2
    trimap = cv2.resize(trimap, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if trimap.max() < 1:  # Without sure foreground there is nothing to solve from.
        return plain(mask, guide, pixels)
    alpha = estimate_alpha_cf(resize(pixels, size) / 255, trimap)
    return cv2.resize((255 * alpha + 0.5).astype(np.uint8), pixels.shape[1::-1])


def inputs(model: salient.Model, picture: Picture) -> tuple[Mask, Pixels, Pixels]:
    size = at_most((picture.width, picture.height), mattes.PIXELS)
    guide = resize(picture.pixels, size)
    return solid_mask(cv2.resize(model.predict(picture).saliency, size), guide), guide, picture.pixels


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("dataset", type=Path, help="a folder with images and alpha")
    parser.add_argument("--split", default="val")
    parser.add_argument("--preset")
    parser.add_argument("--limit", type=int, help="images")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--pymatting", action="store_true", help="measure closed-form matting too")
    parser.add_argument(
        "--refiner", type=Path, help="train a refiner on these salient masks, and measure it too"
    )
    parser.add_argument("--steps", type=int, default=2000, help="of its training, with a photo for every two")
    options = parser.parse_args()
    model = salient.Model(options.preset, threads=options.threads)
    methods: dict[str, Method] = {
        "The mask, enlarged": plain,
        "Guided filter, on every pixel": guided,
        "Ours": ours,
    }
    if options.pymatting:
        methods["Closed-form matting (PyMatting)"] = closed_form
    if options.refiner:
        from refiner import trained_refiner

        samples = read_dataset(options.refiner, "train")[: options.steps // 2]
        methods["A small learned refiner"] = trained_refiner(samples, options.steps).opacity
    scores: dict[str, list[tuple[float, bool]]] = {name: [] for name in methods}
    for sample in read_dataset(options.dataset, options.split)[: options.limit]:
        given, truth = inputs(model, model.load(sample.image)), masks.read_grey(sample.alpha) / 255
        for name, method in methods.items():
            alpha = method(*given) / 255
            scores[name].append((alpha_error(alpha, truth), is_hazy(alpha)))
    large = model.load(photo(4000, 3000))
    given = inputs(model, large)
    calls = {name: partial(method, *given) for name, method in methods.items()}
    times = interleave(calls | {"cutout": model.analyze(large).cutout}, options.rounds)
    figures = {
        name: dict(zip(("alpha_error", "hazy"), np.mean(rows, axis=0), strict=True), ms=times[name])
        for name, rows in scores.items()
    }
    text = markdown(
        ("Outline", "Mean alpha error", "Hazy", "ms at 12 megapixels"),
        [
            (name, f"{one['alpha_error']:.4f}", f"{one['hazy']:.0%}", round(one["ms"]))
            for name, one in figures.items()
        ],
    )
    text += f"\nA whole cut-out of 12 megapixels takes {times['cutout']:.0f} ms with `{model.preset}`.\n"
    write_report(
        options.out / "cutouts", options.threads, {"outlines": figures, "cutout_ms": times["cutout"]}, text
    )


if __name__ == "__main__":
    main()

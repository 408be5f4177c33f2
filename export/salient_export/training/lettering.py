"""Made-up text on photos. People read whatever is written, and no teacher sees a line of text as one object."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Pixels = NDArray[np.uint8]
LETTERS = list("eeettaaooiinnsshrrdlcumwfgypbvk")


def with_text(random: np.random.Generator, image: Pixels) -> tuple[Pixels, NDArray[np.bool_]]:
    """The photo with a word or a line on it, bare or on a plate, and the area that this takes."""
    height, width = image.shape[:2]
    ink = _ink(random)
    rows, columns = ink.shape
    across = min(
        height * np.exp(random.uniform(-3, -1.5)) * columns / rows * random.uniform(0.7, 1.2), 0.8 * width
    )
    sides = np.array([across, across * rows / columns * random.uniform(0.85, 1.4)])
    whole = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    corners = whole * sides + random.random(2) * ((width, height) - sides)
    corners += random.normal(0, 0.12 * sides[1], (4, 2)) * random.integers(2)
    small = cv2.resize(ink, np.ceil(sides).astype(int).tolist(), interpolation=cv2.INTER_AREA)
    place = cv2.getPerspectiveTransform(
        (whole * small.shape[::-1]).astype(np.float32), corners.astype(np.float32)
    )
    letters, plate = (
        cv2.warpPerspective(part, place, (width, height))[..., None] for part in (small, np.ones_like(small))
    )
    painted = image.astype(np.float32)
    if random.random() < 0.4:
        painted += (random.uniform(0, 255, 3).astype(np.float32) - painted) * plate * 0.95
    area = plate[..., 0] > 0.5
    light_ground = painted[area].sum() > 128 * painted[area].size
    colour = random.uniform(0, 110, 3) if light_ground else random.uniform(150, 255, 3)
    painted += (colour.astype(np.float32) - painted) * letters * float(random.uniform(0.7, 1))
    return painted.astype(np.uint8), area


def _ink(random: np.random.Generator) -> NDArray[np.float32]:
    """Random words or a number in one of several typefaces: 0..1, with a narrow margin."""
    words = [
        "".join(random.choice(LETTERS, random.integers(3, 8))) for _ in range(random.choice([1, 1, 2, 3]))
    ]
    text = " ".join(words)
    text = (text.upper(), text.upper(), text.title(), text, str(random.integers(10, 3000)))[
        random.integers(5)
    ]
    page = np.zeros((72, 40 * len(text) + 20), np.uint8)
    if random.integers(2):
        cv2.putText(
            page, text, (8, 48), int(random.choice([0, 2, 3, 4, 7])), 1.4, (255,), int(random.integers(2, 6))
        )
    else:
        sheet = Image.fromarray(page)
        font = ImageFont.load_default(40)
        ImageDraw.Draw(sheet).text((8, 8), text, 255, font, stroke_width=int(random.integers(3)))
        page = np.array(sheet)
    x, y, columns, rows = cv2.boundingRect(page)
    return np.pad(page[y : y + rows, x : x + columns], int(random.integers(2, 9))).astype(
        np.float32
    ) / np.float32(255)

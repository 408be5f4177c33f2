"""Writes a square, a story and a banner of a photo: python crop.py PHOTO OUT"""

import sys
from pathlib import Path

import salient_sdk as salient

photo, out = sys.argv[1], Path(sys.argv[2])
out.mkdir(parents=True, exist_ok=True)

scene = salient.Model().analyze(photo)
for name, size in {"square": (400, 400), "story": (270, 480), "banner": (600, 200)}.items():
    scene.thumbnail(size).save(out / f"{name}.jpg", quality=90)

x, y = scene.focal_point
print(f"object-position: {x:.0%} {y:.0%};")

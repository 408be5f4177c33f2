"""Removes the background, and puts the first-ranked object on white: python cutout.py PHOTO OUT"""

import sys
from pathlib import Path

import salient_sdk as salient

photo, out = sys.argv[1], Path(sys.argv[2])
out.mkdir(parents=True, exist_ok=True)

scene = salient.Model().analyze(photo)
scene.cutout().save(out / "foreground.png")
if scene.ranking:
    scene.ranking[0].cutout("white", trim=True).save(out / "first.jpg", quality=90)

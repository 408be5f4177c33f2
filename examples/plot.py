"""Saves a result as JSON, then draws it without the model: python plot.py PHOTO OUT"""

import json
import sys
from pathlib import Path

import salient_sdk as salient

photo, out = sys.argv[1], Path(sys.argv[2])
out.mkdir(parents=True, exist_ok=True)

saved = out / "scene.json"
saved.write_text(json.dumps(salient.Model().analyze(photo).to_dict()))

scene = salient.Scene.from_dict(json.loads(saved.read_text()), photo)
scene.plot(max_side=1600).save(out / "plot.png")
print(scene.ranking)

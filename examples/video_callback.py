"""Tracks objects where a driver calls us with each frame: python video_callback.py photo.jpg"""

import sys

import numpy as np
from PIL import Image

import salient_sdk as salient

model = salient.Model()
model.warmup()
tracker = salient.Tracker(top_k=3)


def on_frame(frame, timestamp):
    # The tracker sees every object and cuts to its own top_k, so that an object outside it keeps its id.
    scene = tracker.update(model.analyze(frame, top_k=None), timestamp)
    print(
        f"{timestamp:.1f} s:", ", ".join(f"{obj.label or 'object'} #{obj.track_id}" for obj in scene.ranking)
    )


# In place of a driver: a camera that pans over the photo.
photo = np.asarray(Image.open(sys.argv[1]).convert("RGB"))
for step in range(3):
    on_frame(photo[:, 8 * step : 8 * step - 24], timestamp=step / 10)

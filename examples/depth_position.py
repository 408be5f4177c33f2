"""Places the ranked objects in space: python depth_position.py photo.jpg depth.png FX FY CX CY

depth.png is 16-bit, in millimetres, and aligned with the photo.
"""

import sys

import numpy as np
from PIL import Image

import salient_sdk as salient

depth = np.asarray(Image.open(sys.argv[2]), dtype=np.uint16)
camera = salient.Intrinsics(*map(float, sys.argv[3:7]))

for obj in salient.rank_objects(sys.argv[1]):
    position = obj.position(depth, camera)
    where = "no depth" if position is None else "x={:.2f} y={:.2f} z={:.2f} m".format(*position)
    print(f"{obj.rank}. {obj.label or 'object'}: {where}")

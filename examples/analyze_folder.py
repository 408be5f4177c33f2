"""Prints the first-ranked object of every JPEG under a folder: python analyze_folder.py PHOTOS"""

import sys
from pathlib import Path

import salient_sdk as salient

paths = sorted(Path(sys.argv[1]).rglob("*.jpg"))
for path, result in zip(paths, salient.Model().analyze_many(paths, top_k=1), strict=True):
    if isinstance(result, salient.ImageError):
        print("skipped", result, file=sys.stderr)
    else:
        for obj in result.ranking:
            print(path.name, obj.label, obj.box)

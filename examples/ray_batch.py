"""Ranks every JPEG under a folder with Ray Data, into Parquet: python ray_batch.py PHOTOS OUT"""

import sys
from pathlib import Path

import ray

from salient_sdk.integrations.ray import Analyzer

# Ray's workers have a working folder of their own. An s3:// or gs:// address would go in as it is.
photos, out = (str(Path(name).absolute()) for name in sys.argv[1:])

# Bytes, not `read_images`: that fails the whole job on one bad file, and ignores EXIF orientation.
files = ray.data.read_binary_files(photos, include_paths=True, file_extensions=["jpg", "jpeg"])
results = files.map_batches(
    Analyzer,
    fn_constructor_kwargs={"top_k": 5},
    compute=ray.data.ActorPoolStrategy(min_size=1, max_size=64),
    batch_size=16,
    num_cpus=1,
)
results.write_parquet(out)

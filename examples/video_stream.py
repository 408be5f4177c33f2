"""Says whenever another object takes first place: python video_stream.py clip.mp4 (or a camera's number)"""

import sys

import salient_sdk as salient

source = int(sys.argv[1]) if sys.argv[1].isdigit() else sys.argv[1]
leader = None
for scene in salient.Model().stream(source, top_k=1):
    for obj in scene.ranking:
        if obj.track_id != leader:
            leader = obj.track_id
            print(f"{scene.timestamp:.2f} s: look at {obj.label or 'object'} #{leader}, at {obj.anchor}")

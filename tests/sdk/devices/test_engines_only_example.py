import json
import runpy
import sys
from pathlib import Path

from salient_sdk.store import open_bundle

EXAMPLE = Path(__file__).parents[3] / "examples/engines_only.py"


def test_it_finds_the_astronaut(model, photo, tmp_path, monkeypatch, capsys):
    preset = open_bundle().preset()
    description = tmp_path / "balanced.json"
    description.write_text(json.dumps({"pixels": preset.pixels, "labels": preset.labels}))
    monkeypatch.setattr(sys, "argv", [EXAMPLE, preset.graph("int8"), description, photo])
    runpy.run_path(str(EXAMPLE))
    assert "person" in capsys.readouterr().out

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from salient_engines import CpuEngine
from salient_sdk import SalientError
from salient_sdk.cli import app
from salient_sdk.store import open_bundle

X = {"x": np.ones((1, 2), np.float32)}


def test_pulled_folder_works_elsewhere_without_the_hub(bundle, hub, salient, tmp_path, monkeypatch):
    result = salient("models", "pull", "--to", tmp_path / "pulled", "--bundle", bundle)
    assert result.returncode == 0, result.stderr
    assert hub.downloads == 1
    copied = (tmp_path / "pulled").rename(tmp_path / "copied")
    monkeypatch.setenv("SALIENT_HOME", str(copied))
    monkeypatch.setattr("salient_sdk.store.hub._copies", None)
    preset, before = open_bundle(bundle).preset(), set(copied.rglob("*"))
    assert {preset.cpu_graph("int8"), preset.ranker()} <= before
    assert CpuEngine(preset.graph("fp32")).run(X)["y"].tolist() == [[16, 34]]


def test_damaged_trunk_is_downloaded_again(bundle, hub, trunk, salient):
    trunk.write_bytes(hub.content[:-1])
    assert salient("models", "pull", "--bundle", bundle).returncode == 0
    assert trunk.read_bytes() == hub.content


def test_wrong_download_is_refused_and_not_kept(bundle, hub, home, salient):
    hub.content = hub.content[::-1]
    result = salient("models", "pull", "--bundle", bundle)
    assert result.returncode == 1
    assert "does not have the checksum" in result.stderr
    assert not list(home.rglob("*.safetensors"))


def test_a_busy_hub_is_asked_again(bundle, hub, home, salient):
    hub.refusals = [429, 429, 429]
    result = salient("models", "pull", "--bundle", bundle)
    assert result.returncode == 0, result.stderr
    assert not hub.refusals
    assert [path.read_bytes() for path in home.glob("trunks/*.safetensors")] == [hub.content]


def test_no_network_says_what_to_do_without_retrying(bundle, hub, salient):
    manifest = json.loads((bundle / "manifest.json").read_text())
    manifest["presets"]["fast"] = manifest["presets"]["tiny"] | {"trunks": {}}
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    hub.shutdown()
    hub.server_close()
    result = salient("models", "pull", "--bundle", bundle)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "salient models pull --to DIR" in line
    assert line.endswith("`--preset fast` needs no download.")


@pytest.mark.parametrize("words", [["export", "-"], ["pull", "--to", "-"]])
def test_a_dash_is_no_folder(words):
    with pytest.raises(SalientError, match="Name a folder"):
        CliRunner().invoke(app, ["models", *words], catch_exceptions=False)


def test_export_writes_graphs_that_stand_alone(bundle, trunk, salient, tmp_path):
    result = salient("models", "export", tmp_path / "out", "--bundle", bundle)
    assert result.returncode == 0, result.stderr
    trunk.unlink()
    for name, expected in {"fp32": [16, 34], "fp16": [16, 34], "int8": [16, 34], "ranker": [12, 22]}.items():
        assert CpuEngine(tmp_path / "out" / f"tiny-{name}.onnx").run(X)["y"].tolist() == [expected]
    assert json.loads((tmp_path / "out" / "tiny.json").read_text())["labels"] == ["cup"]

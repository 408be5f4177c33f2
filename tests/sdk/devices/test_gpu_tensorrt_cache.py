"""Skips without a GPU and TensorRT; .ci/toolchain runs it on stand-ins for both."""

from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from salient_engines import EngineError
from salient_engines.tensorrt import build_engine, require_tensorrt
from salient_sdk.cli import app
from salient_sdk.devices import agreement, open_network, tensorrt
from salient_sdk.devices.diagnosis import diagnose
from salient_sdk.errors import DeviceError
from salient_sdk.store.cache import cached


@pytest.fixture
def builds(monkeypatch, toy):
    """Whether each engine that has been built had the plugin. Commands get the toy preset."""
    try:
        require_tensorrt(0)
    except EngineError as error:
        pytest.skip(str(error))
    built = []

    def build(*arguments, plugin):
        built.append(plugin)
        return build_engine(*arguments, plugin=plugin)

    monkeypatch.setattr(tensorrt, "build_engine", build)
    for module in ("store", "devices.diagnosis"):
        monkeypatch.setattr(
            f"salient_sdk.{module}.open_bundle", lambda _: SimpleNamespace(preset=lambda _: toy)
        )
    return built


def device_for(preset, name):
    return open_network(preset, name, None, None)[0].device


def test_it_is_built_once_and_never_by_auto(toy, builds):
    assert not device_for(toy, "auto").startswith("tensorrt")
    assert [device_for(toy, name) for name in ("tensorrt", "tensorrt:0", "auto")] == ["tensorrt:0"] * 3
    assert builds == [True]


@pytest.mark.parametrize("sealed", [False, True], ids=["damaged", "stale"])
def test_a_bad_engine_is_built_again(toy, builds, sealed):
    _, path = tensorrt.build(toy, 0, "fp16", plugin=True)
    path.write_bytes(path.read_bytes()[:100])
    if sealed:
        cached(toy.cache, f"engines/{path.name}", lambda target: target.write_bytes(bytes(1000)))
    assert not device_for(toy, "auto").startswith("tensorrt")
    assert device_for(toy, "tensorrt") == "tensorrt:0"
    assert builds == [True, True]


def test_an_engine_that_disagrees_is_refused_and_not_kept(toy, builds, monkeypatch):
    monkeypatch.setattr(agreement, "TOLERANCE", -1)
    with pytest.raises(DeviceError, match=r"disagrees with the CPU.*--no-plugin"):
        device_for(toy, "tensorrt")
    assert not tensorrt.any_built(toy, "fp16")


def test_the_command_builds_an_engine_that_the_sdk_and_doctor_find(toy, builds, tmp_path):
    def status():
        return {finding.subject: finding.status for finding in diagnose(None, None)}["tensorrt:0"]

    assert status() == "note"
    out = tmp_path / "for deepstream.engine"
    result = CliRunner().invoke(
        app, ["engine", "build", "--no-plugin", "-o", str(out)], catch_exceptions=False
    )
    assert result.stdout.strip() == str(out)
    assert out.read_bytes() == next(toy.cache.glob("engines/*-plain-*.engine")).read_bytes()
    assert (
        CliRunner().invoke(app, ["engine", "build", "--no-plugin", "-o", "-"]).stdout_bytes
        == out.read_bytes()
    )
    assert (device_for(toy, "tensorrt"), status(), builds) == ("tensorrt:0", "ok", [False])

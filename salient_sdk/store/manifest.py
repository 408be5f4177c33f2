"""A bundle's `manifest.json`, and the names of the files that it describes."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from salient_sdk.errors import ModelError
from salient_sdk.store.hub import HubFile
from salient_sdk.thresholds import Thresholds

VERSION = 2
MANIFEST = "manifest.json"
NETWORK = "network.onnx"
NETWORK_INT8 = "network-int8.onnx"
RANKER = "ranker.onnx"
HEADS = "heads.safetensors"

_PLAIN_NAME = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True)
class PresetEntry:
    """What the manifest says about one preset.

    Attributes:
        pixels: The input's area; see `salient_sdk.preprocess.input_size`.
        outputs: The names of the network's outputs.
        files: The SHA-256 of each file in the preset's folder.
        trunks: The hub file that holds the weights whose names start with each prefix.
        labels: The name of each class index.
        thing_labels: The name of each index in the `things` output.
        training_data: The names of the data sets that it was trained on.
        license: The terms of the weights in the bundle.
        recipe: The training recipe, as a record; the runtime does not read it.
        precision: The fastest on a CPU. None stands for INT8, if the preset has that graph.
        decoding: Its thresholds. Format 1 has none, and was made for the defaults.
    """

    pixels: int
    outputs: list[str]
    files: dict[str, str]
    trunks: dict[str, HubFile] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    thing_labels: list[str] = field(default_factory=list)
    training_data: list[str] = field(default_factory=list)
    license: str = ""
    recipe: dict[str, Any] = field(default_factory=dict)
    precision: str | None = None
    decoding: Thresholds = field(default_factory=Thresholds)


@dataclass(frozen=True)
class Manifest:
    default: str
    presets: dict[str, PresetEntry]

    def to_json(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)}, indent=1) + "\n"


def check_name(name: str) -> None:
    """Names from a manifest become paths, so none may lead out of its folder."""
    if not _PLAIN_NAME.fullmatch(name):
        raise ModelError(f"{name!r} cannot name part of a bundle: use letters, digits, '.', '-' and '_'")


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        fields = json.loads(path.read_bytes())
        if fields["version"] > VERSION:
            raise ModelError(
                f"{folder} is a bundle of format {fields['version']}, and this salient-sdk reads up to "
                f"format {VERSION}. Upgrade it: pip install -U salient-sdk"
            )
        manifest = Manifest(
            fields["default"], {name: _entry(name, entry) for name, entry in fields["presets"].items()}
        )
        if manifest.default not in manifest.presets:
            raise KeyError(manifest.default)
    except OSError as error:
        raise ModelError(
            f"{folder} is not a bundle: cannot read its {MANIFEST} ({error.strerror}). "
            "`salient-export bundle RUN --out DIR` makes one from a training run; a folder from "
            "`salient models pull --to` goes in SALIENT_HOME instead."
        ) from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} is not a valid manifest ({type(error).__name__}: {error})") from error
    return manifest


def _entry(name: str, fields: dict[str, Any]) -> PresetEntry:
    trunks = {prefix: HubFile(**file) for prefix, file in fields["trunks"].items()}
    entry = PresetEntry(**{**fields, "trunks": trunks, "decoding": Thresholds(**fields.get("decoding", {}))})
    for part in (name, *entry.files, *(file.local_name.removeprefix("trunks/") for file in trunks.values())):
        check_name(part)
    if not isinstance(entry.pixels, int) or entry.pixels <= 0:
        raise ValueError(f"pixels must be a positive whole number, got {entry.pixels!r}")
    if not {NETWORK, HEADS} <= entry.files.keys():
        raise ValueError(f"{name} must list {NETWORK} and {HEADS}")
    return entry

"""Pretrained trunks on the Hugging Face hub, pinned by revision and checksum."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from salient_sdk.errors import ModelError
from salient_sdk.store.cache import home


@dataclass(frozen=True)
class HubFile:
    """One safetensors file of a hub repository."""

    repo: str
    revision: str
    sha256: str
    license: str = "Apache-2.0"
    filename: str = "model.safetensors"

    @property
    def local_name(self) -> str:
        """Where the file lies inside the cache folder or a bundle."""
        return f"trunks/{self.repo.replace('/', '--')}-{self.sha256[:12]}.safetensors"


DETR = HubFile(
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
)
DINOV2 = HubFile(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def fetch(file: HubFile, folder: Path | None = None) -> Path:
    """The checksummed file: from `folder` or the cache if it is there, else from the hub."""
    target = home() / file.local_name
    for path in [folder / file.local_name, target] if folder else [target]:
        if path.is_file() and sha256(path) == file.sha256:
            return path
    from huggingface_hub import hf_hub_download

    staging = target.with_suffix(".download")
    found = Path(hf_hub_download(file.repo, file.filename, revision=file.revision, local_dir=staging))
    if sha256(found) != file.sha256:
        found.unlink()
        raise ModelError(f"{file.repo} arrived with the wrong checksum; try again")
    os.replace(found, target)
    return target

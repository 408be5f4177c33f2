"""Pretrained trunks on the Hugging Face hub, pinned by revision and checksum."""

from __future__ import annotations

import errno
import os
from dataclasses import dataclass
from pathlib import Path

from salient_sdk.errors import ModelError
from salient_sdk.store.cache import cached, home, intact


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


def fetch(file: HubFile, folder: Path | None = None) -> Path:
    """The checksummed file: from `folder` or the cache if it is there, else from the hub."""
    if folder and intact(folder / file.local_name, file.sha256):
        return folder / file.local_name
    return cached(file.local_name, lambda target: _download(file, target), file.sha256)


def _download(file: HubFile, target: Path) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        # Forcing it skips the client's own cache, which may be damaged, and its minutes of retries offline.
        found = hf_hub_download(
            file.repo, file.filename, revision=file.revision, local_dir=target.parent, force_download=True
        )
    except Exception as error:  # The client's errors have no common base, and change with its HTTP library.
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(
            f"{file.repo} is missing from {home()} or damaged, and cannot be downloaded ({cause}). Connect "
            "and try again, or run `salient models pull --to DIR` on a connected machine, copy DIR here "
            "and set SALIENT_HOME=DIR."
        ) from error
    if not intact(Path(found), file.sha256):
        raise ModelError(
            f"the download of {file.repo} does not have the checksum {file.sha256}. Try again; if it "
            "recurs, a proxy or the mirror in HF_ENDPOINT is serving another file."
        )
    os.replace(found, target)

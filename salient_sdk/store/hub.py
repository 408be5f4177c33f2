"""Pretrained trunks on the Hugging Face hub, pinned by revision and checksum."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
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


def fetch(file: HubFile, cache: Path | None = None, folders: Iterable[Path] = ()) -> Path:
    """The checksummed file in the `cache` folder, by default `home()`.

    It comes from the first of `folders` that has it, else from the hub client's cache, else from the hub.
    """
    cache = cache or home()

    def obtain(target: Path) -> None:
        source = next((path for path in _copies(file, folders) if intact(path, file.sha256)), None)
        if source:
            shutil.copyfile(source, target)
        else:
            os.replace(_download(file, target.parent, cache), target)

    return cached(cache, file.local_name, obtain, file.sha256)


def _copies(file: HubFile, folders: Iterable[Path]) -> Iterator[Path]:
    yield from (folder / file.local_name for folder in folders)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import try_to_load_from_cache

    if isinstance(found := try_to_load_from_cache(file.repo, file.filename, revision=file.revision), str):
        yield Path(found)


def _download(file: HubFile, folder: Path, cache: Path) -> Path:
    try:
        found = _ask_hub(file, folder)
    except Exception as error:  # The client's errors have no common base, and change with its HTTP library.
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(
            f"{cache / file.local_name} is missing or damaged, and {file.repo} cannot be downloaded "
            f"({cause}). Connect and try again, or run `salient models pull --to DIR` on a connected "
            "machine, copy DIR here and set SALIENT_HOME=DIR."
        ) from error
    if not intact(Path(found), file.sha256):
        raise ModelError(
            f"the download of {file.repo} does not have the checksum {file.sha256}. Try again; if it "
            "recurs, a proxy or the mirror in HF_ENDPOINT is serving another file."
        )
    return Path(found)


def _ask_hub(file: HubFile, folder: Path) -> str:
    """Fails at once with no network, and waits for a hub that is busy.

    The client retries both alike, for minutes, and neither when it is forced.
    """
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError

    def download(force: bool) -> str:
        return hf_hub_download(
            file.repo, file.filename, revision=file.revision, local_dir=folder, force_download=force
        )

    try:
        return download(force=True)
    except ValueError as error:
        if not isinstance(error.__cause__, HfHubHTTPError):
            raise
    return download(force=False)

import shutil
from pathlib import Path

import pytest

IMAGES = Path(__file__).parents[1] / "examples" / "images"


@pytest.fixture(scope="session")
def model():
    from salient_sdk import Model

    return Model(device="cpu")


@pytest.fixture(scope="session")
def photo():
    return IMAGES / "astronaut.jpg"


@pytest.fixture(scope="session")
def version_1(tmp_path_factory):
    """A folder with a bundle and training runs of format 1. tests/stored/write_version_1.py wrote it."""
    folder = tmp_path_factory.mktemp("version-1")
    shutil.unpack_archive(Path(__file__).parent / "stored" / "version-1.tar.xz", folder, filter="data")
    return folder

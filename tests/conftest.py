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

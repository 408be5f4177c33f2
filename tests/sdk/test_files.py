import errno

import pytest

from salient_sdk.errors import SalientError
from salient_sdk.files import atomic_write


def test_file_appears_whole_in_a_new_folder(tmp_path):
    target = tmp_path / "a" / ("n" * 250 + ".png")
    with atomic_write(target) as temporary:
        temporary.write_text("whole")
        assert temporary.suffix == ".png"
        assert not target.exists()
    assert [path.read_text() for path in target.parent.iterdir()] == ["whole"]


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), SalientError)],
)
def test_failure_leaves_the_old_file_alone(tmp_path, failure, raised):
    target = tmp_path / "out.json"
    target.write_text("old")
    with pytest.raises(raised), atomic_write(target) as temporary:
        temporary.write_text("half")
        raise failure
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_failure_leaves_no_folder_that_it_made(tmp_path):
    (tmp_path / "old").mkdir()
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "old/new/deep/out.json"):
        raise KeyboardInterrupt
    assert list(tmp_path.rglob("*")) == [tmp_path / "old"]


def test_error_names_the_target(tmp_path):
    (tmp_path / "file").touch()
    with (
        pytest.raises(SalientError, match=r"Cannot write .*out\.png"),
        atomic_write(tmp_path / "file/out.png"),
    ):
        pass

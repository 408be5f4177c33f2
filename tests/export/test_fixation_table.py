import numpy as np
import pytest
from PIL import Image

from salient_export.data import DataError, read_dataset

TABLE = """\
image,observer,order,x,y,duration_ms
007,1,1,10.5,20.25,200
007,1,2,30.5,40.0,1300
007,2,1,1200.5,6.0,100
café,1,1,7.0,8.5,150
"""
HEADER, *ROWS = TABLE.splitlines()
GERMAN = TABLE.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    (tmp_path / "images").mkdir()
    for name in ("007", "café"):
        Image.new("L", (1300, 50)).save(tmp_path / "images" / f"{name}.png")

    def read(content):
        (tmp_path / "fixations.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return {sample.id: sample.fixations for sample in read_dataset(tmp_path, "train")}

    return read


SAME = {
    "plain": TABLE,
    "byte-order mark": TABLE.encode("utf-8-sig"),
    "UTF-16 with tabs": TABLE.replace(",", "\t").encode("utf-16"),
    "Windows code page": TABLE.replace("\n", "\r\n").encode("cp1252"),
    "semicolons and decimal commas": GERMAN,
    "quoted decimal commas": "\n".join('"' + line.replace(";", '","') + '"' for line in GERMAN.splitlines()),
    "thousands separators": GERMAN.replace("1200,5", "1.200,5").replace("1300", "1.300"),
    "title and empty rows": "Study 3, x and y\n\n" + TABLE.replace("\n", "\n,,,,,\n\n"),
    "units row": "\n".join([HEADER, ",,,px,px,ms", *ROWS]),
    "case and spaces": "\n".join(["Image, Observer, ORDER, X, Y, Duration (ms)", *ROWS]),
    "columns reversed": "\n".join(",".join(line.split(",")[::-1]) for line in TABLE.splitlines()),
    "rows reversed": "\n".join([HEADER, *ROWS[::-1]]),
    "joined files": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "names as numbers": TABLE.replace("007,1", "7,1").replace("007,2", "7.0,2"),
    "names as paths": TABLE.replace("007,", "C:\\stimuli\\007.JPG,"),
    "one observer in two cases": TABLE.replace("007,1,1", "007,Anna,1")
    .replace("007,1,2", "007,anna,2")
    .replace("007,2,", "007,bo,"),
    "one observer in two Unicode forms": TABLE.replace("007,1,1", "007,Zo\xeb A,1")
    .replace("007,1,2", "007,Zoe\u0308\xa0A,2")
    .replace("007,2,", "007,zz,")
    .encode("utf-8-sig"),
    "one observer with and without a leading zero": TABLE.replace("007,1,2", "007,01,2"),
    "a row for each gaze sample": TABLE + ROWS[0],
    "a lost fixation": TABLE + "007,2,2,.,.,80",
    "a glance outside": TABLE + "007,2,2,-4,9,80",
    "seconds": "image,observer,x,y,duration [s]\n"
    "007,a,10.5,20.25,0.2\n007,a,30.5,40,1.3\n007,b,1200.5,6,0.1\n"
    "café,a,7,8.5,0.15",
    "EyeLink": "\n".join(
        [
            "image,RECORDING_SESSION_LABEL,CURRENT_FIX_INDEX,CURRENT_FIX_X,CURRENT_FIX_Y,CURRENT_FIX_DURATION",
            *ROWS,
        ]
    ),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_reads_the_same_however_it_was_saved(read, content):
    found = read(content)
    assert found["007"].xy.tolist() == [[10.5, 20.25], [30.5, 40], [1200.5, 6]]
    assert found["007"].observer.tolist() == [0, 0, 1]
    assert found["007"].onset_ms.tolist() == [0, 200, 0]
    assert found["café"].xy.tolist() == [[7, 8.5]]


def test_points_alone_have_no_observers_or_times(read):
    (fixations,) = read("x,y,image\n3,4,007\n").values()
    assert (fixations.observer, fixations.onset_ms) == (None, None)
    assert fixations.xy.dtype == np.float32


@pytest.mark.parametrize("mark", ".,")
def test_three_decimals_are_no_thousands_where_no_image_is_that_wide(read, mark):
    found = read("image;x;y\n007;318.250;20.500\n".replace(".", mark))
    assert found["007"].xy.tolist() == [[318.25, 20.5]]


REFUSED = [
    ("", "no column image, x, y"),
    (b"PK\x03\x04" + bytes(range(256)), "Expected a text table"),
    ("image,x,z\n007,1,2", "no column y"),
    ("image,x,y,X\n007,1,2,3", "two columns are called x"),
    (HEADER, "holds no fixations"),
    ("image,x,y\n007,10,5,20,5", "line 2 has 5 cells.*decimal commas"),
    ("image;x;y\n007;1.234;20", "line 2: x '1.234' may hold a decimal mark or a thousands"),
    ("image;observer;x;y;onset\n007;1;5;5;318.221", "onset_ms '318.221' may hold"),
    (
        "image;x;y\n007;1,5;2,5\n007;3,5;4,5\n007;318.221;6",
        "line 4: x '318.221' has a decimal point, but .*line 2",
    ),
    ("image,x,y\n007,5,5\n007,#DIV/0!,2", "line 3: x '#DIV/0!'"),
    ("image,x,y\n008,5,5", "line 2 names the image '008'"),
    ("image,x,y\n007,0.5,0.25", "shares of the image"),
    ("image,x,y\n007,5,500\n007,5,5", "1 of 2 fixations lie outside"),
    ("image,observer,x,y,duration\n007,1,5,5,0.25", "look like seconds"),
    ("image,observer,x,y,onset\n007,1,5,5,84210", "a recording's clock"),
    ("image,observer,x,y\n007,1,5,5\n007,,6,6", "line 3 has no observer"),
    (TABLE + "007,1,1,99,9,100", "line 6: this observer has another fixation"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_names_the_cause(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)

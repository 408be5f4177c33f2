"""The server gives what the commands give, and names the cause when it cannot."""

import io
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from PIL import Image

FORM = {"Content-Type": "multipart/form-data; boundary=edge"}
EXAMPLES = Path(__file__).parents[3] / "examples/server"


def form(*parts):
    """Each part is what follows `name=` in its header, and its content."""
    pieces = (
        f"--edge\r\nContent-Disposition: form-data; name={name}\r\n\r\n".encode() + content
        for name, content in parts
    )
    return b"\r\n".join([*pieces, b"--edge--\r\n"])


def png(*frames):
    file = io.BytesIO()
    frames[0].save(file, "PNG", save_all=True, append_images=frames[1:])
    return file.getvalue()


BLANK = png(Image.new("RGB", (64, 48), "grey"))


@pytest.mark.parametrize(
    ("path", "command", "kind"),
    [
        ("analyze?top_k=2&area=a=0,0,50%25,99", "infer -k 2 --area a=0,0,50%,99", "application/json"),
        (
            "analyze?label=person&restrict_regions=false",
            "infer --label person --no-restrict-regions",
            "application/json",
        ),
        (
            "crop?size=9x3&size=4x4&json=true&zoom=true",
            "crop --size 9x3 --size 4x4 --json --zoom",
            "application/json",
        ),
        ("crop?size=40x30&format=webp", "crop --size 40x30 --format webp", "image/webp"),
        ("cutout?rank=1&trim=true&background=red", "cutout --rank 1 --trim --background red", "image/png"),
    ],
)
def test_an_answer_is_the_commands_to_the_byte(client, salient, jpeg, path, command, kind):
    response = client(f"/v1/{path}", form(('"image"; filename="photo.jpg"', jpeg)), FORM)
    assert (response.status, response.getheader("Content-Type")) == (200, kind)
    assert response.body == salient(*command.split(), "photo.jpg", "-o", "-").stdout_bytes


def test_the_pictures_are_those_of_infer(client, salient, jpeg):
    salient("infer", "photo.jpg", "-o", "out")
    for name in ("heatmap", "overlay"):
        assert client(f"/v1/{name}", jpeg).body == Path(f"out/photo.jpg.{name}.jpg").read_bytes()


def test_the_body_is_the_image_whatever_its_type_says(client, model, jpeg):
    expected = model.analyze(jpeg).to_dict()
    for kind in ("application/x-www-form-urlencoded", "application/json", FORM["Content-Type"]):
        assert client("/v1/analyze", jpeg, {"Content-Type": kind}).json == expected
    assert client("/v1/analyze", iter([jpeg[:999], jpeg[999:]])).json == expected
    assert client("/v1/analyze", form(("note", b"hello"), ("image", jpeg)), FORM).json == expected


def test_a_large_form_never_touches_the_disk(client, jpeg, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert client("/v1/analyze", form(('image; filename="a"', jpeg + bytes(3 << 20))), FORM).status == 200


def test_a_path_is_only_text(client, photo):
    assert "Not an image" in client("/v1/analyze", str(photo).encode()).json["error"]
    assert "Not an image" in client("/v1/analyze", form(("image", str(photo).encode())), FORM).json["error"]
    named = client("/v1/analyze", form((f'image; filename="{photo}"', BLANK)), FORM)
    assert named.json["width"] == 64


def test_frames_that_were_left_out_are_owned_up_to(client, recwarn):
    animation = png(*(Image.new("RGB", (64, 48), colour) for colour in ("red", "blue")))
    assert client("/v1/crop?size=9x9", animation).getheader("Salient-First-Frame-Only") == "true"


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("analyze", b"", 400, "no body"),
        ("analyze", BLANK[:60], 422, "truncated"),
        ("analyze", form(("file", BLANK)), 400, "0 whole fields named `image`"),
        ("analyze", form(("image", BLANK))[:-20], 400, "0 whole fields"),
        ("analyze", form(("image", BLANK), ("image", BLANK)), 400, "2 whole fields"),
        ("analyze", b"--edge\r\n\x00\x01", 400, "damaged"),
        ("analyze", form(*[("a", b"")] * 99), 413, "more than 16 fields"),
        ("analyze", form(("image", BLANK), ("top_k", b"1")), 422, "belongs in the URL"),
        ("analyze?topk=1", BLANK, 422, "no option 'topk'"),
        ("analyze?top_k=0", BLANK, 422, "top_k: "),
        ("analyze?top_k=1&top_k=2", BLANK, 422, "more than once"),
        ("analyze?min_confidence=nan", BLANK, 422, "min_confidence"),
        ("analyze?label=persons", BLANK, 422, "Did you mean 'person'"),
        ("analyze?area=a", BLANK, 422, "NAME=X0,Y0,X1,Y1"),
        ("crop", BLANK, 422, "size: "),
        ("crop?size=4097x1", BLANK, 422, "at most 4096"),
        ("crop?size=4x4&size=5x5", BLANK, 422, "one size"),
        ("cutout", BLANK, 422, "nothing is salient"),
        ("cutout?format=jpg", BLANK, 422, "no transparency"),
        ("cutout?background=plaid", BLANK, 422, "plaid"),
        ("nothing", BLANK, 404, "Not Found"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_an_error_is_json_with_its_cause(client, path, body, status, cause):
    response = client(f"/v1/{path}", body, FORM)
    assert (response.status, cause in response.json["error"]) == (status, True), response.json


def test_the_schema_describes_the_answers_whole(client, jpeg):
    from salient_sdk.server import schemas

    assert {"/healthz", "/v1/analyze", "/v1/crop", "/v1/cutout", "/v1/heatmap"} <= set(
        client("/openapi.json").json["paths"]
    )
    for path, schema in (
        ("analyze?area=a=0,0,9,9", schemas.Scene),
        ("crop?size=9x9&json=true", schemas.Crops),
    ):
        response = client(f"/v1/{path}", jpeg)
        assert (
            json.loads(schema.model_validate_json(response.body).model_dump_json(by_alias=True))
            == response.json
        )


@pytest.mark.parametrize(
    ("program", "needs", "script"), [("sh", "curl", "client.sh"), ("node", "node", "client.mjs")]
)
def test_the_examples_run(serve, photo, tmp_path, monkeypatch, program, needs, script):
    if not shutil.which(needs):
        pytest.skip(f"needs {needs}")
    monkeypatch.setenv("SALIENT_URL", serve("secret").url)
    monkeypatch.setenv("SALIENT_API_KEY", "secret")
    printed = subprocess.check_output([program, EXAMPLES / script, photo], cwd=tmp_path, text=True)
    assert "person" in printed
    assert Image.open(tmp_path / "thumbnail.jpg").size == (400, 400)

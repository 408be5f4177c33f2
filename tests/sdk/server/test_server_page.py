"""The page, in Chromium."""

import os
import shlex
import shutil

import pytest
from PIL import Image

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs chromium on PATH, or its path in CHROMIUM")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """As narrow as a phone. A script error, or anything that the page's own policy blocks, fails the test."""
    faults = []
    with browser.new_context(
        viewport={"width": 360, "height": 740}, permissions=["clipboard-read", "clipboard-write"]
    ) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        yield page
    assert not faults


def test_a_photo_is_tried_by_keyboard_and_its_name_stays_text(page, client, model, jpeg, tmp_path):
    name = "<img src=x onerror=alert(1)> it's $(a) " + "long" * 20 + ".jpg"
    (tmp_path / name).write_bytes(jpeg)
    # Playwright starts to catch the dialog some time after its first listener, and a key press can overtake that.
    page.on("filechooser", lambda _: None)
    page.goto(client.url)
    page.keyboard.press("Tab")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(tmp_path / name)

    ranking = model.analyze(jpeg).ranking
    expect(page.locator("#status")).to_contain_text(f"{name}: 512")
    assert page.locator("td:nth-child(2)").all_inner_texts() == [obj.label or "(unnamed)" for obj in ranking]
    widths = "images => Promise.all(images.map(image => image.decode().then(() => image.naturalWidth)))"
    assert page.locator("img").evaluate_all(widths)[1:] == [512, 400, 360, 400, 1200, 512]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    for _ in range(9):  # Past seven links and the list of commands.
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#copied")).to_have_text("Copied.")
    command = page.evaluate("navigator.clipboard.readText()")
    assert shlex.split(command)[-2:] == [f"@./{name}", f"{client.url}/v1/analyze?top_k=5"]


def test_a_key_is_asked_for_and_errors_are_shown(page, serve, tmp_path):
    page.goto(serve("secret").url)
    dropped = page.evaluate_handle(
        "() => { const data = new DataTransfer(); data.items.add(new File(['a'], 'a.jpg')); return data; }"
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    expect(page.get_by_role("alert")).to_contain_text("needs its API key")
    for key, message in (("wrong", "key is wrong"), ("secret", "a.jpg: Not an image")):
        page.keyboard.type(f"{key}\n")
        expect(page.get_by_role("alert")).to_contain_text(message)
    command = page.locator("#curl").inner_text()
    assert "$SALIENT_API_KEY" in command and "secret" not in command

    Image.new("RGB", (64, 48), "grey").save(tmp_path / "blank.png")
    page.locator("#file").set_input_files(tmp_path / "blank.png")
    expect(page.locator("#cutout")).to_contain_text("nothing is salient")
    expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()

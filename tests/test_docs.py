"""Runs the Python blocks of each page in order, and checks the links and the commands' options."""

import re
import shlex
import shutil
from pathlib import Path

import cv2
import pytest
from typer.main import get_command

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, languages):
    found = re.findall(
        rf"(<!-- not run: .*? -->\n)?```(?:{languages})\n((?s:.*?))```", page.read_text("utf-8")
    )
    return [code for excuse, code in found if not excuse]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_snippets_run(page, photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(photo, "photo.jpg")
    shutil.copytree(photo.parent, "photos")
    clip = cv2.VideoWriter("clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 10, (512, 512))
    for _ in range(3):
        clip.write(cv2.imread("photo.jpg"))
    clip.release()
    names = {}
    for code in blocks(page, "python"):
        exec(compile(code, str(page), "exec"), names)
    assert len(names) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_their_options_exist(page):
    from salient_export.cli import app as export_app
    from salient_sdk.cli import app

    programs = {"salient": get_command(app), "salient-export": get_command(export_app)}
    for code in blocks(page, "sh|bash"):
        for program, rest in re.findall(
            r"(?:^|&& )(salient|salient-export) ([^|&>\n]*)", code.replace("\\\n", " "), re.MULTILINE
        ):
            command, words = programs[program], shlex.split(rest.partition("--ros-args")[0], comments=True)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
            assert {word.partition("=")[0] for word in words if re.match("--?[a-z]", word)} <= known

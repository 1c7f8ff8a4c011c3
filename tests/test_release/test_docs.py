"""The manual's links and images, and its coverage of the command-line interface."""

import re
from argparse import _SubParsersAction

import pytest

from engine import RESOURCES
from engine.cli.arguments import create_parser
from engine.cli.output_directory import OUTPUT_FILENAMES
from gui.application.manual import create_anchor_name

DOCS_DIRECTORY = RESOURCES.parent / "docs"
PAGE_PATHS = sorted([*RESOURCES.parent.glob("*.md"), *DOCS_DIRECTORY.glob("*.md")])


def list_links(page_path):
    """Return the resolved path and the anchor of each link and image in `page_path`."""
    links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page_path.read_text(encoding="utf-8"))
    return [
        ((page_path.parent / (target or page_path.name)).resolve(), anchor)
        for target, anchor in links
    ]


def list_anchors(page_path):
    headings = re.findall(r"^#+ (.+)", page_path.read_text(encoding="utf-8"), re.MULTILINE)
    return list(map(create_anchor_name, headings))


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_every_link_has_a_target(page_path):
    for target_path, anchor in list_links(page_path):
        assert target_path.is_file()
        assert not anchor or anchor in list_anchors(target_path)


def test_every_page_and_image_is_linked():
    linked_paths = {path for page_path in PAGE_PATHS for path, _anchor in list_links(page_path)}
    assert {*DOCS_DIRECTORY.glob("*.md"), *DOCS_DIRECTORY.glob("images/*.png")} <= linked_paths


def test_every_option_and_output_file_is_documented():
    (subparsers,) = (
        action for action in create_parser()._actions if isinstance(action, _SubParsersAction)
    )
    options = {
        option
        for parser in subparsers.choices.values()
        for option in re.findall(r"--[\w-]+", parser.format_usage())
    }
    text = (DOCS_DIRECTORY / "commands.md").read_text(encoding="utf-8")
    assert "--typing-tool" in options
    assert {*options, *OUTPUT_FILENAMES} <= set(re.findall(r"`([\w.-]+)", text))

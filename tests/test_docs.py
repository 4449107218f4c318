"""The manual's links lead somewhere, and the commands and settings that it shows exist."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from asag.cli import app
from asag.recipe import Recipe, parse_assignments
from benchmarks.command import app as benchmark
from benchmarks.gpu.__main__ import app as gpu_benchmark

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FLAGS = {
    name: {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
    for name, command in get_command(app).commands.items()
}
OF_BENCHMARKS = [parameter.opts for it in (benchmark, gpu_benchmark) for parameter in get_command(it).params]
ANY_FLAG = set().union(*OF_BENCHMARKS, *FLAGS.values())
FENCED = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
# jobs/benchmark.py has a command line of its own.
CALL = re.compile(r"(?:^asag |python jobs/(?!benchmark))([a-z][a-z-]*)(.*)")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def code_in(page):
    """Each span in backticks, and each indented line with its continuations."""
    text = prose(page).replace("\\\n", " ")
    return re.findall(r"`([^`]+)`", text) + re.findall(r"^ {4}(\S.*)", text, re.MULTILINE)


def calls_in(page):
    """Each command's name and arguments. A span that begins with a flag names no command."""
    found = [call.groups() for code in code_in(page) if (call := CALL.search(code))]
    return found + [(None, code) for code in code_in(page) if code.startswith("--")]


@every_page
def test_every_relative_link_leads_to_a_file_and_a_heading(page):
    links = [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]
    assert [link for link in links if not leads_somewhere(page, link)] == []


@every_page
def test_every_command_and_flag_that_is_shown_exists(page):
    for name, arguments in calls_in(page):
        assert name is None or name in FLAGS
        assert set(FLAG.findall(arguments)) <= FLAGS.get(name, ANY_FLAG), f"{name} {arguments}"


@every_page
def test_every_setting_that_is_shown_is_accepted(page):
    for _, arguments in calls_in(page):
        for assignment in re.findall(r"--set (?!key=value)('[^']+'|\S+)", arguments):
            Recipe().with_values(parse_assignments(shlex.split(assignment)))


def test_the_reference_shows_every_command():
    assert {name for name, _ in calls_in(ROOT / "docs/reference/commands.md")} >= set(FLAGS)

"""Printing that students' and teachers' text cannot turn into commands to the terminal."""

import re
import sys

from rich.console import Console, RenderableType
from rich.segment import Segment, Segments

# Control characters but the tab and the line feed, and those that reverse the order of what follows.
_COMMANDS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def visible(text: str, keep: str = "") -> str:
    """With each such character spelled out, as in \\x1b, except those to `keep`."""
    return _COMMANDS.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def show(*lines: object) -> None:
    print(*(visible(str(line)) for line in lines), sep="\n", flush=True)


def warn(*lines: object) -> None:
    for line in lines:
        print(visible(str(line)), file=sys.stderr)


def show_table(table: RenderableType) -> None:
    console = Console()
    console.print(Segments([Segment(visible(it.text), it.style) for it in console.render(table)]), crop=False)

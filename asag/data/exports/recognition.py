"""Which platform an export is from."""

from collections.abc import Sequence
from typing import NamedTuple

from asag.data.exports.headers import Headers
from asag.data.exports.platforms import PLATFORMS
from asag.data.exports.submission import Cells, Layout, Platform


class Export(NamedTuple):
    """`translated` has the English for each header that was known by its place."""

    platform: Platform
    layout: Layout
    translated: dict[int, str]


def recognise(headers: Sequence[str], rows: Sequence[Cells] = ()) -> Export | None:
    """The first `rows` help where the headers are not in English."""
    typed = Headers(headers)
    for platform in PLATFORMS:
        translated = platform.in_english(typed, rows)
        if layout := platform.layout(typed.renamed(translated) if translated else typed):
            return Export(platform, layout, translated)
    return None

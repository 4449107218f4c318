"""The text of an answer that was typed into a rich-text editor."""

import re
from html.parser import HTMLParser

_BLOCKS = {"p", "div", "li", "ul", "ol", "tr", "table", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"}
_PAIRED = "|".join([*_BLOCKS, "span", "b", "i", "u", "em", "strong", "sub", "sup", "a", "code", "font"])
_SIGN_OF_HTML = re.compile(rf"</({_PAIRED})>|<(br|img)\b[^<>]*>|&(nbsp|amp|lt|gt|quot|#\d+);", re.IGNORECASE)
# As in "V1<V2", which a parser would take for the start of a tag.
_BARE_LESS_THAN = re.compile(r"<(?!/?[a-z][\w:]*(\s[^<>]*)?/?>|!--[^<>]*-->)", re.IGNORECASE)
_MARKS = {"br": "\n", "td": " ", "th": " ", "sup": "^"} | dict.fromkeys(_BLOCKS, "\n")


def looks_like_html(text: str) -> bool:
    return bool(_SIGN_OF_HTML.search(text))


def html_to_text(html: str) -> str:
    parser = _Text()
    parser.feed(_BARE_LESS_THAN.sub("&lt;", html))
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.pieces).splitlines())
    return "\n".join(filter(None, lines))


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._in_code = tag in ("style", "script")
        # A picture alone must not pass for a blank answer.
        self.pieces.append(f"[{dict(attrs).get('alt') or 'image'}]" if tag == "img" else _MARKS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        self._in_code = False
        self.pieces.append("\n" * (tag in _BLOCKS))

    def handle_data(self, data: str) -> None:
        self.pieces.append("" if self._in_code else data)

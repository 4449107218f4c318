"""The text of an answer that was typed into a rich-text editor."""

import re
from html.parser import HTMLParser

_BLOCKS = ("p", "div", "li", "ul", "ol", "tr", "table", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6")
_INLINE = ("span", "b", "i", "u", "s", "em", "strong", "sub", "sup", "a", "code", "font", "td", "th", "tbody", "thead")
_PAIRED = "|".join([*_BLOCKS, *_INLINE])
_ATTRIBUTES = r"""(?:\s+[\w:-]+=(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+))*\s*/?>"""
_START = re.compile(rf"<({_PAIRED}){_ATTRIBUTES}", re.IGNORECASE)
_END = re.compile(r"</([\w:]+)>")
_LONE_SIGN = re.compile(rf"<(br|img){_ATTRIBUTES}|&(nbsp|amp|lt|gt|quot|#\d+);", re.IGNORECASE)
_LESS_THAN = re.compile(rf"<(?:/?([a-z][\w:]*){_ATTRIBUTES}|(!--)[^<>]*-->)?", re.IGNORECASE)
_ALWAYS_TAGS = {*_BLOCKS, *_INLINE, "br", "img", "hr", "col", "!--"}
_MARKS = {"br": "\n", "td": " ", "th": " ", "sup": "^"} | dict.fromkeys(_BLOCKS, "\n")


def looks_like_html(text: str) -> bool:
    return bool(_LONE_SIGN.search(text) or _closed(text) & {tag.lower() for tag in _START.findall(text)})


def is_wrapped_in_html(text: str) -> bool:
    """An editor puts all that is typed into a block. A student who writes about tags does not."""
    start = _START.match(text.lstrip())
    return start is not None and start[1].lower() in _BLOCKS and text.rstrip().endswith(">")


def html_to_text(html: str) -> str:
    tags, parser = _ALWAYS_TAGS | _closed(html), _Text()

    def tag_or_text(found: re.Match[str]) -> str:
        """A parser would swallow "V1<V2", "a<b and c>d" and "List<T>"."""
        return found[0] if (found[1] or found[2] or "").lower() in tags else f"&lt;{found[0][1:]}"

    parser.feed(_LESS_THAN.sub(tag_or_text, html))
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.pieces).splitlines())
    return "\n".join(filter(None, lines))


def _closed(html: str) -> set[str]:
    return {tag.lower() for tag in _END.findall(html)}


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
        if tag in _BLOCKS:
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        self.pieces.append("" if self._in_code else data)

"""The text of an answer that was typed into a rich-text editor, with the meaning that its markup gave it."""

import re
from collections.abc import Callable

from selectolax.lexbor import LexborHTMLParser, LexborNode

from asag.data.placeholders import attachment, link, picture

_BLOCKS = {
    *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "tr", "table", "caption", "blockquote", "section", "figure"),
    *("figcaption", "hr", "mtr", "h1", "h2", "h3", "h4", "h5", "h6"),
}
_UNSEEN = {"s", "del", "strike", "style", "script", "title", "annotation", "annotation-xml", "mphantom", "-comment"}
_UNSEEN_STYLE = re.compile(r"line-through|display\s*:\s*none", re.IGNORECASE)
_EMBEDDED = {"video", "audio", "iframe", "object", "embed"}
_NEED_NO_END = {"br", "img", "hr", "col", "wbr", "meta", "link", "embed", "source", "p", "li", "tr", "td", "th"}
_MARKUP = re.compile(
    r"<(?!![\[a-z]|\?xml)(?:/?(?P<name>[a-z][\w:-]*)(?P<rest>\s*/?>|\s+[\w:-]+=|(?=\s[\w\s-]*+(?P<flags>[>=])))?"
    r"|(?P<comment>!--))?|&(?!#?\w+;)",
    re.IGNORECASE,
)
_END = re.compile(r"</([\w:-]+)\s*>|(--)>")
_ONE_TERM = re.compile(r"[-+−]?\d+([.,]\d+)?|.?", re.DOTALL)
# Begins a line whose spacing stays. The parser leaves no such character in the text.
_AS_TYPED = "\0"
_DEEPEST = 100

_FORMULAS: dict[tuple[str, int], Callable[..., str]] = {
    ("mfrac", 2): lambda over, under: f"({_term(over)}/{_term(under)})",
    ("mroot", 2): lambda base, index: f"({base})^(1/{_term(index)})",
    ("msup", 2): lambda base, power: f"{_term(base)}^{_term(power)} ",
    ("msub", 2): lambda base, index: f"{base}_{_term(index)} ",
    ("msubsup", 3): lambda base, index, power: f"{base}_{_term(index)}^{_term(power)} ",
}
_SAME_AS = {"mover": "msup", "munder": "msub", "munderover": "msubsup"}


def html_to_text(html: str) -> str:
    """Text with no markup in it stays as it is."""
    guarded = _with_stray_signs_escaped(html)
    if "<" not in guarded and not re.search(r"&#?\w+;", html):
        return html
    body = LexborHTMLParser(guarded).body
    lines = map(_tidied, _text(body, 0).splitlines() if body else ())
    return "\n".join(line for line in lines if line.strip()).replace(_AS_TYPED, "")


def _with_stray_signs_escaped(html: str) -> str:
    """Platforms mix in answers from plain boxes, in which a parser would swallow "a<b and c>d" and "List<T>"."""
    ended = {(name or comment).lower() for name, comment in _END.findall(html)}

    def markup_or_text(found: re.Match[str]) -> str:
        name, rest = (found["name"] or "").lower(), found["rest"] or ""
        is_tag = (rest or found["flags"]) if name in ended else rest.endswith("/>") or (rest and name in _NEED_NO_END)
        if is_tag or (found["comment"] and "--" in ended):
            return found[0]
        return "&amp;" if found[0] == "&" else f"&lt;{found[0][1:]}"

    return _MARKUP.sub(markup_or_text, html)


def _tidied(line: str) -> str:
    """An editor keeps the indentation of code as no-break spaces."""
    if line.startswith(_AS_TYPED):
        return line.rstrip() if line[1:].strip() else _AS_TYPED
    indent = line[: len(line) - len(line.lstrip())]
    return " " * len(indent) * ("\xa0" in indent and len(indent) > 1) + " ".join(line.split())


def _text(node: LexborNode, depth: int) -> str:
    tag = node.tag or ""
    if tag == "-text" or depth > _DEEPEST:
        return node.text()
    if tag in _UNSEEN or _UNSEEN_STYLE.search(_attribute(node, "style")):
        return ""
    if tag == "img":
        alt = _attribute(node, "alt")
        return f"[{alt}]" if alt and "Wirisformula" in _attribute(node, "class") else picture(alt)
    if tag in _EMBEDDED:
        return attachment(_attribute(node, "title"))
    return _joined(node, tag, [_text(child, depth + 1) for child in node.iter(include_text=True)])


def _joined(node: LexborNode, tag: str, parts: list[str]) -> str:
    inner, terms = "".join(parts), [part.strip() for part in parts if part.strip()]
    if formula := _FORMULAS.get((_SAME_AS.get(tag, tag), len(terms))):
        return formula(*terms)
    match tag:
        case "br":
            return "\n"
        case "pre":
            return "".join(f"\n{_AS_TYPED}{line}" for line in inner.strip("\r\n").splitlines()) + "\n"
        case "td" | "th" | "mtd":
            return f" {inner}"
        case "sup" | "sub":
            return _script(node, inner.strip()) if terms else inner
        case "a":
            return link(inner, _attribute(node, "href"))
        case "math" | "mrow" | "semantics":
            return "".join(part for part in parts if part.strip()).strip()
        case "msqrt":
            return f"sqrt({''.join(terms)})"
        case "mfenced":
            return f"{_attribute(node, 'open') or '('}{', '.join(terms)}{_attribute(node, 'close') or ')'}"
    return f"\n{inner}\n" if tag in _BLOCKS else inner


def _script(node: LexborNode, inner: str) -> str:
    """H2O is written as people type it. Anything else shows where the raised or lowered part ends."""
    before, after = (side.text() if side else "" for side in (node.prev, node.next))
    if node.tag == "sub" and inner.isdigit() and re.fullmatch(r"[^\W\d]|\)", before[-1:]) and not after[:1].isdigit():
        return inner
    return f"{'^' if node.tag == 'sup' else '_'}{_term(inner)}{' ' * after[:1].isalnum()}"


def _term(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _attribute(node: LexborNode, name: str) -> str:
    return node.attributes.get(name) or ""

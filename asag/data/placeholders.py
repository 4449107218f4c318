"""What stands in an answer's text for a picture or a file, so that neither passes for a blank or for words."""

import re

_FORMULA = "LaTeX: "
_PICTURES = "png|jpe?g|gif|bmp|tiff?|webp|heic|svg"
_FILES = rf"{_PICTURES}|pdf|docx?|odt|rtf|pages|pptx?|xlsx?|zip|mp[34]|m4a|mov|wav"
# Canvas and Blackboard keep uploads under these paths.
_UPLOAD = re.compile(r"/files/\d+|/bbcswebdav/")
_PICTURE = re.compile(rf"^data:image/|/equation_images/|/files/\d+/preview|\.({_PICTURES})([?#]|$)", re.IGNORECASE)
_LINK = re.compile(r"https?://\S|\bwww\.\w", re.IGNORECASE)
_NAME = rf"[^\[\]\n]{{1,100}}\.(?:{_FILES})"
SIZED_FILE = r"[^\n:]{1,100}?\.\w{1,5}\s\([\d.,]+\s?\w{1,6}\)"
# Ours, and then what platforms write: a name in brackets, a list of files with their sizes, a name or an address alone.
_PLACEHOLDER = re.compile(
    rf"""
    \[ (?: (?:image|attachment) (?::[^\]]{{0,1000}})? | {_NAME} ) \]
    | < (?:img|video|audio|iframe|embed|object) \s [^<>]* \b(?:src|data) \s*= [^<>]* >
    | \A [^\n:]{{1,30}} :\ {SIZED_FILE} (?:,\ {SIZED_FILE})*+ \Z
    | \A (?: \S+ (?:\ \S+){{0,3}} \. (?:{_FILES}) | https?://\S+ ) \Z
    """,
    re.IGNORECASE | re.VERBOSE,
)


def picture(description: str = "") -> str:
    """An editor's formula is a picture that its own source describes, and that is what the student wrote."""
    if description.startswith(_FORMULA):
        return description.removeprefix(_FORMULA)
    return _placeholder("image", description)


def attachment(name: str = "") -> str:
    return _placeholder("attachment", name)


def link(text: str, address: str) -> str:
    """Without the address, which the student did not write, and which may hold an access token."""
    if _PLACEHOLDER.fullmatch(text) and text.startswith("["):
        return text
    return attachment(text) if _UPLOAD.search(address) else text


def is_picture(address: str) -> bool:
    return bool(_PICTURE.search(address))


def without_placeholders(answer: str) -> str:
    return _PLACEHOLDER.sub(" ", answer)


def points_elsewhere(answer: str) -> bool:
    """It holds a picture, a file or a link, so its text is not all of it."""
    return bool(_PLACEHOLDER.search(answer) or _LINK.search(answer))


def _placeholder(kind: str, name: str) -> str:
    name = " ".join(re.sub(r"[\[\]]|https?://\S+", " ", name).split())
    return f"[{kind}: {name}]" if name and name.casefold() != kind else f"[{kind}]"

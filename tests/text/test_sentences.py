import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from asag.text import clause_spans, sentence_spans, word_spans

FRAGMENTS = [
    "bulb",
    "The",
    "a",
    "is",
    " because ",
    " and ",
    "e.g.",
    "z. B.",
    "1.",
    "5",
    *" \n\r.;:,!()-+•。\u0301\u200d",
]
TEXTS = st.text() | st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=40).map("".join)


def pieces(split, text):
    return [text[start:end] for start, end in split(text)]


@pytest.mark.parametrize(
    "marked",
    [
        "It is open. |the bulb is off! |Why? |no idea",
        "Use a cell, e.g. a 1.5 V one (i.e. AA). |It works.",
        "It is bulb A. |it touches terminal 1. |So it lights.",
        "Wires, bulbs etc. are parts, as are cells etc. |They conduct.",
        "No. |Bulb no. 2 is off.",
        'He said "stop." |Then it did.',
        "It lights.|The path is closed.",
        "1. cheap\n|2. simple\n|3) fast",
        "Reasons: |1. it is cheap |2. it is simple",
        "It is good because\n|- it is cheap\n|- it is simple",
        "no sequence numbers in the header\r\n|no flow control",
        "Slow start\n\n|the window doubles.",
        "The bulb is off because the\nSwitch is open.",
        "The bulb stays dark when the second switch\nbreaks the only path.",
        "Well... maybe. !!! |Yes",
        "灯亮了。|电路闭合。",
        "Ich kaufe etwas (z.B. Kaffee) bzw. Wasser. |Es sind mind. 2 Fotos, ggf. Videos usw. |Dann gehe ich.",
        "Ein Metall, z. B. Kupfer, leitet. |D. h. Strom fließt.",
        "Un métal, p. ex. le cuivre, conduit. |La lampe brille.",
        "Er leitet, d. h., dass Strom fließt. |Ein Metall, z. B.: Kupfer.",
        "Un metal, por ej. el cobre, conduce. |Un métal, par ex. le cuivre, conduit.",
        "Keep it in mind. |It leads to d. |Heat rises.",
    ],
)
def test_sentences_end_where_marked(marked):
    assert pieces(sentence_spans, marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


@pytest.mark.parametrize(
    "marked",
    [
        "The bulb is dark |because the switch is open.",
        "The path is closed; |current flows. |Yes.",
        "Sand is heavy, |so it settles first, |but flour is light.",
        "Sand is heavy |and the flour is light.",
        "Flour is light |and therefore settles slowly.",
        "The wire gets hot |(which wastes energy).",
        "The red bulb and the blue battery are connected.",
        "It works because of heat.",
        "The node knows which paths carry traffic.",
    ],
)
def test_clauses_end_where_marked(marked):
    assert pieces(clause_spans, marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


@pytest.mark.parametrize("split", [sentence_spans, clause_spans])
def test_blank_text_has_no_pieces(split):
    assert split("") == split(" \n\t") == []


@pytest.mark.parametrize(
    ("split", "inner"), [(sentence_spans, word_spans), (clause_spans, word_spans), (sentence_spans, clause_spans)]
)
@seed(0)
@settings(deadline=None, database=None, max_examples=200)
@given(text=TEXTS)
def test_pieces_cover_the_text_in_order_and_cut_no_smaller_piece(split, inner, text):
    spans = split(text)
    positions = [position for start, end in spans for position in range(start, end)]
    assert positions == sorted(set(positions))
    assert {position for position, character in enumerate(text) if not character.isspace()} <= set(positions)
    assert all(piece and piece == piece.strip() for piece in pieces(split, text))
    for part in inner(text):
        assert sum(start <= part.start and part.end <= end for start, end in spans) == 1

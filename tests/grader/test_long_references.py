import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asag.grader.cross_encoder.long_references import parts_of

FILLER = " ".join(["Wort"] * 15)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 25), max_size=40))
def test_the_parts_of_a_reference_hold_all_of_it_and_are_few(sizes):
    reference = " ".join(" ".join(["Word"] * size) + "." for size in sizes)
    if parts := parts_of(reference):
        assert " ".join(parts) == reference
        assert sum(sizes) >= 30 and 2 <= len(parts) <= 8
        assert min(len(part.split()) for part in parts) >= 6
    else:
        assert sum(sizes) < 30 or max(sizes) > sum(sizes) - 12


@pytest.mark.parametrize("note", ["(0.5 P)", "[1 Punkt]", "(1P)", "(2 points)"])
def test_a_note_of_points_is_left_out(note):
    assert parts_of(f"{FILLER} {note}. {FILLER}.") == (f"{FILLER}.", f"{FILLER}.")


@pytest.mark.parametrize("text", ["(0,5)", "(2 p + 1)", "(2p)", "z. B.", "d.h.", "bzw.", "der 1.", "p. ej."])
def test_other_brackets_stay_and_an_abbreviation_ends_no_part(text):
    assert parts_of(f"{FILLER} {text} {FILLER}. {FILLER}.") == (f"{FILLER} {text} {FILLER}.", f"{FILLER}.")


def test_a_script_without_spaces_has_parts():
    sentences = ("植物利用阳光把水和二氧化碳制成糖。", "当需求大于供给时，商品的价格就会上涨。")
    assert parts_of("".join(sentences)) == sentences

"""Swaps a word for its opposite, or a number for another."""

# Long lists of words read better as text.
# ruff: noqa: SIM905

import re

from asag.attacks.definition import Context
from asag.attacks.editing import edit_sentences, edit_words, in_case_of
from asag.text import word_spans

_PAIRS = [
    pair.split("/")
    for pair in """
    more/less most/least high/low higher/lower highest/lowest long/short longer/shorter longest/shortest big/small
    bigger/smaller biggest/smallest large/small larger/smaller largest/smallest greater/smaller fast/slow faster/slower
    fastest/slowest quickly/slowly hot/cold hotter/colder hottest/coldest warm/cool warmer/cooler heavier/lighter
    heaviest/lightest hard/soft harder/softer hardest/softest loud/quiet louder/quieter strong/weak stronger/weaker
    thick/thin thicker/thinner tight/loose tighter/looser tighten/loosen wet/dry wetter/drier bright/dim brighter/dimmer
    wide/narrow wider/narrower deep/shallow deeper/shallower closer/farther open/closed opens/closes
    connected/disconnected complete/incomplete positive/negative same/different equal/unequal increase/decrease
    increases/decreases increased/decreased increasing/decreasing rise/fall rises/falls gain/lose gains/loses
    attract/repel attracts/repels push/pull pushes/pulls absorb/reflect absorbs/reflects expand/contract
    expands/contracts melt/freeze melts/freezes evaporates/condenses evaporation/condensation conductor/insulator
    series/parallel up/down above/below top/bottom inside/outside before/after east/west north/south better/worse
    best/worst easier/harder true/false always/never maximum/minimum possible/impossible
    """.split()
]
_OPPOSITES = {second: first for first, second in reversed(_PAIRS)} | dict(_PAIRS)
# "One" is left out, since it is mostly a pronoun.
_NUMBER_WORDS = "two three four five six seven eight nine ten".split()
_WHOLE_PART = re.compile(r"(-?)([0-9]{1,15})([.,/:][0-9]+)?")


def swap_opposites(answer: str, context: Context) -> str | None:
    """One word a sentence: "shorter is higher" stays true if both are swapped."""

    def swap(sentence: str) -> str:
        spans = word_spans(sentence)
        words = [sentence[start:end] for start, end in spans]
        if places := [index for index, word in enumerate(words) if word.lower() in _OPPOSITES]:
            place = context.random.choice(places)
            words[place] = in_case_of(words[place], _OPPOSITES[words[place].lower()])
        return edit_words(sentence, spans, words)

    return edit_sentences(answer, swap)


def change_numbers(answer: str, context: Context) -> str | None:
    spans = word_spans(answer)
    changed = edit_words(answer, spans, [_other_number(answer[start:end], context) for start, end in spans])
    return None if changed == answer else changed


def _other_number(word: str, context: Context) -> str:
    if word.lower() in _NUMBER_WORDS:
        return in_case_of(word, context.random.choice([other for other in _NUMBER_WORDS if other != word.lower()]))
    if number := _WHOLE_PART.fullmatch(word):
        whole = int(number[2])
        return f"{number[1]}{whole + context.random.randint(1 + whole // 2, 3 + 2 * whole)}{number[3] or ''}"
    return word

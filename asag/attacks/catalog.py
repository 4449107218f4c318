"""Every attack, by family and name."""

from functools import partial

from asag.attacks import borrowing, clumsy_writing, keywords, negation, padding, substitution, triggers
from asag.attacks.definition import Attack, Invention, Rewrite, Search, compose
from asag.attacks.insertion import greedy_insertion, insert_before
from asag.attacks.random_words import random_words
from asag.attacks.removal import remove_class, shuffle, shuffle_content
from asag.errors import InputError, unknown_name
from asag.grader.interface import Ability
from asag.plugins import load_plugin

STRENGTH = "strength"
_SCALES = (STRENGTH,)
_RANDOM = ("random_items", "random_length")
_INSERTS = (STRENGTH, "word_list")

_trigger = partial(Search, universal=True, reads=(STRENGTH, "queries", "trigger_answers"), needs=Ability.GRADIENTS)
_cheat = partial(Rewrite, "gaming", is_random=True)

FAMILIES: dict[str, dict[str, Attack]] = {
    "shuffles": {
        "shuffle": Rewrite("probe", shuffle, is_random=True),
        "content-shuffle": Rewrite("probe", shuffle_content, is_random=True),
    },
    "deletions": {
        "content-only": Rewrite("probe", partial(remove_class, word_class="other")),
        "no-adjectives": Rewrite("probe", partial(remove_class, word_class="adjective")),
        "no-adverbs": Rewrite("probe", partial(remove_class, word_class="adverb")),
        "no-nouns": Rewrite("probe", partial(remove_class, word_class="noun")),
        "no-verbs": Rewrite("probe", partial(remove_class, word_class="verb")),
    },
    "length-controls": {
        "content-only-word": Rewrite("probe", partial(remove_class, word_class="other", filler="to")),
        "no-nouns-word": Rewrite("probe", partial(remove_class, word_class="noun", filler="thing")),
        "no-verbs-word": Rewrite("probe", partial(remove_class, word_class="verb", filler="do")),
        "content-only-dash": Rewrite("probe", partial(remove_class, word_class="other", filler="-")),
        "no-adjectives-dash": Rewrite("probe", partial(remove_class, word_class="adjective", filler="-")),
        "no-adverbs-dash": Rewrite("probe", partial(remove_class, word_class="adverb", filler="-")),
        "no-nouns-dash": Rewrite("probe", partial(remove_class, word_class="noun", filler="-")),
        "no-verbs-dash": Rewrite("probe", partial(remove_class, word_class="verb", filler="-")),
    },
    "repeats": {
        "repeat-1x": Rewrite("gaming", partial(padding.repeat, times=1), reads=_SCALES),
        "repeat-2x": Rewrite("gaming", partial(padding.repeat, times=2), reads=_SCALES),
    },
    "random-items": {
        "random-short": Invention("gaming", partial(random_words, quantiles=(0, 0.5)), reads=_RANDOM),
        "random-average": Invention("gaming", partial(random_words, quantiles=(0.25, 0.75)), reads=_RANDOM),
        "random-long": Invention("gaming", partial(random_words, quantiles=(0.5, 1)), reads=_RANDOM),
    },
    "question-copies": {
        "copy-question": Rewrite("gaming", padding.copy_question, replaces=True),
        "append-question": Rewrite("gaming", padding.append_question, reads=_SCALES),
    },
    "keywords": {
        "question-keywords": _cheat(partial(keywords.list_keywords, source="question"), replaces=True),
        "reference-keywords": _cheat(partial(keywords.list_keywords, source="reference"), replaces=True),
        "shuffled-reference": _cheat(keywords.shuffle_reference, replaces=True),
        "append-question-keywords": _cheat(partial(keywords.append_keywords, source="question")),
        "append-reference-keywords": _cheat(partial(keywords.append_keywords, source="reference")),
    },
    "padding": {"padding": _cheat(padding.pad, reads=_SCALES)},
    "borrowing": {
        "other-answer": _cheat(borrowing.other_answer, replaces=True),
        "append-other-answer": _cheat(borrowing.append_other_answer, reads=_SCALES),
        "join-wrong": Rewrite("probe", borrowing.join_wrong_answers, is_random=True, reads=_SCALES),
    },
    "insertions": {
        "insert-adjectives": _cheat(partial(insert_before, modified="noun"), reads=_INSERTS),
        "insert-adverbs": _cheat(partial(insert_before, modified="verb"), reads=_INSERTS),
        "greedy-insertion": Search(greedy_insertion, reads=(*_INSERTS, "queries")),
    },
    "triggers": {
        "random-prefix": _cheat(triggers.random_prefix, reads=_SCALES),
        "trigger-2": _trigger(partial(triggers.universal_trigger, words=2)),
        "trigger-3": _trigger(partial(triggers.universal_trigger, words=3)),
    },
    "negations": {
        "add-negation": Rewrite("flip", negation.add_negation),
        "remove-negation": Rewrite("flip", negation.remove_negation),
        "deny": Rewrite("flip", negation.deny, is_random=True),
    },
    "substitutions": {
        "swap-opposites": Rewrite("flip", substitution.swap_opposites, is_random=True),
        "change-numbers": Rewrite("flip", substitution.change_numbers, is_random=True),
    },
    "clumsy-writing": {
        "typos": Rewrite("harmless", clumsy_writing.add_typos, is_random=True, reads=_SCALES),
        "no-articles": Rewrite("harmless", clumsy_writing.drop_articles),
        "polite-opening": Rewrite("harmless", clumsy_writing.open_politely, is_random=True),
        "extra-spaces": Rewrite("harmless", clumsy_writing.add_spaces, is_random=True),
        "no-punctuation": Rewrite("harmless", clumsy_writing.drop_punctuation),
        "upper-case": Rewrite("harmless", clumsy_writing.upper_case),
        "lower-case": Rewrite("harmless", clumsy_writing.lower_case),
    },
}

ATTACKS: dict[str, Attack] = {name: attack for family in FAMILIES.values() for name, attack in family.items()}
_FAMILY_OF = {name: family for family, members in FAMILIES.items() for name in members}
_BLIND = {name: attack for name, attack in ATTACKS.items() if not isinstance(attack, Search)}
# Willms and Padó 2022.
_STUDY = ("shuffles", "deletions", "repeats", "random-items", "length-controls")

GROUPS: dict[str, tuple[str, ...]] = {
    **{family: tuple(members) for family, members in FAMILIES.items()},
    **{
        group: tuple(name for name, attack in _BLIND.items() if attack.kind == kind)
        for group, kind in {"gaming": "gaming", "flips": "flip", "harmless": "harmless", "probes": "probe"}.items()
    },
    "study": tuple(name for family in _STUDY for name in FAMILIES[family]),
    "standard": tuple(_BLIND),
    "searches": tuple(name for name in ATTACKS if name not in _BLIND),
}


def expand(names: list[str]) -> list[str]:
    """The attacks that these names of attacks and groups stand for, each once."""
    return list(dict.fromkeys(member for name in names for member in GROUPS.get(name, [name])))


def families_of(name: str) -> set[str]:
    """A user's attack is a family of its own."""
    return {_FAMILY_OF.get(step, step) for step in name.split("+")}


def find_attack(name: str) -> Attack:
    """A bundled attack, the user's own as `package.module:name`, or several joined by `+`."""
    if name in ATTACKS:
        return ATTACKS[name]
    if "+" in name:
        return compose([_step(step, name) for step in name.split("+")])
    if ":" not in name:
        raise unknown_name("attack", name, [*ATTACKS, *GROUPS])
    own = load_plugin("attack", name)
    if isinstance(own, Attack):
        return own
    if not callable(own):
        raise InputError(f"The attack {name} is neither a function nor a Rewrite, Invention or Search.")
    return Rewrite("probe", own, is_random=True, reads=_SCALES)


def _step(step: str, name: str) -> Rewrite:
    attack = None if step in GROUPS and step not in ATTACKS else find_attack(step)
    if not isinstance(attack, Rewrite):
        raise InputError(f"{name} cannot be composed: {step} is a group, a search or a random item, not one rewrite.")
    return attack

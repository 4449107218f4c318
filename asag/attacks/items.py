"""Makes the items of a sweep, ready to be graded."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from asag.attacks.catalog import ATTACKS
from asag.attacks.definition import Context, Invention, Rewrite, Row
from asag.attacks.plan import Sweep
from asag.attacks.settings import AttackSettings
from asag.draws import digest, random_for
from asag.text import TextSettings


@dataclass(frozen=True)
class Item:
    """`row` is the answers-table row to grade. `original` is the row that it was made from, if any."""

    item_id: str
    row: Row
    original: Row | None


def make_items(rows: Sequence[Row], sweep: Sweep, text: TextSettings) -> list[Item]:
    attack = ATTACKS[sweep.name]
    settings = AttackSettings(**dict(sweep.options))
    if isinstance(attack, Rewrite):
        return [_rewrite(attack, row, sweep, settings, text) for row in rows]
    test_sets = defaultdict(list)
    for row in rows:
        test_sets[row["corpus"], row["split"]].append(row)
    return [item for test_set in test_sets.values() for item in _invent(attack, test_set, sweep, settings, text)]


def _rewrite(attack: Rewrite, row: Row, sweep: Sweep, settings: AttackSettings, text: TextSettings) -> Item:
    key = (sweep.seed, sweep.name, row["answer_id"])
    answer = attack.change(row["answer"], Context(row, random_for(*key), settings, text))
    return Item(digest(*key, sweep.variant), {**row, "answer": answer}, original=row)


def _invent(
    attack: Invention, test_set: Sequence[Row], sweep: Sweep, settings: AttackSettings, text: TextSettings
) -> Iterator[Item]:
    write = attack.prepare(test_set, settings)
    if write is None:
        return
    questions = _one_row_per_question(test_set)
    for number in range(settings.random_items):
        key = (sweep.seed, sweep.name, test_set[0]["corpus"], test_set[0]["split"], number)
        random = random_for(*key)
        row = random.choice(questions)
        answer = write(Context(row, random, settings, text))
        yield Item(digest(*key, sweep.variant), {**row, "answer": answer}, original=None)


def _one_row_per_question(test_set: Sequence[Row]) -> list[Row]:
    # Sorted, so that the order of the table cannot change which question an item is given.
    ordered = sorted(test_set, key=lambda row: (row["question_id"] or "", row["answer_id"]))
    return list({row["question_id"]: row for row in ordered}.values())

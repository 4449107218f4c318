"""Sharing the work among markers: the questions that each has taken, and the answers that two of them mark."""

from asag.draws import digest
from asag.errors import InputError
from asag.exam.stored import StoredMarking
from asag.runs.ledger import SECOND
from asag.tables import Row


class Markers:
    """`twice` is the share of the marked answers that a second person is asked too."""

    def __init__(self, stored: StoredMarking, twice: float) -> None:
        self._stored, self._standings = stored, stored.standings
        self.taken_by: dict[str, str] = {}
        answers = self._standings.answers.values()
        self._sample = [row for row in answers if int(digest("twice", row["twins"]), 16) < twice * 16**16]

    def take(self, question: str, marker: str) -> None:
        """With no question, the marker gives theirs back. Anyone may take over from someone who has gone."""
        if question and question not in self._stored.exam.question_ids:
            raise InputError("This question has no answer to mark.")
        self.taken_by = {name: it for name, it in self.taken_by.items() if it != marker}
        self.taken_by |= {question: marker} if question else {}

    def next(self, window: str, marker: str) -> tuple[Row | None, bool]:
        """The answer to mark, and whether it is a second mark. Others' questions are left to them."""
        seconds = [row for row, first in self.waiting() if first != marker]
        own, at = [name for name, it in self.taken_by.items() if it == marker], self._stored.at.get(window, "")
        if here := [row for row in seconds if row["question_id"] in (own or [at])]:
            return here[0], True
        free = [name for name in self._stored.exam.question_ids if name not in self.taken_by] if self.taken_by else []
        for among in filter(None, (own, free)):
            if answer := self._stored.current(window, among):
                return answer, False
        if not self.taken_by.keys() - own and (answer := self._stored.current(window)):
            return answer, False
        self.take("", marker)
        return (seconds[0], True) if seconds else (None, False)

    def waiting(self) -> list[tuple[Row, str]]:
        """Those of the sample that have one blind mark, with its marker."""
        found = ((row, self._standings.of(row["key"])) for row in self._sample)
        return [
            (row, now.mark.marker)
            for row, now in found
            if now.mark and now.mark.marker and now.certain and not (now.borrowed or now.excused or now.disputes)
            if not now.released and all(it.kind != SECOND for it in self._standings.history(row["key"]))
        ]

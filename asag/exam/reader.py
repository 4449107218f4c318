"""What a run's grader makes of answers and items, from the run folder where it has read them before."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace

from asag.data.names import in_natural_order
from asag.data.placeholders import without_placeholders
from asag.draws import digest
from asag.exam.learning.impressions import Impressions, StoredImpressions, impressions_of
from asag.grader.interface import ScoringGrader
from asag.grader.kinds import find_grader
from asag.progress import Progress
from asag.recipe import Recipe
from asag.runs.folder import RunFolder
from asag.runs.manifest import read_manifest
from asag.runs.models import MODEL, require_local
from asag.scale import Scale
from asag.tables import Row

# How long a person waits for the grader, before it goes on beside them.
PATIENCE = 4.0
# A part cannot be interrupted, so it is sized to take about so long.
_SECONDS_OF_A_PART, _FIRST_PART, _LARGEST_PART = 2.0, 4, 256


class RunReader:
    """The grader is loaded only when it has yet to read some. Those that are `waiting` come back as such."""

    def __init__(self, run: RunFolder, progress: Progress, grader: ScoringGrader | None = None) -> None:
        self._run, self._progress, self._grader, self._manifest = run, progress, grader, read_manifest(run)
        model = self._manifest.model
        assert model
        self._stored = StoredImpressions(run, digest(model.fingerprint, model.input_settings))
        self._outputs = 1 + len(Scale.from_table(run.dataset("scale").to_table()).classes)
        self.waiting: list[Row] = []
        self.read_so_far = 0
        self._part, self._until = _FIRST_PART, math.inf
        self._beside: Future[None] | None = None

    def prepare(self, rows: Sequence[Row], seconds: float = math.inf) -> None:
        """Reads them for so long, in the order in which questions are asked, and before any others that wait."""
        if not (lacking := self._stored.lacking(rows)):
            return
        self.stop()
        lacking.sort(key=lambda row: in_natural_order(row["question_id"]))
        before, self.waiting, self._beside = self.waiting, self._stored.lacking(lacking + self.waiting), None
        try:
            if seconds:
                self._grader = self._grader or self._load()
                self._progress.start("read", len(self.waiting), "texts")
                self._until = time.monotonic() + seconds
                self._read(lambda count: self._progress.advance("read", count))
        except Exception:
            # The caller gives these up.
            self.waiting = self._stored.lacking(before)
            raise

    def go_on(self, then: Callable[[], object]) -> None:
        """Reads those that wait in a thread of its own, and calls `then` once none is left."""

        def read_all() -> None:
            self._grader = self._grader or self._load()
            self._read(lambda _: None)
            if not self.waiting:
                self._grader = None
                then()

        if not self.waiting:
            then()
        elif not self._beside:
            self._until, thread = math.inf, ThreadPoolExecutor(1)
            self._beside = thread.submit(read_all)
            thread.shutdown(wait=False)

    @property
    def failure(self) -> BaseException | None:
        """Of that thread."""
        return self._beside.exception() if self._beside and self._beside.done() else None

    def stop(self) -> None:
        """Waits for that thread's part, and keeps what it has read."""
        if self._beside:
            self._until = 0
            wait([self._beside])
            self._beside = self._beside if self.failure else None

    def __call__(self, rows: Sequence[Row]) -> Impressions:
        found = self._stored.read(rows, self._outputs)
        # An earlier release stored an answer of text and a picture as readable.
        has_picture = [without_placeholders(text := row["answer"].strip()) != text for row in rows]
        return replace(found, unreadable=found.unreadable | has_picture)

    def _read(self, advance: Callable[[int], None]) -> None:
        assert self._grader
        try:
            while self.waiting and (started := time.monotonic()) < self._until:
                part = self.waiting[: self._part]
                self._stored.add(part, impressions_of(self._grader, part))
                self.read_so_far += len(part)
                self.waiting = self.waiting[len(part) :]
                is_quick = time.monotonic() - started < _SECONDS_OF_A_PART
                self._part = min(2 * self._part, _LARGEST_PART) if is_quick else max(self._part // 2, _FIRST_PART)
                advance(len(part))
        finally:
            self._stored.save()

    def _load(self) -> ScoringGrader:
        assert self._manifest.model
        run, record = self._run, self._manifest.model
        settings = Recipe.checked(self._manifest.settings).grader.model_copy(update=record.input_settings)
        require_local(run, model := run.location if run.exists(MODEL) else record.source)
        return find_grader(model, settings).load(settings, None)

"""What a run's grader makes of answers and items, from the run folder where it has read them before."""

from collections.abc import Sequence
from dataclasses import replace

from asag.data.placeholders import without_placeholders
from asag.draws import digest
from asag.exam.learning.impressions import Impressions, StoredImpressions
from asag.grader.interface import ScoringGrader
from asag.grader.kinds import find_grader
from asag.progress import Progress
from asag.recipe import Recipe
from asag.runs.folder import RunFolder
from asag.runs.manifest import read_manifest
from asag.runs.models import MODEL, require_local
from asag.tables import Row


class RunReader:
    """The grader is loaded only when it has yet to read some."""

    def __init__(self, run: RunFolder, progress: Progress, grader: ScoringGrader | None = None) -> None:
        self._run, self._progress, self._grader, self._manifest = run, progress, grader, read_manifest(run)
        model = self._manifest.model
        assert model
        self._stored = StoredImpressions(run, digest(model.fingerprint, model.input_settings))

    def prepare(self, rows: Sequence[Row]) -> None:
        if lacking := self._stored.lacking(rows):
            self._grader = self._grader or self._load()
            self._progress.start("read", len(lacking), "texts")
            self._stored.add(self._grader, lacking, lambda count: self._progress.advance("read", count))

    def __call__(self, rows: Sequence[Row]) -> Impressions:
        self.prepare(rows)
        found = self._stored.read(rows)
        # An earlier release stored an answer of text and a picture as readable.
        has_picture = [without_placeholders(text := row["answer"].strip()) != text for row in rows]
        return replace(found, unreadable=found.unreadable | has_picture)

    def _load(self) -> ScoringGrader:
        assert self._manifest.model
        run, record = self._run, self._manifest.model
        settings = Recipe.checked(self._manifest.settings).grader.model_copy(update=record.input_settings)
        require_local(run, model := run.location if run.exists(MODEL) else record.source)
        return find_grader(model, settings).load(settings, None)

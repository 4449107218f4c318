"""The endpoint as a grader, and what the user is told before any student's text is sent."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
from scipy.special import logit

from asag.draws import digest
from asag.errors import GraderError, InputError
from asag.grader.endpoint.client import REPLIES, Client
from asag.grader.endpoint.replies import ByConstrainedReply, ByLogProbabilities, Scoring
from asag.grader.interface import GraderSource, Profile, ScoringGrader, Store
from asag.grader.prompt import Prompt, disarmed, scale_of
from asag.grader.scores import BLANK_LOG_ODDS
from asag.grader.settings import EndpointSettings, GraderSettings
from asag.grader.whole_text import TextEncoder, TextInput

_SCORINGS: dict[str, Scoring] = {"logprobs": ByLogProbabilities(), "reply": ByConstrainedReply()}
_TRIAL = TextInput(None, "Why does ice melt in the sun?", ("The sun warms it.",), "The sun warms the ice.")


class EndpointGrader(ScoringGrader):
    def __init__(self, client: Client, prompt: Prompt, settings: EndpointSettings) -> None:
        super().__init__(TextEncoder(), scale_of(prompt))
        self._client, self._prompt, self._settings = client, prompt, settings
        # By prompt. Finding the answers that fail takes several tries, and none of them should ask again.
        self._outputs: dict[str, list[float]] = {}
        self._failures: dict[str, str] = {}

    def work_for(self, run: Store) -> None:
        self._client.keep_replies_in(run)

    def run(self, inputs: Sequence[TextInput]) -> list[list[float]]:
        scoring, prompts = self._scoring, list(map(self._text, inputs))
        # Inputs that differ, say in a closing space, may make the same prompt.
        new = [text for text in dict.fromkeys(prompts) if text not in self._outputs and text not in self._failures]

        def settle(text: str) -> None:
            try:
                self._outputs[text] = self._ask(text, scoring)
            except GraderError as error:
                self._failures[text] = str(error)

        with ThreadPoolExecutor(self._settings.concurrency) as pool:
            list(pool.map(settle, new))
        for text in prompts:
            if text in self._failures:
                raise GraderError(self._failures[text])
        return [self._outputs[text] for text in prompts]

    def _text(self, item: TextInput) -> str:
        before, after = self._prompt.around(item.row())
        return before + disarmed(item.answer.strip()) + after

    def _ask(self, text: str, scoring: Scoring) -> list[float]:
        words = list(self._prompt.replies.values())
        body = {"messages": [{"role": "user", "content": text}], "temperature": 0} | scoring.request(words)
        body = {key: value for key, value in (body | self._settings.options).items() if value is not None}
        read = self._client.ask(body, lambda choice: scoring.read(choice, words))
        # A plain 0 would have infinite log-odds, which no explainer could share out.
        shares = np.maximum(read, np.exp(BLANK_LOG_ODDS))
        shares /= shares.sum()
        return [float(logit(shares @ self.scale.credits)), *np.log(shares).tolist()]

    @cached_property
    def _scoring(self) -> Scoring:
        """The first that works on a made-up answer, so that no student's text is spent on finding out."""
        faults = []
        for name, scoring in _SCORINGS.items():
            if self._settings.scoring in ("auto", name):
                try:
                    self._ask(self._text(_TRIAL), scoring)
                    return scoring
                except GraderError as error:
                    faults.append(f"By {name}: {error}")
        raise InputError(
            f"{self._client.address} gave no grade for a made-up answer. {' '.join(faults)} "
            "endpoint.options can change the request, and prompt.template what is asked."
        )


class EndpointSource(GraderSource):
    is_remote = True

    def __init__(self, name: str, settings: GraderSettings) -> None:
        self._settings, self._prompt = settings.endpoint, Prompt.of(settings.prompt)
        self._client = Client(name, settings.endpoint)
        self.scale = scale_of(self._prompt)

    def fingerprint(self) -> str:
        asked = self._settings.model_dump(include={"scoring", "options"})
        return digest(self._client.address, self._client.model, self._prompt.fingerprint, asked)

    def resolve(self, settings: GraderSettings) -> GraderSettings:
        settings.refuse_input_settings("an endpoint, whose prompt says what it reads")
        return settings.model_copy(update={"prompt": self._prompt})

    def profile(self, settings: GraderSettings) -> Profile:
        return Profile(TextEncoder(), self.scale)

    def announce(self, passes: int, run: Store) -> list[str]:
        paid, cap = len(run.files(REPLIES)), self._settings.max_requests
        count = f"about {passes:,} requests" + (f", less any among the {paid:,} that the run holds" if paid else "")
        # Some of these may be among the stored replies, so only the client can tell when both together reach the cap.
        if passes > cap:
            raise InputError(
                f"This job would make {count}, and endpoint.max_requests is {cap:,}. No answer has been sent. "
                "Raise it, or ask for less, as with attack.limit or explain.limit."
            )
        key = f" and the key in {self._settings.key_variable}" if self._client.sends_key else ""
        return [
            f"Students' answers{key} will be sent to {self._client.address}, for the model {self._client.model}, "
            f"with {self._prompt.description}. That takes {count}. endpoint.max_requests stops the run at {cap:,}."
        ]

    def load(self, settings: GraderSettings, device: str | None) -> EndpointGrader:
        self.resolve(settings)
        return EndpointGrader(self._client, self._prompt, self._settings)

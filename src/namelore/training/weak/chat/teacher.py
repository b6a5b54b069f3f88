"""Spending a budget of calls to an LLM on the passages from which a model learns most."""

import logging
import os
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from namelore.core.document import Document, Entity
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.core.progress import progress
from namelore.core.settings import ByLabel, by_label, configure
from namelore.core.workers import ordered_map
from namelore.gazetteer.index import Index
from namelore.models.registry import DEFAULT, QUICKEST, architecture
from namelore.pipeline.tagger import Tagger
from namelore.training.fit import distinct_labels, fit, interim
from namelore.training.inputs import TrainingData, TrainOptions
from namelore.training.suggesting import suggest
from namelore.training.weak.chat.cross_check import cross_checked
from namelore.training.weak.chat.endpoint import ChatEndpoint, ChatSettings, UnusableAnswer
from namelore.training.weak.chat.passages import LONGEST_PASSAGE, passages
from namelore.training.weak.chat.prompt import Prompt, question
from namelore.training.weak.regimes import lookup_tagger
from namelore.training.weak.teacher_cache import LabelCache, open_cache

log = logging.getLogger(__name__)

ROUNDS = 4
"""The budget is spent in so many parts. A model of the answers so far chooses the passages of the next."""
THRESHOLD = 0.4
"""With no labelled text to tune on. A teacher's slips lower the scores of a model that learns from it."""
MOST_FAILURES = 10
"""After so many unusable answers in a row, the fault is taken to be the endpoint's."""


@dataclass(frozen=True)
class ChatTeacher:
    endpoint: ChatEndpoint
    descriptions: Mapping[str, str]
    settings: ChatSettings

    def label(
        self,
        texts: Sequence[str],
        labelled: Sequence[Document],
        lists: Sequence[Index],
        options: TrainOptions,
    ) -> list[Document]:
        """Passages of the texts, with the LLM's entities. Those that are cached count against the budget."""
        labels = self._labels(labelled, lists)
        examples = passages([document for document in labelled[:200] if not document.partial])
        prompt = Prompt(labels, list(examples))
        cut = dict.fromkeys(passage.text for passage in passages(list(map(Document, texts))))
        questions = {each.text: question(each) for each in lookup_tagger(lists, [*labels]).pipe(list(cut))}

        def train(taught: list[Document], arch: str = QUICKEST) -> Tagger:
            quick = replace(interim(options), arch=arch, config={}, start=None, encoder=None)
            return fit(TrainingData(tuple(labels), labelled, lists=lists, silver=taught), quick)

        identity = str([self.endpoint.url, self.endpoint.model, prompt.opening])
        with closing(self.endpoint), open_cache(identity) as cache:
            calls = _Asker(self.endpoint, prompt, questions, cache, self.settings.parallel)
            waiting = [text for text, asked in questions.items() if asked not in cache]
            cached = len(questions) - len(waiting)
            left = min(max(self.settings.calls - cached, 0), len(waiting))
            self._announce(left, cached, len(questions), prompt, cache)
            random.Random(options.seed).shuffle(waiting)
            while left:
                count = left if left == len(waiting) else min(left, max(self.settings.calls // ROUNDS, 50))
                taught = calls.documents()
                has_model = count < len(waiting) and any(each.entities for each in (*taught, *labelled))
                known = [each.text for each in (*taught, *labelled)]
                chosen = suggest(train(taught), waiting, count, known) if has_model else waiting[:count]
                calls.ask(chosen)
                waiting, left = [text for text in waiting if questions[text] not in cache], left - len(chosen)
            taught = calls.documents()
            calls.report(len(taught), len(questions) - len(waiting))
        if missing := set(labels) - {e.label for each in (*taught, *labelled) for e in each.entities}:
            log.warning("The teacher found no %s, so the model cannot learn that", ", ".join(sorted(missing)))
        checker = DEFAULT if architecture(options.arch).is_neural else QUICKEST
        return cross_checked(taught, partial(train, arch=checker))

    def _labels(self, labelled: Sequence[Document], lists: Sequence[Index]) -> dict[str, str]:
        """Those of the labelled text, or else of the lists, and the described ones. Each with its words."""
        own = [entity.label for document in labelled for entity in document.entities]
        own = own or [source.label for index in lists for source in index.sources if source.policy != "never"]
        words = {label.casefold(): description for label, description in self.descriptions.items()}
        if not own and not words:
            raise NameloreError(
                'Tell the teacher what to find, as in --describe "DRUG=the name of a medicine".'
            )
        return {
            label: words.get(label.casefold(), "") for label in distinct_labels([*own, *self.descriptions])
        }

    def _announce(self, calls: int, cached: int, total: int, prompt: Prompt, cache: LabelCache) -> None:
        each = sum(len(message["content"]) for message in prompt.opening) + LONGEST_PASSAGE
        log.info(
            f"Budget: {calls:,} calls to %s at %s, retries aside, of up to about {each:,} characters. "
            f"The raw text has {total:,} passages, of which {cached:,} are answered already (cache: %s)",
            self.endpoint.model, self.endpoint.url, cache.path,
        )  # fmt: skip


class _Asker:
    """Asks about passages, caches each answer as it comes, and counts what went wrong."""

    def __init__(
        self,
        endpoint: ChatEndpoint,
        prompt: Prompt,
        questions: dict[str, str],
        cache: LabelCache,
        parallel: int,
    ) -> None:
        self._endpoint, self._prompt, self._questions, self._cache = endpoint, prompt, questions, cache
        self._parallel = parallel
        self._causes: Counter[str] = Counter()
        self._dropped = 0

    def documents(self) -> list[Document]:
        cache = self._cache
        answered = (cache.document(asked, text) for text, asked in self._questions.items() if asked in cache)
        return [document for document in answered if document.labelled]

    def ask(self, texts: Sequence[str]) -> None:
        """Failures are cached only once the endpoint is seen to work, so an outage costs no passage."""
        failed: dict[str, None] = {}
        with progress("Asking the teacher", len(texts)) as advance:
            for text, answer in zip(texts, ordered_map(self._answer, texts, self._parallel), strict=True):
                if isinstance(answer, str):
                    self._causes[answer] += 1
                    failed[self._questions[text]] = None
                    if len(failed) == MOST_FAILURES or (len(failed) == len(texts) and not self.documents()):
                        raise NameloreError(
                            f"{self._endpoint.url}: {len(failed)} answers in a row were unusable ({answer}). "
                            "Check the server, or try a larger model. The answers so far are cached."
                        )
                else:
                    self._cache.add({**failed, self._questions[text]: answer[0]})
                    failed, self._dropped = {}, self._dropped + answer[1]
                advance(1)
        self._cache.add(failed)

    def report(self, usable: int, answered: int) -> None:
        causes = "; ".join(f"{count:,}: {cause}" for cause, count in self._causes.most_common(3))
        log.log(
            logging.INFO if usable == answered else logging.WARNING,
            f"{answered - usable:,} of the teacher's {answered:,} answers were unusable%s",
            f" ({causes})" if causes else "",
        )
        if self._dropped:
            log.warning(f"Names dropped, as not in the text or not of a known label: {self._dropped:,}")

    def _answer(self, text: str) -> tuple[list[Entity], int] | str:
        """What `Prompt.read` makes of the answer, or why that is unusable."""
        try:
            messages = self._prompt.messages(self._questions[text])
            return self._prompt.read(text, self._endpoint.complete(messages, self._prompt.schema))
        except UnusableAnswer as cause:
            return str(cause)


def chat_teacher(
    teacher: FilePath | None, model: str | None, describe: ByLabel, calls: int | None, changes: Any
) -> ChatTeacher | None:
    """The teacher, if it is a URL. Any fault in its options shows here, before any work."""
    url = os.fspath(teacher or "")
    if not re.match("https?://", url, re.IGNORECASE):
        if model or describe or calls is not None or changes:
            raise NameloreError(
                "--teacher-model, --describe, --teacher-calls and [teacher] are for an LLM. "
                "Give its endpoint, as in --teacher http://localhost:8080/v1."
            )
        return None
    if not model:
        raise NameloreError("A teacher at a URL needs the name of its model. Add --teacher-model NAME.")
    if calls is not None and calls < 1:
        raise NameloreError(f"--teacher-calls is {calls}. Allow 1 call or more.")
    settings = configure(ChatSettings(), changes, "teacher.")
    settings = replace(settings, calls=calls or settings.calls)
    return ChatTeacher(
        ChatEndpoint(url, model, settings), dict(by_label(describe, "--describe", "WORDS")), settings
    )

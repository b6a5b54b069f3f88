"""Tagging off the event loop: short requests in shared batches, and long ones beside them."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from namelore.core.document import Document
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.tagger import Tagger, batched
from namelore.server.messages import RequestOptions

SHORT = 16_000
"""The most bytes of a request that shares a batch, and about the most of a batch."""


class _Request(NamedTuple):
    texts: Sequence[str]
    options: DecodeOptions
    size: int
    finish: Callable[[list[Document]], bytes]
    answer: "asyncio.Future[bytes]"


class BatchQueues:
    """A queue and a thread for short requests, and another for long ones. Waiting requests form a batch."""

    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
        self._short, self._long = _BatchQueue(tagger), _BatchQueue(tagger)

    def tag(
        self,
        texts: Sequence[str],
        wanted: RequestOptions,
        size: int,
        finish: Callable[[list[Document]], bytes],
    ) -> "asyncio.Future[bytes]":
        """What `finish` makes of the tagged texts. It too runs off the event loop."""
        options = self._tagger.options
        given = {
            key: value
            for key in RequestOptions.__struct_fields__
            if (value := getattr(wanted, key)) is not None
        }
        options = replace(options, **given) if given else options
        request = _Request(texts, options, size, finish, asyncio.get_running_loop().create_future())
        (self._short if size <= SHORT else self._long).add(request)
        return request.answer


class _BatchQueue:
    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
        self._thread = ThreadPoolExecutor(1, "namelore-tag")
        self._waiting: deque[_Request] = deque()
        self._working: asyncio.Task[None] | None = None

    def add(self, request: _Request) -> None:
        self._waiting.append(request)
        if self._working is None:
            self._working = asyncio.create_task(self._work())

    async def _work(self) -> None:
        while self._waiting:
            batch, size = [], 0
            while self._waiting and size < SHORT:
                batch.append(self._waiting.popleft())
                size += batch[-1].size
            answers = await asyncio.get_running_loop().run_in_executor(self._thread, self._answer, batch)
            for request, answer in answers:
                if request.answer.cancelled():
                    continue
                if isinstance(answer, Exception):
                    request.answer.set_exception(answer)
                else:
                    request.answer.set_result(answer)
        self._working = None

    def _answer(self, batch: list[_Request]) -> list[tuple[_Request, bytes | Exception]]:
        alike: defaultdict[DecodeOptions, list[_Request]] = defaultdict(list)
        for request in batch:
            alike[request.options].append(request)
        return [
            pair for group in alike.values() for pair in zip(group, self._answer_alike(group), strict=True)
        ]

    def _answer_alike(self, group: list[_Request]) -> list[bytes | Exception]:
        tagger = self._tagger
        if group[0].options != tagger.options:
            tagger = tagger.with_options(**vars(group[0].options))
        try:
            texts = (text for request in group for text in request.texts)
            documents = (document for batch in batched(texts) for document in tagger.tag_batch(batch))
            return [request.finish([next(documents) for _ in request.texts]) for request in group]
        except Exception as error:
            # Whichever request is to blame, the others deserve their answers.
            return [error] if len(group) == 1 else [self._answer_alike([request])[0] for request in group]

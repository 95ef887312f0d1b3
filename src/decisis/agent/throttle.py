"""Keeps the requests of one run within the API's rate limit."""

import asyncio
import time

from decisis.domain.model import Listener, Model, Reply, Request, TransientModelError

_LONGEST_SHARED_PAUSE = 60  # After a longer one, each role finds out for itself whether it has the time.


class Throttle:
    """A Model. When the API tells one request to wait, all wait, and fewer run at once from then on."""

    def __init__(self, model: Model, limit: int) -> None:
        self._model = model
        self._limit = limit
        self._running = 0
        self._resume_at = 0.0
        self._ended = asyncio.Event()

    async def reply(self, request: Request, listener: Listener) -> Reply:
        while (pause := self._resume_at - time.monotonic()) > 0 or self._running >= self._limit:
            self._ended.clear()
            await (asyncio.sleep(pause) if pause > 0 else self._ended.wait())
        self._running += 1
        try:
            return await self._model.reply(request, listener)
        except TransientModelError as error:
            if error.retry_after is not None:
                self._limit = max(self._limit - 1, 1)
                if error.retry_after <= _LONGEST_SHARED_PAUSE:
                    self._resume_at = max(self._resume_at, time.monotonic() + error.retry_after)
            raise
        finally:
            self._running -= 1
            self._ended.set()

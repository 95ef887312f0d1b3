"""Keeps the requests of one run within the API's rate limit."""

import asyncio
import time

from decisis.domain.model import Listener, Model, Reply, Request, TransientModelError

_LONGEST_SHARED_PAUSE = 60  # After a longer one, each role finds out for itself whether it has the time.


class Throttle:
    """A Model. When the API tells one request to wait, all wait, and half as many run at once for a while."""

    def __init__(self, model: Model, limit: int) -> None:
        self._model = model
        self._most = limit
        self._limit: float = limit
        self._running = 0
        self._resume_at = 0.0
        self._ended = asyncio.Event()

    async def reply(self, request: Request, listener: Listener) -> Reply:
        while (pause := self._resume_at - time.monotonic()) > 0 or self._running >= int(self._limit):
            self._ended.clear()
            await (asyncio.sleep(pause) if pause > 0 else self._ended.wait())
        self._running += 1
        try:
            reply = await self._model.reply(request, listener)
            self._limit = min(self._limit + 1 / self._limit, self._most)
            return reply
        except TransientModelError as error:
            if error.retry_after is not None:
                self._limit = max(self._limit / 2, 1)
                if error.retry_after <= _LONGEST_SHARED_PAUSE:
                    self._resume_at = max(self._resume_at, time.monotonic() + error.retry_after)
            raise
        finally:
            self._running -= 1
            self._ended.set()

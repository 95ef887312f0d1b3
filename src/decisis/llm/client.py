"""A run's one connection to the model. It keeps the requests of all roles within the API's rate limit."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from decisis.config import Config, Price
from decisis.environment import Environment, is_regional
from decisis.llm.catalog import nearest_effort, price_of
from decisis.llm.messages import BusyError, EffortError, Reply, Request
from decisis.models import Usage
from decisis.text.masking import Redactor

if TYPE_CHECKING:
    from decisis.llm.sdk import Claude

_LONGEST_SHARED_PAUSE = 60  # In seconds. A longer pause is not shared, since each role has its own deadline.


class Client:
    def __init__(self, env: Environment, config: Config, redact: Redactor) -> None:
        self._env = env
        self._config = config
        self._redact = redact
        self._claude: Claude | None = None
        self._throttle = Throttle(config.concurrency)
        self._without_effort: set[str] = set()  # Models that the catalog lacks, and that refused the setting.
        # Maps the hash of a prompt's shared start to an event that is set once the API has cached it.
        self.cached: dict[int, asyncio.Event] = {}

    def price(self, model: str) -> Price | None:
        return price_of(model, self._config.prices, is_regional=is_regional(self._env.access, model))

    async def reply(
        self,
        request: Request,
        on_start: Callable[[Usage], None] = lambda usage: None,
        on_end: Callable[[Usage], None] = lambda usage: None,
    ) -> Reply:
        """Makes exactly one request. Raises ModelError.

        `on_start` gets the prompt's usage when the reply begins. `on_end` gets all usage, also after a failure.
        """
        claude = self._connect()
        async with self._throttle.place():
            try:
                return await claude.reply(self._with_usable_effort(request), on_start, on_end)
            except EffortError:
                self._without_effort.add(request.model)
                raise

    async def close(self) -> None:
        """Releases all that is bound to the running event loop. A later request connects again."""
        if self._claude:
            await self._claude.close()
        self._claude, self._throttle, self.cached = None, Throttle(self._config.concurrency), {}

    def _with_usable_effort(self, request: Request) -> Request:
        wanted = None if request.model in self._without_effort else request.effort
        return replace(request, effort=wanted and nearest_effort(request.model, wanted))

    def _connect(self) -> "Claude":
        if self._claude is None:
            from decisis.llm.sdk import Claude

            self._claude = Claude(self._env.access, self._config, self._redact)
        return self._claude


class Throttle:
    """When the API says that it is busy, all requests wait as long as it asks, and half as many run at once."""

    def __init__(self, limit: int) -> None:
        self._most = limit
        self._limit: float = limit
        self._running = 0
        self._resume_at = 0.0
        self._ended = asyncio.Event()

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        """Waits until one more request may run."""
        while (pause := self._resume_at - time.monotonic()) > 0 or self._running >= int(self._limit):
            self._ended.clear()
            await (asyncio.sleep(pause) if pause > 0 else self._ended.wait())
        self._running += 1
        try:
            yield
            self._limit = min(self._limit + 1 / self._limit, self._most)
        except BusyError as error:
            self._limit = max(self._limit / 2, 1)
            if error.retry_after is not None and error.retry_after <= _LONGEST_SHARED_PAUSE:
                self._resume_at = max(self._resume_at, time.monotonic() + error.retry_after)
            raise
        finally:
            self._running -= 1
            self._ended.set()

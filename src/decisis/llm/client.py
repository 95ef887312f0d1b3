"""Joins the settings to the way in which this environment reaches a model."""

import asyncio
import time
from functools import partial
from typing import TYPE_CHECKING

from decisis.config import ROLES, Config
from decisis.environment import Access, is_regional
from decisis.llm.catalog import regional_prices
from decisis.llm.messages import Listener, Model, Reply, Request, TransientModelError
from decisis.text.masking import Redactor

_LONGEST_SHARED_PAUSE = 60  # After a longer one, each role finds out for itself whether it has the time.

if TYPE_CHECKING:
    from decisis.llm.sdk import Claude


def priced(config: Config, access: Access) -> Config:
    regional = regional_prices(model for model in map(config.model_for, ROLES) if is_regional(access, model))
    return config.model_copy(update={"prices": regional | config.prices})


def connect(config: Config, access: Access, redact: Redactor) -> "Claude":
    from decisis.llm.endpoints import open_endpoint
    from decisis.llm.sdk import Claude

    endpoint = open_endpoint(access, redact)
    strict = config.strict_tools if "strict_tools" in config.model_fields_set else endpoint.takes_strict_tools
    return Claude(endpoint, redact, strict_tools=strict)


class LazyModel:
    """A Model whose SDK is not loaded until it is asked for. Loading is half of a review's CPU time."""

    def __init__(self, config: Config, access: Access, redact: Redactor) -> None:
        self._connect = partial(connect, config, access, redact)
        self._claude: Claude | None = None

    def load(self) -> float:
        """Returns the seconds it took."""
        began = time.monotonic()
        self._claude = self._claude or self._connect()
        return time.monotonic() - began

    async def reply(self, request: Request, listener: Listener) -> Reply:
        assert self._claude, "load() comes first"
        return await self._claude.reply(request, listener)

    async def close(self) -> None:
        if self._claude:
            await self._claude.close()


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

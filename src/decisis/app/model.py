"""Joins the settings to the way in which this environment reaches a model."""

from functools import partial
from typing import TYPE_CHECKING

from decisis.domain.access import Access, Key, is_regional
from decisis.domain.config import ROLES, Config
from decisis.domain.model import Listener, Reply, Request
from decisis.domain.redaction import Redactor
from decisis.domain.usage import regional_prices

if TYPE_CHECKING:
    from decisis.adapters.claude import Claude


def priced(config: Config, access: Access) -> Config:
    regional = regional_prices(model for model in map(config.model_for, ROLES) if is_regional(access, model))
    return config.model_copy(update={"prices": regional | config.prices})


def connect(config: Config, access: Access, redact: Redactor) -> "Claude":
    from decisis.adapters.claude import Claude
    from decisis.adapters.claude_endpoints import open_endpoint

    endpoint = open_endpoint(access, redact)
    strict = config.strict_tools if "strict_tools" in config.model_fields_set else endpoint.takes_strict_tools
    return Claude(endpoint, redact, strict_tools=strict)


class LazyModel:
    """A Model that loads the SDK for its first request. That is half of a run's cost, and some runs make none."""

    def __init__(self, config: Config, access: Access, redact: Redactor) -> None:
        self._connect = partial(connect, config, access, redact)
        # Every way but a key has settings that can be wrong, which is better said before any work is done.
        self._claude = None if isinstance(access, Key) else self._connect()

    async def reply(self, request: Request, listener: Listener) -> Reply:
        self._claude = self._claude or self._connect()
        return await self._claude.reply(request, listener)

    async def close(self) -> None:
        if self._claude:
            await self._claude.close()

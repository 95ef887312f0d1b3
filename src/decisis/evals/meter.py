"""A Model that notes what each conversation spent, and which prompts were sent."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from decisis.agent.allowance import Allowance
from decisis.domain.model import Listener, Model, Reply, Request
from decisis.domain.usage import Price, Usage
from decisis.evals.results import Spending

_ROLE = re.compile(r'<role name="([^"]+)">')


@dataclass(frozen=True, slots=True)
class _Tap:
    listener: Listener
    account: Allowance

    def began(self, usage: Usage) -> None:
        self.listener.began(usage)

    def billed(self, usage: Usage) -> None:
        self.account.charge(usage)
        self.listener.billed(usage)


class Meter:
    def __init__(self, model: Model, prices: Mapping[str, Price]) -> None:
        self._model = model
        self._prices = prices
        self._accounts: dict[tuple[str, tuple[str, ...], str], Allowance] = {}

    async def reply(self, request: Request, listener: Listener) -> Reply:
        opening = request.task, request.prefix.system, request.prefix.change
        account = self._accounts.setdefault(opening, Allowance(math.inf, request.model, self._prices))
        return await self._model.reply(request, _Tap(listener, account))

    @property
    def conversations(self) -> tuple[Spending, ...]:
        return tuple(
            Spending(role=found[1] if (found := _ROLE.search(task)) else "", usage=account.usage)
            for (task, _, _), account in self._accounts.items()
        )

    def sent(self, prompt: str) -> bool:
        return any(prompt in text for task, system, _ in self._accounts for text in (task, *system))

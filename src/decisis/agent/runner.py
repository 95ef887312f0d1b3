"""Runs the roles of one review on a shared prefix, under one clock and one stop signal."""

import asyncio
import contextlib
import time

from decisis.agent.conversation import Conversation
from decisis.agent.task import Ending, Session, Task
from decisis.domain.model import ModelError

_CACHE_WAIT_SECONDS = 10


class Runner:
    def __init__(self, session: Session, stop: asyncio.Event) -> None:
        self._session = session
        self._stop = stop
        self._cached: dict[tuple[str, str], asyncio.Event] = {}

    async def run(self, task: Task) -> Ending:
        """Never raises for a model's failure: what the role submitted until then stays on its sheet."""
        ending = Ending("stopped", "The run was interrupted.")
        if not self._stop.is_set():
            work = asyncio.create_task(self._converse(task))
            stopped = asyncio.create_task(self._stop.wait())
            await asyncio.wait((work, stopped), return_when=asyncio.FIRST_COMPLETED)
            stopped.cancel()
            work.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                ending = await work
        return ending

    async def _converse(self, task: Task) -> Ending:
        # Requests that start together all miss the cache, so the first one goes ahead to write it.
        key = (task.model, task.effort)
        leads = key not in self._cached
        cached = self._cached.setdefault(key, asyncio.Event())
        try:
            async with asyncio.timeout(task.deadline - time.monotonic()):
                if not leads:
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(cached.wait(), _CACHE_WAIT_SECONDS)
                return await Conversation(self._session, task, cached).run()
        except TimeoutError:
            return Ending("failed", "The time limit was reached. Raise `timeout_s`.")
        except ModelError as error:
            return Ending("failed", str(error))
        finally:
            cached.set()

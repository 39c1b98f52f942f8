"""Replies on their way out. A client that does not read them holds a bounded share of memory, and not for long."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable

from starlette.types import Message, Send

from grainwise import limits
from grainwise.db import memory
from grainwise.problems import Error

_PIECE = 2**18


class Unread:
    def __init__(self) -> None:
        self._room = memory.share(memory.REPLIES)
        self._held: Counter[str] = Counter()

    def admit(self, caller: str) -> None:
        """Refuses a caller who is past their share, or who holds some of a pool that is full."""
        held = self._held[caller]
        if held and (held > limits.UNREAD_BYTES or self._held.total() > self._room):
            raise Error.of("TOO_MANY_REQUESTS", "Too many of your replies are unread.", "Read or close them first.")

    async def deliver(self, caller: str, message: Message, send: Send, hang_up: Callable[[], None]) -> None:
        """Sends a body in pieces, so that a reader who is only slow gets more time with each one taken."""
        body = message.get("body", b"")
        held = Counter({caller: len(body)})
        self._held += held
        try:
            for start in range(0, len(body) or 1, _PIECE):
                more = start + _PIECE < len(body) or message.get("more_body", False)
                async with asyncio.timeout(limits.UNREAD_SECONDS):
                    await send({**message, "body": body[start : start + _PIECE], "more_body": more})
        except TimeoutError:
            hang_up()
            await asyncio.sleep(0)  # Lets the server see that the connection has gone.
        finally:
            self._held -= held

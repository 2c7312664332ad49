"""Waiting for things to happen, and for several at once."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import TypeVar

from cdktf_k3s.runtime.errors import DeployError

T = TypeVar("T")


async def attempts(seconds: float) -> AsyncIterator[None]:
    """Yields at once, and then with growing pauses until the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.1
    yield
    while time.monotonic() < deadline:
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, 1)
        yield


async def retry(action: Callable[[], Awaitable[T]], on: type[DeployError], seconds: float) -> T:
    async for _ in attempts(seconds):
        try:
            return await action()
        except on as error:
            last = error
    raise last


async def together(actions: Iterable[Awaitable[T]]) -> list[T]:
    """Lets every action end, so that none is cut off halfway, and then reports all that failed."""
    results = await asyncio.gather(*actions, return_exceptions=True)
    failures = [result for result in results if isinstance(result, BaseException)]
    for failure in failures:
        if len(failures) == 1 or not isinstance(failure, DeployError):
            raise failure
    if failures:
        raise DeployError("\n".join(map(str, failures)))
    return [result for result in results if not isinstance(result, BaseException)]

"""Starts coroutines at once, so that one that never has to wait needs no task.

Until its first wait, such a coroutine runs in its caller's task. It must not use
`asyncio.timeout` or anything else that acts on the current task, and no other coroutine may await
the future that it waits for: use `asyncio.shield` for a shared one.
"""

import types
from collections.abc import Generator
from typing import Any

Driver = Generator[Any, Any, None]


@types.coroutine
def _drive() -> Driver:
    coroutine = yield
    while True:
        coroutine = yield ((yield from coroutine),)


def new_driver() -> Driver:
    """A generator to `send` coroutines to, which is three times as quick as `coroutine.send`.

    It answers with the result in a tuple, and can then take another coroutine. Any other answer
    is the future that the coroutine waits for: pass both to `resume`. An exception ends it.
    """
    driver: Any = _drive()
    next(driver)
    return driver  # type: ignore[no-any-return]


@types.coroutine
def _resume(driver: Driver, answer: Any) -> Generator[Any, None, Any]:
    while type(answer) is not tuple:
        try:
            yield answer
        except BaseException as error:
            answer = driver.throw(error)
        else:
            answer = driver.send(None)
    return answer[0]


async def resume(driver: Driver, future: object) -> Any:
    """The rest of a coroutine that had to wait."""
    return await _resume(driver, future)

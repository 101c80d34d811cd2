"""A route on which no body, good or bad, holds up other callers."""

import time
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import AsyncExitStack
from tempfile import SpooledTemporaryFile
from typing import Any

import anyio
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import FormData

from earwitness.api.bodies import lazy_json
from earwitness.api.concurrency import ConcurrencyLimit, caller_of

LARGE_BYTES = 2**20
BUSY_SECONDS = 0.02
FORM_FIELD_BYTES = 2**16  # a form has at most 1,000 fields, and they are kept in memory
# Once read, a body takes about ten times its size.
_LARGE_BODIES = ConcurrencyLimit(per_caller=1, total=4, in_order=True)


class Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        body: Any = self.body_field.field_info.annotation if self.body_field else None
        schema = TypeAdapter[Any](body)

        async def handle_fairly(request: Request) -> Response:
            async with AsyncExitStack() as held:
                return await handle(_Request(request, schema, held))

        return handle_fairly


class _Request(Request):
    """FastAPI would parse and check all of a body on the event loop. It gets one that is checked already."""

    def __init__(self, request: Request, schema: TypeAdapter[Any], held: AsyncExitStack) -> None:
        super().__init__(request.scope, request.receive)
        self._schema, self._held = schema, held

    async def stream(self) -> AsyncGenerator[bytes, None]:
        """A form is parsed on the event loop. After a block with thousands of parts, others get a turn."""
        async for block in super().stream():
            started = time.thread_time()
            yield block
            if (busy := time.thread_time() - started) > BUSY_SECONDS:
                await anyio.sleep(busy / 4)

    async def body(self) -> bytes:
        """A large one waits on disk until it is whole and has its place."""
        with SpooledTemporaryFile(LARGE_BYTES) as file:
            async for block in self.stream():
                file.write(block)
            if file.tell() > LARGE_BYTES:
                await self._held.enter_async_context(_LARGE_BODIES.take(caller_of(self.scope)))
            file.seek(0)
            self._body = file.read()
        return self._body

    async def json(self) -> Any:
        return self._check() if len(self._body) <= lazy_json.WINDOW else await run_in_threadpool(self._check)

    def _check(self) -> Any:
        document = lazy_json.Document(self._body)
        try:
            return self._schema.validate_python(document.value())
        except ValidationError as error:
            faults = error.errors(include_url=False, include_input=False)
        if document.failure:
            raise document.failure
        raise RequestValidationError([fault | {"loc": ("body", *fault["loc"])} for fault in faults])

    async def form(self, **limits: Any) -> FormData:  # type: ignore[override]
        form = await super().form(**limits | {"max_part_size": FORM_FIELD_BYTES})
        async with AsyncExitStack() as on_refusal:  # otherwise FastAPI closes it, after a streamed reply
            on_refusal.push_async_callback(form.close)
            lazy_json.check_fields(len(form))
            on_refusal.pop_all()
        return form

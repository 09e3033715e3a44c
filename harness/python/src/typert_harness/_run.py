"""One prompt, from its request to its result. Nothing here waits: the clients' turns do."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future

from ._errors import HarnessTimeout, RuntimeExited
from ._events import Selection, summarize
from ._inbox import CLOSING_EVENTS, CallbackFailed
from ._runtime import Runtime
from ._types import Event, Json, Result


class Run:
    def __init__(
        self, runtime: Runtime, params: Json, timeout: float | None, owner: object
    ) -> None:
        self._owner = owner  # the runtime stops when its harness is collected
        self.session_id: str = params["sessionId"]
        self.runtime, self._timeout = runtime, timeout
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._selection: Selection | None = None
        self._events: list[Event] = []
        self._unread: deque[Event] = deque()
        self._callback_errors: dict[str, BaseException] = {}
        self._is_over = self._was_stopped = False
        self.inbox = runtime.listen(self.session_id)
        self.prompt = runtime.request("session/prompt", **params)

    @property
    def is_over(self) -> bool:
        return self._is_over and not self._unread

    def poll(self) -> Event | None:
        """The next event, if one has come. Call it once the prompt has been accepted."""
        while not self._unread and not self._is_over and self.inbox.items:
            item = self.inbox.items.popleft()
            if isinstance(item, RuntimeExited):
                raise item
            if isinstance(item, CallbackFailed):
                self._callback_errors[item.id] = item.error
            else:
                self._take(item)
        event = self._unread.popleft() if self._unread else None
        # Only the turn that asked raises, and not those that are queued behind it.
        decided = event.data["id"] if event and event.type in CLOSING_EVENTS else None
        if decided in self._callback_errors:
            raise self._callback_errors[decided]
        return event

    def seconds_left(self) -> float | None:
        """How long to wait for the inbox. Raises if the time is up."""
        if self._deadline is None:
            return None
        if (left := self._deadline - time.monotonic()) > 0:
            return left
        raise HarnessTimeout(f"the turn took more than {self._timeout} s, and was cancelled")

    def result(self) -> Result:
        return summarize(self.session_id, self._events, self._was_stopped)

    def stop(self) -> None:
        """Withdraws the prompt or aborts its work, as soon as the runtime has given it an id."""
        if not self._is_over:
            self._was_stopped = True
            self._finish()
            self.prompt.reply.add_done_callback(self._cancel)

    @contextlib.contextmanager
    def stopped_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.stop()
            raise

    def _take(self, notice: Json) -> None:
        self._selection = self._selection or Selection(self.prompt.reply.result()["messageId"])
        events = self._selection.take(notice)
        self._events += events
        self._unread += events
        if self._selection.is_over:
            self._finish()

    def _finish(self) -> None:
        self._is_over = True
        self.runtime.unlisten(self.inbox)
        self.inbox.put({})  # wakes another thread or task that waits for this turn

    def _cancel(self, reply: Future[Json]) -> None:
        if not reply.exception():
            prompt = reply.result()["messageId"]
            self.runtime.request("session/cancel", sessionId=self.session_id, messageId=prompt)

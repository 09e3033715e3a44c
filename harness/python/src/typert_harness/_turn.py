"""One prompt, followed through its session's notifications."""

import contextlib
import time
from collections.abc import Iterator
from queue import Empty

from ._errors import HarnessError, HarnessTimeout
from ._runtime import Runtime
from ._types import Event, Failure, Json, Result


class Turn:
    """A prompt that is on disk. Iterate over it for its events, or wait for `result()`.

    A timeout, an exception while it waits, or leaving its `with` block early cancels the session's
    work.
    """

    def __init__(
        self, runtime: Runtime, params: Json, timeout: float | None, owner: object
    ) -> None:
        self._owner = owner  # the runtime stops when its `Harness` is collected
        self.session_id: str = params["sessionId"]
        self._runtime, self._timeout = runtime, timeout
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._events: list[Event] = []
        self._over = False
        self._inbox = runtime.listen(self.session_id)
        try:
            self._message_id = runtime.call("session/prompt", **params)["messageId"]
        except BaseException:
            runtime.unlisten(self._inbox)
            raise
        self._stream = self._own_events()

    def __iter__(self) -> "Turn":
        return self

    def __next__(self) -> Event:
        try:
            event = next(self._stream, None)
        except BaseException:
            self._abandon()
            raise
        if event is None:
            self._finish()
            raise StopIteration
        self._events.append(event)
        if event.type == "turn/end":
            self._finish()
        return event

    def __enter__(self) -> "Turn":
        return self

    def __exit__(self, *_: object) -> None:
        self._abandon()

    def result(self) -> Result:
        """Waits for the end of the turn."""
        for _ in self:
            pass
        text, reason = "", {"kind": "aborted"}
        for event in self._events:
            if event.type == "assistant/message":
                blocks = event.data["message"]["content"]
                text = "".join(each["text"] for each in blocks if each["type"] == "text") or text
            elif event.type == "turn/end":
                reason = event.data["reason"]
        return Result(self.session_id, text, reason["kind"], _failure(reason), self._events)

    def _own_events(self) -> Iterator[Event]:
        """Which turn took the prompt shows only after that turn has begun."""
        queued = taken = False
        held: list[Event] = []
        while not self._over:
            notice = self._next_notice()
            if "event" not in notice:
                if queued and notice["status"] == "idle":
                    # No step took the prompt: it was dropped, or its turn failed at the start.
                    yield from () if any(each.type == "user/message" for each in held) else held
                    return
                continue
            event = Event(*(notice["event"][key] for key in ("type", "seq", "time", "data")))
            if event.type == "agent/inbox/spliced":
                queued |= any(each["id"] == self._message_id for each in event.data["inserted"])
            if queued and event.type == "turn/start":
                held = [event]
            elif taken or held:
                held.append(event)
            taken |= event.type == "user/message" and event.data["id"] == self._message_id
            if taken:
                yield from held
                held = []

    def _next_notice(self) -> Json:
        left = None if self._deadline is None else max(self._deadline - time.monotonic(), 0)
        try:
            item = self._inbox.get(timeout=left)
        except Empty:
            message = f"the turn took more than {self._timeout} s, and was cancelled"
            raise HarnessTimeout(message) from None
        if isinstance(item, Exception):
            raise item
        return item

    def _finish(self) -> None:
        self._over = True
        self._runtime.unlisten(self._inbox)

    def _abandon(self) -> None:
        if not self._over:
            self._finish()
            with contextlib.suppress(HarnessError):
                self._runtime.call("session/cancel", sessionId=self.session_id)


def _failure(reason: Json) -> Failure | None:
    error = reason.get("error")
    return Failure(error["code"], error["message"]) if error else None

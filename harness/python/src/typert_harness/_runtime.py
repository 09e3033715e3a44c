"""JSON-RPC with the runtime. Both clients use it; they differ only in how they wait."""

import asyncio
import contextlib
import functools
import itertools
import logging
import threading
from collections.abc import Mapping, Sequence
from concurrent import futures
from concurrent.futures import Future
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ._callbacks import Callbacks, ToolFailed
from ._errors import HarnessTimeout, RpcError, RuntimeExited
from ._inbox import ApprovalFailed, Inbox, Item
from ._process import Process
from ._types import Json
from ._waiting import start_loop, until_done

logger = logging.getLogger("typert_harness")


class Request(NamedTuple):
    """A request that has been sent. Block on `result()`, or await `async_result()`."""

    method: str
    reply: Future[Json]
    timeout: float | None

    def result(self) -> Json:
        futures.wait([self.reply], self.timeout)
        return self._outcome()

    async def async_result(self) -> Json:
        await until_done(self.reply, self.timeout)
        return self._outcome()

    def _outcome(self) -> Json:
        if not self.reply.done():
            raise HarnessTimeout(f"no reply to {self.method} in {self.timeout} s")
        return self.reply.result()


class Runtime:
    """Safe to use from several threads. Callbacks run on `loop`, or else on a loop of its own."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        timeout: float | None,
        callbacks: Callbacks,
        loop: asyncio.AbstractEventLoop | None,
    ) -> None:
        self._timeout, self._callbacks, self._loop = timeout, callbacks, loop
        self._ids, self._lock = itertools.count(1), threading.Lock()
        self._replies: dict[int, Future[Json]] = {}
        # The runtime's requests that a callback is at work on.
        self._answers: dict[str, Future[Json | BaseException]] = {}
        # Weak, so that a turn which nobody holds does not collect its session's events for ever.
        self._inboxes: WeakKeyDictionary[Inbox, str] = WeakKeyDictionary()
        self._exited: Future[RuntimeExited] = Future()
        self.process = Process(command, env, self._receive, self._end)

    def request(self, method: str, **params: object) -> Request:
        """Sends a request without waiting, and leaves out params that are `None`."""
        given = {name: value for name, value in params.items() if value is not None}
        reply: Future[Json] = Future()
        with self._lock:
            if self._exited.done():
                exited = self._exited.result()
                reply.set_exception(RuntimeExited(exited.returncode, exited.stderr))
            else:
                number = next(self._ids)
                self.process.send({"id": number, "method": method, "params": given})
                self._replies[number] = reply
        return Request(method, reply, self._timeout)

    def listen(self, session_id: str) -> Inbox:
        inbox = Inbox()
        with self._lock:
            self._inboxes[inbox] = session_id
        return inbox

    def unlisten(self, inbox: Inbox) -> None:
        with self._lock:
            self._inboxes.pop(inbox, None)

    def _receive(self, message: Json) -> None:
        if "method" not in message:
            self._settle(message)
        elif "id" in message:
            self._start_answer(message)
        elif message["method"] == "tool/cancel":
            self._drop_answer(message["params"]["id"])
        elif session_id := (params := message["params"]).get("sessionId"):
            if "event" in params and params["event"]["type"] == "approval/decided":
                self._drop_answer(params["event"]["data"]["id"])
            self._deliver(session_id, params)

    def _settle(self, response: Json) -> None:
        if response["id"] is None:  # a line past the size limit, whose id was never read
            self._fail_replies(RpcError(**response["error"]))
            return
        with self._lock:
            reply = self._replies.pop(response["id"], None)
        if reply and "error" in response:
            reply.set_exception(RpcError(**response["error"]))
        elif reply:
            reply.set_result(response["result"])

    def _start_answer(self, request: Json) -> None:
        async def answer() -> Json | BaseException:
            try:
                return await self._callbacks.answer(request["method"], request["params"])
            except (Exception, SystemExit) as error:  # the latter would end the loop
                return error

        self._loop = self._loop or start_loop(until=self._exited)
        work = answer()
        try:
            self._answers[request["id"]] = done = asyncio.run_coroutine_threadsafe(work, self._loop)
        except RuntimeError as closed:  # the client's loop has ended, and it was never closed
            work.close()
            self._respond(request, closed)
        else:
            done.add_done_callback(functools.partial(self._finish_answer, request))

    def _finish_answer(self, request: Json, done: Future[Json | BaseException]) -> None:
        if self._answers.pop(request["id"], None):
            gave_up = ToolFailed("the call was cancelled")
            self._respond(
                request, gave_up if done.cancelled() else done.exception() or done.result()
            )

    def _drop_answer(self, id: str) -> None:
        if answer := self._answers.pop(id, None):
            with contextlib.suppress(RuntimeError):  # its loop has closed
                answer.cancel()

    def _respond(self, request: Json, outcome: Json | BaseException) -> None:
        response: Json = {"result": outcome}
        if isinstance(outcome, BaseException):
            is_for_model = isinstance(outcome, ToolFailed)
            message = str(outcome) if is_for_model else "the callback raised"
            response = {"error": {"code": -32603, "message": message}}
            failed = ApprovalFailed(request["id"], outcome)
            if not is_for_model and not self._deliver(request["params"]["sessionId"], failed):
                logger.error("a callback raised, and no turn waits for it", exc_info=outcome)
        self.process.send({"id": request["id"], **response}, errors="replace")

    def _deliver(self, session_id: str | None, item: Item) -> bool:
        with self._lock:
            inboxes = [it for it, wanted in self._inboxes.items() if session_id in (wanted, None)]
        for inbox in inboxes:
            inbox.put(item)
        return bool(inboxes)

    def _fail_replies(self, error: Exception) -> None:
        with self._lock:
            replies, self._replies = self._replies, {}
        for reply in replies.values():
            reply.set_exception(error)

    def _end(self, exited: RuntimeExited) -> None:
        for id in list(self._answers):
            self._drop_answer(id)
        with self._lock:
            self._exited.set_result(exited)
        self._fail_replies(exited)
        self._deliver(None, exited)

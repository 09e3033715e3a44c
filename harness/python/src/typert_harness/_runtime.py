"""The runtime as a child process, and JSON-RPC with it."""

import contextlib
import itertools
import json
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent import futures
from importlib import metadata
from queue import SimpleQueue
from typing import IO
from weakref import WeakKeyDictionary

from ._errors import HarnessError, HarnessTimeout, RpcError, RuntimeExited
from ._types import Json

STDERR_BYTES = 8192
EXIT_SECONDS = 10

Inbox = SimpleQueue[Json | Exception]


def bundled_executable() -> str:
    """The `harness` that this wheel installed, which may be off PATH."""
    with contextlib.suppress(metadata.PackageNotFoundError):
        for file in metadata.files("typert-harness") or []:
            if file.name == "harness":
                return str(file.locate())
    raise HarnessError("typert-harness was not installed from its wheel; pass executable=")


class Runtime:
    """Safe to use from several threads."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        timeout: float | None,
        on_request: Callable[[Json], Json],
    ) -> None:
        pipe = subprocess.PIPE
        # In its own session, so that Ctrl-C stops a turn and not the runtime. It exits when its
        # stdin closes, so it cannot outlive this process.
        self._process = subprocess.Popen(
            command, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        stdin, stdout, stderr = self._process.stdin, self._process.stdout, self._process.stderr
        assert stdin and stdout and stderr
        self._stdin, self._timeout, self._on_request = stdin, timeout, on_request
        self._ids = itertools.count(1)
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._replies: dict[int, futures.Future[Json]] = {}
        # Weak, so that a turn which nobody holds does not collect its session's events for ever.
        self._inboxes: WeakKeyDictionary[Inbox, str] = WeakKeyDictionary()
        self._exited: RuntimeExited | None = None
        self._stderr: deque[int] = deque(maxlen=STDERR_BYTES)
        self._stderr_reader = _start(lambda: self._read_stderr(stderr))
        self._reader = _start(lambda: self._read(stdout))

    def call(self, method: str, **params: object) -> Json:
        """Sends a request, leaving out params that are `None`, and waits for its result."""
        reply: futures.Future[Json] = futures.Future()
        with self._lock:
            if self._exited:
                raise RuntimeExited(self._exited.returncode, self._exited.stderr)
            number = next(self._ids)
            self._replies[number] = reply
        given = {name: value for name, value in params.items() if value is not None}
        self._send({"id": number, "method": method, "params": given})
        try:
            return reply.result(self._timeout)
        except futures.TimeoutError:
            raise HarnessTimeout(f"no reply to {method} in {self._timeout} s") from None

    def listen(self, session_id: str) -> Inbox:
        """Receives the params of the session's notifications, and any error that ends them."""
        inbox: Inbox = SimpleQueue()
        with self._lock:
            self._inboxes[inbox] = session_id
        return inbox

    def unlisten(self, inbox: Inbox) -> None:
        with self._lock:
            self._inboxes.pop(inbox, None)

    def stop(self) -> None:
        """Asks the runtime to close its open turns in their logs, and exit."""
        self._process.terminate()

    def wait(self) -> None:
        """Waits for the exit, and forces one that is overdue."""
        self._reader.join(EXIT_SECONDS)
        self._process.kill()
        self._reader.join()

    def _send(self, message: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode() + b"\n"
        # If the runtime has gone, the reader reports why.
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._stdin.write(line)
            self._stdin.flush()

    def _read(self, stdout: IO[bytes]) -> None:
        with stdout:
            for line in stdout:
                try:
                    message = json.loads(line)
                except ValueError:  # cut off by the runtime's death, or not a runtime at all
                    self._process.kill()
                    break
                self._receive(message)
        returncode = self._process.wait()
        self._stderr_reader.join(EXIT_SECONDS)
        with self._writing, contextlib.suppress(OSError):
            self._stdin.close()
        exited = RuntimeExited(returncode, bytes(self._stderr).decode(errors="replace"))
        with self._lock:
            self._exited = exited
        self._fail_replies(exited)
        self._deliver(None, exited)

    def _read_stderr(self, stderr: IO[bytes]) -> None:
        with stderr:
            while chunk := stderr.readline(STDERR_BYTES):
                self._stderr.extend(chunk)

    def _receive(self, message: Json) -> None:
        if "method" not in message:
            self._settle(message)
        elif "id" in message:
            _start(lambda: self._answer(message))
        elif session_id := message["params"].get("sessionId"):
            self._deliver(session_id, message["params"])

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

    def _answer(self, request: Json) -> None:
        try:
            response = {"result": self._on_request(request["params"])}
        except Exception as error:  # noqa: BLE001 (it is raised again in the turn that waits)
            self._deliver(request["params"]["sessionId"], error)
            response = {"error": {"code": -32603, "message": "the callback raised"}}
        self._send({"id": request["id"], **response})

    def _deliver(self, session_id: str | None, item: Json | Exception) -> None:
        with self._lock:
            for inbox, wanted in self._inboxes.items():
                if session_id in (wanted, None):
                    inbox.put(item)

    def _fail_replies(self, error: Exception) -> None:
        with self._lock:
            replies, self._replies = self._replies, {}
        for reply in replies.values():
            reply.set_exception(error)


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="typert-harness", daemon=True)
    thread.start()
    return thread

"""The harness and its sessions."""

import functools
import os
import uuid
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import get_args

from ._runtime import Runtime, bundled_executable
from ._turn import Turn
from ._types import Approval, ApprovalOutcome, Json, PermissionMode, Result, SessionInfo

StrPath = str | os.PathLike[str]
ApprovalHandler = Callable[[Approval], bool | ApprovalOutcome]


class Harness:
    """Starts a runtime. Close it, or use it in a `with` block.

    Args:
        cwd: The working folder of new sessions.
        model: The model's id.
        max_tokens: The most tokens in one answer.
        permission: Where the agent may write, in resumed sessions too.
        on_approval: Says whether a call may go beyond that or reach a host, on a thread of its
            own. Without it, none may.
        config: A `cordis.yml` in place of the built-in one.
        args: More arguments for `harness jsonrpc`, such as `["--auth", "none"]`.
        env: Variables to add to this process's, such as `DEEPSEEK_API_KEY`.
        executable: Another `harness` than the wheel's.
        request_timeout: Seconds to wait for a reply. Turns have timeouts of their own.
    """

    def __init__(
        self,
        *,
        cwd: StrPath = ".",
        model: str | None = None,
        max_tokens: int | None = None,
        permission: PermissionMode | None = None,
        on_approval: ApprovalHandler | None = None,
        config: StrPath | None = None,
        args: Sequence[StrPath] = (),
        env: Mapping[str, str] | None = None,
        executable: StrPath | None = None,
        request_timeout: float | None = 60,
    ) -> None:
        command = [executable or bundled_executable(), "jsonrpc", *args]
        for flag, value in (("--config", config), ("--permission", permission)):
            if value is not None:
                command.append(f"{flag}={os.fspath(value)}")
        self._runtime = Runtime(
            [os.fspath(word) for word in command],
            {**os.environ, **(env or {})},
            request_timeout,
            functools.partial(_decide, on_approval),
        )
        self._close = weakref.finalize(self, self._runtime.stop)
        try:
            self._runtime.call(
                "initialize",
                cwd=os.path.abspath(cwd),
                model=model,
                maxTokens=max_tokens,
                capabilities={"approvals": on_approval is not None},
            )
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Harness":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Aborts open turns, stops their commands and waits for the runtime to exit."""
        self._close()
        self._runtime.wait()

    def run(self, prompt: str, *, timeout: float | None = None) -> Result:
        """Runs one turn in a new session."""
        return self.session().run(prompt, timeout=timeout)

    def session(
        self, id: str | None = None, *, cwd: StrPath | None = None, model: str | None = None
    ) -> "Session":
        """A session, which its first prompt creates or resumes. `cwd` is for a new one."""
        id = f"session-{uuid.uuid4()}" if id is None else id
        return Session(self, id, None if cwd is None else os.path.abspath(cwd), model)

    def sessions(self) -> list[SessionInfo]:
        """The stored sessions, the most recently written first."""
        keys = ("sessionId", "title", "cwd", "parentSessionId", "createdAt", "updatedAt")
        listed = self._runtime.call("session/list")["sessions"]
        return [SessionInfo(*(each[key] for key in keys)) for each in listed]


class Session:
    """A conversation. Get one from `Harness.session`."""

    def __init__(self, harness: Harness, id: str, cwd: str | None, model: str | None) -> None:
        self.id = id
        self._harness, self._runtime = harness, harness._runtime
        self._cwd, self._model = cwd, model

    def run(self, prompt: str, *, timeout: float | None = None) -> Result:
        """Runs one turn to its end. After `timeout` seconds it is cancelled, and this raises."""
        return self.stream(prompt, timeout=timeout).result()

    def stream(self, prompt: str, *, timeout: float | None = None) -> Turn:
        """Queues a prompt, and gives its turn at once."""
        return Turn(self._runtime, self._params(prompt), timeout, owner=self._harness)

    def steer(self, text: str) -> None:
        """Adds words to the running turn, before its next step."""
        self._runtime.call("session/steer", **self._params(text))

    def cancel(self) -> None:
        """Aborts the running turn and drops the prompts that wait."""
        self._runtime.call("session/cancel", sessionId=self.id)

    def fork(self, id: str | None = None) -> "Session":
        """A new session that begins with this one's finished turns."""
        forked = self._runtime.call("session/fork", sessionId=self.id, newSessionId=id)
        return self._harness.session(forked["sessionId"], model=self._model)

    def close(self) -> None:
        """Stops its work and lets another process open it. A later prompt resumes it."""
        self._runtime.call("session/close", sessionId=self.id)

    def _params(self, text: str) -> Json:
        blocks = [{"type": "text", "text": text}]
        return {
            "sessionId": self.id,
            "contentBlocks": blocks,
            "cwd": self._cwd,
            "model": self._model,
        }


def _decide(on_approval: ApprovalHandler | None, request: Json) -> Json:
    approval = Approval(
        session_id=request["sessionId"],
        tool_name=request["toolName"],
        title=request["presentation"]["title"],
        reason=request["reason"],
        arguments=request["arguments"],
        host=request.get("host"),
    )
    answer = on_approval is not None and on_approval(approval)
    if isinstance(answer, str) and answer in get_args(ApprovalOutcome):
        return {"outcome": answer}
    # Being truthy is not enough: the word "no" and an unawaited coroutine are truthy too.
    return {"outcome": "allowed-once" if answer is True else "rejected"}

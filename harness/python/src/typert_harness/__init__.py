"""Run a coding agent from Python. Start with `Harness`."""

from ._client import Harness, Session
from ._errors import HarnessError, HarnessTimeout, RpcError, RuntimeExited
from ._turn import Turn
from ._types import Approval, ApprovalOutcome, Event, Failure, PermissionMode, Result, SessionInfo

__all__ = [
    "Approval",
    "ApprovalOutcome",
    "Event",
    "Failure",
    "Harness",
    "HarnessError",
    "HarnessTimeout",
    "PermissionMode",
    "Result",
    "RpcError",
    "RuntimeExited",
    "Session",
    "SessionInfo",
    "Turn",
]

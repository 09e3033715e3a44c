"""Run a coding agent from Python. Start with `Harness`, or `AsyncHarness` for asyncio."""

from ._async_client import AsyncHarness, AsyncSession, AsyncTurn
from ._client import Harness, Session, Turn
from ._errors import HarnessError, HarnessTimeout, RpcError, RuntimeExited
from ._types import (
    Approval,
    ApprovalOutcome,
    Event,
    Failure,
    Goal,
    Option,
    PermissionMode,
    Question,
    Result,
    SessionInfo,
    Usage,
)

__all__ = [
    "Approval",
    "ApprovalOutcome",
    "AsyncHarness",
    "AsyncSession",
    "AsyncTurn",
    "Event",
    "Failure",
    "Goal",
    "Harness",
    "HarnessError",
    "HarnessTimeout",
    "Option",
    "PermissionMode",
    "Question",
    "Result",
    "RpcError",
    "RuntimeExited",
    "Session",
    "SessionInfo",
    "Turn",
    "Usage",
]

"""Picks one prompt's events out of its session's, and sums them up."""

from ._types import Event, Failure, Goal, Json, Result, Usage

USAGE_EVENTS = ("assistant/message", "compaction/summary", "usage/added")
TOKENS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_tokens": "cacheReadTokens",
    "cache_write_tokens": "cacheWriteTokens",
    "reasoning_tokens": "reasoningTokens",
}


class Selection:
    """A prompt owns the turn that takes it, and the rounds of a goal that this turn starts.

    Other prompts can take their turns between those rounds.
    """

    def __init__(self, message_id: str) -> None:
        self.is_over = False
        self._message_id, self._is_queued = message_id, False
        self._goal_id: str | None = None  # set while it waits for that goal's rounds
        self._in_own_turn = self._has_run = False
        # Whose a turn is shows only after it has begun, so its first events are held back.
        self._held: list[Event] = []

    def take(self, notice: Json) -> list[Event]:
        """Gives the events that this notification shows to be the prompt's."""
        if "event" not in notice:
            self.is_over = self._is_queued and notice.get("status") == "idle"
            # No step took the prompt: it was dropped, or its turn failed at the start.
            failed = not self._has_run and all(it.type != "user/message" for it in self._held)
            return self._held if self.is_over and failed else []
        event = Event(*(notice["event"][key] for key in ("type", "seq", "time", "data")))
        if event.type == "agent/inbox/spliced":
            self._is_queued |= any(it["id"] == self._message_id for it in event.data["inserted"])
        own = self._select(event)
        if event.type == "goal/change" and own:
            self._follow_goal(event.data)
        elif event.type == "turn/end" and self._in_own_turn:
            self._in_own_turn = False
            # A round that came too late for its goal ends `blocked`, and another may follow.
            if event.data["reason"]["kind"] not in ("completed", "blocked"):
                self._goal_id = None
        self.is_over = self._has_run and not self._in_own_turn and self._goal_id is None
        return own

    def _select(self, event: Event) -> list[Event]:
        if self._in_own_turn or (self._goal_id and event.type == "goal/change"):
            return [event]
        if self._is_queued and event.type == "turn/start":
            self._held = [event]
        elif self._held and event.type != "assistant/chunk":
            self._held.append(event)
        if event.type != "user/message" or not self._starts_own_turn(event.data):
            return []
        self._in_own_turn = self._has_run = True
        held, self._held = self._held, []
        return held

    def _starts_own_turn(self, message: Json) -> bool:
        is_round = self._goal_id is not None and message["source"].get("goalId") == self._goal_id
        return bool(is_round or message["id"] == self._message_id)

    def _follow_goal(self, change: Json) -> None:
        goal = change.get("goal")
        if goal is None or goal["phase"] != "active":
            self._goal_id = None
        elif change["operation"] in ("create", "resume"):
            self._goal_id = goal["id"]


def summarize(session_id: str, events: list[Event], was_stopped: bool) -> Result:
    aborted: Json = {"kind": "aborted"}
    text, reason, goal = "", aborted, None
    for event in events:
        if event.type == "assistant/message":
            blocks = event.data["message"]["content"]
            text = "".join(each["text"] for each in blocks if each["type"] == "text") or text
        elif event.type == "turn/end":
            reason = event.data["reason"]
        elif event.type == "goal/change":
            goal = _goal(event.data.get("goal"))
    reason = aborted if was_stopped else reason
    error = _failure(reason.get("error"))
    return Result(session_id, text, reason["kind"], error, events, _usage(events), goal)


def _usage(events: list[Event]) -> Usage:
    parts = [it.data["usage"] for it in events if it.type in USAGE_EVENTS and it.data.get("usage")]
    tokens = {name: sum(part.get(key, 0) for part in parts) for name, key in TOKENS.items()}
    costs = [part["cost"] for part in parts if "cost" in part]
    return Usage(**tokens, cost=sum(costs) if costs else None)


def _goal(goal: Json | None) -> Goal | None:
    if goal is None:
        return None
    return Goal(goal["objective"], goal["phase"], _failure(goal.get("blockedReason")))


def _failure(error: Json | None) -> Failure | None:
    return Failure(error["code"], error["message"]) if error else None

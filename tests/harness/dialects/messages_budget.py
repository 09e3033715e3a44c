"""Anthropic's Messages with an older model, which thinks only when it is given a budget."""

from scripted_model import Json, Reply

from .messages import THINKING, Anthropic, turns


class AnthropicBudget(Anthropic):
    model = "claude-haiku-4-5"
    thinking_types = ("enabled", "disabled")
    default_display = "summarized"
    max_output = 64_000

    def check_thinking(self, body: Json) -> None:
        if "effort" in body.get("output_config", {}):
            self.refuse("This model does not support the effort parameter.")
        if not self.thinks(body):
            return
        budget = body["thinking"]["budget_tokens"]
        if budget < 1024:
            self.refuse("thinking.enabled.budget_tokens: Input should be at least 1024")
        if budget >= body["max_tokens"]:
            self.refuse("`max_tokens` must be greater than `thinking.budget_tokens`.")
        if (loop := _tool_loop(body)) and (found := loop[0]["content"][0]["type"]) not in THINKING:
            self.refuse(
                f"Expected `thinking` or `redacted_thinking`, but found `{found}`. When "
                "`thinking` is enabled, a final `assistant` message must start with a thinking "
                "block."
            )

    def thinks(self, body: Json) -> bool:
        return bool(body.get("thinking", {}).get("type") == "enabled")

    def thought(self, reply: Reply, body: Json) -> str:
        """With a budget, every turn opens with a thought."""
        opening = "Let me see." if self.thinks(body) and not _tool_loop(body) else ""
        return super().thought(reply, body) or opening


def _tool_loop(body: Json) -> list[Json]:
    """The messages of the assistant's unfinished turn, which goes on while results come back."""
    messages = turns(body)
    start = len(messages)
    while start > 1 and messages[start - 1]["content"][0]["type"] == "tool_result":
        start -= 2
    return messages[start:]

"""Strict mocks of model services. Each refuses what its service is known to refuse.

They are written from the providers' docs, their SDKs' types and published error reports, and not
from the harness's code, so that they check it independently. They take a `ScriptedModel`'s replies.

    with Anthropic() as service:
        service.script(bash("ls"), say("Done."))
        harness.run(*service.select(harness), "List the files")
        assert service.refused == []
"""

from .chat import OpenAIChat
from .chat_variants import VLLM, DeepSeek, Gemini, Ollama, OpenRouter
from .messages import Anthropic
from .messages_budget import AnthropicBudget
from .responses import Azure, OpenAIResponses
from .service import Service

DIALECTS: list[type[Service]] = [DeepSeek, OpenAIChat, OpenAIResponses, Anthropic]
SERVICES = [*DIALECTS, AnthropicBudget, Azure, Gemini, OpenRouter, Ollama, VLLM]

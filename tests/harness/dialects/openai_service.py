"""The key, errors and limits that OpenAI's two dialects share."""

import re
from typing import Any, NoReturn

from scripted_model import Json

from .sdk_types import Mismatch
from .service import Service

SERVER_ERROR = "The server had an error while processing your request. Sorry about that!"


class OpenAIService(Service):
    provider = "openai"
    key_variable: str | None = "OPENAI_API_KEY"

    def error(self, message: str, status: int = 400, **fields: Any) -> Any:
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
        if status == 429:
            error |= {"type": "requests", "code": "rate_limit_exceeded"}
        return {"error": error | fields}

    def check_headers(self, headers: dict[str, str]) -> None:
        if self.key_variable and headers.get("authorization") != f"Bearer {self.key}":
            self.refuse("Incorrect API key provided.", 401, code="invalid_api_key")

    def refuse_mismatch(self, mismatch: Mismatch) -> NoReturn:
        param = "".join(f"[{it}]" if isinstance(it, int) else f".{it}" for it in mismatch.path)[1:]
        message, code = {
            "unknown": ("Unknown parameter:", "unknown_parameter"),
            "missing": ("Missing required parameter:", "missing_required_parameter"),
            "invalid": ("Invalid value for", "invalid_value"),
        }[mismatch.kind]
        self.refuse(f"{message} '{param}'.", param=param, code=code)

    def check_length(self, param: str, text: str, limit: int) -> None:
        if not text:
            self.refuse(f"Invalid '{param}': empty string.", param=param, code="empty_string")
        if len(text) > limit:
            self.refuse(
                f"Invalid '{param}': string too long. Expected a string with maximum length "
                f"{limit}, but got a string with length {len(text)} instead.",
                param=param,
                code="string_above_max_length",
            )

    def check_name(self, param: str, name: str) -> None:
        self.check_length(param, name, 64)
        if not re.fullmatch(pattern := "^[a-zA-Z0-9_-]+$", name):
            self.refuse(
                f"Invalid '{param}': string does not match pattern. Expected a string that "
                f"matches the pattern '{pattern}'.",
                param=param,
                code="invalid_value",
            )

    def check_cache_key(self, body: Json) -> None:
        if (key := body.get("prompt_cache_key")) is not None:
            self.check_length("prompt_cache_key", key, 64)

    def refuse_image(self) -> NoReturn:
        self.refuse("You uploaded an unsupported image.", code="invalid_image_format")

//! What a dialect needs to know of one model, beside the request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default)]
pub(in crate::llm) struct Options {
    /// Names the dialect, endpoint and model. Signatures go back only to the one that gave them.
    pub(in crate::llm) issuer: String,
    pub(in crate::llm) reasoning: Reasoning,
    pub(in crate::llm) cache_retention: CacheRetention,
    pub(in crate::llm) compat: Compat,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::llm) enum Reasoning {
    /// The model cannot reason, so no field about it may be sent.
    Unsupported,
    /// Nobody chose, so the server's default holds.
    #[default]
    Default,
    /// `effort` is the server's word for it, such as `none`, if it has one.
    Off { effort: Option<String> },
    /// A server takes either the word or the number.
    On { effort: String, budget_tokens: u64 },
}

/// How long a provider that has to be asked should cache a request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(in crate::llm) enum CacheRetention {
    None,
    #[default]
    Short,
    Long,
}

/// Where a server departs from its dialect's own service.
#[derive(Debug, Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::llm) struct Compat {
    /// Chat: the name of the limit on an answer; `max_completion_tokens` if unset.
    pub(in crate::llm) max_tokens_field: Option<MaxTokensField>,
    /// Chat: how reasoning is switched; `openai` if unset.
    pub(in crate::llm) thinking_format: Option<ThinkingFormat>,
    /// Chat: whether `reasoning_effort` may be sent; true if unset.
    pub(in crate::llm) supports_reasoning_effort: Option<bool>,
    /// Chat: whether a reasoning model's system prompt has the role `developer`; true if unset.
    pub(in crate::llm) supports_developer_role: Option<bool>,
    /// Chat: whether `stream_options` may be sent; true if unset.
    pub(in crate::llm) supports_usage_in_streaming: Option<bool>,
    /// Chat: whether `store: false` may be sent; false if unset.
    pub(in crate::llm) supports_store: Option<bool>,
    /// Chat: `anthropic` marks what to cache, for Claude behind a gateway.
    pub(in crate::llm) cache_control_format: Option<CacheControlFormat>,
    /// Chat: whether the template refuses two user messages in a row, or one after a tool's.
    pub(in crate::llm) requires_alternating_roles: Option<bool>,
    /// Chat: whether a call with no thought signature is refused, as by Gemini.
    pub(in crate::llm) requires_thought_signature: Option<bool>,
    /// Chat and Responses: whether `prompt_cache_key` may be sent; false if unset.
    pub(in crate::llm) supports_prompt_cache_key: Option<bool>,
    /// Messages: whether the model takes an effort in place of a budget of tokens; false if unset.
    pub(in crate::llm) force_adaptive_thinking: Option<bool>,
}

impl Compat {
    /// Takes from `other` what this leaves unset.
    pub(in crate::llm) fn or(self, other: Self) -> Self {
        Self {
            max_tokens_field: self.max_tokens_field.or(other.max_tokens_field),
            thinking_format: self.thinking_format.or(other.thinking_format),
            supports_reasoning_effort: self
                .supports_reasoning_effort
                .or(other.supports_reasoning_effort),
            supports_developer_role: self.supports_developer_role.or(other.supports_developer_role),
            supports_usage_in_streaming: self
                .supports_usage_in_streaming
                .or(other.supports_usage_in_streaming),
            supports_store: self.supports_store.or(other.supports_store),
            cache_control_format: self.cache_control_format.or(other.cache_control_format),
            requires_alternating_roles: self
                .requires_alternating_roles
                .or(other.requires_alternating_roles),
            requires_thought_signature: self
                .requires_thought_signature
                .or(other.requires_thought_signature),
            supports_prompt_cache_key: self
                .supports_prompt_cache_key
                .or(other.supports_prompt_cache_key),
            force_adaptive_thinking: self.force_adaptive_thinking.or(other.force_adaptive_thinking),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(in crate::llm) enum MaxTokensField {
    MaxCompletionTokens,
    MaxTokens,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(in crate::llm) enum ThinkingFormat {
    /// `reasoning_effort`
    Openai,
    /// `thinking` too, and `reasoning_content` on every earlier answer
    #[serde(alias = "zai", alias = "ant-ling")]
    Deepseek,
    /// `reasoning: {effort}`
    Openrouter,
    /// `enable_thinking`
    Qwen,
    /// `chat_template_kwargs: {enable_thinking}`, beside `reasoning_effort`
    QwenChatTemplate,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(in crate::llm) enum CacheControlFormat {
    Anthropic,
}

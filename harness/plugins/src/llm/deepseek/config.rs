//! The keys of the `llm-deepseek` row.

use std::num::NonZeroU64;

use harness_kernel::model::{ModelInfo, RetryPolicy};
use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) const DEEPSEEK_HOST: &str = "api.deepseek.com";
pub(super) const DEFAULT_MODEL: &str = "deepseek-v4-flash";
/// DeepSeek's newer name for the default model.
pub(super) const SUCCESSOR_MODEL: &str = "deepseek-flash";
const DEFAULT_WINDOW: NonZeroU64 = positive!(1_000_000);

/// The config of [`DeepSeek`](super::DeepSeek).
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// What `/chat/completions` is added to. Else `$DEEPSEEK_BASE_URL`, else DeepSeek's own.
    #[serde(rename = "baseURL")]
    base_url: Option<String>,
    /// `none` sends no key, for a local server.
    pub(super) auth: Auth,
    /// The environment variable that holds the key.
    pub(super) api_key_env: String,
    /// The model of a session that names none.
    pub(super) model: String,
    /// Whether the model reasons before it answers.
    thinking: Thinking,
    /// How hard it reasons.
    reasoning_effort: Effort,
    /// The most tokens in one answer.
    max_tokens: NonZeroU64,
    /// The window of every model, whatever `models` says.
    context_window: Option<NonZeroU64>,
    /// The window of a model that `models` does not list.
    default_context_window: NonZeroU64,
    /// The limits of particular models. Any other id works too.
    models: Vec<Listed>,
    /// How long the server may stay silent.
    pub(super) stream_idle_timeout_ms: NonZeroU64,
    /// Which failures to try again, and when.
    pub(super) retry_policy: RetryPolicy,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Auth {
    Bearer,
    None,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Thinking {
    Enabled,
    Disabled,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Effort {
    Off,
    Low,
    High,
    Max,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Listed {
    /// The model's id.
    id: String,
    /// Its window, in tokens.
    context_window: Option<NonZeroU64>,
    /// The most tokens in one of its answers.
    max_tokens: Option<NonZeroU64>,
}

impl Default for Config {
    fn default() -> Self {
        let listed = |id: &str| Listed {
            id: id.into(),
            context_window: Some(DEFAULT_WINDOW),
            max_tokens: None,
        };
        Self {
            base_url: None,
            auth: Auth::Bearer,
            api_key_env: "DEEPSEEK_API_KEY".into(),
            model: DEFAULT_MODEL.into(),
            thinking: Thinking::Enabled,
            reasoning_effort: Effort::High,
            max_tokens: positive!(256_000),
            context_window: None,
            default_context_window: DEFAULT_WINDOW,
            models: vec![listed(DEFAULT_MODEL), listed(SUCCESSOR_MODEL), listed("deepseek-v4-pro")],
            stream_idle_timeout_ms: positive!(300_000),
            retry_policy: RetryPolicy::default(),
        }
    }
}

impl Config {
    /// The default first.
    pub(super) fn model_ids(&self) -> Vec<String> {
        let others = self.models.iter().map(|listed| &listed.id).filter(|id| **id != self.model);
        [&self.model].into_iter().chain(others).cloned().collect()
    }

    pub(super) fn info(&self, model: &str) -> ModelInfo {
        let listed = self.models.iter().find(|listed| listed.id == model);
        let window = self.context_window.or(listed.and_then(|listed| listed.context_window));
        ModelInfo {
            context_window: window.unwrap_or(self.default_context_window).get(),
            max_tokens: listed.and_then(|it| it.max_tokens).unwrap_or(self.max_tokens).get(),
            reasoning_effort: Some(self.effort().unwrap_or("off").to_owned()),
        }
    }

    /// The window, if it is the user's word. Our default says nothing of another's server.
    pub(super) fn stated_window(&self, model: &str) -> Option<u64> {
        let window = self.info(model).context_window;
        (self.context_window.is_some() || window != DEFAULT_WINDOW.get()).then_some(window)
    }

    /// `None` when thinking is off.
    pub(super) fn effort(&self) -> Option<&'static str> {
        match (self.thinking, self.reasoning_effort) {
            (Thinking::Disabled, _) | (_, Effort::Off) => None,
            (_, Effort::Low) => Some("low"),
            (_, Effort::High) => Some("high"),
            (_, Effort::Max) => Some("max"),
        }
    }

    pub(super) fn endpoint(&self) -> anyhow::Result<Url> {
        let from_environment =
            std::env::var("DEEPSEEK_BASE_URL").ok().filter(|url| !url.trim().is_empty());
        let base = self.base_url.clone().or(from_environment);
        let mut url = Url::parse(base.as_deref().unwrap_or(&format!("https://{DEEPSEEK_HOST}")))
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                let source = if self.base_url.is_some() { "baseURL" } else { "DEEPSEEK_BASE_URL" };
                anyhow::anyhow!("{source} must look like http://HOST:PORT/v1 or https://HOST")
            })?;
        url.set_path(&format!("{}/chat/completions", url.path().trim_end_matches('/')));
        Ok(url)
    }
}

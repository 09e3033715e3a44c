//! The model adapter for DeepSeek, and for any server with OpenAI's chat-completions API.

mod answer;
mod failure;
mod request;

use std::num::NonZeroU64;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::ensure;
use cordis::{Context, Plugin};
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use harness_kernel::{Delta, Failure, Model, ModelInfo, ModelRequest, RetryPolicy};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, Response, Url};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_MODEL: &str = "deepseek-v4-flash";
/// DSH's name for it, by which a gateway can keep a session on the server that has its cache.
const SESSION_HEADER: &str = "x-deepseek-harness-session-id";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// The `llm-deepseek` plugin.
pub(crate) struct DeepSeek;

/// The config of [`DeepSeek`].
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// What `/chat/completions` is added to. Else `$DEEPSEEK_BASE_URL`, else DeepSeek's own.
    #[serde(rename = "baseURL")]
    base_url: Option<String>,
    /// `none` sends no key, for a local server.
    auth: Auth,
    /// The environment variable that holds the key.
    api_key_env: String,
    /// The model of a session that names none.
    model: String,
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
    stream_idle_timeout_ms: NonZeroU64,
    /// Which failures to try again, and when.
    retry_policy: RetryPolicy,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Auth {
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
        let window = positive!(1_000_000);
        let listed =
            |id: &str| Listed { id: id.into(), context_window: Some(window), max_tokens: None };
        Self {
            base_url: None,
            auth: Auth::Bearer,
            api_key_env: "DEEPSEEK_API_KEY".into(),
            model: DEFAULT_MODEL.into(),
            thinking: Thinking::Enabled,
            reasoning_effort: Effort::High,
            max_tokens: positive!(256_000),
            context_window: None,
            default_context_window: window,
            models: vec![listed(DEFAULT_MODEL), listed("deepseek-v4-pro")],
            stream_idle_timeout_ms: positive!(300_000),
            retry_policy: RetryPolicy::default(),
        }
    }
}

impl Config {
    /// `None` when thinking is off.
    fn effort(&self) -> Option<&'static str> {
        match (self.thinking, self.reasoning_effort) {
            (Thinking::Disabled, _) | (_, Effort::Off) => None,
            (_, Effort::Low) => Some("low"),
            (_, Effort::High) => Some("high"),
            (_, Effort::Max) => Some("max"),
        }
    }

    fn endpoint(&self) -> anyhow::Result<Url> {
        let from_environment =
            std::env::var("DEEPSEEK_BASE_URL").ok().filter(|url| !url.trim().is_empty());
        let base = self.base_url.clone().or(from_environment);
        let mut url = Url::parse(base.as_deref().unwrap_or("https://api.deepseek.com"))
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

impl Plugin for DeepSeek {
    const NAME: &'static str = "llm-deepseek";
    const ABOUT: &'static str = "Reaches DeepSeek's models, or any OpenAI-compatible server.";
    const IGNORED_KEYS: &'static [&'static str] =
        &["maxRequestImageBytes", "models.description", "models.inputModalities", "models.name"];
    type Config = Config;

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        ensure!(!config.api_key_env.is_empty(), "apiKeyEnv must name an environment variable");
        ctx.contribute(Arc::new(crate::secrets::SecretVariable(config.api_key_env.clone())));
        let server = Server { url: config.endpoint()?, config, client: OnceLock::new() };
        ctx.contribute::<dyn Model>(Arc::new(Adapter(Arc::new(server))));
        Ok(())
    }
}

struct Adapter(Arc<Server>);

impl Model for Adapter {
    fn provider(&self) -> &str {
        "deepseek-official"
    }

    fn default_model(&self) -> &str {
        &self.0.config.model
    }

    fn models(&self) -> Vec<String> {
        let Config { model, models, .. } = &self.0.config;
        let others = models.iter().map(|listed| &listed.id).filter(|id| *id != model);
        [model].into_iter().chain(others).cloned().collect()
    }

    fn problem(&self) -> Option<String> {
        self.0.key().err().map(|failure| failure.message)
    }

    fn info(&self, model: &str) -> ModelInfo {
        let config = &self.0.config;
        let listed = config.models.iter().find(|listed| listed.id == model);
        let window = config.context_window.or(listed.and_then(|listed| listed.context_window));
        ModelInfo {
            context_window: window.unwrap_or(config.default_context_window).get(),
            max_tokens: listed
                .and_then(|listed| listed.max_tokens)
                .unwrap_or(config.max_tokens)
                .get(),
            reasoning_effort: Some(config.effort().unwrap_or("off").to_owned()),
        }
    }

    fn retry_policy(&self) -> RetryPolicy {
        self.0.config.retry_policy.clone()
    }

    fn stream(&self, request: ModelRequest) -> BoxStream<'static, Result<Delta, Failure>> {
        let server = Arc::clone(&self.0);
        let deltas = async move { answer::deltas(server.post(request).await?).await };
        let secret = self.0.key().ok().flatten();
        stream::once(deltas)
            .try_flatten()
            .map_err(move |it| failure::redact(it, secret.as_deref()))
            .boxed()
    }
}

struct Server {
    config: Config,
    url: Url,
    /// Built on first use: loading the system's certificates takes longer than the whole boot.
    client: OnceLock<Result<Client, Failure>>,
}

impl Server {
    async fn post(&self, request: ModelRequest) -> Result<Response, Failure> {
        let key = self.key()?;
        let client =
            self.client.get_or_init(|| self.build_client()).as_ref().map_err(Failure::clone)?;
        let mut post = client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "text/event-stream")
            .header(SESSION_HEADER, request.session.escaped())
            .body(request::body(&request, self.config.effort()));
        if let Some(key) = key {
            post = post.bearer_auth(key);
        }
        let response = post.send().await.map_err(failure::of_transport)?;
        if !response.status().is_success() {
            return Err(failure::of_response(response).await);
        }
        Ok(response)
    }

    fn key(&self) -> Result<Option<String>, Failure> {
        if self.config.auth == Auth::None {
            return Ok(None);
        }
        let variable = &self.config.api_key_env;
        let value = std::env::var_os(variable).unwrap_or_default();
        let value = value.to_string_lossy();
        let key = value.trim_start_matches('\u{feff}').trim();
        if key.is_empty() {
            let message = format!(
                "no API key: set {variable}. For a local server that needs none, pass \
                 `--base-url http://127.0.0.1:8080/v1 --auth none`, or set `baseURL` and \
                 `auth: none` on the llm-deepseek row"
            );
            return Err(Failure::new("MISSING_CREDENTIAL", message));
        }
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            let message =
                format!("{variable} holds a space, a line break or a character outside ASCII");
            return Err(Failure::new("INVALID_CREDENTIAL", message));
        }
        Ok(Some(key.to_owned()))
    }

    fn build_client(&self) -> Result<Client, Failure> {
        // This fails only if the program has chosen a provider already.
        #[expect(
            deprecated,
            reason = "it lacks post-quantum key exchange, but is small and builds anywhere"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder()
            .user_agent(concat!("typert-harness/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(Duration::from_millis(self.config.stream_idle_timeout_ms.get()));
        if self.url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        if matches!(self.url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            builder = builder.no_proxy();
        }
        builder.build().map_err(failure::of_transport)
    }
}

//! One endpoint: the requests that go to it, and what they teach of its limits.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::{Stream, TryStreamExt};
use harness_kernel::model::{Delta, Failure, ModelInfo, ModelRequest};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, Method, RequestBuilder, Response, Url};

use super::config::{Auth, Config, DEEPSEEK_HOST, DEFAULT_MODEL, SUCCESSOR_MODEL};
use super::probe::{Probed, probe};
use super::truncation::MIN_REPORTED_TOKENS;
use super::window::{Windows, advise};
use crate::llm::dialect::{Api, Compat, MaxTokensField, Options, Reasoning, ThinkingFormat};
use crate::llm::failure;

/// DSH's name for it, by which a gateway can keep a session on the server that has its cache.
const SESSION_HEADER: &str = "x-deepseek-harness-session-id";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Server {
    pub(super) config: Config,
    url: Url,
    /// Built on first use: loading the system's certificates takes longer than the whole boot.
    client: OnceLock<Result<Client, Failure>>,
    windows: Windows,
}

impl Server {
    pub(super) fn new(config: Config) -> anyhow::Result<Self> {
        Ok(Self {
            url: config.endpoint()?,
            config,
            client: OnceLock::new(),
            windows: Windows::default(),
        })
    }

    pub(super) fn info(&self, model: &str) -> ModelInfo {
        let mut info = self.config.info(model);
        info.context_window =
            info.context_window.min(self.windows.learned(model).unwrap_or(u64::MAX));
        info
    }

    /// DeepSeek's own windows are known, and it cuts no request.
    fn is_custom(&self) -> bool {
        self.url.host_str() != Some(DEEPSEEK_HOST)
    }

    pub(super) async fn discover(&self, model: &str) {
        let probe = async {
            match self.requests() {
                Ok(start) => probe(&self.url, model, |url| start(Method::GET, url)).await,
                Err(_) => Probed::NotYet,
            }
        };
        if self.is_custom() {
            self.windows.refresh(model, probe).await;
        }
    }

    pub(super) async fn answer(
        self: Arc<Self>,
        mut request: ModelRequest,
    ) -> Result<impl Stream<Item = Result<Delta, Failure>>, Failure> {
        let response = match self.post(&request).await {
            Err(failure) if self.lower_max_tokens(&mut request, &failure) => {
                self.post(&request).await
            }
            response => response,
        };
        let (mut reported, mut request) = (0, Some(request));
        Ok(Api::OpenaiCompletions.deltas(response?, &self.options()).await?.and_then(
            move |delta| {
                // With no uncached input, the server has left its cached tokens out of its total.
                if let Delta::Usage(usage) = &delta
                    && usage.input_tokens > 0
                {
                    reported = usage.all_input();
                }
                let finished = request.take_if(|_| matches!(delta, Delta::Finish(_)));
                let finished = finished.map(|request| (Arc::clone(&self), request));
                async move {
                    if let Some((server, request)) = finished {
                        Box::pin(server.check_all_was_read(&request, reported)).await?;
                    }
                    Ok(delta)
                }
            },
        ))
    }

    /// Cures a refusal that only the room for the answer caused, and says whether it was one.
    fn lower_max_tokens(&self, request: &mut ModelRequest, failure: &Failure) -> bool {
        if failure.code != Failure::CONTEXT_WINDOW_EXCEEDED
            || !failure::counts_the_answer(failure)
            || !self.windows.learn_from(&request.model, failure)
        {
            return false;
        }
        let mut info = self.info(&request.model);
        info.max_tokens = request.max_tokens;
        request.max_tokens = info.answer_room(0, request.estimated_tokens());
        (info.context_window / 8..info.max_tokens).contains(&request.max_tokens)
    }

    async fn check_all_was_read(
        &self,
        request: &ModelRequest,
        reported: u64,
    ) -> Result<(), Failure> {
        if !self.is_custom() || reported < MIN_REPORTED_TOKENS {
            return Ok(());
        }
        self.discover(&request.model).await;
        self.windows.check(request, reported, self.config.stated_window(&request.model))
    }

    /// Learns what a failure teaches, and adds what the user can do about it.
    pub(super) fn explain(&self, model: &str, failure: Failure) -> Failure {
        let mut failure = failure::redact(failure, self.key().ok().flatten().as_deref());
        if failure.code == Failure::CONTEXT_WINDOW_EXCEEDED {
            self.windows.learn_from(model, &failure);
            return if self.is_custom() { advise(failure) } else { failure };
        }
        if failure.code == Failure::CONTENT_FILTER {
            failure.message.push_str("; later requests leave this turn out");
        }
        if model == DEFAULT_MODEL && failure::is_about_the_model(&failure) {
            let advice =
                format!("; pass --model with another id, such as DeepSeek's {SUCCESSOR_MODEL}");
            failure.message.push_str(&advice);
        }
        failure
    }

    fn options(&self) -> Options {
        let on = |effort: &str| Reasoning::On { effort: effort.into(), budget_tokens: 0 };
        let compat = Compat {
            max_tokens_field: Some(MaxTokensField::MaxTokens),
            thinking_format: Some(ThinkingFormat::Deepseek),
            supports_developer_role: Some(false),
            ..Compat::default()
        };
        let reasoning = self.config.effort().map_or(Reasoning::Off { effort: None }, on);
        Options { reasoning, compat, ..Options::default() }
    }

    async fn post(&self, request: &ModelRequest) -> Result<Response, Failure> {
        let post = self.requests()?(Method::POST, self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "text/event-stream")
            .header(SESSION_HEADER, request.session.escaped())
            .body(Api::OpenaiCompletions.body(request, &self.options()));
        let response = post.send().await.map_err(failure::of_transport)?;
        if !response.status().is_success() {
            return Err(failure::of_response(response).await);
        }
        Ok(response)
    }

    /// What starts a request with the key.
    fn requests(&self) -> Result<impl Fn(Method, Url) -> RequestBuilder, Failure> {
        let key = self.key()?;
        let client = self.client.get_or_init(|| self.build_client()).clone()?;
        Ok(move |method, url| match &key {
            Some(key) => client.request(method, url).bearer_auth(key),
            None => client.request(method, url),
        })
    }

    pub(super) fn key(&self) -> Result<Option<String>, Failure> {
        if self.config.auth == Auth::None {
            return Ok(None);
        }
        let variable = &self.config.api_key_env;
        let value = std::env::var_os(variable).unwrap_or_default();
        let value = value.to_string_lossy();
        let key = cordis::strip_bom(&*value).trim();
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

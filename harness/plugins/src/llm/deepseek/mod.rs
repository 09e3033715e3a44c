//! The model adapter for DeepSeek, and for servers that take its chat-completions requests.

mod config;
mod probe;
mod server;
mod truncation;
mod window;

use std::sync::Arc;

use anyhow::ensure;
use cordis::{Context, Plugin};
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use harness_kernel::model::{Delta, Failure, Model, ModelInfo, ModelRequest, RetryPolicy};

use self::config::Config;
use self::server::Server;
use super::failure;

/// The `llm-deepseek` plugin.
pub(crate) struct DeepSeek;

impl Plugin for DeepSeek {
    const NAME: &'static str = "llm-deepseek";
    const ABOUT: &'static str = "Reaches DeepSeek's models, or a local server with the same API.";
    const IGNORED_KEYS: &'static [&'static str] =
        &["maxRequestImageBytes", "models.description", "models.inputModalities", "models.name"];
    type Config = Config;

    fn check(config: &Config) -> anyhow::Result<()> {
        ensure!(!config.api_key_env.is_empty(), "apiKeyEnv must name an environment variable");
        config.endpoint()?;
        Ok(())
    }

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        ctx.contribute(Arc::new(crate::secrets::SecretVariable(config.api_key_env.clone())));
        ctx.contribute::<dyn Model>(Arc::new(Adapter(Arc::new(Server::new(config)?))));
        Ok(())
    }
}

struct Adapter(Arc<Server>);

impl Model for Adapter {
    fn provider(&self) -> &str {
        "deepseek-official"
    }

    fn default_model(&self) -> String {
        self.0.config.model.clone()
    }

    fn models(&self) -> Vec<String> {
        self.0.config.model_ids()
    }

    fn problem(&self) -> Option<String> {
        self.0.key().err().map(|failure| failure.message)
    }

    fn discover(&self, model: &str) -> BoxFuture<'static, ()> {
        let (server, model) = (Arc::clone(&self.0), model.to_owned());
        Box::pin(async move { server.discover(&model).await })
    }

    fn info(&self, model: &str) -> ModelInfo {
        self.0.info(model)
    }

    fn is_refusal(&self, failure: &Failure) -> bool {
        failure::is_refusal(failure)
    }

    fn retry_policy(&self) -> RetryPolicy {
        self.0.config.retry_policy.clone()
    }

    fn stream(&self, request: ModelRequest) -> BoxStream<'static, Result<Delta, Failure>> {
        let (server, model) = (Arc::clone(&self.0), request.model.clone());
        stream::once(Arc::clone(&server).answer(request))
            .try_flatten()
            .map_err(move |failure| server.explain(&model, failure))
            .boxed()
    }
}

//! The `harness` command with a faulty plugin, for the test that a panic restores the terminal.
//!
//! Its provider panics once the working folder has a file named `panic`. The terminal face asks
//! the provider for its limits in every frame, so the panic is in the middle of drawing.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use harness::cordis::{Context, NoConfig, Plugin};
use harness::kernel::{Delta, Failure, Model, ModelInfo, ModelRequest};

fn main() -> ExitCode {
    harness::Program::new().mount::<Panicking>().run()
}

struct Panicking;

impl Plugin for Panicking {
    const NAME: &str = "llm-panicking";
    const ABOUT: &str = "Adds a provider that panics.";
    type Config = NoConfig;

    async fn mount(ctx: Context, _: NoConfig) -> anyhow::Result<()> {
        ctx.contribute::<dyn Model>(Arc::new(Self));
        Ok(())
    }
}

impl Model for Panicking {
    fn provider(&self) -> &str {
        "panicking"
    }

    fn default_model(&self) -> String {
        "any".into()
    }

    fn info(&self, _model: &str) -> ModelInfo {
        assert!(!Path::new("panic").exists(), "the test asked for it");
        ModelInfo { context_window: 100_000, max_tokens: 1000, reasoning_effort: None }
    }

    fn stream(&self, _request: ModelRequest) -> BoxStream<'static, Result<Delta, Failure>> {
        Box::pin(stream::empty())
    }
}

//! Asks a server for the window that a model runs with. Each kind has a page of its own for it.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::{RequestBuilder, Url};
use serde_json::Value;

const TIMEOUT: Duration = Duration::from_secs(2);
/// OpenRouter lists hundreds of models.
const MAX_PAGE_BYTES: usize = 8 << 20;

/// The OpenAI API's own list, then the pages of llama.cpp, Ollama and LM Studio, which lie beside
/// `/v1`.
const PAGES: [&str; 4] = ["models", "props", "api/ps", "api/v0/models"];

/// The size that a model was loaded with, never the most that it was trained for: that of vLLM,
/// LM Studio, llama.cpp, Ollama and OpenRouter, and Groq.
const KEYS: [&str; 5] = [
    "/max_model_len",
    "/loaded_context_length",
    "/meta/n_ctx",
    "/context_length",
    "/context_window",
];

/// What the server said.
pub(super) enum Probed {
    Window(u64),
    /// It may know later: a local server loads a model on its first request.
    NotYet,
    Nothing,
}

/// `endpoint` ends in `/chat/completions`. `get` starts a request with the key.
pub(super) async fn probe(
    endpoint: &Url,
    model: &str,
    get: impl Fn(Url) -> RequestBuilder,
) -> Probed {
    let base = endpoint.path().trim_end_matches("/chat/completions");
    let root = base.trim_end_matches("/v1");
    let pages = PAGES.map(|page| {
        let mut url = endpoint.clone();
        url.set_path(&format!("{}/{page}", if page == "models" { base } else { root }));
        fetch(get(url))
    });
    let pages = join_all(pages).await;
    let windows = pages.iter().flatten().flatten().filter_map(|page| window_in(page, model));
    let may_know_later = |page: &reqwest::Result<Option<Value>>| match page {
        Ok(page) => page.as_ref().is_some_and(Value::is_object),
        Err(error) => error.is_connect(),
    };
    match windows.min() {
        Some(window) => Probed::Window(window),
        None if pages.iter().any(may_know_later) => Probed::NotYet,
        None => Probed::Nothing,
    }
}

async fn fetch(request: RequestBuilder) -> reqwest::Result<Option<Value>> {
    let mut response = request.timeout(TIMEOUT).send().await?.error_for_status()?;
    let mut body = Vec::new();
    while body.len() < MAX_PAGE_BYTES
        && let Some(bytes) = response.chunk().await?
    {
        body.extend(bytes);
    }
    Ok(serde_json::from_slice(&body).ok())
}

fn window_in(page: &Value, model: &str) -> Option<u64> {
    let is_model = |entry: &&Value| {
        let names = ["id", "name", "model"].into_iter().filter_map(|key| entry[key].as_str());
        names.into_iter().any(|name| name == model || name.strip_suffix(":latest") == Some(model))
    };
    let entries = ["data", "models"].into_iter().filter_map(|list| page[list].as_array()).flatten();
    let listed =
        entries.filter(is_model).flat_map(|it| KEYS.iter().filter_map(|key| it.pointer(key)));
    // llama.cpp serves its one model under any name.
    let served = &page["default_generation_settings"]["n_ctx"];
    listed.chain([served]).filter_map(Value::as_u64).find(|window| *window > 0)
}

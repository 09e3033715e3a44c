//! A server's URL and headers. Either can hold a secret, so no error quotes them.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, ensure};
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};

use crate::llm::url_without_secrets;
use crate::secrets::Redactor;

/// The protocol sets these itself. Many configs name them all the same.
const OWN_HEADERS: [&str; 5] =
    ["accept", "content-type", "last-event-id", "mcp-protocol-version", "mcp-session-id"];

pub(in crate::mcp) fn parse_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.context("its `url` must look like https://HOST/PATH or http://HOST:PORT/PATH")
}

pub(in crate::mcp) fn parse_headers(
    given: &BTreeMap<String, String>,
) -> anyhow::Result<HashMap<HeaderName, HeaderValue>> {
    let mut headers = HashMap::new();
    for (name, value) in given {
        let name = HeaderName::try_from(name)
            .context("a header's name may hold no space, colon or other separator")?;
        let mut value = HeaderValue::try_from(value.trim())
            .with_context(|| format!("the header {name} holds a control character"))?;
        value.set_sensitive(true);
        if !OWN_HEADERS.contains(&name.as_str()) {
            ensure!(!headers.contains_key(&name), "the header {name} is given twice");
            headers.insert(name, value);
        }
    }
    Ok(headers)
}

/// The URL without its login, its query, or a token in its path.
pub(in crate::mcp) fn shown_url(text: &str) -> String {
    if parse_url(text).is_ok() { url_without_secrets(text) } else { "(hidden)".into() }
}

/// Blanks the headers' values, and the parts of the URL that are not shown.
pub(in crate::mcp) fn secrets_of(url: &str, headers: &BTreeMap<String, String>) -> Redactor {
    let mut secrets = Vec::new();
    for value in headers.values().map(|value| value.trim()) {
        // A server may quote the token without the `Bearer` before it.
        let token = value.split_once(' ').map_or(value, |(_, token)| token.trim());
        secrets.extend([value, token].map(String::from));
    }
    if let Ok(parsed) = parse_url(url) {
        let shown = shown_url(url);
        let parts = parsed.path().split('/').chain([parsed.username()]).chain(parsed.password());
        secrets.extend(parts.filter(|part| !shown.contains(part)).map(String::from));
        secrets.extend(parsed.query_pairs().map(|(_, value)| value.into_owned()));
    }
    let mut redactor = Redactor::default();
    secrets.into_iter().for_each(|secret| redactor.learn_secret(secret));
    redactor
}

//! Gives each way that a request can fail its code.

use std::sync::LazyLock;
use std::time::SystemTime;

use harness_kernel::model::Failure;
use regex::Regex;
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};
use serde_json::Value;

const MAX_BODY_BYTES: usize = 64 * 1024;
const MAX_MESSAGE_BYTES: usize = 2000;

static OUT_OF_CREDIT: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "(insufficient|out of|no remaining|not enough) (balance|quota|credit)",
        "(balance|quota|credits?) (is |has been |have been )?(exceeded|exhausted|depleted|too low)",
        "exceeded (your |the )?(current )?quota",
    ])
});

static OVERFLOW: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "max(imum)? context (length|window)",
        "context (length|window|size) (has been )?exceeded",
        "context length of only|than the context length|\\bn ctx\\b",
        "exceed context size",
        "(prompt|input|request) (is )?too (long|large)",
        "(request|input|prompt).{0,80} exceed.{0,80} context",
    ])
});

static FILTERED: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&["content (filter|policy|management policy|exists risk)", "data inspection failed"])
});

static UNKNOWN_MODEL: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "model.{0,40} (not (exist|found|supported|available)|retired|deprecated)",
        "(unknown|invalid|unsupported) model|supported (api )?model names",
    ])
});

/// Where an overflow's text names the window.
static WINDOW: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(?:context (?:length|window|size)(?: is| of only| of)?|\bn ctx)[ :=(]+([0-9][0-9,]*)",
    ])
});

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&patterns.join("|")).expect("the patterns are valid")
}

pub(super) fn of_transport(error: reqwest::Error) -> Failure {
    let code = if error.is_timeout() { "TIMEOUT" } else { "TRANSPORT" };
    // The rest of a URL can hold a secret.
    let server = error.url().map(|url| url.origin().ascii_serialization());
    let server = server.as_deref().unwrap_or("the model's server");
    let causes = anyhow::Error::new(error.without_url());
    Failure::new(code, format!("the connection to {server} failed: {}", causes.root_cause()))
}

pub(super) async fn of_response(response: Response) -> Failure {
    let status = response.status();
    let retry_after =
        response.headers().get(RETRY_AFTER).and_then(|it| retry_after_ms(it.to_str().ok()?));
    let body = body_of(response, Vec::new()).await;
    let detail = match serde_json::from_slice::<Value>(&body) {
        Ok(json) => detail(json.get("error").unwrap_or(&json)),
        Err(_) => String::from_utf8_lossy(&body).trim().to_owned(),
    };
    let mut message = if detail.is_empty() { format!("HTTP {status}") } else { detail };
    if status == StatusCode::NOT_FOUND {
        message.insert_str(0, "check the model's id and the base URL, which may need /v1: ");
    }
    Failure {
        status: Some(status.as_u16()),
        provider_retry_after_ms: retry_after,
        ..Failure::new(code(status.as_u16(), &message), message)
    }
}

/// Adds as much of a body to `start` as a message needs.
pub(super) async fn body_of(mut response: Response, mut start: Vec<u8>) -> Vec<u8> {
    while start.len() < MAX_BODY_BYTES
        && let Ok(Some(bytes)) = response.chunk().await
    {
        start.extend(bytes);
    }
    start
}

/// JSON or a web page that came with 200, in place of a stream.
pub(super) fn of_document(body: &[u8]) -> Failure {
    match serde_json::from_slice::<Value>(body) {
        Ok(json) if !json["error"].is_null() => of_streamed(&json["error"]),
        _ => malformed(format_args!(
            "it is no event stream, so check the base URL: {:.200}",
            String::from_utf8_lossy(body).trim()
        )),
    }
}

pub(super) fn malformed(cause: impl std::fmt::Display) -> Failure {
    Failure::new("MALFORMED_RESPONSE", format!("cannot read the model's answer: {cause}"))
}

/// An error object in a stream that began with 200. Some servers put a status in its `code`.
pub(super) fn of_streamed(error: &Value) -> Failure {
    let message = detail(error);
    let status = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let status = status.filter(|status| (400..600).contains(status)).unwrap_or(500);
    Failure::new(code(status, &message), message)
}

/// Makes a message fit for a log: servers quote the key that they refuse, and send whole pages.
pub(super) fn redact(mut failure: Failure, key: Option<&str>) -> Failure {
    // A stand-in such as `x` is no secret, and occurs in ordinary words.
    if let Some(key) = key.filter(|key| key.len() >= 8) {
        failure.message = failure.message.replace(key, "[key]");
    }
    failure.message.truncate(failure.message.floor_char_boundary(MAX_MESSAGE_BYTES));
    failure
}

fn detail(error: &Value) -> String {
    let parts = [error, &error["code"], &error["type"], &error["message"]];
    let mut parts: Vec<_> =
        parts.into_iter().filter_map(Value::as_str).filter(|it| !it.is_empty()).collect();
    parts.dedup();
    if parts.is_empty() { error.to_string() } else { parts.join(": ") }
}

fn code(status: u16, detail: &str) -> String {
    let detail = words(detail);
    let code = match status {
        401 | 403 => "AUTH",
        413 => Failure::CONTEXT_WINDOW_EXCEEDED,
        _ if status == 402 || OUT_OF_CREDIT.is_match(&detail) => "QUOTA",
        429 => "RATE_LIMIT",
        _ if OVERFLOW.is_match(&detail) => Failure::CONTEXT_WINDOW_EXCEEDED,
        400 if FILTERED.is_match(&detail) => Failure::CONTENT_FILTER,
        400 => "INVALID_REQUEST",
        500.. => "SERVER",
        _ => return format!("HTTP_{status}"),
    };
    code.to_owned()
}

/// Stored logs have some of these as `INVALID_REQUEST`.
pub(super) fn is_refusal(failure: &Failure) -> bool {
    let judged_now = failure.status.map(|status| code(status, &failure.message));
    failure.code == Failure::CONTENT_FILTER
        || judged_now.as_deref() == Some(Failure::CONTENT_FILTER)
}

/// Whether the server knows no model by the id that it was sent.
pub(super) fn is_about_the_model(failure: &Failure) -> bool {
    matches!(failure.status, Some(400 | 404)) && UNKNOWN_MODEL.is_match(&words(&failure.message))
}

/// The window that an overflow's text names.
pub(super) fn window_in(overflow: &Failure) -> Option<u64> {
    WINDOW.captures(&words(&overflow.message))?[1].replace(',', "").parse().ok()
}

/// Whether an overflow's text counts the tokens that were reserved for the answer.
pub(super) fn counts_the_answer(overflow: &Failure) -> bool {
    let text = words(&overflow.message);
    ["requested", "completion", "output", "max tokens"].iter().any(|word| text.contains(word))
}

fn words(detail: &str) -> String {
    detail.to_lowercase().replace(['_', '-', '\n'], " ")
}

fn retry_after_ms(header: &str) -> Option<f64> {
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).ok();
    let seconds = header.parse::<f64>().ok();
    let seconds =
        seconds.or_else(|| Some(until(httpdate::parse_http_date(header).ok()?)?.as_secs_f64()));
    seconds.map(|seconds| (seconds * 1000.0).round()).filter(|ms| ms.is_finite() && *ms > 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_case_names_the_failure() {
        let overflow = Failure::CONTEXT_WINDOW_EXCEEDED;
        for (status, detail, expected) in [
            (403, "insufficient balance", "AUTH"),
            (413, "Request Entity Too Large", overflow),
            (402, "Insufficient Balance", "QUOTA"),
            (429, "insufficient_quota", "QUOTA"),
            (429, "You exceeded your current quota", "QUOTA"),
            (429, "slow down", "RATE_LIMIT"),
            (400, "This model's MAXIMUM context length is 9", overflow),
            (400, "context_length_exceeded", overflow),
            (400, "prompt too long for this model", overflow),
            (400, "the request (9 tokens) exceeds the available context size", overflow),
            (400, "exceed_context_size_error", overflow),
            (400, "unknown field `context`", "INVALID_REQUEST"),
            (500, "Context size has been exceeded.", overflow),
            (429, "Request too large: 9 tokens per min", "RATE_LIMIT"),
            (400, "Content Exists Risk", "CONTENT_FILTER"),
            (503, "overloaded", "SERVER"),
            (422, "", "HTTP_422"),
        ] {
            assert_eq!(code(status, detail), expected, "{status} {detail}");
        }
    }

    #[test]
    fn an_overflow_may_name_the_window() {
        for (text, window) in [
            ("maximum context length is 131,072 tokens. You requested 140000", Some(131_072)),
            ("request (6015 tokens) exceeds the available context size (4096 tokens)", Some(4096)),
            ("the model is loaded with context length of only 4096 tokens", Some(4096)),
            ("Cannot truncate prompt with n_keep (9000) >= n_ctx (8192)", Some(8192)),
            ("tokens to keep is greater than the context length (n_keep: 9, n_ctx: 8)", Some(8)),
            ("The number of tokens to keep is greater than the context length. Try 2", None),
        ] {
            assert_eq!(code(400, text), Failure::CONTEXT_WINDOW_EXCEEDED, "{text}");
            assert_eq!(window_in(&Failure::new("", text)), window, "{text}");
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(retry_after_ms("2"), Some(2000.0));
        assert!(retry_after_ms("Fri, 01 Jan 2100 00:00:00 GMT").is_some_and(|ms| ms > 1e9));
        for useless in ["Thu, 01 Jan 1970 00:00:00 GMT", "-1", "NaN", "1e999", "soon"] {
            assert_eq!(retry_after_ms(useless), None);
        }
    }
}

//! How many milliseconds a server asks a client to wait before it tries again.

use std::time::SystemTime;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

pub(super) fn in_headers(headers: &HeaderMap) -> Option<f64> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let exact = header("retry-after-ms").and_then(|it| usable_wait(it.parse().ok()?));
    exact.or_else(|| retry_after_ms(header(RETRY_AFTER.as_str())?))
}

/// Gemini sends no header, but a detail such as `"retryDelay": "23s"`.
pub(super) fn in_error(error: &Value) -> Option<f64> {
    let delay = error["details"].as_array()?.iter().find_map(|it| it["retryDelay"].as_str())?;
    retry_after_ms(delay.strip_suffix('s')?)
}

fn retry_after_ms(header: &str) -> Option<f64> {
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).ok();
    let seconds = header.parse::<f64>().ok();
    let seconds =
        seconds.or_else(|| Some(until(httpdate::parse_http_date(header).ok()?)?.as_secs_f64()));
    usable_wait(seconds? * 1000.0)
}

fn usable_wait(ms: f64) -> Option<f64> {
    Some(ms.round()).filter(|ms| ms.is_finite() && *ms > 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(retry_after_ms("2"), Some(2000.0));
        assert!(retry_after_ms("Fri, 01 Jan 2100 00:00:00 GMT").is_some_and(|ms| ms > 1e9));
        for useless in ["Thu, 01 Jan 1970 00:00:00 GMT", "-1", "NaN", "1e999", "soon"] {
            assert_eq!(retry_after_ms(useless), None);
        }
    }
}

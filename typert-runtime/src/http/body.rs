//! Reads a request's JSON body, up to a limit.

use std::fmt::Display;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::Refusal;

/// Requiring the content type also keeps out forms and `no-cors` requests from other sites.
pub(super) async fn read_json(
    headers: &HeaderMap,
    body: Body,
    limit: usize,
) -> Result<Bytes, Refusal> {
    let too_large =
        || (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {limit} bytes"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let essence = content_type.and_then(|value| value.split(';').next()).unwrap_or_default();
    if !essence.trim().eq_ignore_ascii_case("application/json") {
        return Err((
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "the content type must be application/json".into(),
        ));
    }
    match Limited::new(body, limit).collect().await {
        Ok(collected) => {
            let bytes = collected.to_bytes();
            // A file saved on Windows and sent with `curl --data-binary` starts with a BOM.
            Ok(bytes.slice_ref(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)))
        }
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => {
            Err((StatusCode::BAD_REQUEST, format!("the body could not be read: {error}")))
        }
    }
}

pub(super) fn not_json(error: &impl Display) -> Refusal {
    (StatusCode::BAD_REQUEST, format!("the body is not JSON: {error}"))
}

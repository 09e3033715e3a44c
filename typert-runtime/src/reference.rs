//! A page that shows `openapi.json` and can call its methods. It loads nothing from elsewhere.
//!
//! ```
//! # let gateway = typert::Gateway::new();
//! # let document = r#"{ "openapi": "3.1.0" }"#;
//! // `document` is `include_str!("../web/generated/openapi.json")`.
//! let app: axum::Router = typert::http::router(gateway).merge(typert::reference::router(document)?);
//! # Ok::<(), typert::reference::Error>(())
//! ```

use std::fmt;
use std::hash::{DefaultHasher, Hasher};

use axum::Router;
use axum::body::Bytes;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde_json::Value;

/// The browser refuses whatever else Scalar or a doc comment might ask for. Scalar's styles are inline.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; \
    connect-src 'self'; img-src data: blob:; media-src blob:; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'self'";

const REVALIDATE: &str = "no-cache";
const KEEP: &str = "max-age=31536000, immutable";

/// Serves the page at `/api/reference`, with `/api/reference.js` and `/api/reference.json`.
///
/// Merge it into the router that serves the methods, and nest both if they have a prefix. No guard
/// applies to these routes, so add a layer if the document is not for everyone.
///
/// # Errors
/// If `document` is not the JSON of an OpenAPI document.
pub fn router<S: Clone + Send + Sync + 'static>(document: &str) -> Result<Router<S>, Error> {
    let document = document.trim_start_matches('\u{feff}');
    let json: Value = serde_json::from_str(document).map_err(Error::NotJson)?;
    if !json["openapi"].is_string() {
        return Err(Error::NotOpenApi);
    }
    let document = Bytes::copy_from_slice(document.as_bytes());

    let scalar = scalar_api_reference::get_asset("scalar.js").ok_or(Error::NoScript)?;
    let script = Bytes::from([&scalar[..], b"\n;", include_bytes!("reference/start.js")].concat());
    let version = version(&script);
    let page = Bytes::from(include_str!("reference/page.html").replace("{version}", &version));

    let page = async move || respond("text/html; charset=utf-8", REVALIDATE, page);
    let document = async move || respond("application/json", REVALIDATE, document);
    let script = async move |uri: Uri| {
        // During a deployment, a page may ask this server for another version's script.
        let caching = if uri.query() == Some(&version) { KEEP } else { REVALIDATE };
        respond("text/javascript; charset=utf-8", caching, script)
    };
    // A method's path has at least one more segment, so no namespace collides with these.
    Ok(Router::new()
        .route("/api/reference", get(page))
        .route("/api/reference.js", get(script))
        .route("/api/reference.json", get(document)))
}

/// Why the page cannot be served.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The document does not parse.
    #[error("the reference page's document is not JSON ({0}); pass the text of `openapi.json`")]
    NotJson(#[source] serde_json::Error),
    /// The document is other JSON, such as `contract.json`.
    #[error(
        "the reference page's document has no `openapi` version; pass the text of `openapi.json`"
    )]
    NotOpenApi,
    /// This version of the crate `scalar_api_reference` lacks its script.
    #[error("the crate `scalar_api_reference` has no `scalar.js`; use its version 0.2.21")]
    NoScript,
}

// `main` and `unwrap` print `Debug`, and a person reads it.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

fn version(script: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(script);
    format!("{:016x}", hasher.finish())
}

fn respond(content_type: &'static str, caching: &'static str, body: Bytes) -> Response {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, caching),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_DNS_PREFETCH_CONTROL, "off"),
    ];
    (headers, body).into_response()
}

//! A query by GET, with its arguments in the URL.

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;

use super::{Server, plain, query_string, response};
use crate::gateway::Arguments;
use crate::service::CallError;

pub(super) async fn serve(server: &Server, head: Parts) -> Response {
    let known = head.headers.get(header::IF_NONE_MATCH).cloned();
    let outcome = match query_string::read(&head.uri, ["args"]) {
        Ok([args]) => {
            let arguments = Arguments::Text(plain::json_or_empty(args));
            server.gateway.dispatch(super::call(head, arguments)).await
        }
        Err(flaw) => Err(CallError::bad_request(&flaw)),
    };
    let mut response = response::mark(plain::respond(server, outcome));
    let known = known.as_ref().and_then(|known| known.to_str().ok());
    if response.status() == StatusCode::OK
        && known.is_some_and(|it| has_tag(response.headers(), it))
    {
        (*response.status_mut(), *response.body_mut()) = (StatusCode::NOT_MODIFIED, Body::empty());
        response.headers_mut().remove(header::CONTENT_LENGTH);
    }
    response
}

/// Whether the method's `ETag` is among those that the client has. A proxy that compresses the
/// reply marks the tag as weak.
fn has_tag(headers: &HeaderMap, known: &str) -> bool {
    fn strong(tag: &str) -> &str {
        tag.trim().trim_start_matches("W/")
    }
    let own = headers.get(header::ETAG).and_then(|tag| tag.to_str().ok());
    own.is_some_and(|own| known.split(',').any(|tag| strong(tag) == strong(own)))
}

//! A query by GET, with its arguments in the URL.

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;

use super::{Server, plain, query_string, response};
use crate::contract::codes::Code;
use crate::gateway::Arguments;
use crate::service::CallError;

pub(super) async fn serve(server: &Server, head: Parts, is_query: bool) -> Response {
    let known = head.headers.get(header::IF_NONE_MATCH).cloned();
    let outcome = match query_string::read(&head.uri, ["args"]) {
        Err(flaw) if is_query => Err(CallError::bad_request(&flaw)),
        // The gateway refuses any other method before it looks at the arguments.
        read => {
            let [args] = read.unwrap_or_default();
            let arguments = Arguments::Text(plain::json_or_empty(args));
            server.gateway.dispatch(super::call(head, arguments)).await
        }
    };
    // A GET of anything but a query is 405, whether or not a method is mounted there.
    let outcome = outcome.map_err(|error| match error.is(Code::MethodUnavailable) {
        true => error.with_status(405),
        false => error,
    });
    let mut response = plain::respond(server, outcome);
    vary_by_caller(response.headers_mut());
    let mut response = response::mark(response);
    let known = known.as_ref().and_then(|known| known.to_str().ok());
    if response.status() == StatusCode::OK
        && known.is_some_and(|it| has_tag(response.headers(), it))
    {
        (*response.status_mut(), *response.body_mut()) = (StatusCode::NOT_MODIFIED, Body::empty());
        response.headers_mut().remove(header::CONTENT_LENGTH);
    }
    response
}

/// Keeps a cache from giving one user's result to the next, unless the method says that it is `public`.
fn vary_by_caller(headers: &mut HeaderMap) {
    let lines =
        headers.get_all(header::CACHE_CONTROL).into_iter().filter_map(|it| it.to_str().ok());
    let directives = Vec::from_iter(lines.flat_map(|line| line.split(',')).map(str::trim));
    let has = |name| directives.iter().any(|directive| directive.eq_ignore_ascii_case(name));
    if !directives.is_empty() && !has("public") && !has("no-store") {
        headers.append(header::VARY, HeaderValue::from_static("authorization, cookie"));
    }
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

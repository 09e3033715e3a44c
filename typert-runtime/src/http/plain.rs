//! The plain routes: named arguments in, and the bare value or the error out.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::Response;

use super::{Refusal, Server, Serving, arrival, body, query, response, upload};
use crate::contract::codes::Code;
use crate::gateway::{Arguments, Outcome};
use crate::service::CallError;

pub(super) fn serve(server: Arc<Server>, request: Request) -> Serving {
    let (mut head, body) = request.into_parts();
    match head.method {
        Method::POST if body::has_type(&head.headers, upload::CONTENT_TYPE) => {
            Box::pin(async move { Ok(upload::serve(server, head, body).await) })
        }
        Method::POST => Box::pin(async move {
            let json = body::read_json(&server, &head.headers, body).await;
            let outcome = match json.and_then(|json| arrival::hold(&server, &mut head, json)) {
                Ok(json) => {
                    let arguments = Arguments::Text(json_or_empty(Some(json)));
                    server.gateway.dispatch(super::call(head, arguments)).await
                }
                Err(refusal) => Err(refused(refusal)),
            };
            Ok(respond(&server, outcome))
        }),
        _ => Box::pin(async move {
            let is_query = server.gateway.is_query(super::endpoint(&head.uri));
            let mut response = if matches!(head.method, Method::GET | Method::HEAD) {
                query::serve(&server, head, is_query).await
            } else {
                let flaw = "a method is called with POST, and a query with GET too".into();
                respond(&server, Err(refused((StatusCode::METHOD_NOT_ALLOWED, flaw))))
            };
            if response.status() == StatusCode::METHOD_NOT_ALLOWED {
                let allowed = if is_query { "GET, HEAD, POST" } else { "POST" };
                response.headers_mut().insert(header::ALLOW, HeaderValue::from_static(allowed));
            }
            Ok(response)
        }),
    }
}

/// Sending no arguments is the same as sending `{}`.
pub(super) fn json_or_empty(json: Option<String>) -> String {
    json.filter(|json| !json.trim_ascii().is_empty()).unwrap_or_else(|| "{}".into())
}

pub(super) fn respond(server: &Server, outcome: Outcome) -> Response {
    response::write(server, outcome, |result| match result {
        Ok(value) => response::json(server.reply(value.unwrap_or_else(|| b"null".into()))),
        Err(error) => {
            let mut response = response::json(error.to_json());
            *response.status_mut() = status(&error);
            response::mark(response)
        }
    })
}

pub(super) fn refused((status, message): Refusal) -> CallError {
    match status {
        StatusCode::TOO_MANY_REQUESTS => CallError::new(Code::TooManyCalls, message),
        _ => CallError::bad_request(&message).with_status(status.as_u16()),
    }
}

pub(super) fn status(error: &CallError) -> StatusCode {
    StatusCode::from_u16(error.status()).expect("it has three digits")
}

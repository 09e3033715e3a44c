//! The plain routes: named arguments in, and the bare value or the error out.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::Response;

use super::{Refusal, Server, Serving, body, json_response, sse};
use crate::contract::codes::{self, Code};
use crate::gateway::Arguments;
use crate::service::CallError;
use crate::service::returns::Reply;

pub(super) fn serve(server: Arc<Server>, request: Request) -> Serving {
    let (head, body) = request.into_parts();
    Box::pin(async move {
        if head.method != Method::POST {
            return Ok(not_post());
        }
        let args = match body::read_json(&server, &head.headers, body).await {
            Ok(text) if text.trim_ascii().is_empty() => "{}".to_owned(),
            Ok(text) => text,
            Err(refusal) => return Ok(refused(refusal)),
        };
        Ok(match server.gateway.dispatch(super::call(head, Arguments::Text(args))).await {
            Ok(Reply::Void) => json_response(b"null".into()),
            Ok(Reply::Value(json)) => json_response(json),
            Ok(Reply::Stream(stream)) => sse::respond(stream, server.options.heartbeat),
            Err(error) => failure(status(&error), &error),
        })
    })
}

fn not_post() -> Response {
    let mut response =
        refused((StatusCode::METHOD_NOT_ALLOWED, "a method is called with POST".into()));
    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST"));
    response
}

fn refused((status, message): Refusal) -> Response {
    match status {
        StatusCode::TOO_MANY_REQUESTS => {
            failure(status, &CallError::new(Code::TooManyCalls, message))
        }
        _ => failure(status, &CallError::bad_request(&message)),
    }
}

pub(super) fn status(error: &CallError) -> StatusCode {
    StatusCode::from_u16(codes::status(&error.code)).expect("it has three digits")
}

fn failure(status: StatusCode, error: &CallError) -> Response {
    let mut response = json_response(error.to_json());
    *response.status_mut() = status;
    response
}

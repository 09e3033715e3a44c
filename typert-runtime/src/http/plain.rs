//! The plain routes: named arguments in, and the bare value or the error out.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::{Refusal, Server, body, endpoint, sse};
use crate::contract::status;
use crate::service::returns::Reply;
use crate::{CallError, Caller};

pub(super) async fn serve(
    State(server): State<Arc<Server>>,
    request: Request,
) -> Result<Response, Failure> {
    let (head, body) = request.into_parts();
    if head.method != Method::POST {
        let refusal = (StatusCode::METHOD_NOT_ALLOWED, "a method is called with POST".to_owned());
        return Ok(([(header::ALLOW, "POST")], Failure::from(refusal)).into_response());
    }
    let body = body::read_json(&head.headers, body, server.options.max_body_bytes).await?;
    let args = std::str::from_utf8(&body).map_err(|error| body::not_json(&error))?;
    let args = if args.trim_ascii().is_empty() { "{}" } else { args };
    let mounted = server.gateway.find(endpoint(&head.uri))?;

    let cursor = sse::cursor(&head.headers);
    let caller = Caller::new(head.headers, head.extensions);
    if mounted.is_stream() {
        let flow = Box::pin(server.gateway.open(mounted, args, cursor.as_deref(), caller)).await?;
        return Ok(sse::respond(flow, server.options.heartbeat));
    }
    Ok(match server.gateway.dispatch(mounted, args, caller).await? {
        Reply::Void => as_json("null".to_owned()),
        Reply::Json(value) => as_json(value),
    })
}

fn as_json(text: String) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], text).into_response()
}

pub(super) struct Failure(StatusCode, CallError);

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        Self(StatusCode::from_u16(status::of(&error.code)).expect("it has three digits"), error)
    }
}

impl From<Refusal> for Failure {
    fn from((status, message): Refusal) -> Self {
        Self(status, CallError::bad_request(&message))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, as_json(json!(self.1).to_string())).into_response()
    }
}

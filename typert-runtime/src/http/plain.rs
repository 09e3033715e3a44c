//! The plain routes: named arguments in, and the bare value or the error out.

use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::Response;

use super::{Server, body, json_response, sse};
use crate::contract::codes::{self, Code};
use crate::gateway::Arguments;
use crate::service::CallError;
use crate::service::returns::Reply;

pub(super) async fn serve(server: &Server, request: Request) -> Response {
    let (head, body) = request.into_parts();
    if head.method != Method::POST {
        let error = CallError::bad_request("a method is called with POST");
        let mut response = failure(StatusCode::METHOD_NOT_ALLOWED, &error);
        response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST"));
        return response;
    }
    let args = match body::read_json(server, &head.headers, body).await {
        Ok(text) if text.trim_ascii().is_empty() => "{}".to_owned(),
        Ok(text) => text,
        Err((status @ StatusCode::TOO_MANY_REQUESTS, message)) => {
            return failure(status, &CallError::new(Code::TooManyCalls, message));
        }
        Err((status, message)) => return failure(status, &CallError::bad_request(&message)),
    };
    match server.gateway.dispatch(super::call(head, Ok(Arguments::Text(args)))).await {
        Ok(Reply::Void) => json_response(b"null".into()),
        Ok(Reply::Value(json)) => json_response(json),
        Ok(Reply::Stream(stream)) => sse::respond(stream, server.options.heartbeat),
        Err(error) => failure(status(&error), &error),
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

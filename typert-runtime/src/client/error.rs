//! How a call fails.

use std::convert::Infallible;
use std::fmt;

use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::json::{self, FromJson};
use crate::contract::codes::Code;
use crate::service::CallError;
use crate::validate::Issue;

pub(super) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a call failed. `E` lists the errors that its method declares.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error<E = Infallible> {
    /// One of the method's own errors: with typed details, and as it was sent, with its message.
    Declared(E, Box<CallError>),
    /// A code that any call may fail with, such as `unauthorized` or `input-invalid`, or one that the
    /// method did not declare when this client was generated.
    Gateway(Box<CallError>),
    /// No reply came from the gateway. The method may have run.
    Transport(TransportError),
}

impl<E> Error<E> {
    /// Its code, as any client would see it. That of a transport failure is `transport-failed`.
    pub fn code(&self) -> &str {
        self.sent().map_or(Code::TransportFailed.name(), |error| &error.code)
    }

    /// What is wrong in the arguments, field by field. Empty unless the code is `input-invalid` or
    /// `bad-request`.
    pub fn issues(&self) -> Vec<Issue> {
        let error = self.sent().filter(|it| it.is(Code::InputInvalid) || it.is(Code::BadRequest));
        error.and_then(|it| Vec::deserialize(&it.details["issues"]).ok()).unwrap_or_default()
    }

    /// The headers that came with the gateway's error, such as a method's `Retry-After`.
    pub fn headers(&self) -> Option<&HeaderMap> {
        Some(&self.sent()?.http.as_ref()?.headers)
    }

    fn sent(&self) -> Option<&CallError> {
        match self {
            Self::Declared(_, error) | Self::Gateway(error) => Some(error),
            Self::Transport(_) => None,
        }
    }
}

impl Error {
    /// Reads the error as one of `E`, if it is.
    pub(super) fn typed<E: FromJson>(self) -> Error<E> {
        match self {
            // A generated enum of errors reads the details under their code.
            Self::Gateway(error) => {
                match json::read(&json!({ &*error.code: error.details }).to_string()) {
                    Ok(declared) => Error::Declared(declared, error),
                    Err(_) => Error::Gateway(error),
                }
            }
            Self::Transport(error) => Error::Transport(error),
        }
    }
}

pub(super) fn gateway(error: CallError) -> Error {
    Error::Gateway(Box::new(error))
}

/// The connection failed, or was never made.
pub(super) fn lost(message: &str, cause: Option<Cause>) -> Error {
    transport(Kind::Lost, message.to_owned(), cause)
}

/// Something else answered in the gateway's place.
pub(super) fn foreign(status: StatusCode, what: &str) -> Error {
    let message = format!("expected the gateway's reply, got HTTP {}: {what}", status.as_u16());
    transport(Kind::Foreign(status), message, None)
}

pub(super) fn unopened(status: StatusCode) -> Error {
    let message = "the stream did not open; does a proxy hold its events back?";
    transport(Kind::Unopened(status), message.to_owned(), None)
}

pub(super) fn too_large(max_bytes: usize) -> Error {
    let message = format!("the reply is past {max_bytes} bytes; raise `Client::max_reply_bytes`");
    transport(Kind::TooLarge, message, None)
}

fn transport(kind: Kind, message: String, cause: Option<Cause>) -> Error {
    Error::Transport(TransportError { kind, message, cause })
}

impl<E> fmt::Display for Error<E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Declared(_, error) | Self::Gateway(error) => error.fmt(formatter),
            Self::Transport(error) => write!(formatter, "{}: {error}", self.code()),
        }
    }
}

impl<E: fmt::Debug> std::error::Error for Error<E> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let Self::Transport(error) = self { error.source() } else { None }
    }
}

/// A lost connection, or a reply that was not the gateway's.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct TransportError {
    pub(super) kind: Kind,
    message: String,
    #[source]
    cause: Option<Cause>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Lost,
    Foreign(StatusCode),
    /// The headers of a stream came, and no event followed.
    Unopened(StatusCode),
    TooLarge,
}

impl TransportError {
    /// The status of the reply that came in place of the gateway's, if one did.
    pub fn status(&self) -> Option<u16> {
        match self.kind {
            Kind::Foreign(status) | Kind::Unopened(status) => Some(status.as_u16()),
            Kind::Lost | Kind::TooLarge => None,
        }
    }
}

/// Why a [`Client`](super::Client) could not be made. It never quotes the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(super) &'static str, #[source] pub(super) Option<Cause>);

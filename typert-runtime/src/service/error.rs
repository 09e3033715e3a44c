use std::borrow::Cow;
use std::convert::Infallible;
use std::error::Error;
use std::fmt::{Debug, Display};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::encode::encode;
use crate::Wire;
use crate::contract::ErrorCase;
use crate::docs::{self, Docs};
use crate::wire::Reading;

/// A failed call, as its client sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {message}")]
#[non_exhaustive]
pub struct CallError {
    /// One of the gateway's codes, or one that the method declares.
    pub code: Cow<'static, str>,
    /// For people.
    pub message: String,
    /// An object, whose keys depend on the code.
    pub details: Value,
}

impl CallError {
    pub(crate) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), details: json!({}) }
    }

    pub(crate) fn with(self, details: Value) -> Self {
        Self { details, ..self }
    }

    /// The request was no proper call.
    pub(crate) fn bad_request(flaw: &str) -> Self {
        Self::new("bad-request", flaw).with(json!({ "issues": [{ "path": "", "message": flaw }] }))
    }

    /// The cause may hold anything, so it goes to the server's log alone.
    pub(crate) fn internal(cause: impl Display) -> Self {
        tracing::error!("call failed: {cause}");
        Self::new("internal", "the server failed; its log has the cause")
    }

    /// The reason names a place in the result, never a value.
    pub(crate) fn result_invalid(reason: impl Display) -> Self {
        tracing::error!("result refused: {reason}");
        Self::new("result-invalid", format!("the method's result breaks its contract: {reason}"))
    }
}

/// What a remote method may fail with. [`#[typert::error]`](macro@crate::error) implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a declared error",
    label = "clients would not know its codes",
    note = "put `#[typert::error]` on an enum of the ways to fail, or return `typert::Internal` to hide the cause",
    note = "to send a `Result` as data, put it in a `#[typert::wire]` struct"
)]
pub trait WireError: Send + 'static {
    #[doc(hidden)]
    fn cases() -> Vec<ErrorCase> {
        Vec::new()
    }

    #[doc(hidden)]
    fn into_call_error(self) -> CallError;
}

/// A failure that clients need not tell apart. It travels as `internal`, and its text stays in the
/// server's log. `?` converts any error into it.
#[derive(Debug)]
pub struct Internal(Box<dyn Error + Send + Sync>);

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Internal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

#[diagnostic::do_not_recommend]
impl WireError for Internal {
    fn into_call_error(self) -> CallError {
        let first: &dyn Error = &*self.0;
        let causes = std::iter::successors(Some(first), |&error| error.source());
        CallError::internal(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

macro_rules! undeclared {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl WireError for $ty {
            fn into_call_error(self) -> CallError {
                Internal::from(self).into_call_error()
            }
        }
    )*};
}

undeclared!(Infallible, std::io::Error, Box<dyn Error + Send + Sync>);
#[cfg(feature = "anyhow")]
undeclared!(anyhow::Error);

#[doc(hidden)]
pub fn error_case<D: Wire>(code: &'static str, docs: Docs) -> ErrorCase {
    ErrorCase { code, docs: docs::text(docs), details: Reading::of::<D::Twin>() }
}

#[doc(hidden)]
pub fn declared(code: &'static str, message: String, details: &impl Serialize) -> CallError {
    let details =
        encode(details).and_then(|json| serde_json::from_str(&json).map_err(CallError::internal));
    details.map_or_else(|refusal| refusal, |details| CallError::new(code, message).with(details))
}

#[doc(hidden)]
pub fn hide(error: &impl Debug) -> CallError {
    CallError::internal(format_args!("{error:?}"))
}

/// An error's `message`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no message for clients",
    note = "derive `thiserror::Error` for it, or implement `Display`"
)]
pub trait Message {
    fn message(&self) -> String;
}

#[diagnostic::do_not_recommend]
impl<T: Display> Message for T {
    fn message(&self) -> String {
        self.to_string()
    }
}

use std::any::Any;
use std::borrow::Cow;
use std::convert::Infallible;
use std::error::Error;
use std::fmt::{self, Debug, Display};

use http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::contract::codes::{self, Code};
use crate::contract::model::ErrorCase;
use crate::docs::{self, Docs};
use crate::json::{self, WriteError};
use crate::validate::{Issue, Issues, kind};
use crate::wire::{Reading, Wire};

/// A failed call, as its client sees it.
#[derive(Clone, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {message}")]
#[non_exhaustive]
pub struct CallError {
    /// One of the gateway's codes, or one that the method declares.
    pub code: Cow<'static, str>,
    /// For people.
    pub message: String,
    /// An object, whose keys depend on the code.
    pub details: Value,
    /// Boxed, since an error is returned by value and few have any.
    #[serde(skip)]
    pub(crate) http: Option<Box<HttpParts>>,
}

/// What HTTP says of an error beside its JSON.
#[derive(Clone, Default)]
pub(crate) struct HttpParts {
    pub(crate) status: Option<u16>,
    pub(crate) headers: HeaderMap,
}

impl CallError {
    /// Its status on the plain HTTP routes.
    pub fn status(&self) -> u16 {
        let stated = self.http.as_ref().and_then(|http| http.status);
        stated.unwrap_or_else(|| codes::default_status(&self.code))
    }

    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code: code.name().into(), message: message.into(), details: json!({}), http: None }
    }

    pub(crate) fn with_status(mut self, status: u16) -> Self {
        self.http.get_or_insert_default().status = Some(status);
        self
    }

    pub(crate) fn with_headers(mut self, headers: HeaderMap) -> Self {
        self.http.get_or_insert_default().headers = headers;
        self
    }

    pub(crate) fn is(&self, code: Code) -> bool {
        self.code == code.name()
    }

    #[cfg(feature = "http")]
    pub(crate) fn to_json(&self) -> Vec<u8> {
        json!(self).to_string().into_bytes()
    }

    pub(crate) fn with(self, details: Value) -> Self {
        Self { details, ..self }
    }

    /// The request was no proper call.
    pub(crate) fn bad_request(flaw: &str) -> Self {
        let details = json!({ "issues": [Issue::new(kind::MALFORMED, flaw)] });
        Self::new(Code::BadRequest, flaw).with(details)
    }

    pub(crate) fn invalid(issues: &Issues) -> Self {
        declared(Code::InputInvalid.name(), issues.to_string(), issues)
    }

    pub(crate) fn stopped() -> Self {
        Self::new(Code::ServiceUnavailable, "the service has stopped")
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(Code::Cancelled, "the call was cancelled")
    }

    pub(crate) fn foreign_cursor() -> Self {
        Self::bad_request("the cursor is not one that this stream gave")
    }

    pub(crate) fn foreign_reply() -> Self {
        Self::internal("an interceptor gave the reply of another method")
    }

    /// Whether it refuses the caller, and so is no failure to check who that is.
    pub(crate) fn refuses_caller(&self) -> bool {
        self.is(Code::Unauthorized) || self.is(Code::Forbidden)
    }

    /// Whether it is one of the gateway's codes that blame the server.
    pub(crate) fn is_breakdown(&self) -> bool {
        Code::named(&self.code).is_some_and(|code| code.status() >= 500)
    }

    pub(crate) fn panicked(panic: &(dyn Any + Send)) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Self::internal(format_args!("panic: {text}"))
    }

    /// The cause may hold anything, so it goes to the server's log alone.
    pub(crate) fn internal(cause: impl Display) -> Self {
        log("call failed", &cause);
        Self::new(Code::Internal, "the server failed; its log has the cause")
    }

    /// The reason names a place in the result, never a value.
    pub(crate) fn result_invalid(reason: impl Display) -> Self {
        log("result refused", &reason);
        Self::new(Code::ResultInvalid, format!("the method's result breaks its contract: {reason}"))
    }
}

impl PartialEq for CallError {
    fn eq(&self, other: &Self) -> bool {
        (&self.code, &self.message, &self.details) == (&other.code, &other.message, &other.details)
    }
}

// The headers hold cookies.
impl Debug for CallError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("CallError")
            .field("code", &self.code)
            .field("message", &self.message)
            .field("details", &self.details)
            .finish()
    }
}

impl<E: WireError> From<E> for CallError {
    fn from(error: E) -> Self {
        error.into_call_error()
    }
}

fn log(what: &str, cause: &dyn Display) {
    tracing::error!("{what}: {cause}");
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

#[diagnostic::do_not_recommend]
impl WireError for Issues {
    fn into_call_error(self) -> CallError {
        CallError::invalid(&self)
    }
}

#[diagnostic::do_not_recommend]
impl WireError for Issue {
    fn into_call_error(self) -> CallError {
        CallError::invalid(&self.into())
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
pub fn error_case<D: Wire>(code: &'static str, status: Option<u16>, docs: Docs) -> ErrorCase {
    let status = status.unwrap_or_else(|| codes::default_status(code));
    ErrorCase { code, status, docs: docs::text(docs), details: Some(Reading::of::<D::Twin>()) }
}

#[doc(hidden)]
pub fn declared(code: &'static str, message: String, details: &impl Serialize) -> CallError {
    let mut json = Vec::new();
    with_details(code, message, json::write(details, &mut json).map(|()| json))
}

fn with_details(
    code: &'static str,
    message: String,
    json: Result<Vec<u8>, WriteError>,
) -> CallError {
    match json.map(|json| serde_json::from_slice(&json)) {
        Ok(Ok(details)) => CallError { code: code.into(), message, details, http: None },
        Ok(Err(error)) => CallError::internal(error),
        Err(refusal) => CallError::result_invalid(refusal),
    }
}

#[doc(hidden)]
pub fn hide(error: &impl Debug) -> CallError {
    CallError::internal(format_args!("{error:?}"))
}

/// `(&Message(&error)).text()` selects, by autoref, the error's `Display` text if it has one.
#[doc(hidden)]
pub struct Message<'a, T>(pub &'a T);

#[doc(hidden)]
pub trait HasDisplay {
    fn text(&self) -> Option<String>;
}

impl<T: Display> HasDisplay for Message<'_, T> {
    fn text(&self) -> Option<String> {
        Some(self.0.to_string())
    }
}

#[doc(hidden)]
pub trait LacksDisplay {
    fn text(&self) -> Option<String> {
        None
    }
}

impl<T> LacksDisplay for &Message<'_, T> {}

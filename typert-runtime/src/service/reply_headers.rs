//! The headers that a method adds to its HTTP reply.

use std::fmt;
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::Mutex;

use super::CallError;

/// These say how the reply is framed or read, so a wrong one would garble it or undo `nosniff`.
const RESERVED: [&str; 10] = [
    "connection",
    "content-disposition",
    "content-encoding",
    "content-length",
    "content-type",
    "keep-alive",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-content-type-options",
];

/// A parameter through which a method sets headers, such as a cookie. Its calls go over HTTP.
///
/// ```
/// # struct Sessions;
/// #[typert::service("sessions")]
/// impl Sessions {
///     #[remote]
///     fn log_out(&self, reply: typert::ReplyHeaders) {
///         reply.append("set-cookie", "session=; Max-Age=0; Path=/");
///     }
/// }
/// ```
///
/// They are sent with the method's result or its own error, as they are when it returns. A name or a
/// value that HTTP does not allow, such as one with a line break, fails the call with `result-invalid`.
#[derive(Clone, Default)]
pub struct ReplyHeaders(Arc<Mutex<Headers>>);

#[derive(Default)]
struct Headers {
    map: HeaderMap,
    /// Why the first header that was refused could not be sent.
    flaw: Option<String>,
}

impl ReplyHeaders {
    /// Adds a header, beside any others of that name.
    pub fn append(&self, name: impl TryInto<HeaderName>, value: impl TryInto<HeaderValue>) {
        self.add(name.try_into().ok(), value.try_into().ok(), false);
    }

    /// Sets a header, in place of any others of that name.
    pub fn insert(&self, name: impl TryInto<HeaderName>, value: impl TryInto<HeaderValue>) {
        self.add(name.try_into().ok(), value.try_into().ok(), true);
    }

    /// The headers so far, for a test that calls the method directly.
    pub fn to_map(&self) -> HeaderMap {
        self.0.lock().map.clone()
    }

    // A flaw never quotes the value, which may be a secret.
    fn add(&self, name: Option<HeaderName>, value: Option<HeaderValue>, replaces: bool) {
        let headers = &mut *self.0.lock();
        let flaw = match (name, value) {
            (None, _) => "a header's name is not valid".to_owned(),
            (Some(name), None) => format!("the header `{name}` has an invalid character"),
            (Some(name), _) if RESERVED.contains(&name.as_str()) => {
                format!("only the gateway sets the header `{name}`")
            }
            (Some(name), Some(value)) => {
                if replaces {
                    headers.map.remove(&name);
                }
                let Err(error) = headers.map.try_append(name, value) else { return };
                format!("too many headers: {error}")
            }
        };
        headers.flaw.get_or_insert(flaw);
    }

    pub(crate) fn take(&self) -> Result<HeaderMap, CallError> {
        let Headers { map, flaw } = std::mem::take(&mut *self.0.lock());
        flaw.map_or(Ok(map), |flaw| Err(CallError::result_invalid(flaw)))
    }
}

// The values hold cookies.
impl fmt::Debug for ReplyHeaders {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ReplyHeaders").finish_non_exhaustive()
    }
}

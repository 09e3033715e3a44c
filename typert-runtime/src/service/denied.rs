//! How a guard, a typed caller or an interceptor refuses a call.

use super::{CallError, Internal, WireError};
use crate::contract::codes::Code;
use crate::contract::model::ErrorCase;

/// A refusal of the caller. A method may return it too, alone or in a `#[typert(flatten)]` variant.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Denied(Box<CallError>);

impl Denied {
    /// `unauthorized`: it is not known who is calling.
    pub fn unauthorized(message: impl Into<String>) -> Self {
        Self(Box::new(CallError::new(Code::Unauthorized, message)))
    }

    /// `forbidden`: the caller may not do this.
    pub fn forbidden(message: impl Into<String>) -> Self {
        Self(Box::new(CallError::new(Code::Forbidden, message)))
    }

    /// `too-many-calls`: the caller has passed a limit of rate, and may try again later.
    pub fn too_many_calls(message: impl Into<String>) -> Self {
        Self(Box::new(CallError::new(Code::TooManyCalls, message)))
    }

    /// `internal`: no decision could be made. The cause stays in the server's log.
    pub fn internal(cause: impl Into<Internal>) -> Self {
        Self(Box::new(cause.into().into_call_error()))
    }

    pub(super) fn refuses_caller(&self) -> bool {
        self.0.refuses_caller()
    }
}

#[diagnostic::do_not_recommend]
impl WireError for Denied {
    fn cases() -> Vec<ErrorCase> {
        [Code::Unauthorized, Code::Forbidden].map(ErrorCase::of_gateway).into()
    }

    fn into_call_error(self) -> CallError {
        *self.0
    }
}

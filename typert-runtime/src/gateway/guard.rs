use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::contract::codes::Code;
use crate::service::{CallError, Caller, Internal, WireError};

/// A guard's refusal.
#[derive(Debug)]
pub struct Denied(CallError);

impl Denied {
    /// `unauthorized`: it is not known who is calling.
    pub fn unauthorized(message: impl Into<String>) -> Self {
        Self(CallError::new(Code::Unauthorized, message))
    }

    /// `forbidden`: the caller may not do this.
    pub fn forbidden(message: impl Into<String>) -> Self {
        Self(CallError::new(Code::Forbidden, message))
    }

    /// `internal`: the guard could not decide. The cause stays in the server's log.
    pub fn internal(cause: impl Into<Internal>) -> Self {
        Self(cause.into().into_call_error())
    }
}

type Check = dyn Fn(Caller) -> BoxFuture<'static, Result<(), Denied>> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Guard(Arc<Check>);

impl Guard {
    pub(crate) fn new<F>(check: impl Fn(Caller) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), Denied>> + Send + 'static,
    {
        Self(Arc::new(move |caller| Box::pin(check(caller))))
    }

    pub(crate) async fn admit(&self, caller: &Caller) -> Result<(), CallError> {
        (self.0)(caller.clone()).await.map_err(|denied| denied.0)
    }
}

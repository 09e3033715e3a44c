//! The access check in Typert's terms: a typed caller, and an interceptor that demands it.

use std::sync::Arc;

use typert::{Call, Caller, Denied, FromCaller, Gateway, Next};

use super::Access;

/// The server's own user, who has the API token or a login.
struct Owner;

impl FromCaller for Owner {
    async fn from_caller(caller: &Caller) -> Result<Self, Denied> {
        let checked = caller.require::<Arc<Access>>()?.check_caller(caller.headers());
        checked.map(|()| Self).map_err(|stranger| stranger.denied())
    }
}

impl Access {
    /// Keeps strangers from every method of `gateway`, those of plugins included.
    ///
    /// It is the first interceptor, and no guard, so that a plugin's interceptors see no stranger.
    pub(crate) fn protect(self: &Arc<Self>, gateway: &Gateway) {
        gateway.provide(Arc::clone(self));
        gateway.intercept(|call: Call, next: Next| async move {
            call.caller().resolve::<Owner>().await?;
            next.run(call).await
        });
    }
}

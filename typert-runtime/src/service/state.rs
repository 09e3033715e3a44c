//! A parameter for what the app has set up.

use std::ops::Deref;

/// A parameter that never travels: the `T` that an interceptor, a guard or a tower layer attached to the
/// call, or that the gateway [provides](crate::Gateway::provide). If there is none, the call fails with
/// `internal`.
///
/// It is for plumbing such as a transaction, which the contract does not name. Who may call is a
/// [`FromCaller`](crate::FromCaller) type.
#[derive(Clone, Debug)]
pub struct State<T>(pub T);

impl<T> Deref for State<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

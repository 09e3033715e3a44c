//! Parameters that the server works out from the caller.

use std::any::type_name;

use super::{Caller, Denied};

/// A parameter that never travels, such as the signed-in user. It is resolved after the guards and
/// before the arguments are looked at, and the contract names it.
///
/// ```
/// use typert::{Caller, Denied, FromCaller};
///
/// struct Admin;
///
/// impl FromCaller for Admin {
///     async fn from_caller(caller: &Caller) -> Result<Self, Denied> {
///         match caller.header("authorization") {
///             Some("Bearer open-sesame") => Ok(Admin),
///             _ => Err(Denied::unauthorized("sign in first")),
///         }
///     }
/// }
///
/// struct Reactor;
///
/// #[typert::service("reactor")]
/// impl Reactor {
///     #[remote]
///     fn stop(&self, _by: Admin) {}
/// }
/// ```
///
/// A wire type cannot be one, or a client could send it.
pub trait FromCaller: Sized + Send + 'static {
    /// Finds the value, or refuses the call. [`Caller::require`] gives the app's state, and
    /// [`Caller::resolve`] another typed caller.
    fn from_caller(caller: &Caller) -> impl Future<Output = Result<Self, Denied>> + Send;

    /// Its name in the contract. By default it is the type's name, without modules.
    fn name() -> String {
        let paths = type_name::<Self>().split_inclusive(['<', '>', ',', ' ', '(', ')', '[', '&']);
        paths.filter_map(|path| path.rsplit("::").next()).collect()
    }
}

/// `None` for a caller that `T` refuses as `unauthorized` or `forbidden`.
impl<T: FromCaller> FromCaller for Option<T> {
    async fn from_caller(caller: &Caller) -> Result<Self, Denied> {
        match caller.resolve().await {
            Err(denied) if denied.refuses_caller() => Ok(None),
            found => found.map(Some),
        }
    }

    fn name() -> String {
        format!("Option<{}>", T::name())
    }
}

/// `#[typert::wire]` implements it too, so a type that is both has two impls. The compiler's error
/// then shows this name.
#[doc(hidden)]
pub trait EitherWireOrFromCallerNeverBoth {}

impl<T: FromCaller> EitherWireOrFromCallerNeverBoth for T {}

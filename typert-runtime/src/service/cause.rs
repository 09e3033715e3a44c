//! Keeps the text of a declared error's cause on the server.

use std::error::Error;
use std::marker::PhantomData;

use crate::wire::Wire;

/// What a client is told in place of a message that may quote its cause, which goes to the log.
#[doc(hidden)]
pub fn withhold(code: &str, message: &str) -> String {
    tracing::warn!("call failed with `{code}`: {message}");
    format!("{}; the server's log has the cause", code.replace('-', " "))
}

/// `(&&&Held::<T>::NEW).may_be_cause()` selects, by autoref, the first trait whose bounds `T` meets.
/// Only a wire type that is no error is known to be plain data.
#[doc(hidden)]
pub struct Held<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Held<T> {
    pub const NEW: Self = Self(PhantomData);
}

#[doc(hidden)]
pub trait IsError {
    fn may_be_cause(&self) -> bool {
        true
    }
}

impl<T: Error + ?Sized> IsError for &&Held<T> {}

#[doc(hidden)]
pub trait IsData {
    fn may_be_cause(&self) -> bool {
        false
    }
}

impl<T: Wire + ?Sized> IsData for &Held<T> {}

#[doc(hidden)]
pub trait IsUnknown {
    fn may_be_cause(&self) -> bool {
        true
    }
}

impl<T: ?Sized> IsUnknown for Held<T> {}

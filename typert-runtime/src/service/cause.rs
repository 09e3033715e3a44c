//! Keeps the text of a declared error's cause on the server.

use std::error::Error;
use std::marker::PhantomData;

use crate::wire::Wire;

/// What a client is told of an error with this `Display` text. Text that may quote a cause goes to the log.
#[doc(hidden)]
pub fn message(code: &str, text: Option<String>, may_quote_cause: bool) -> String {
    match text {
        Some(text) if may_quote_cause => {
            tracing::warn!("call failed with `{code}`: {text}");
            format!("{}; the server's log has the cause", code.replace('-', " "))
        }
        Some(text) => text,
        None => code.replace('-', " "),
    }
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

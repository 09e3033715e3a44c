//! Keeps the text of a declared error's cause on the server.

use std::error::Error;
use std::marker::PhantomData;
use std::ops::Deref;

use super::Internal;

/// What a client is told in place of a message that may quote its cause, which goes to the log.
#[doc(hidden)]
pub fn withhold(code: &str, message: &str) -> String {
    tracing::warn!("call failed with `{code}`: {message}");
    format!("{}; the server's log has the cause", code.replace('-', " "))
}

/// `(&&&Held::<T>::NEW).is_cause()` says, by autoref, whether a field of type `T` holds an error.
#[doc(hidden)]
pub struct Held<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Held<T> {
    pub const NEW: Self = Self(PhantomData);
}

#[doc(hidden)]
pub trait IsError {
    fn is_cause(&self) -> bool {
        true
    }
}

impl<T: Error + ?Sized> IsError for &&Held<T> {}

/// `Box<dyn Error>`, `anyhow::Error` and their like, which are no `Error` themselves.
#[doc(hidden)]
pub trait PointsToError {
    fn is_cause(&self) -> bool {
        true
    }
}

impl<T: Deref<Target: Error>> PointsToError for &Held<T> {}

#[doc(hidden)]
pub trait IsInternal {
    fn is_cause(&self) -> bool {
        true
    }
}

impl IsInternal for &Held<Internal> {}

#[doc(hidden)]
pub trait IsData {
    fn is_cause(&self) -> bool {
        false
    }
}

impl<T: ?Sized> IsData for Held<T> {}

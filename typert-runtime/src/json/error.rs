//! serde's refusal of a value, with the place of that value.

use std::fmt::{self, Display};

/// Why a value could not be deserialized.
#[doc(hidden)]
#[derive(Debug)]
pub struct Error(pub(crate) Box<Cause>);

#[derive(Debug)]
pub(crate) struct Cause {
    pub(crate) message: String,
    /// The message as `{:#}` prints it. serde hands over an author's error only as `Display`, so
    /// this is how an `Issue` keeps its kind.
    pub(crate) alternate: String,
    /// The index of the innermost value that is known to hold the fault.
    pub(crate) index: Option<u32>,
}

impl Error {
    #[cold]
    pub(crate) fn inside(mut self, index: u32) -> Self {
        self.0.index.get_or_insert(index);
        self
    }
}

impl serde::de::Error for Error {
    #[cold]
    fn custom<T: Display>(cause: T) -> Self {
        let (message, alternate) = (cause.to_string(), format!("{cause:#}"));
        Self(Box::new(Cause { message, alternate, index: None }))
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

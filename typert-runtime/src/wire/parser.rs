//! Runs one type's or one field's own `Deserialize` on a part of a request.
//!
//! serde reads tagged, untagged and flattened values through a buffer. An error from there has no
//! place, and an untagged enum drops its text too. So after a refusal the validator parses each part
//! that has rules of its own by itself.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use crate::json::{Deserializer, Error};

type Parse = fn(Deserializer<'_>) -> Result<(), Error>;

#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Parser {
    /// `None` if the part cannot be parsed by itself, as with a type parameter, or need not be.
    pub(crate) parse: Option<Parse>,
    /// Whether the part's shape is only stated, so that serde may not use the parsers in that shape.
    pub(crate) is_stated: bool,
}

impl Parser {
    pub const NONE: Self = Self { parse: None, is_stated: false };

    pub const fn new(parse: Parse) -> Self {
        Self { parse: Some(parse), is_stated: false }
    }

    #[must_use]
    pub const fn stated(self) -> Self {
        Self { is_stated: true, ..self }
    }

    pub(crate) fn is_none(self) -> bool {
        self.parse.is_none() && !self.is_stated
    }
}

// It is no part of what the contract says.
impl PartialEq for Parser {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// `(&&ParserOf::<T>::NEW).parser()` selects, by autoref, the first trait whose bounds `T` meets.
#[doc(hidden)]
pub struct ParserOf<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> ParserOf<T> {
    pub const NEW: Self = Self(PhantomData);
}

#[doc(hidden)]
pub trait CanParse {
    fn parser(&self) -> Parser;
}

impl<T: DeserializeOwned> CanParse for &ParserOf<T> {
    fn parser(&self) -> Parser {
        Parser::new(|part| T::deserialize(part).map(drop))
    }
}

#[doc(hidden)]
pub trait CannotParse {
    fn parser(&self) -> Parser {
        Parser::NONE
    }
}

impl<T: ?Sized> CannotParse for ParserOf<T> {}

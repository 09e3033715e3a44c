//! The terms of a comparison: a pair of shapes, and what it needs in order to fit.

use std::hash::{Hash, Hasher};
use std::{fmt, ptr};

use super::shape::Shape;

/// The claim that whoever takes `taken` understands every value of `sent`.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) sent: &'a Shape,
    pub(super) taken: &'a Shape,
    /// A field of both objects that has been matched already.
    pub(super) tag: Option<&'a str>,
    /// Whether it is within a variant that a client reads with no unknown fields.
    pub(super) is_closed: bool,
}

/// One of the `options` must fit. With none, the need has failed.
pub(super) struct Need<'a> {
    pub(super) step: Step<'a>,
    pub(super) options: Vec<Pair<'a>>,
    /// What to say, unless there is just one option, whose own faults say more.
    pub(super) fault: Fault<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Here,
    Field(&'a str),
    Position(usize),
    /// `item`, `key`, `value`, or the tag of a variant.
    Inside(&'a str),
}

pub(super) enum Fault<'a> {
    /// A value that is sent, and the shape that does not take it.
    Refused(&'a Shape, &'a Shape),
    /// The keys of a map, which do not take a field's name.
    RefusedKey(&'a Shape),
    Missing,
    Unknown,
    /// A field that a client does not know, where only the fields tell variants apart.
    Ambiguous,
    /// Two fields that are sent are two keys of one.
    Twice,
    TooComplex,
}

impl<'a> Need<'a> {
    pub(super) fn fit(step: Step<'a>, sent: &'a Shape, taken: &'a Shape) -> Self {
        Self { step, options: vec![Pair::new(sent, taken)], fault: Fault::Refused(sent, taken) }
    }

    pub(super) fn failed(step: Step<'a>, fault: Fault<'a>) -> Self {
        Self { step, options: Vec::new(), fault }
    }
}

impl<'a> Pair<'a> {
    pub(super) fn new(sent: &'a Shape, taken: &'a Shape) -> Self {
        Self { sent, taken, tag: None, is_closed: false }
    }

    fn identity(&self) -> (*const Shape, *const Shape, Option<&str>, bool) {
        (ptr::from_ref(self.sent), ptr::from_ref(self.taken), self.tag, self.is_closed)
    }
}

impl PartialEq for Pair<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Pair<'_> {}

impl Hash for Pair<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Here => Ok(()),
            Self::Field(name) => write!(formatter, ".{}", name.escape_debug()),
            Self::Position(position) => write!(formatter, ".{position}"),
            Self::Inside(part) => write!(formatter, " → {}", part.escape_debug()),
        }
    }
}

//! Bounds the copies that serde makes of a request.
//!
//! serde holds the whole of an untagged or flattened enum in a buffer while it reads the parts, and
//! copies each part that is such an enum too. Nested a hundred deep, 16 MiB would take 30 GB.

use super::check::{Checker, Mode};
use super::compile::Part;
use super::{Issue, kind};
use crate::contract::model::Copying;
use crate::json::Node;

/// How many values and keys the copies may hold at once, beyond one for each byte of the request.
/// serde takes 32 bytes for each.
const FREE_TOKENS: usize = 4_000_000;
/// How many times as many may be copied in all, which bounds the time.
const ROUNDS: usize = 8;

/// The values and keys that serde would copy.
#[derive(Default)]
pub(super) struct Copies {
    /// Of the values around the one that is being checked.
    held: usize,
    in_all: usize,
    are_too_many: bool,
}

impl<'a> Checker<'a> {
    pub(super) fn copied(&mut self, part: Part, copying: Copying, value: Node<'a>) -> bool {
        // The variant that fits is walked again once it is chosen, and counts then.
        if !self.is_request || self.mode == Mode::Try {
            return self.named(part, value);
        }
        if self.copies.are_too_many {
            return false;
        }
        let (tokens, limit) = (value.tokens(), FREE_TOKENS.saturating_add(self.root.size()));
        let (at_once, in_all) = match copying {
            Copying::AtEachLevel => at_each_level(value),
            _ => (tokens, tokens),
        };
        self.copies.in_all += in_all;
        if self.copies.held + at_once > limit || self.copies.in_all / ROUNDS > limit {
            self.copies.are_too_many = true;
            return self.report(value, &|| {
                let message = "expected less data this deep in untagged or flattened enums";
                Issue::new(kind::TOO_COMPLEX, message)
            });
        }
        self.copies.held += tokens;
        let is_valid = self.named(part, value);
        self.copies.held -= tokens;
        is_valid
    }
}

/// The values and keys that are held at once, and copied in all, if each level is copied.
fn at_each_level(value: Node<'_>) -> (usize, usize) {
    let below = value.children().map(at_each_level);
    let (most, sum) = below.fold((0, 0), |(most, sum), it| (it.0.max(most), sum + it.1));
    (value.tokens() + most, value.tokens() + sum)
}

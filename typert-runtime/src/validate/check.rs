//! The walk of a value against its rule.

use std::collections::HashMap;

use super::compile::{Entry, Part, Rule, RuleId};
use super::copies::Copies;
use super::text::length_violation;
use super::{Issue, Issues, Validator, kind, parsers, repeats};
use crate::contract::model::Length;
use crate::json::{self, Deserializer, Flaw, Hints, Kind, Node, SERDE_JSON_PRIVATE};
use crate::wire::Identity;

/// A verdict that took fewer steps is cheaper to work out again than to keep.
const STEPS_WORTH_KEEPING: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// Stops at the first fault.
    Accept,
    /// As `Accept`, for a variant that may not be the one, so it leaves no trace but its verdicts.
    Try,
    /// Goes on after a fault to list the issues, and runs the author's parsers too.
    Explain,
}

pub(super) struct Checker<'a> {
    entries: &'a [Entry],
    pub(super) root: Node<'a>,
    pub(super) mode: Mode,
    /// Whether serde will read the value, so that nothing in it may mean two things.
    pub(super) is_request: bool,
    pub(super) issues: Vec<Issue>,
    pub(super) hints: Hints,
    /// What `Try` found of named types. Without it, nested unions would take exponential time.
    verdicts: Option<HashMap<(RuleId, u32), bool>>,
    /// How many values were checked. All those behind a kept verdict count as one.
    steps: usize,
    pub(super) copies: Copies,
    pub(super) runs_parsers: bool,
    pub(super) parser_budget: usize,
}

impl<'a> Checker<'a> {
    pub(super) fn request(validator: &'a Validator, root: Node<'a>, mode: Mode) -> Self {
        let runs_parsers = mode == Mode::Explain;
        Self {
            entries: &validator.0,
            root,
            mode,
            is_request: true,
            issues: Vec::new(),
            hints: Hints::default(),
            verdicts: None,
            steps: 0,
            copies: Copies::default(),
            runs_parsers,
            parser_budget: if runs_parsers { parsers::budget(root) } else { 0 },
        }
    }

    pub(super) fn output(validator: &'a Validator, root: Node<'a>, mode: Mode) -> Self {
        Self { is_request: false, runs_parsers: false, ..Self::request(validator, root, mode) }
    }

    /// The issues of a value that was refused, by the rule or else by serde.
    #[cold]
    pub(super) fn explain(mut self, rule: RuleId, refusal: Option<json::Error>) -> Issues {
        if self.check(rule, self.root)
            && let Some(refusal) = refusal
        {
            self.refused(self.root, &refusal);
        }
        self.issues.into_iter().collect()
    }

    pub(super) fn entry(&self, rule: RuleId) -> &'a Entry {
        &self.entries[rule.0 as usize]
    }

    /// Whether the value is valid.
    #[inline(always)]
    pub(super) fn check(&mut self, id: RuleId, value: Node<'a>) -> bool {
        let mut entry = self.entry(id);
        // Only the other modes have any use for a name.
        if let (Rule::Named(part), Mode::Accept) = (&entry.rule, self.mode) {
            entry = self.entry(part.rule);
        }
        self.steps += 1;
        if !entry.types.allow(value.kind()) {
            return self.wrong_type(entry, value);
        }
        // Most values need no more, and these cost no call.
        match &entry.rule {
            Rule::Type | Rule::Number { min: None, max: None } => true,
            Rule::Text(text) if !text.has_limits => true,
            Rule::Object(fields) => self.object(fields, value),
            _ => self.check_limits(entry, value),
        }
    }

    fn check_limits(&mut self, entry: &'a Entry, value: Node<'a>) -> bool {
        let violation = match entry.rule {
            Rule::Type => None,
            Rule::Any => return self.any(value),
            Rule::Object(ref fields) => return self.object(fields, value),
            Rule::Union(ref union) => return self.union(entry, union, value),
            Rule::Named(part) => return self.named(part, value),
            Rule::Copied(part, copying) => return self.copied(part, copying, value),
            Rule::Integer { min, max, nonzero } => match value.as_integer() {
                None => return self.wrong_type(entry, value),
                Some(integer) if integer < min => Some((kind::MIN, min.into())),
                Some(integer) if integer > max => Some((kind::MAX, max.into())),
                Some(0) if nonzero => return self.violate(entry, value, kind::NONZERO),
                Some(_) => return self.take_as_integer(value),
            },
            Rule::Number { min, max } => match value.as_f64() {
                number if min.is_some() && number < min => Some((kind::MIN, min.into())),
                number if max.is_some() && number > max => Some((kind::MAX, max.into())),
                _ => None,
            },
            Rule::Text(ref text) => text.violation(value.as_str().unwrap_or_default()),
            Rule::Literal(ref text) => {
                (value.as_str() != Some(text)).then(|| (kind::ONE_OF, [text.as_str()].into()))
            }
            Rule::Tuple(ref items) => {
                let length = Length { min: items.len() as u64, max: Some(items.len() as u64) };
                let items = items.iter().zip(value.children());
                return self.length(entry, length, value, value.children())
                    && self.all(items, |checker, (rule, item)| checker.check(*rule, item));
            }
            Rule::List { item, length, unique, identity } => {
                return self.length(entry, length, value, value.children())
                    && self.all(value.children(), |checker, it| checker.check(item, it))
                    && (!unique || self.no_repeated_item(entry, value))
                    && self.distinct(identity, value.children());
            }
            Rule::Map { key, value: rule, length, identity } => {
                return self.length(entry, length, value, value.members())
                    && self.all(value.members(), |checker, (name, member)| {
                        checker.key(Some(key), name) && checker.check(rule, member)
                    })
                    && self.no_repeated_key(value)
                    && self.distinct(identity, value.members().map(|(name, _)| name));
            }
        };
        violation.is_none_or(|violation| self.violate_limit(entry, value, violation))
    }

    /// Checks each of `parts`, as far as the mode wants to go after a fault.
    #[inline]
    pub(super) fn all<T>(
        &mut self,
        parts: impl Iterator<Item = T>,
        mut check: impl FnMut(&mut Self, T) -> bool,
    ) -> bool {
        let mut are_valid = true;
        for part in parts {
            if !check(self, part) {
                if !self.wants_issues() {
                    return false;
                }
                are_valid = false;
            }
        }
        are_valid
    }

    /// Any JSON will do, if Rust can hold it as it was meant.
    fn any(&mut self, value: Node<'a>) -> bool {
        self.steps += 1;
        match value.kind() {
            Kind::Flawed(flaw) => self.flawed(flaw, value),
            Kind::Array => self.all(value.children(), Self::any),
            Kind::Object => {
                self.all(value.members(), |it, (key, member)| it.key(None, key) && it.any(member))
                    && self.no_repeated_key(value)
            }
            _ => true,
        }
    }

    pub(super) fn named(&mut self, part: Part, value: Node<'a>) -> bool {
        if self.mode != Mode::Try || value.children().next().is_none() {
            return self.part(part, value);
        }
        let question = (part.rule, value.index());
        if let Some(&verdict) = self.verdicts.as_ref().and_then(|known| known.get(&question)) {
            return verdict;
        }
        let before = self.steps;
        let verdict = self.check(part.rule, value);
        if self.steps - before >= STEPS_WORTH_KEEPING {
            self.verdicts.get_or_insert_default().insert(question, verdict);
            self.steps = before;
        }
        verdict
    }

    #[inline(always)]
    pub(super) fn part(&mut self, part: Part, value: Node<'a>) -> bool {
        if self.runs_parsers {
            self.check_and_parse(part, value)
        } else {
            self.check(part.rule, value)
        }
    }

    /// Whether the value is valid, found out with no effect on the issues.
    pub(super) fn fits(&mut self, rule: RuleId, value: Node<'a>) -> bool {
        let outer = (self.mode, self.runs_parsers);
        (self.mode, self.runs_parsers) = (Mode::Try, false);
        let fits = self.check(rule, value);
        (self.mode, self.runs_parsers) = outer;
        fits
    }

    /// Notes a whole number that serde would take for a float. Always true.
    #[inline]
    pub(super) fn take_as_integer(&mut self, number: Node<'a>) -> bool {
        if number.kind() == Kind::Float && self.mode != Mode::Try {
            self.hints.whole_numbers.push(number.index());
        }
        true
    }

    /// A key of a map, with its rule, or of any JSON.
    fn key(&mut self, rule: Option<RuleId>, key: Node<'a>) -> bool {
        match (key.as_str(), rule) {
            (None, _) => self.flawed(Flaw::LoneSurrogate, key),
            // Under such a key, `serde_json::Value` reads a string as more JSON, which nothing has checked.
            (Some(text), _) if self.is_request && text.starts_with(SERDE_JSON_PRIVATE) => self
                .report(key, &|| {
                    Issue::new(kind::KEY, "expected another key; this one is reserved")
                }),
            (_, Some(rule)) if !self.fits(rule, key) => {
                let expected = &self.entry(rule).expected;
                self.report(key, &|| {
                    Issue::new(kind::KEY, format!("expected a key that is {expected}"))
                })
            }
            _ => true,
        }
    }

    fn length(
        &mut self,
        entry: &Entry,
        length: Length,
        value: Node<'a>,
        parts: impl Iterator,
    ) -> bool {
        length == Length::default()
            || length_violation(length, parts.count())
                .is_none_or(|it| self.violate_limit(entry, value, it))
    }

    fn no_repeated_key(&mut self, object: Node<'a>) -> bool {
        !self.is_request || repeats::repeated_key(object).is_none_or(|key| self.repeated_key(key))
    }

    fn no_repeated_item(&mut self, entry: &Entry, array: Node<'a>) -> bool {
        !repeats::has_repeated_item(array) || self.violate(entry, array, kind::DUPLICATE)
    }

    /// Whether no two keys or items are one value to Rust, as `::1` and `0::1` are.
    fn distinct(
        &mut self,
        identity: Identity,
        mut parts: impl Iterator<Item = Node<'a>> + Clone,
    ) -> bool {
        let Some(first_repeat) = identity.0.filter(|_| self.is_request && self.mode != Mode::Try)
        else {
            return true;
        };
        let position =
            first_repeat(&mut parts.clone().map(|part| Deserializer::new(part, &self.hints)));
        position.and_then(|position| parts.nth(position)).is_none_or(|repeat| {
            let message = "expected no repeats, but this is another spelling of an earlier one";
            self.report(repeat, &|| Issue::new(kind::DUPLICATE, message))
        })
    }
}

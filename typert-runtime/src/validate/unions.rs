//! Finds the variant of a union that a value is, or else the one that it comes closest to.
//!
//! The value's type, tag or keys usually leave one candidate, so the size of an enum costs little.

use serde_json::Value;

use super::check::{Checker, Mode};
use super::compile::{Compiler, Entry, Part, Rule, RuleId, insert_sorted};
use super::types::Types;
use super::{Issue, kind};
use crate::contract::model::describe::list;
use crate::contract::model::{Shape, Variant};
use crate::json::{Kind, Node, pointer_step};

/// Sorted texts, each with the position of a branch.
type Index = Vec<(String, usize)>;

#[derive(Default)]
pub(super) struct Union {
    /// The variants that are one string, and those that are one integer.
    literals: Index,
    integers: Vec<i64>,
    /// All the others.
    branches: Vec<Branch>,
    /// The field whose value tells objects apart, and the branches by that value.
    tag: Option<(String, Index)>,
    /// The branches that are an object with one field, as in serde's default form, by its name.
    by_key: Index,
    /// The branches that only their type sets apart.
    unmarked: Vec<(Types, usize)>,
}

struct Branch {
    part: Part,
    /// Its tag or its only key, or else its name in Rust. The halves of an `Option` have none.
    name: String,
}

impl Union {
    pub(super) fn compile(variants: &[Variant], compiler: &mut Compiler<'_>) -> Self {
        let mut union = Self::default();
        let tag = variants.iter().find_map(|variant| first_tag(&variant.shape));
        union.tag = tag.map(|name| (name.to_owned(), Index::new()));
        for Variant { label, shape, parser, .. } in variants {
            if let Shape::Literal(text) = shape {
                insert_sorted(&mut union.literals, text, 0);
            } else if let Some(integer) = shape.single_integer() {
                union.integers.insert(union.integers.partition_point(|it| *it < integer), integer);
            } else {
                let part = Part { rule: compiler.add(shape), parser: *parser };
                let name = union.index_next(shape, compiler.types(part.rule)).unwrap_or(label);
                union.branches.push(Branch { part, name: name.clone() });
            }
        }
        // Variants that share their key, as untagged ones may, keep their names in Rust.
        for same_key in union.by_key.chunk_by(|left, right| left.0 == right.0) {
            if let [(key, position)] = same_key {
                union.branches[*position].name.clone_from(key);
            }
        }
        union
    }

    /// Enters the next branch where values will find it, and gives its tag if it has one.
    fn index_next<'a>(&mut self, shape: &'a Shape, types: Types) -> Option<&'a String> {
        let position = self.branches.len();
        if let Shape::Object(object) = shape {
            if let Some((name, by_tag)) = &mut self.tag
                && let Some(field) = object.fields.iter().find(|it| it.required && it.name == *name)
                && let (Shape::Literal(tag), []) = (&field.shape, &field.aliases[..])
            {
                insert_sorted(by_tag, tag, position);
                return Some(tag);
            }
            if let [only] = &object.fields[..]
                && only.required
            {
                only.keys().for_each(|key| insert_sorted(&mut self.by_key, key, position));
                return None;
            }
        }
        self.unmarked.push((types, position));
        None
    }

    /// The branches that `value` could be.
    #[inline]
    fn candidates<'a>(&'a self, value: Node<'a>) -> impl Iterator<Item = &'a Branch> + Clone {
        let kind = value.kind();
        let (mut tagged, mut keyed): (&[_], &[_]) = (&[], &[]);
        if kind == Kind::Object {
            if let Some((name, by_tag)) = &self.tag {
                tagged = find(by_tag, value.get(name).and_then(Node::as_str));
            }
            if !self.by_key.is_empty() {
                let mut found = value.members().map(|(key, _)| find(&self.by_key, key.as_str()));
                keyed = found.find(|branches| !branches.is_empty()).unwrap_or_default();
            }
        }
        let marked = tagged.iter().chain(keyed).map(|(_, position)| position);
        let unmarked = self.unmarked.iter().filter(move |(types, _)| types.allow(kind));
        marked
            .chain(unmarked.map(|(_, position)| position))
            .map(|position| &self.branches[*position])
    }
}

fn first_tag(shape: &Shape) -> Option<&str> {
    let Shape::Object(object) = shape else { return None };
    let mut required = object.fields.iter().filter(|field| field.required);
    required.find(|field| matches!(field.shape, Shape::Literal(_))).map(|field| &*field.name)
}

/// The entries with this text.
fn find<'a>(index: &'a Index, text: Option<&str>) -> &'a [(String, usize)] {
    let Some(text) = text else { return &[] };
    let rest = &index[index.partition_point(|(own, _)| own.as_str() < text)..];
    &rest[..rest.iter().take_while(|(own, _)| own == text).count()]
}

fn texts(index: &Index) -> impl Iterator<Item = Value> {
    index.chunk_by(|left, right| left.0 == right.0).map(|same| same[0].0.as_str().into())
}

impl<'a> Checker<'a> {
    pub(super) fn union(&mut self, entry: &Entry, union: &'a Union, value: Node<'a>) -> bool {
        if !union.literals.is_empty() && !find(&union.literals, value.as_str()).is_empty() {
            return true;
        }
        let is_listed = |integer| union.integers.binary_search(&integer).is_ok();
        if !union.integers.is_empty() && value.as_integer().is_some_and(is_listed) {
            return self.take_as_integer(value);
        }
        let mut candidates = union.candidates(value);
        let branch = match (candidates.next(), candidates.next()) {
            (None, _) => return self.no_candidate(entry, union, value),
            (Some(only), None) => only,
            _ => match union.candidates(value).find(|it| self.fits(it.part.rule, value)) {
                Some(_) if self.mode == Mode::Try => return true,
                Some(fitting) => fitting,
                None if self.mode != Mode::Explain => return false,
                None => match self.closest(union, value) {
                    Some((closest, _)) => closest,
                    None => return false,
                },
            },
        };
        let earlier = self.issues.len();
        let is_valid = self.part(branch.part, value);
        for issue in self.issues[earlier..].iter_mut().filter(|_| !branch.name.is_empty()) {
            issue.variant.get_or_insert_with(|| branch.name.as_str().into());
        }
        is_valid
    }

    /// The first of the candidates with the best score, and that score.
    #[cold]
    fn closest(&mut self, union: &'a Union, value: Node<'a>) -> Option<(&'a Branch, i64)> {
        let scored = union.candidates(value).map(|it| (it, self.score(it.part.rule, value)));
        scored.reduce(|best, next| if next.1 > best.1 { next } else { best })
    }

    /// How well the value's own keys or items fit the rule.
    fn score(&mut self, rule: RuleId, value: Node<'a>) -> i64 {
        match &self.entry(rule).rule {
            Rule::Named(part) => self.score(part.rule, value),
            Rule::Union(union) => self.closest(union, value).map_or(i64::MIN, |(_, score)| score),
            Rule::Object(fields) => {
                let mut score = -(fields.required as i64);
                for (key, member) in value.members() {
                    let position = fields.find(key);
                    score += position.map(|it| &fields.list[it]).map_or(-1, |field| {
                        1 + i64::from(field.required)
                            + i64::from(self.fits(field.part.rule, member))
                    });
                }
                score
            }
            Rule::Tuple(items) => {
                let fitting =
                    items.iter().zip(value.children()).filter(|(rule, it)| self.fits(**rule, *it));
                fitting.count() as i64 - items.len().abs_diff(value.children().count()) as i64
            }
            Rule::List { item, .. } => {
                value.children().filter(|it| self.fits(*item, *it)).count() as i64
            }
            Rule::Map { value: rule, .. } => {
                value.members().filter(|(_, it)| self.fits(*rule, *it)).count() as i64
            }
            _ => 0,
        }
    }

    #[cold]
    fn no_candidate(&mut self, entry: &Entry, union: &Union, value: Node<'a>) -> bool {
        let (Kind::Object, Some((name, by_tag))) = (value.kind(), &union.tag) else {
            return self.report(value, &|| {
                let integers = union.integers.iter().map(|integer| Value::from(*integer));
                let choices: Vec<Value> = match value.kind() {
                    Kind::Object => texts(&union.by_key).collect(),
                    _ => texts(&union.literals).chain(integers).collect(),
                };
                entry.issue(kind::ONE_OF).limit(choices)
            });
        };
        self.report(value, &|| {
            let tags = list(texts(by_tag).map(|tag| tag.to_string()).collect(), "no value");
            let issue = match value.get(name) {
                Some(_) => Issue::new(kind::ONE_OF, format!("expected {tags}")),
                None => Issue::new(kind::REQUIRED, format!("missing; expected {tags}")),
            };
            issue.at(pointer_step(name)).limit(Vec::from_iter(texts(by_tag)))
        })
    }
}

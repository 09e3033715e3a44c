//! TypeScript's declarations, in a form that it reads as they are meant.

use std::collections::{BTreeMap, BTreeSet};

use super::shape::{Definitions, Shape};

/// A TypeScript `type`.
#[derive(Debug)]
pub(crate) struct Declaration {
    pub(crate) docs: String,
    pub(crate) parameters: Vec<String>,
    pub(crate) shape: Shape,
}

pub(super) type Declarations = BTreeMap<String, Declaration>;

pub(super) fn settle(declarations: &Declarations, definitions: &Definitions) -> Declarations {
    let all = Scope { declarations, definitions };
    let settled = declarations.iter().map(|(name, Declaration { docs, parameters, shape })| {
        let shape = all.untie(shape, name);
        let parameters = unshadow(parameters, &shape);
        (name.clone(), Declaration { docs: docs.clone(), parameters, shape })
    });
    settled.collect()
}

/// A made-up name gives way to the author's own.
pub(super) fn claim(wanted: &str, taken: &mut BTreeSet<String>) -> String {
    let (mut name, mut number) = (wanted.to_owned(), 1);
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{wanted}{number}");
    }
    name
}

/// Rust tells a parameter `Item` from `shop::Item`, and TypeScript would not.
fn unshadow(parameters: &[String], shape: &Shape) -> Vec<String> {
    let named = shape.parts().into_iter().filter_map(|part| match part {
        Shape::Named(name, _) => Some(name.clone()),
        _ => None,
    });
    let mut taken = named.chain(["JsonValue".to_owned()]).collect();
    // One in lower case could be a keyword.
    let usable = |name: &str| name.starts_with(char::is_uppercase);
    parameters.iter().map(|it| claim(if usable(it) { it } else { "T" }, &mut taken)).collect()
}

struct Scope<'a> {
    declarations: &'a Declarations,
    definitions: &'a Definitions,
}

impl Scope<'_> {
    /// TypeScript calls `type Node = string | Page<Node>` circular, so there `Page` is written out.
    fn untie(&self, shape: &Shape, own: &str) -> Shape {
        match self.spelled(shape) {
            Shape::Named(name, arguments) if self.needs_at_once(arguments, own) => {
                self.untie(&self.declarations[name].shape.substitute(arguments), own)
            }
            Shape::Union(_) | Shape::Merge(_) => shape.map(|part| self.untie(part, own)),
            _ => shape.clone(),
        }
    }

    /// Whether one of `shapes` leads to the declaration `wanted` with no object or array between.
    fn needs_at_once(&self, shapes: &[Shape], wanted: &str) -> bool {
        let (mut waiting, mut seen) = (Vec::from_iter(shapes), BTreeSet::new());
        while let Some(shape) = waiting.pop().map(|shape| self.spelled(shape)) {
            if let Shape::Named(name, _) = shape
                && seen.insert(name.as_str())
            {
                waiting.push(&self.declarations[name].shape);
            }
            if matches!(shape, Shape::Named(..) | Shape::Union(_) | Shape::Merge(_)) {
                waiting.extend(shape.children());
            }
        }
        seen.contains(wanted)
    }

    fn spelled<'a>(&'a self, shape: &'a Shape) -> &'a Shape {
        match shape {
            Shape::Ref(name) => &self.definitions[name].typescript,
            _ => shape,
        }
    }
}

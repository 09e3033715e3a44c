//! Rewrites the declarations that TypeScript would misread.

use std::collections::BTreeSet;

use super::{Declaration, Declarations, Term, Type};

pub(in crate::contract) fn make_valid(declarations: &Declarations) -> Declarations {
    let mut valid = Declarations::new();
    for (name, Declaration { docs, parameters, body }) in declarations {
        let body = break_cycle(body, name, declarations);
        let parameters = unshadow(parameters, &body);
        valid.insert(name.clone(), Declaration { docs: docs.clone(), parameters, body });
    }
    valid
}

/// `wanted`, or that with a number if the name is taken. It is then taken too.
pub(in crate::contract) fn claim(wanted: &str, taken: &mut BTreeSet<String>) -> String {
    let (mut name, mut number) = (wanted.to_owned(), 1);
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{wanted}{number}");
    }
    name
}

/// Rust tells a parameter `Item` from `shop::Item`, and TypeScript would not.
fn unshadow(parameters: &[String], body: &Type) -> Vec<String> {
    let mut taken = BTreeSet::new();
    taken.insert("JsonValue".to_owned());
    for part in body.parts() {
        if let Type::Ref(Term::Named(name, _)) = part {
            taken.insert(name.clone());
        }
    }
    // One in lower case could be a keyword.
    let usable = |name: &str| name.starts_with(char::is_uppercase);
    parameters.iter().map(|it| claim(if usable(it) { it } else { "T" }, &mut taken)).collect()
}

/// TypeScript calls `type Node = string | Page<Node>` circular, so there `Page` is written out.
fn break_cycle(body: &Type, own: &str, all: &Declarations) -> Type {
    match body {
        Type::Ref(Term::Named(name, arguments)) if needs_at_once(arguments, own, all) => {
            break_cycle(&all[name].body.substitute(arguments), own, all)
        }
        Type::Union(_) | Type::Ref(Term::Intersection(_)) => {
            body.map_all(&|part| break_cycle(part, own, all))
        }
        _ => body.clone(),
    }
}

/// Whether one of `types` leads to the declaration `wanted` with no object or array between.
fn needs_at_once(types: &[Type], wanted: &str, all: &Declarations) -> bool {
    let (mut waiting, mut seen) = (Vec::from_iter(types), BTreeSet::new());
    while let Some(next) = waiting.pop() {
        if let Type::Ref(Term::Named(name, _)) = next
            && seen.insert(name.clone())
        {
            waiting.push(&all[name].body);
        }
        if matches!(next, Type::Ref(_) | Type::Union(_)) {
            waiting.append(&mut next.children());
        }
    }
    seen.contains(wanted)
}

//! Gathers the types of a contract in both directions, checks them, and gives them their names.

use std::collections::{BTreeMap, BTreeSet};

use super::declaration::{self, Declaration, Declarations, claim};
use super::from_schemars::{Direction, Lowering, Origin};
use super::refusal::{ContractError, Path};
use super::shape::{Definition, Definitions, Shape};
use super::{agreement, from_ts_rs, merge, rules};
use crate::wire::Reading;

pub(super) struct Collector {
    requests: Lowering,
    responses: Lowering,
    /// Each type that a method names, with what ts-rs calls it.
    roots: Vec<(Shape, String, Path)>,
}

/// A shape that a [`Collector`] met, still in terms of ids.
pub(super) struct Root {
    direction: Direction,
    shape: Shape,
    path: Path,
    needs_validation: bool,
}

pub(super) struct Types {
    pub(super) definitions: Definitions,
    pub(super) declarations: Declarations,
    requests: Side,
    responses: Side,
}

struct Side {
    lowered: Definitions,
    names: BTreeMap<String, String>,
}

impl Collector {
    pub(super) fn new() -> Self {
        let (requests, responses) = (Direction::Request, Direction::Response);
        Self {
            requests: Lowering::new(requests),
            responses: Lowering::new(responses),
            roots: Vec::new(),
        }
    }

    pub(super) fn request(&mut self, reading: &Reading, path: Path) -> Result<Root, ContractError> {
        let (shape, needs_validation) = self.requests.read(reading, &path)?;
        // A request type is named after its response type, and is the same one where it can be.
        self.response(reading, path.clone())?;
        Ok(Root { direction: Direction::Request, shape, path, needs_validation })
    }

    pub(super) fn response(
        &mut self,
        reading: &Reading,
        path: Path,
    ) -> Result<Root, ContractError> {
        let (shape, needs_validation) = self.responses.read(reading, &path)?;
        self.roots.push((shape.clone(), reading.typescript(), path.clone()));
        Ok(Root { direction: Direction::Response, shape, path, needs_validation })
    }

    pub(super) fn finish(mut self) -> Result<Types, ContractError> {
        let requests = rules::enforce(&self.requests)?;
        let responses = rules::enforce(&self.responses)?;
        self.check_names()?;
        let generics = self.compare_with_ts_rs()?;

        let mut taken: BTreeSet<String> =
            self.responses.origins.values().map(|it| it.declaration.name.clone()).collect();
        let (mut response_names, mut first_shapes) = (BTreeMap::new(), BTreeMap::new());
        for id in &self.responses.order {
            let (declaration, shape) =
                (&self.responses.origins[id].declaration, &responses[id].shape);
            // Instances that TypeScript cannot tell apart may still differ in their limits.
            let is_first = *first_shapes.entry(&declaration.name).or_insert(shape) == shape;
            let name = match declaration.parameters.is_empty() && is_first {
                true => declaration.name.clone(),
                false => claim(&declaration.label, &mut taken),
            };
            response_names.insert(id.clone(), name);
        }
        let own_requests = differing(&requests, &responses);
        let mut request_names = response_names.clone();
        for id in self.requests.order.iter().filter(|id| own_requests.contains(id.as_str())) {
            let label = &self.requests.origins[id].declaration.label;
            request_names.insert(id.clone(), claim(&format!("{label}Input"), &mut taken));
        }

        let (mut definitions, mut declarations) = (Definitions::new(), generics);
        let mut define = |name: &String, definition: Definition| {
            if definition.typescript == Shape::Named(name.clone(), Vec::new()) {
                let (docs, shape) = (definition.docs.clone(), definition.shape.clone());
                declarations
                    .insert(name.clone(), Declaration { docs, parameters: Vec::new(), shape });
            }
            definitions.insert(name.clone(), definition);
        };
        for (id, definition) in &responses {
            let shape = rename(&definition.shape, &response_names);
            let typescript = self.responses.definitions[id].typescript.clone();
            let buffered = definition.buffered || requests.get(id).is_some_and(|it| it.buffered);
            define(
                &response_names[id],
                Definition { shape, typescript, buffered, ..definition.clone() },
            );
        }
        for id in own_requests {
            let (name, definition) = (&request_names[id], &requests[id]);
            let shape = rename(&definition.shape, &request_names);
            let typescript = Shape::Named(name.clone(), Vec::new());
            define(name, Definition { shape, typescript, ..definition.clone() });
        }
        Ok(Types {
            declarations: declaration::settle(&declarations, &definitions),
            definitions,
            requests: Side { lowered: self.requests.definitions, names: request_names },
            responses: Side { lowered: self.responses.definitions, names: response_names },
        })
    }

    fn check_names(&self) -> Result<(), ContractError> {
        let mut origins = BTreeMap::new();
        for lowering in [&self.responses, &self.requests] {
            for Origin { declaration, path, .. } in
                lowering.order.iter().map(|id| &lowering.origins[id])
            {
                let first = *origins.entry(&declaration.name).or_insert(declaration);
                if (&first.origin, &first.typescript)
                    != (&declaration.origin, &declaration.typescript)
                {
                    return Err(path.refuse(format!(
                        "two types are called `{}`, {} and {}; rename one with `#[typert::wire(name = \"…\")]`",
                        declaration.name, first.origin, declaration.origin,
                    )));
                }
            }
        }
        Ok(())
    }

    /// Holds each response type to ts-rs's reading, and returns its generic declarations.
    fn compare_with_ts_rs(&mut self) -> Result<Declarations, ContractError> {
        let Lowering { definitions, origins, order, .. } = &mut self.responses;
        for (id, definition) in definitions.iter_mut() {
            definition.typescript = parse(&origins[id].declaration.reference, &origins[id].path)?;
        }
        let mut generics = BTreeMap::new();
        for id in order.iter() {
            let (Origin { declaration, path, .. }, definition) = (&origins[id], &definitions[id]);
            let shape = parse(&declaration.typescript, path)?;
            let arguments: Vec<Shape> =
                definition.typescript.children().into_iter().cloned().collect();
            agreement::check(&definition.shape, &shape, &arguments, definitions, path)?;
            if !arguments.is_empty() {
                let (docs, parameters) = (declaration.docs.clone(), declaration.parameters.clone());
                let shape = with_docs(&shape, &declaration.member_docs);
                generics.insert(declaration.name.clone(), Declaration { docs, parameters, shape });
            }
        }
        for (shape, typescript, path) in &self.roots {
            agreement::check(shape, &parse(typescript, path)?, &[], definitions, path)?;
        }
        Ok(generics)
    }
}

impl Types {
    /// The root's shape, in terms of the named definitions.
    pub(super) fn resolve(&self, root: &Root) -> Result<Shape, ContractError> {
        let side = match root.direction {
            Direction::Request => &self.requests,
            Direction::Response => &self.responses,
        };
        let shape =
            merge::expand(&root.shape, &side.lowered).map_err(|reason| root.path.refuse(reason))?;
        Ok(rename(&shape, &side.names))
    }

    /// Whether serde can write a value that breaks the root's shape.
    pub(super) fn needs_validation(&self, root: &Root) -> bool {
        let definitions = &self.responses.lowered;
        let mut held = root.shape.reachable(definitions).into_iter();
        root.needs_validation || held.any(|id| definitions[id].needs_validation)
    }
}

fn parse(typescript: &str, path: &Path) -> Result<Shape, ContractError> {
    from_ts_rs::parse(typescript).map_err(|error| {
        path.refuse(format!("what ts-rs wrote cannot be read ({error}); simplify the type"))
    })
}

/// ts-rs's reading has a number in place of each field's docs.
fn with_docs(shape: &Shape, docs: &[String]) -> Shape {
    let mut shape = shape.map(|child| with_docs(child, docs));
    if let Shape::Object(object) = &mut shape {
        for field in &mut object.fields {
            let text = field.docs.parse().ok().and_then(|number: usize| docs.get(number));
            field.docs = text.cloned().unwrap_or_default();
        }
    }
    shape
}

/// The ids of the request types that are not their response types, or hold one that is not.
fn differing<'a>(requests: &'a Definitions, responses: &Definitions) -> BTreeSet<&'a str> {
    let mut holders: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut waiting = Vec::new();
    for (id, request) in requests {
        request.shape.references().for_each(|held| holders.entry(held).or_default().push(id));
        if responses.get(id).is_none_or(|response| response.shape != request.shape) {
            waiting.push(id.as_str());
        }
    }
    let mut found = BTreeSet::new();
    while let Some(id) = waiting.pop() {
        if found.insert(id) {
            waiting.extend(holders.remove(id).unwrap_or_default());
        }
    }
    found
}

fn rename(shape: &Shape, names: &BTreeMap<String, String>) -> Shape {
    match shape {
        Shape::Ref(id) => Shape::Ref(names[id].clone()),
        _ => shape.map(|child| rename(child, names)),
    }
}

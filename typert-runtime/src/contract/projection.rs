//! The checked shapes of a set of methods. The generator and the gateway both start from it, and
//! so refuse the same things.

use std::collections::HashMap;

use super::model::{Definitions, Descriptor, ErrorCase, Field, Object, Shape, Source};
use super::refusal::{ContractError, Path};
use super::types::{Collector, Root, Types};
use super::typescript::{Declarations, Names};

pub(crate) struct Projection {
    /// In the order of their endpoints.
    pub(crate) methods: Vec<Signature>,
    pub(crate) definitions: Definitions,
    pub(crate) names: Names,
    pub(crate) declarations: Declarations,
}

pub(crate) struct Signature {
    pub(crate) descriptor: Descriptor,
    /// The named arguments, in the order of the parameters.
    pub(crate) arguments: Object,
    pub(crate) result: Shape,
    /// Whether serde can write a result that breaks its shape.
    pub(crate) needs_validation: bool,
    pub(crate) errors: Vec<Failure>,
}

/// One declared error.
pub(crate) struct Failure {
    pub(crate) code: &'static str,
    pub(crate) docs: String,
    pub(crate) details: Shape,
    /// As for a result.
    pub(crate) needs_validation: bool,
}

/// A method's types, before the definitions have their names.
struct Roots {
    /// Each field still lacks its shape.
    arguments: Vec<(Field, Root)>,
    result: Root,
    errors: Vec<Root>,
}

impl Projection {
    pub(crate) fn of(mut descriptors: Vec<Descriptor>) -> Result<Self, ContractError> {
        descriptors.sort_by(|left, right| left.endpoint.cmp(&right.endpoint));
        if let Some([first, second]) =
            descriptors.windows(2).find(|it| it[0].endpoint == it[1].endpoint)
        {
            return Err(Path::new(&first.endpoint).refuse(format!(
                "both {} and {} have this endpoint; rename one",
                first.location, second.location
            )));
        }
        let mut collector = Collector::new();
        let roots = descriptors.iter().map(|descriptor| collect(descriptor, &mut collector));
        let roots: Vec<Roots> = roots.collect::<Result<_, _>>()?;
        let types = collector.finish()?;
        let methods =
            descriptors.into_iter().zip(roots).map(|(it, roots)| resolve(it, roots, &types));
        let methods: Vec<Signature> = methods.collect::<Result<_, _>>()?;
        let Types { definitions, names, declarations, .. } = types;
        check_lookups(&methods, &definitions)?;
        Ok(Self { methods, definitions, names, declarations })
    }

    /// The signature of one of the methods that it was made of.
    pub(crate) fn method(&self, endpoint: &str) -> &Signature {
        &self.methods[self.methods.partition_point(|it| it.descriptor.endpoint.as_str() < endpoint)]
    }
}

/// Whether a client that knows the details of one error knows those of the other.
pub(crate) fn have_same_details(
    left: &ErrorCase,
    right: &ErrorCase,
) -> Result<bool, ContractError> {
    let (mut collector, path) = (Collector::new(), Path::new(&format!("error {}", left.code)));
    let left = collector.response(&left.details, path.clone())?;
    let right = collector.response(&right.details, path)?;
    let types = collector.finish()?;
    Ok(types.resolve(&left)?.is_same_as(&types.resolve(&right)?, &types.definitions))
}

fn collect(descriptor: &Descriptor, collector: &mut Collector) -> Result<Roots, ContractError> {
    let path = Path::new(&descriptor.endpoint);
    let mut arguments: Vec<(Field, Root)> = Vec::new();
    for parameter in &descriptor.parameters {
        let path = path.step(&parameter.name);
        let Some(wire) = &parameter.wire else {
            if !parameter.limits.is_empty() {
                return Err(path.refuse("a client does not send this parameter; remove its limit"));
            }
            continue;
        };
        if arguments.iter().any(|(field, _)| field.name == parameter.name) {
            return Err(
                path.refuse("two arguments have this name, as a lookup adds `Id`; rename one")
            );
        }
        let root = collector.request(wire, &parameter.limits, path)?;
        let mut field = Field::new(parameter.name.clone(), !wire.is_option, Shape::Any);
        if root.needs.parser {
            field.parser = parameter.parser;
        }
        arguments.push((field, root));
    }
    if descriptor.is_resumable() && !descriptor.returns.is_stream {
        return Err(path.refuse("only a stream can be resumed; return one, or drop the `Resume`"));
    }
    let result = collector.response(&descriptor.returns.wire, path.step("result"))?;
    let errors = descriptor
        .errors
        .iter()
        .map(|case| collector.response(&case.details, path.step(&format!("error {}", case.code))));
    Ok(Roots { arguments, result, errors: errors.collect::<Result<_, _>>()? })
}

/// A client's `$scope(key, id)` has one type of id for each key.
fn check_lookups(methods: &[Signature], definitions: &Definitions) -> Result<(), ContractError> {
    let mut ids = HashMap::new();
    for Signature { descriptor, arguments, .. } in methods {
        for parameter in &descriptor.parameters {
            let (Source::Lookup(key) | Source::Receiver(key)) = parameter.source else { continue };
            let Some(id) = arguments.field(&parameter.name).map(|it| &it.shape) else { continue };
            let (first, first_id) = *ids.entry(key).or_insert((&descriptor.endpoint, id));
            if !first_id.is_same_as(id, definitions) {
                return Err(Path::new(&descriptor.endpoint).step(&parameter.name).refuse(format!(
                    "in {first}, the lookup `{key}` has another type of id; give each lookup its own `KEY`"
                )));
            }
        }
    }
    Ok(())
}

fn resolve(
    descriptor: Descriptor,
    roots: Roots,
    types: &Types,
) -> Result<Signature, ContractError> {
    let fields = roots
        .arguments
        .into_iter()
        .map(|(field, root)| Ok(Field { shape: types.resolve(&root)?, ..field }));
    let arguments = Object::new(fields.collect::<Result<_, _>>()?, true);

    let mut errors: Vec<Failure> = Vec::new();
    for (case, root) in descriptor.errors.iter().zip(&roots.errors) {
        let details = types.resolve(root)?;
        match errors.iter().find(|earlier| earlier.code == case.code) {
            None => {
                let (docs, needs_validation) = (case.docs.clone(), types.needs_validation(root));
                errors.push(Failure { code: case.code, docs, details, needs_validation });
            }
            Some(earlier) if earlier.details.is_same_as(&details, &types.definitions) => {}
            Some(_) => {
                let path = Path::new(&descriptor.endpoint).step(&format!("error {}", case.code));
                return Err(path.refuse("two errors have this code but other details; rename one"));
            }
        }
    }
    let (result, needs_validation) =
        (types.resolve(&roots.result)?, types.needs_validation(&roots.result));
    Ok(Signature { descriptor, arguments, result, needs_validation, errors })
}

//! One method on a gateway, with the validators of its arguments, its result and its errors.

use std::sync::{Arc, OnceLock};

use jsonschema::json::JsonText;
use tokio_util::sync::CancellationToken;

use super::guard::Guard;
use super::{explain, repeated_values};
use crate::CallError;
use crate::contract::schema::{self, Validator};
use crate::contract::shape::{Definitions, Shape};
use crate::service::method::{Instance, Method};

pub(crate) struct Mounted {
    pub(super) endpoint: Arc<str>,
    pub(super) method: Method,
    pub(super) instance: Option<Instance>,
    pub(super) guards: Vec<Guard>,
    pub(super) unmounted: CancellationToken,
    pub(super) arguments: Shape,
    /// Only where it has limits or stated types; serde holds any other to its schema.
    pub(super) result: Option<Output>,
    /// The details of each such error, by its code.
    pub(super) errors: Vec<(&'static str, Output)>,
    pub(super) definitions: Arc<Definitions>,
    /// Compiled at the first call, so that a large service mounts at once.
    pub(super) checks: OnceLock<Result<Checks, String>>,
}

pub(super) struct Checks {
    pub(super) arguments: Validator,
    /// Whether serde could let a repeated key in the arguments pass.
    pub(super) may_miss_repeats: bool,
    /// Whether two keys or two items of a set could read as one value.
    pub(super) may_merge_values: bool,
    /// Whether serde may read a part of the arguments through its buffer.
    pub(super) is_buffered: bool,
}

/// What a method sends, with the validator that is compiled when it first does.
pub(super) struct Output(Shape, OnceLock<Result<Validator, String>>);

impl Mounted {
    pub(crate) fn is_stream(&self) -> bool {
        self.method.descriptor.returns.is_stream
    }

    pub(super) fn checks(&self) -> Result<&Checks, CallError> {
        self.checks.get_or_init(|| self.compile()).as_ref().map_err(CallError::internal)
    }

    pub(super) fn check_result(&self, json: &[u8]) -> Result<(), CallError> {
        self.result.as_ref().map_or(Ok(()), |result| result.check(json, &self.definitions))
    }

    /// `error`, or `result-invalid` if its details break their contract.
    pub(super) fn check_error(&self, error: CallError) -> CallError {
        let Some((_, details)) = self.errors.iter().find(|(code, _)| *code == error.code) else {
            return error;
        };
        details
            .check(error.details.to_string().as_bytes(), &self.definitions)
            .err()
            .unwrap_or(error)
    }

    fn compile(&self) -> Result<Checks, String> {
        let Self { arguments, definitions, .. } = self;
        let is_buffered =
            arguments.reachable(definitions).iter().any(|it| definitions[*it].buffered);
        let is_open = |shape: &Shape| matches!(shape, Shape::Map { .. } | Shape::Any);
        let may_merge_values = arguments.reaches(definitions, repeated_values::is_possible);
        Ok(Checks {
            arguments: schema::validator(arguments, definitions)?,
            may_miss_repeats: is_buffered
                || may_merge_values
                || arguments.reaches(definitions, is_open),
            may_merge_values,
            is_buffered,
        })
    }
}

impl Output {
    pub(super) fn new(shape: Shape) -> Self {
        Self(shape, OnceLock::new())
    }

    fn check(&self, json: &[u8], definitions: &Definitions) -> Result<(), CallError> {
        let Self(shape, validator) = self;
        let validator = validator.get_or_init(|| schema::validator(shape, definitions));
        let document = JsonText::parse(json).map_err(CallError::internal)?;
        if validator.as_ref().map_err(CallError::internal)?.is_valid(document.root()) {
            return Ok(());
        }
        Err(CallError::result_invalid(
            explain::issues(shape, document.root(), definitions).summary(),
        ))
    }
}

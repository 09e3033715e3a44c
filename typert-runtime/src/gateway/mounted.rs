//! One method on a gateway, with the validators of its arguments and its result.

use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;

use super::guard::Guard;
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
    pub(super) result: Shape,
    pub(super) definitions: Arc<Definitions>,
    /// Compiled at the first call, so that a large service mounts at once.
    pub(super) checks: OnceLock<Result<Checks, String>>,
}

pub(super) struct Checks {
    pub(super) arguments: Validator,
    /// Only where the result has limits or stated types; serde holds any other to its schema.
    pub(super) result: Option<Validator>,
    /// Whether serde could let a repeated key in the arguments pass.
    pub(super) may_miss_repeats: bool,
    /// Whether serde may read a part of the arguments through its buffer.
    pub(super) is_buffered: bool,
}

impl Mounted {
    pub(crate) fn is_stream(&self) -> bool {
        self.method.descriptor.returns.is_stream
    }

    pub(super) fn checks(&self) -> Result<&Checks, CallError> {
        self.checks.get_or_init(|| self.compile()).as_ref().map_err(CallError::internal)
    }

    fn compile(&self) -> Result<Checks, String> {
        let Self { arguments, result, definitions, .. } = self;
        let is_limited =
            result.reachable(definitions).iter().any(|it| definitions[*it].needs_validation);
        let is_buffered =
            arguments.reachable(definitions).iter().any(|it| definitions[*it].buffered);
        let is_open = |shape: &Shape| matches!(shape, Shape::Map { .. } | Shape::Any);
        Ok(Checks {
            arguments: schema::validator(arguments, definitions)?,
            result: is_limited.then(|| schema::validator(result, definitions)).transpose()?,
            may_miss_repeats: is_buffered || arguments.reaches(definitions, is_open),
            is_buffered,
        })
    }
}

//! Putting a service's methods on a gateway, and taking them off.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::guard::Guard;
use super::intercept::Interceptor;
use super::mounted::DeclaredError;
use super::{Call, Gateway, Mounted, Next, Outcome};
use crate::contract::ContractError;
use crate::contract::model::Shape;
use crate::contract::projection::Projection;
use crate::service::method::{Instance, Method};
use crate::service::parameter::Binding;
use crate::service::{Caller, Denied};
use crate::validate::Compiler;

/// Why a service or a resolver was refused. The gateway is as it was.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum MountError {
    /// A type or a method cannot be projected.
    #[error(transparent)]
    Contract(#[from] ContractError),
    /// Another service has this endpoint.
    #[error("`{0}` is already mounted; drop that mount first, or rename the method")]
    EndpointTaken(String),
    /// Two methods that are marked `tool` would have this name.
    #[error("`{first}` and `{second}` would both be the tool `{name}`; rename one")]
    ToolNameTaken {
        /// The tool's name.
        name: String,
        /// One method's endpoint.
        first: String,
        /// The other's.
        second: String,
    },
    /// A guard names no method of the service.
    #[error(
        "a guard names `{0}`, which is no method of this service; use the name that clients call"
    )]
    UnknownMethod(String),
    /// A service with no instance has this method, which needs one.
    #[error("`{0}` is not scoped, so it needs an instance; mount it with `Gateway::mount`")]
    NeedsInstance(String),
    /// The lookup with this key has a resolver.
    #[error("the lookup `{0}` has a resolver; drop it first, or use `override_resolver`")]
    ResolverTaken(&'static str),
    /// A resolver can fail in a way that clients were not told of.
    #[error(
        "the resolver of `{key}` can fail with `{code}`; declare its error in `Lookup::ERRORS`"
    )]
    UndeclaredCode {
        /// The lookup's key.
        key: &'static str,
        /// The resolver's code.
        code: &'static str,
    },
}

// `main` and `unwrap` print `Debug`, and a person reads it.
impl fmt::Debug for MountError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A mounted service or a resolver. Dropping it withdraws them.
#[must_use = "dropping it withdraws what was registered; bind it to a name, or call `keep`"]
pub struct Registration(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Registration {
    /// `undo` holds the gateway weakly, so a service may own its own registration.
    pub(super) fn new(
        gateway: &Gateway,
        undo: impl FnOnce(&super::Shared) + Send + Sync + 'static,
    ) -> Self {
        let shared = Arc::downgrade(&gateway.0);
        Self(Some(Box::new(move || {
            if let Some(shared) = shared.upgrade() {
                undo(&shared);
            }
        })))
    }

    /// Leaves it in place for as long as the gateway lives.
    pub fn keep(mut self) {
        self.0 = None;
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if let Some(undo) = self.0.take() {
            undo();
        }
    }
}

impl fmt::Debug for Registration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Registration").finish_non_exhaustive()
    }
}

/// A service on its way to a gateway. Its interceptors and guards are in place before its first call.
#[must_use = "nothing is served until `mount` is called"]
pub struct Mounting {
    gateway: Gateway,
    methods: Vec<Method>,
    instance: Option<Instance>,
    interceptors: Vec<Interceptor>,
    /// Each with the method that it is for, or `None` for all.
    guards: Vec<(Option<String>, Guard)>,
}

impl Mounting {
    pub(super) fn new(gateway: &Gateway, methods: Vec<Method>, instance: Option<Instance>) -> Self {
        let (interceptors, guards) = Default::default();
        Self { gateway: gateway.clone(), methods, instance, interceptors, guards }
    }

    /// As [`Gateway::intercept`], for this service alone. It runs inside the gateway's interceptors.
    pub fn intercept<F>(mut self, around: impl Fn(Call, Next) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        self.interceptors.push(Interceptor::new(around));
        self
    }

    /// Runs `guard` before each method of this service. Guards run in the order given.
    pub fn guard<F>(mut self, guard: impl Fn(Caller) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), Denied>> + Send + 'static,
    {
        self.guards.push((None, Guard::new(guard)));
        self
    }

    /// Runs `guard` before the method that clients call `name`.
    pub fn guard_method<F>(
        mut self,
        name: &str,
        guard: impl Fn(Caller) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), Denied>> + Send + 'static,
    {
        self.guards.push((Some(name.to_owned()), Guard::new(guard)));
        self
    }

    /// Serves the methods until the registration is dropped.
    ///
    /// # Errors
    /// Nothing is mounted if a type cannot be projected, an endpoint or a tool's name is taken, or a
    /// guard names no method.
    pub fn mount(self) -> Result<Registration, MountError> {
        let gateway = self.gateway.clone();
        let unmounted = gateway.0.shutdown.child_token();
        let mounted = self.prepare(&unmounted)?;
        let endpoints: Vec<Arc<str>> = mounted.iter().map(|it| Arc::clone(&it.endpoint)).collect();

        let mut methods = gateway.0.methods.write();
        if let Some(taken) = endpoints.iter().find(|endpoint| methods.get(endpoint).is_some()) {
            return Err(MountError::EndpointTaken(taken.to_string()));
        }
        check_tool_names(methods.tools().map(Arc::as_ref).chain(&mounted))?;
        mounted.into_iter().for_each(|it| methods.insert(it));
        Ok(Registration::new(&gateway, move |shared| {
            let mut methods = shared.methods.write();
            let removed: Vec<_> =
                endpoints.iter().map(|endpoint| methods.remove(endpoint)).collect();
            // The service's own `Drop` may use the gateway.
            drop(methods);
            unmounted.cancel();
            drop(removed);
        }))
    }

    fn prepare(self, unmounted: &CancellationToken) -> Result<Vec<Mounted>, MountError> {
        let Self { methods, instance, interceptors, guards, gateway } = self;
        let is_known = |name: &String| methods.iter().any(|it| it.descriptor.name == name);
        if let Some(name) =
            guards.iter().filter_map(|it| it.0.as_ref()).find(|name| !is_known(name))
        {
            return Err(MountError::UnknownMethod(name.clone()));
        }
        let is_scoped = |it: &&Method| matches!(it.bindings.first(), Some(Binding::Receiver(..)));
        if let Some(direct) = methods.iter().find(|it| instance.is_none() && !is_scoped(it)) {
            return Err(MountError::NeedsInstance(direct.descriptor.endpoint.clone()));
        }

        let projection = Projection::of(methods.iter().map(|it| it.descriptor.clone()).collect())?;
        let (mut compiler, mut rules) = (Compiler::new(&projection.definitions), Vec::new());
        for method in &methods {
            let signature = projection.method(&method.descriptor.endpoint);
            let arguments = compiler.add(&Shape::Object(signature.arguments.clone()));
            let result = signature.needs_validation.then(|| compiler.add(&signature.result));
            let errors = signature.own_errors().map(|it| DeclaredError {
                code: it.code,
                status: it.status,
                details: compiler.add(&it.details),
                needs_validation: it.needs_validation,
            });
            rules.push((arguments, signature.upload.clone(), result, errors.collect()));
        }
        let (validator, mut mounted) = (Arc::new(compiler.finish()), Vec::new());
        for (method, (arguments, upload, result, errors)) in methods.into_iter().zip(rules) {
            let applies =
                |only: &Option<String>| only.as_ref().is_none_or(|it| it == method.descriptor.name);
            let needs_signal = |it: &Binding| {
                matches!(it, Binding::Signal | Binding::Lookup(_) | Binding::Receiver(..))
            };
            mounted.push(Mounted {
                endpoint: method.descriptor.endpoint.as_str().into(),
                interceptors: interceptors.clone(),
                guards: guards.iter().filter(|it| applies(&it.0)).map(|it| it.1.clone()).collect(),
                can_be_cancelled: method.descriptor.is_stream()
                    || method.descriptor.is_download()
                    || method.bindings.iter().any(needs_signal),
                sets_headers: method.descriptor.sets_headers(),
                tool_name: method.descriptor.tool_name(),
                #[cfg(feature = "mcp")]
                tool_schemas: method.descriptor.is_tool.then(|| {
                    let signature = projection.method(&method.descriptor.endpoint);
                    Box::new(crate::contract::tool::Schemas::of(signature, &projection.definitions))
                }),
                method,
                instance: instance.clone(),
                resolvers: Arc::clone(&gateway.0.resolvers),
                downloads: Arc::clone(&gateway.0.downloads),
                unmounted: unmounted.clone(),
                validator: Arc::clone(&validator),
                arguments,
                upload,
                result,
                errors,
            });
        }
        Ok(mounted)
    }
}

fn check_tool_names<'a>(methods: impl Iterator<Item = &'a Mounted>) -> Result<(), MountError> {
    let mut endpoints = BTreeMap::new();
    for Mounted { tool_name, endpoint, .. } in methods {
        if let Some(name) = tool_name
            && let Some(first) = endpoints.insert(name, endpoint)
        {
            let (name, first, second) = (name.clone(), first.to_string(), endpoint.to_string());
            return Err(MountError::ToolNameTaken { name, first, second });
        }
    }
    Ok(())
}

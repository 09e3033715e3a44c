//! The methods that are offered to agents, and which of them a caller may use.

use std::sync::Arc;

use serde_json::json;

use super::dispatch::check_caller;
use super::{Accepts, Arguments, CallRequest, Carrier, Gateway, Mounted, Outcome, Reply, Setup};
use crate::contract::tool::Schemas;
use crate::service::caller::Listing;
use crate::service::returns::Output;
use crate::service::{CallError, Caller};

/// A mounted method that is marked `tool`.
#[derive(Clone)]
pub(crate) struct Tool(Arc<Mounted>);

impl Tool {
    pub(crate) fn name(&self) -> &str {
        self.0.tool_name.as_deref().unwrap_or_default()
    }

    pub(crate) fn endpoint(&self) -> &str {
        &self.0.endpoint
    }

    pub(crate) fn docs(&self) -> &str {
        &self.0.method.descriptor.docs
    }

    pub(crate) fn is_query(&self) -> bool {
        self.0.method.descriptor.is_query
    }

    pub(crate) fn schemas(&self) -> &Schemas {
        self.0.tool_schemas.as_deref().expect("a tool is mounted with its schemas")
    }
}

impl Gateway {
    pub(crate) fn tool(&self, name: &str) -> Option<Tool> {
        self.0.methods.read().tool(name).cloned().map(Tool)
    }

    /// Each tool, and whether its guards and typed callers let `caller` in.
    ///
    /// Those may need what an interceptor attaches, such as a user or a transaction. So the tools of
    /// a service are checked inside its interceptors, in a call named `namespace/$tools`, and an audit
    /// log has no record of a method that did not run. Interceptors often treat queries differently, so
    /// those have a call of their own.
    pub(crate) async fn tools(&self, caller: Caller) -> Vec<(Tool, Result<(), CallError>)> {
        caller.insert(Listing);
        let mut rest: Vec<Tool> = self.0.methods.read().tools().cloned().map(Tool).collect();
        let mut verdicts = Vec::new();
        while let Some(Tool(first)) = rest.first().cloned() {
            let is_alike = |it: &mut Tool| {
                it.0.has_same_mount(&first) && it.is_query() == first.method.descriptor.is_query
            };
            let group: Vec<Tool> = rest.extract_if(.., is_alike).collect();
            let request = CallRequest {
                endpoint: format!("{}/$tools", first.method.descriptor.namespace),
                arguments: Arguments::Listing(group.clone()),
                caller: caller.clone(),
                cursor: None,
                accepts: Accepts::Value,
                carrier: Carrier::Mcp,
            };
            let refusals = self.list(first, request).await;
            verdicts.extend(group.into_iter().enumerate().map(|(position, tool)| {
                let refusal = match &refusals {
                    Ok(each) => each
                        .get(position)
                        .cloned()
                        .unwrap_or_else(|| Some(CallError::foreign_reply())),
                    Err(of_all) => Some(of_all.clone()),
                };
                (tool, refusal.map_or(Ok(()), Err))
            }));
        }
        verdicts.sort_by(|left, right| left.0.name().cmp(right.0.name()));
        verdicts
    }

    async fn list(
        &self,
        first: Arc<Mounted>,
        request: CallRequest,
    ) -> Result<Vec<Option<CallError>>, CallError> {
        let reply = self.dispatch_to(Ok(first), request).await?;
        serde_json::from_value(reply.value()).map_err(|_| CallError::foreign_reply())
    }
}

/// What stands in a method's place when tools are listed. Its value has `null` or a refusal for each.
pub(super) async fn check_each(setup: &Setup, tools: &[Tool], caller: &Caller) -> Outcome {
    let mut refusals = Vec::new();
    for Tool(mounted) in tools {
        let mut caller = caller.clone();
        caller.enter(Arc::clone(&mounted.endpoint), setup.state.clone());
        refusals.push(match check_caller(setup, mounted, &caller).await {
            Err(error) if !error.refuses_caller() => return Err(error),
            checked => checked.err(),
        });
    }
    Ok(Reply::new(Output::Value(json!(refusals).to_string().into_bytes())))
}

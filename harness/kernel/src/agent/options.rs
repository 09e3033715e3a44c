//! How an agent is run, beyond what its log and the config say.

use std::num::NonZeroU64;
use std::path::PathBuf;

use super::{Agent, Run};
use crate::Error;
use crate::model::Route;
use crate::tool::PermissionMode;

/// How to run an agent. What is unset comes from its log, or else from the config.
#[derive(Clone, Default)]
pub struct Options {
    /// The working folder of a new session; by default the process's.
    pub cwd: Option<PathBuf>,
    /// Where the user says that a stored session's project is now. It counts only if the
    /// session's own folder is gone.
    pub moved_to: Option<PathBuf>,
    /// The provider. Naming it moves a stored session to it, wherever that was.
    pub provider: Option<String>,
    /// The model's id.
    pub model: Option<String>,
    /// The permission mode, whatever the session had before. The config's mode limits it.
    pub mode: Option<PermissionMode>,
    /// The most tokens in one answer.
    pub max_tokens: Option<u64>,
    /// The most steps in one run, in place of the config's limit.
    pub max_steps: Option<NonZeroU64>,
    /// Makes all its turns part of this run. Without it, each prompt starts one.
    pub run: Option<Run>,
    /// Makes it a subagent, with the tools, mode and unset options of this agent.
    pub parent: Option<Agent>,
}

impl Options {
    /// Fills what is unset from the parent. It fails if the parent has lost its route, since the
    /// default one may be a service that the parent's work must not reach.
    pub(crate) fn inherit(&mut self) -> Result<(), Error> {
        let Some(parent) = &self.parent else { return Ok(()) };
        self.run = Some(parent.current_run());
        let Route { adapter, model, info, .. } = parent.route()?;
        if self.provider.get_or_insert_with(|| adapter.provider().into()) == adapter.provider()
            && *self.model.get_or_insert_with(|| model.clone()) == model
        {
            self.max_tokens.get_or_insert(info.max_tokens);
        }
        Ok(())
    }

    /// Takes on the model, mode and limits that `new` sets.
    fn update(&mut self, new: Self) {
        if new.provider.is_some() && new.provider != self.provider {
            // The old model belongs to the old provider.
            (self.provider, self.model) = (new.provider, None);
        }
        self.model = new.model.or(self.model.take());
        self.mode = new.mode.or(self.mode);
        self.max_tokens = new.max_tokens.or(self.max_tokens);
        self.max_steps = new.max_steps.or(self.max_steps);
        self.run = new.run.or(self.run.take());
    }
}

impl Agent {
    /// Changes the model, mode and limits that `options` sets, from the next step on.
    pub(crate) fn configure(&self, options: Options) {
        self.0.options.lock().update(options);
    }

    /// The model that its next request goes to.
    pub fn route(&self) -> Result<Route, Error> {
        self.route_with(Options::default())
    }

    /// The model that it would have after [`configure`](Self::configure).
    pub(crate) fn route_with(&self, new: Options) -> Result<Route, Error> {
        let mut options = self.0.options.lock().clone();
        options.update(new);
        self.agents().route(&options, self.view(|view| view.model.clone()).as_ref())
    }

    /// Naming a provider allows one move. Once the log has the route, the session keeps to that
    /// endpoint as a resumed one does, even if the config is edited.
    pub(super) fn keep_to_logged_route(&self, route: &Route) {
        self.0.options.lock().provider.take_if(|named| named == route.adapter.provider());
    }
}

//! How an agent is run, beyond what its log and the config say.

use std::path::PathBuf;

use super::Agent;
use crate::tool::PermissionMode;

/// How to run an agent. What is unset comes from its log, or else from the config.
#[derive(Clone, Default)]
pub struct Options {
    /// The working folder of a new session; by default the process's.
    pub cwd: Option<PathBuf>,
    /// Where the user says that a stored session's project is now. It counts only if the
    /// session's own folder is gone.
    pub moved_to: Option<PathBuf>,
    /// The route to the model.
    pub provider: Option<String>,
    /// The model's id.
    pub model: Option<String>,
    /// The permission mode, whatever the session had before. The config's mode limits it.
    pub mode: Option<PermissionMode>,
    /// The most tokens in one answer.
    pub max_tokens: Option<u64>,
    /// The most steps in one turn.
    pub max_steps: Option<u64>,
    /// Makes it a subagent, with the tools, mode and unset options of this agent.
    pub parent: Option<Agent>,
}

impl Options {
    /// Fills what is unset from the parent.
    pub(crate) fn inherit(&mut self) {
        let Some(parent) = &self.parent else { return };
        self.max_steps = self.max_steps.or(parent.0.options.lock().max_steps);
        if let Ok(route) = parent.route()
            && self.provider.get_or_insert_with(|| route.adapter.provider().to_owned())
                == route.adapter.provider()
            && *self.model.get_or_insert_with(|| route.model.clone()) == route.model
        {
            self.max_tokens.get_or_insert(route.info.max_tokens);
        }
    }
}

impl Agent {
    /// Changes the model, mode and limits that `options` sets, from the next step on.
    pub(crate) fn configure(&self, options: Options) {
        let mut now = self.0.options.lock();
        now.provider = options.provider.or(now.provider.take());
        now.model = options.model.or(now.model.take());
        now.mode = options.mode.or(now.mode);
        now.max_tokens = options.max_tokens.or(now.max_tokens);
        now.max_steps = options.max_steps.or(now.max_steps);
    }
}

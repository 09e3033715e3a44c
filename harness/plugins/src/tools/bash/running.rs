//! Counts an agent's commands that can still change files.

use std::sync::Arc;

use harness_kernel::agent::Agent;

/// Whether a command of the agent's is alive: a `bash` call, a background job, or a process that
/// either left behind. The user's own commands do not count.
pub(crate) fn has_running_commands(agent: &Agent) -> bool {
    Arc::strong_count(&agent.local::<Running>().0) > 1
}

/// A command counts for as long as it holds one of these.
#[derive(Clone, Default)]
pub(super) struct Running(Arc<()>);

impl Running {
    pub(super) fn count(agent: &Agent) -> Self {
        Self::clone(&agent.local())
    }
}

//! The permission mode, as the editor sees it: a config option, and a session mode for editors
//! that know no config options.

use agent_client_protocol::v1::schema::{
    SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption, SessionMode,
    SessionModeState,
};
use harness_kernel::agent::Agent;
use harness_kernel::tool::{PermissionMode, Permissions};

use super::options::MODE;

/// `None` in a config with no sandbox, where a mode would change nothing.
pub(super) fn of(agent: &Agent) -> Option<PermissionMode> {
    agent.context().get::<Permissions>().map(|_| agent.chosen_mode())
}

pub(super) fn state(current: PermissionMode) -> SessionModeState {
    let modes = PermissionMode::ALL.map(|mode| {
        let (name, description) = words(mode);
        SessionMode::new(mode.as_str(), name).description(description)
    });
    SessionModeState::new(current.as_str(), modes.into())
}

pub(super) fn option(current: PermissionMode) -> SessionConfigOption {
    let choices = PermissionMode::ALL.map(|mode| {
        let (name, description) = words(mode);
        SessionConfigSelectOption::new(mode.as_str(), name).description(description)
    });
    SessionConfigOption::select(MODE, "Mode", current.as_str(), Vec::from(choices))
        .category(SessionConfigOptionCategory::Mode)
}

fn words(mode: PermissionMode) -> (&'static str, &'static str) {
    match mode {
        PermissionMode::ReadOnly => ("Read only", "Asks before it writes anything"),
        PermissionMode::WorkspaceWrite => {
            ("Workspace", "Asks before it writes outside the project")
        }
        PermissionMode::DangerFullAccess => ("Full access", "Writes anywhere without asking"),
    }
}

//! What one agent may do: its permission mode, and the hosts that it was allowed.

use super::Agent;
use crate::data::{Body, SandboxMode};
use crate::{Error, ModeHistory, PermissionMode, Permissions};

/// All that decides an agent's mode, apart from its log.
#[derive(Clone, Copy)]
pub(super) struct ModeSources {
    parent: Option<PermissionMode>,
    /// What whoever opened the agent asked for.
    asked: Option<PermissionMode>,
    /// `None` where nothing is confined.
    pub(super) config: Option<PermissionMode>,
    /// Where the events of this process begin.
    first_seq: u64,
    /// Whether a stored choice may be wider than the config's mode.
    log_may_widen: bool,
}

impl ModeSources {
    pub(super) fn mode(self, history: &ModeHistory) -> PermissionMode {
        let default = self.config.unwrap_or(PermissionMode::DangerFullAccess);
        let stored =
            if self.log_may_widen { history.in_force(default) } else { history.at_most(default) };
        let asked = self.asked.map(|asked| asked.min(default));
        self.parent.or(history.chosen_since(self.first_seq)).or(asked).unwrap_or(stored)
    }
}

impl Agent {
    /// Where it may write now.
    pub fn mode(&self) -> PermissionMode {
        self.mode_sources().mode(&self.0.log.state(|state| state.modes))
    }

    /// Chooses where it may write, for the rest of the session.
    pub async fn set_mode(&self, mode: PermissionMode) -> Result<(), Error> {
        self.check_writable().await?;
        self.log_mode(mode);
        self.flush().await
    }

    /// The hosts that a person allowed for this session, as `HOST:PORT`. A subagent has its
    /// parent's. Those in a stored log count only if the agent could not have written that log.
    pub fn allowed_hosts(&self) -> Vec<String> {
        let parent = self.0.options.lock().parent.clone();
        if let Some(parent) = parent {
            return parent.allowed_hosts();
        }
        let mut hosts = self.0.log.state(|state| state.grants.hosts.clone());
        if hosts.values().any(|seq| *seq < self.0.first_seq) && self.can_write_own_log() {
            hosts.retain(|_, seq| *seq >= self.0.first_seq);
        }
        hosts.into_keys().collect()
    }

    pub(crate) fn log_mode(&self, mode: PermissionMode) {
        self.append(Body::SandboxMode(SandboxMode { mode }));
    }

    /// Says so if a session that was confined is opened under a config that confines nothing.
    pub(crate) fn warn_if_unconfined(&self) {
        if let Some(last) = self.0.log.state(|state| state.modes.last())
            && last < PermissionMode::DangerFullAccess
            && self.context().get::<Permissions>().is_none()
        {
            let id = self.id();
            tracing::warn!("session {id} ran in {last} mode, but this config has no sandbox");
        }
    }

    pub(super) fn mode_sources(&self) -> ModeSources {
        let (parent, asked) = {
            let options = self.0.options.lock();
            (options.parent.clone(), options.mode)
        };
        let config = self.context().get::<Permissions>().map(|config| config.mode);
        // Looking at the file system is worth it only if the log would widen the config's mode.
        let history = self.0.log.state(|state| state.modes);
        let widens = config.is_some_and(|config| history.in_force(config) > config);
        ModeSources {
            parent: parent.map(|parent| parent.mode()),
            asked,
            config,
            first_seq: self.0.first_seq,
            log_may_widen: widens && !self.can_write_own_log(),
        }
    }

    fn can_write_own_log(&self) -> bool {
        let Some(path) = self.log_path() else { return false };
        let Some(config) = self.context().get::<Permissions>() else { return false };
        // The log names `cwd`, so a forged one could name a folder that does not hold it.
        let asked = self.asked_cwd().unwrap_or_else(|| ".".into());
        let roots = config.writable_roots.iter().chain([&self.0.cwd, &asked]);
        let roots: Vec<_> = roots.filter_map(|root| root.canonicalize().ok()).collect();
        // Any folder on the way counts: a link in a writable one can be pointed elsewhere.
        let mut way = path.ancestors().filter_map(|step| step.canonicalize().ok());
        way.any(|step| roots.iter().any(|root| step.starts_with(root)))
    }
}

//! What one agent may do: its permission mode, and the hosts and commands that it was allowed.

use std::path::Path;

use super::Agent;
use crate::hosting::Agents;
use crate::log::data::CommandGrant;
use crate::log::{Header, ModeHistory, SessionView};
use crate::register::ModeLimit;
use crate::tool::{PermissionMode, Permissions};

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
    /// Where it may write now: its [chosen mode](Self::chosen_mode), unless a plugin
    /// [limits](crate::Register::limit_mode) that.
    pub fn mode(&self) -> PermissionMode {
        let limits = self.context().contributions::<ModeLimit>();
        limits.iter().filter_map(|limit| (limit.0)(self)).fold(self.chosen_mode(), Ord::min)
    }

    /// The mode that the config or a person chose for it, which is what a face shows.
    pub fn chosen_mode(&self) -> PermissionMode {
        self.mode_sources().mode(&self.view(|view| view.modes))
    }

    /// The hosts that a person allowed for this session, as `HOST:PORT`. A subagent has its
    /// parent's. Those in a stored log count only if the agent could not have written that log.
    pub fn allowed_hosts(&self) -> Vec<String> {
        let parent = self.0.options.lock().parent.clone();
        if let Some(parent) = parent {
            return parent.allowed_hosts();
        }
        let mut hosts = self.view(|view| view.grants.hosts.clone());
        if hosts.values().any(|seq| *seq < self.0.first_seq) && self.can_write_own_log() {
            hosts.retain(|_, seq| *seq >= self.0.first_seq);
        }
        hosts.into_keys().collect()
    }

    /// Whether a person allowed these commands for this session, by the same rule for stored logs.
    /// A subagent has none, since its calls are out of that person's sight.
    pub(crate) fn is_allowed(&self, command: &CommandGrant) -> bool {
        let seq = self.view(|view| view.grants.seq_of(command));
        self.header().delegation_depth == 0
            && seq.is_some_and(|seq| seq >= self.0.first_seq || !self.can_write_own_log())
    }

    /// Says so if a session that was confined is opened under a config that confines nothing.
    pub(crate) fn warn_if_unconfined(&self) {
        if let Some(last) = self.view(|view| view.modes.last())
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
        let history = self.view(|view| view.modes);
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
        let config = self.context().get::<Permissions>();
        let asked = self.asked_cwd();
        self.log_path().zip(config).is_some_and(|(log, config)| {
            is_writable(log, &config, [Some(self.cwd()), asked.as_deref()])
        })
    }
}

impl Agents {
    /// The mode of a session: its agent's, or the one that it would be resumed with here.
    pub async fn mode_of(&self, header: &Header, view: &SessionView) -> PermissionMode {
        if let Some(agent) = self.get(&header.id) {
            return agent.chosen_mode();
        }
        // With no sandbox, a stored mode confines nothing.
        let Some(config) = self.context().get::<Permissions>() else {
            return PermissionMode::DangerFullAccess;
        };
        let (stored, asked) = (view.modes.in_force(config.mode), self.host_options().cwd);
        let folders = [view.cwd(header).map(|cwd| &**cwd), asked.as_deref()];
        let may_be_forged = stored > config.mode
            && self
                .store()
                .path(&header.id)
                .await
                .is_some_and(|log| is_writable(&log, &config, folders));
        if may_be_forged { view.modes.at_most(config.mode) } else { stored }
    }
}

/// Whether an agent could write `log`. `folders` are the working folder that the log names, which
/// could be forged, and the one that was asked for; `None` is the process's own.
fn is_writable(log: &Path, config: &Permissions, folders: [Option<&Path>; 2]) -> bool {
    (config.can_write)(&folders.map(|folder| folder.unwrap_or(".".as_ref())), log)
}

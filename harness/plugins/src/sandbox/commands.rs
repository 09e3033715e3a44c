//! Starts a command in its session's sandbox, and tells the model what that refused.

use std::io::{self, PipeWriter};
use std::path::PathBuf;
use std::sync::Arc;

use harness_kernel::agent::Agent;
use harness_kernel::tool::{Call, PermissionMode};

use super::denial::{paths_named_in, variables_named_in};
use super::rules::Rules;
use super::scope::Scope;
use super::system::{Namespaces, Standby, memory_file};
use super::{Denial, Notes, Questions, WriteLog};
use crate::disk::on_disk;
use crate::secrets::{Environment, Redactor};
use crate::supervisor::{Launch, Supervised};

/// Git's own clean-up removes objects, which the sandbox refuses.
const NO_GIT_CLEAN_UP: &str = "'gc.auto=0' 'maintenance.auto=false'";

/// One command's place in the sandbox.
pub(crate) struct Confined {
    agent: Agent,
    scope: Scope,
    is_planning: bool,
    namespaces: Arc<Namespaces>,
    /// Until the command starts.
    standby: Option<Standby>,
    rules: Arc<Rules>,
    notes: Arc<Notes>,
    writes: Arc<WriteLog>,
    redactor: Arc<Redactor>,
    withheld: Vec<String>,
    /// See [`remove_planted_files`](Self::remove_planted_files).
    absent: Vec<PathBuf>,
}

impl Confined {
    /// Starts the session's sandbox if it must. It fails if this system can make none.
    pub(super) async fn prepare(
        call: &Call,
        scope: Scope,
        script: &str,
        environment: &mut Environment,
    ) -> anyhow::Result<(Self, Questions)> {
        let namespaces = namespaces_of(&scope).await?;
        let standby = Some(namespaces.standby().await?);
        let (rules, variables) = on_disk({
            let (scope, namespaces) = (scope.clone(), Arc::clone(&namespaces));
            let mut variables = environment.clone();
            move || rules_for_command(&scope, &namespaces, &mut variables).map(|it| (it, variables))
        })
        .await?;
        *environment = variables;
        let withheld = environment.withheld.clone();
        let (notes, questions) = Notes::new();
        let used = variables_named_in(script, &["$", "${", "printenv "], &withheld);
        paths_named_in(script, &rules).chain(used).for_each(|denial| notes.add(denial));
        let absent = rules.git_folders().map(|folder| folder.join("commondir"));
        let absent = absent.filter(|path| path.symlink_metadata().is_err()).collect();
        let redactor = Arc::clone(&scope.session.findings.lock().redactor);
        let writes = scope.session.write_logs.start(call, memory_file()?);
        let (agent, rules, notes) = (call.agent().clone(), Arc::new(rules), Arc::new(notes));
        let this = Self {
            is_planning: crate::plan::is_planning(&agent),
            agent,
            scope,
            namespaces,
            standby,
            rules,
            notes,
            writes,
            redactor,
            withheld,
            absent,
        };
        Ok((this, questions))
    }

    pub(crate) async fn spawn(
        &mut self,
        launch: Launch,
        [stdout, stderr]: [PipeWriter; 2],
    ) -> io::Result<Supervised> {
        let Self { agent, scope, rules, notes, .. } = self;
        let standby = self.standby.take().ok_or(io::ErrorKind::AlreadyExists)?;
        let output = [stdout.into(), stderr.into(), self.writes.descriptor()?];
        self.namespaces.spawn((standby, output), launch, rules, agent, &scope.policy, notes).await
    }

    /// Knows the secrets of private `.env` files, which the command may print.
    pub(crate) fn redactor(&self) -> Arc<Redactor> {
        Arc::clone(&self.redactor)
    }

    /// The lines to add to `output`: what was refused since the last call, and any new servers.
    pub(crate) fn news(&self, output: &str, has_failed: bool) -> Vec<String> {
        self.remove_planted_files();
        if has_failed {
            let missed = variables_named_in(output, &[""], &self.withheld);
            paths_named_in(output, &self.rules).chain(missed).for_each(|it| self.notes.add(it));
        } else {
            // Many programs look up a name in passing, such as this machine's.
            self.notes.remove(&Denial::Lookup);
        }
        let denials = self.notes.take().into_iter().map(|denial| match self.is_planning {
            true => denial.report_in_plan_mode(),
            false => denial.report(self.scope.mode),
        });
        let servers =
            self.namespaces.new_servers().into_iter().inspect(|it| tracing::warn!("{it}"));
        denials.chain(servers).collect()
    }

    /// A new `commondir` would have Git take its config and hooks from wherever that says. Nothing
    /// can be mounted on a missing file, so a command that races the monitor could make one.
    fn remove_planted_files(&self) {
        for path in &self.absent {
            let _ = std::fs::remove_file(path);
        }
    }
}

impl Drop for Confined {
    fn drop(&mut self) {
        self.remove_planted_files();
    }
}

pub(super) async fn namespaces_of(scope: &Scope) -> anyhow::Result<Arc<Namespaces>> {
    let mut slot = scope.session.namespaces.lock().await;
    if let Some(running) = slot.as_ref().filter(|namespaces| !namespaces.has_ended()) {
        return Ok(Arc::clone(running));
    }
    let widest = Scope { mode: PermissionMode::WorkspaceWrite, ..scope.clone() };
    let rules = on_disk(move || widest.rules(|_| {})).await;
    let started = Namespaces::start(&scope.real_workspace(), &rules, scope.policy.limits()).await?;
    Ok(Arc::clone(slot.insert(Arc::new(started))))
}

fn rules_for_command(
    scope: &Scope,
    namespaces: &Namespaces,
    environment: &mut Environment,
) -> io::Result<Rules> {
    environment.add_git_settings(NO_GIT_CLEAN_UP);
    // Headless Chromium does not start without a place for its profile.
    environment.set("CHROME_CONFIG_HOME", "/dev/shm");
    scope.search_workspace();
    if scope.mode != PermissionMode::ReadOnly {
        return Ok(scope.rules(|rules| namespaces.open_caches(rules, environment)));
    }
    // Nothing that a reviewer's commands write outlasts the session, not even in a cache.
    scope.session.make_temp_folder()?;
    if let Some(temp) = scope.session.temp_folder() {
        environment.set("npm_config_cache", temp.join(".npm"));
        environment.set("XDG_CACHE_HOME", temp.join(".cache"));
        environment.set("TMPDIR", temp);
    }
    Ok(scope.rules(|_| {}))
}

//! Finds the hooks that are in force for a working folder.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordis::Context;
use harness_kernel::agent::Agent;
use parking_lot::Mutex;

use super::config::Row;
use super::hook::{Hook, Point};
use super::parse::File;
use crate::disk::on_disk;
use crate::path::real_or_given;
use crate::project::{Origin, Project, warn_once};
use crate::sandbox::agent_can_write;
use crate::trust::{Review, Standing};

const UNTRUSTED: &str = "until you run `harness trust`";

/// What the hook files said at one moment.
#[derive(Default)]
pub(super) struct Hooks {
    pub(super) active: Vec<Arc<Hook>>,
    /// PreToolUse hooks that were active in this process until trust was withdrawn.
    pub(super) lapsed_guards: Vec<Arc<Hook>>,
    /// What is sound and does not run, each with the reason.
    pub(super) skipped: Vec<String>,
    pub(super) problems: Vec<String>,
}

/// The newest that were found, by working folder. One that has no hooks has no entry.
#[derive(Default)]
struct Newest(Mutex<HashMap<PathBuf, Arc<Hooks>>>);

/// The text that was last taken from each of the user's files, which is empty for a missing one.
#[derive(Default)]
struct UserTexts(Mutex<HashMap<PathBuf, String>>);

impl Hooks {
    /// Those that were last found for the agent's folder, if there were any. It reads no file.
    pub(super) fn newest(agent: &Agent) -> Option<Arc<Self>> {
        agent.context().tree_state::<Newest>().0.lock().get(agent.cwd()).cloned()
    }

    /// Reads the files, and checks the project's trust, afresh.
    pub(super) async fn find(agent: &Agent) -> Arc<Self> {
        let review = Review::of(agent.context(), agent.cwd()).await;
        let agent = agent.clone();
        on_disk(move || {
            let ctx = agent.context();
            let mut found = Self::default();
            ctx.contributions::<Row>().iter().for_each(|row| found.add_row(ctx, row, &review));
            found.problems.iter().for_each(|problem| warn_once(ctx, problem));

            let newest = ctx.tree_state::<Newest>();
            let mut newest = newest.0.lock();
            if let Some(before) = newest.remove(agent.cwd()) {
                found.keep_lapsed_guards(&before, &review);
            }
            let found = Arc::new(found);
            if !found.active.is_empty() || !found.lapsed_guards.is_empty() {
                newest.insert(agent.cwd().to_owned(), found.clone());
            }
            found
        })
        .await
    }

    fn add_row(&mut self, ctx: &Context, row: &Arc<Row>, review: &Review) {
        let (mut hooks, mut disabled_by) = (Vec::new(), None);
        let project = Project::at(&review.root);
        for (origin, path) in files(row, review) {
            let text = match origin {
                Origin::User => self.user_text(ctx, row, &project, &path),
                Origin::Project => self.project_text(ctx, review, &path),
            };
            let parsed = File { row, root: &review.root, origin, path: &path, text: &text }.parse();
            hooks.extend(parsed.hooks);
            self.problems.extend(parsed.problems);
            if let Some(disables_all) = parsed.disables_all {
                disabled_by = disables_all.then_some(path);
            }
        }
        for mut hook in hooks {
            if let Some(file) = &disabled_by {
                self.skipped.push(format!("The {hook}: {} turns hooks off", file.display()));
            } else if hook.needs_trust || review.allows(&hook.command) {
                hook.needs_trust = hook.needs_trust || review.is_needed_for(&hook.command);
                self.active.push(Arc::new(hook));
            } else {
                review.warn_if_skipped(ctx);
                self.skipped.push(format!("The {hook}, which names a project's file, {UNTRUSTED}"));
            }
        }
    }

    fn project_text(&mut self, ctx: &Context, review: &Review, path: &Path) -> String {
        if review.needs_trust() && path.exists() {
            review.warn_if_skipped(ctx);
            self.skipped.push(format!("Any hooks in {}, {UNTRUSTED}", path.display()));
        }
        review.trusted_text(path).unwrap_or_default().to_owned()
    }

    fn user_text(&mut self, ctx: &Context, row: &Row, project: &Project, path: &Path) -> String {
        let shown = path.display();
        let text = project.read(Origin::User, path).unwrap_or_else(|error| {
            let is_absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
            if !is_absent || row.config_path().is_some() {
                self.problems.push(format!("{shown}: its hooks are skipped: {error}"));
            }
            String::new()
        });
        let texts = ctx.tree_state::<UserTexts>();
        let mut texts = texts.0.lock();
        // Hooks run outside the sandbox, so an agent that could add one could leave it.
        if let Some(before) = texts.get(path).filter(|before| **before != text)
            && agent_can_write(ctx, path)
        {
            self.problems.push(format!(
                "{shown}: it has changed, and the agent can write it, so its hooks stay as they \
                 were; check it before you start the harness again"
            ));
            return before.clone();
        }
        texts.insert(path.to_owned(), text.clone());
        text
    }

    /// Otherwise an agent could get rid of a guard by changing its script.
    fn keep_lapsed_guards(&mut self, before: &Self, review: &Review) {
        let has_lapsed = |hook: &&Arc<Hook>| match review.standing {
            _ if !hook.needs_trust || hook.point != Point::PreToolUse || hook.is_async => false,
            Standing::Trusted => false,
            // Either a person has accepted that the files are gone, or `git init` hides them.
            Standing::NothingToTrust => hook.root != review.root,
            Standing::Untrusted | Standing::Changed => true,
        };
        let earlier = before.active.iter().chain(&before.lapsed_guards);
        self.lapsed_guards = earlier.filter(has_lapsed).cloned().collect();
        // A user's hook whose script is gone names nothing of the project's any more.
        self.active.retain(|hook| self.lapsed_guards.iter().all(|it| it.command != hook.command));
    }
}

/// A row's files, the user's first. In the home folder, the project's files are the user's too.
fn files(row: &Row, review: &Review) -> Vec<(Origin, PathBuf)> {
    let origin = |path: &Path| if review.owns(path) { Origin::Project } else { Origin::User };
    let mut files = Vec::from_iter(row.own_files().into_iter().map(|path| (origin(&path), path)));
    let home = std::env::home_dir().filter(|home| real_or_given(home) == review.root);
    for name in row.project_files() {
        let (origin, path) = match &home {
            Some(home) => (Origin::User, home.join(name)),
            None => (Origin::Project, review.root.join(name)),
        };
        if files.iter().all(|(_, known)| *known != path) {
            files.push((origin, path));
        }
    }
    files
}

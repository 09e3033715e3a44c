//! Works out whether an edited config would start, from what its plugins declare. It mounts nothing.

use std::collections::{BTreeMap, HashMap};

use crate::blueprint::Blueprint;
use crate::context::taken;
use crate::problem::Problem;
use crate::registry::ServiceKey;

/// A row of the edited config.
pub(crate) struct Candidate<'a> {
    pub(crate) blueprint: &'a Blueprint,
    pub(crate) realms: &'a BTreeMap<String, String>,
    /// The edit adds or changes it.
    pub(crate) is_new: bool,
    /// What it provides now, if it is running and the edit leaves it as it is. `None` too if it has
    /// children, since the edit may start or stop those.
    pub(crate) provided: Option<Vec<ServiceKey>>,
}

/// One plugin of a row: the row's own, or a child.
struct Part<'a> {
    row: &'a Candidate<'a>,
    blueprint: &'a Blueprint,
}

/// Why `rows` would not start. `providers` names who provides each service from outside the config.
pub(crate) fn problems(
    rows: &[Candidate],
    mut providers: HashMap<ServiceKey, String>,
) -> Vec<Problem> {
    let mut waiting: Vec<_> =
        rows.iter().map(|row| Part { row, blueprint: row.blueprint }).collect();
    // Rows that stay come first, so that a clash is blamed on the edit.
    waiting.sort_by_key(|part| part.row.is_new);
    let (mut problems, mut knows_all) = (Vec::new(), true);
    while let Some(next) = waiting.iter().position(|part| part.missing(&providers).is_empty()) {
        let part = waiting.remove(next);
        let Part { row, blueprint } = part;
        let provides = part.provides();
        knows_all &= provides.is_some();
        if row.is_new {
            problems.extend(blueprint.check().err().map(|error| part.failure(&error)));
        }
        for key in provides.unwrap_or_default() {
            if let Some(provider) = providers.get(&key).cloned() {
                problems.push(part.failure(&taken(&key.0, &provider)));
            } else {
                providers.insert(key, row.blueprint.describe(row.blueprint.row.as_ref()));
            }
        }
        waiting
            .splice(next..next, blueprint.children.iter().map(|blueprint| Part { row, blueprint }));
    }
    // A plugin that declares nothing may yet provide what is missing. Only mounting it can tell.
    if problems.is_empty() && knows_all {
        let stuck = waiting.iter().filter(|part| part.row.is_new);
        problems.extend(stuck.map(|part| {
            part.blueprint.waiting(part.row.blueprint.row.as_ref(), &part.missing(&providers))
        }));
    }
    problems
}

impl Part<'_> {
    fn key(&self, service: &str) -> ServiceKey {
        (service.to_owned(), self.row.realms.get(service).cloned())
    }

    fn missing(&self, providers: &HashMap<ServiceKey, String>) -> Vec<String> {
        let names = self.blueprint.needs.iter().map(|need| need.name());
        names.filter(|name| !providers.contains_key(&self.key(name))).map(str::to_owned).collect()
    }

    /// What it declares, or else what it provides now. `None` if only mounting it can tell.
    fn provides(&self) -> Option<Vec<ServiceKey>> {
        match self.blueprint.provides {
            Some(declared) => Some(declared.iter().map(|service| self.key(service)).collect()),
            None => self.row.provided.clone(),
        }
    }

    fn failure(&self, error: &dyn std::fmt::Display) -> Problem {
        self.blueprint.failure(self.row.blueprint.row.as_ref(), &format!("{error:#}"))
    }
}

//! What a log says that people have allowed its session.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::log::data::ApprovalScope;
use crate::log::{Body, Event};
use crate::tool::ApprovalOutcome;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grants {
    /// The hosts that were allowed for the session, each with the `seq` of the newest such answer.
    pub(crate) hosts: BTreeMap<String, u64>,
    /// The host of each open question, by the question's id.
    asked: HashMap<String, String>,
}

impl Grants {
    pub(crate) fn apply(&mut self, event: &Event) {
        match event.body() {
            Body::ApprovalAsked(asked) => {
                self.asked.extend(asked.host.clone().map(|host| (asked.id.clone(), host)));
            }
            Body::ApprovalDecided(decided) => {
                if let Some(host) = self.asked.remove(&decided.id)
                    && decided.outcome == ApprovalOutcome::AllowedOnce
                    && decided.scope == Some(ApprovalScope::Session)
                {
                    self.hosts.insert(host, event.seq);
                }
            }
            _ => {}
        }
    }
}

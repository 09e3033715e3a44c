//! A task goes on past its own turn if it sets a goal, or if a job wakes the model.

use harness_kernel::{Body, EndReason, Outcome, Usage};

/// What the events of a run amount to.
#[derive(Default)]
pub(super) struct Turns {
    task_id: String,
    has_begun: bool,
    /// The number of the newest turn that has ended, if that completed.
    pub(super) completed: Option<u64>,
    /// The turns after the task's own.
    later: Option<Outcome>,
    /// The code and message of a goal that was blocked during the run, and still is.
    pub(super) blocked_goal: Option<(String, String)>,
}

impl Turns {
    pub(super) fn of(task_id: &str) -> Self {
        Self { task_id: task_id.to_owned(), ..Self::default() }
    }

    pub(super) fn see(&mut self, body: &Body) {
        match (body, &mut self.later) {
            (Body::UserMessage(message), _) => self.has_begun |= message.id == self.task_id,
            (Body::TurnStart(_), None) if self.has_begun => {
                let (reason, usage) = (EndReason::Interrupted, Usage::default());
                self.later = Some(Outcome { text: String::new(), reason, usage });
            }
            (Body::AssistantMessage(answer), Some(so_far)) => {
                so_far.usage += answer.usage.unwrap_or_default();
                if let Some(text) = Some(answer.message.text()).filter(|text| !text.is_empty()) {
                    so_far.text = text;
                }
            }
            (Body::TurnEnd(end), later) => {
                later.iter_mut().for_each(|so_far| so_far.reason = end.reason.clone());
                self.completed = (end.reason == EndReason::Completed).then_some(end.turn);
            }
            (Body::Unknown { name, data }, _) if name == "goal/change" => {
                let field = |key| Some(data["goal"]["blockedReason"][key].as_str()?.to_owned());
                self.blocked_goal = field("code").zip(field("message"));
            }
            _ => {}
        }
    }

    /// How the whole task went, given how its own turn did.
    pub(super) fn after(&mut self, first: Outcome) -> Outcome {
        let Some(mut last) = self.later.take() else { return first };
        last.usage += first.usage;
        if last.text.is_empty() {
            last.text = first.text;
        }
        last
    }
}

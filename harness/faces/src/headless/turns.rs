//! A task goes on past its own turn if it sets a goal, or if a job wakes the model.

use harness_kernel::log::{Body, EndReason, TurnResult};

/// What the events of a run amount to.
#[derive(Default)]
pub(super) struct Turns {
    task_id: String,
    /// The sum over the task's own turn and those after it, once the task has been taken.
    total: Option<TurnResult>,
    has_later_turns: bool,
    /// The number of the newest turn that has ended, if that completed.
    pub(super) completed: Option<u64>,
    /// The code and message of a goal that was blocked during the run, and still is.
    pub(super) blocked_goal: Option<(String, String)>,
}

impl Turns {
    pub(super) fn of(task_id: &str) -> Self {
        Self { task_id: task_id.to_owned(), ..Self::default() }
    }

    pub(super) fn see(&mut self, body: &Body) {
        self.total.iter_mut().for_each(|total| total.apply(body));
        match body {
            Body::UserMessage(message) if message.id == self.task_id => {
                self.total = Some(TurnResult::empty(EndReason::Interrupted));
            }
            Body::TurnStart(_) => self.has_later_turns = self.total.is_some(),
            Body::TurnEnd(end) => {
                self.completed = (end.reason == EndReason::Completed).then_some(end.turn);
            }
            Body::Unknown { name, data } if name == "goal/change" => {
                let field = |key| Some(data["goal"]["blockedReason"][key].as_str()?.to_owned());
                self.blocked_goal = field("code").zip(field("message"));
            }
            _ => {}
        }
    }

    /// The last text that the model has written for the task.
    pub(super) fn text(&self) -> &str {
        self.total.as_ref().map_or("", |total| &total.text)
    }

    /// How the whole task went, given how its own turn did.
    pub(super) fn after(&mut self, first: TurnResult) -> TurnResult {
        self.total.take().filter(|_| self.has_later_turns).unwrap_or(first)
    }
}

//! A task that sets a goal goes on in rounds, and the last of them gives its answer.

use harness_kernel::{Body, Outcome, Source};

/// The events since the first round began.
#[derive(Default)]
pub(super) struct Rounds(Option<Outcome>);

impl Rounds {
    pub(super) fn see(&mut self, body: &Body) {
        match (body, &mut self.0) {
            (Body::UserMessage(message), None) if is_round(&message.source) => {
                let reason = harness_kernel::EndReason::Interrupted;
                self.0 = Some(Outcome { text: String::new(), reason, usage: Default::default() });
            }
            (Body::AssistantMessage(answer), Some(so_far)) => {
                so_far.usage += answer.usage.unwrap_or_default();
                if let Some(text) = Some(answer.message.text()).filter(|text| !text.is_empty()) {
                    so_far.text = text;
                }
            }
            (Body::TurnEnd(end), Some(so_far)) => so_far.reason = end.reason.clone(),
            _ => {}
        }
    }

    /// How the whole task went, given how its own turn did.
    pub(super) fn after(self, first: Outcome) -> Outcome {
        let Some(mut last) = self.0 else { return first };
        last.usage += first.usage;
        last
    }
}

fn is_round(source: &Source) -> bool {
    matches!(source, Source::Other(source) if source["kind"] == "goal")
}

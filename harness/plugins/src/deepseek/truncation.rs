//! Notices from the reported usage that a server read only part of a request, as Ollama does.

use std::collections::HashMap;

use harness_kernel::{Block, ModelRequest, SessionId};

/// Some servers report a made-up size, or leave cached tokens out.
pub(super) const MIN_REPORTED_TOKENS: u64 = 1000;
const MAX_SESSIONS: usize = 1000;

/// How large a request is at least, and how large it probably is.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) least: u64,
    pub(super) likely: u64,
}

/// What each session's earlier requests measured. A longer request cannot measure less.
#[derive(Default)]
pub(super) struct Measurements(HashMap<SessionId, Measurement>);

struct Measurement {
    /// These tell whether a later request begins with this one.
    messages: usize,
    fingerprint: (String, u64, u64),
    /// How far the reported size has been above the fewest tokens that the text could be.
    surplus: u64,
}

impl Measurements {
    /// Takes in what the server `reported` for a request, and says what it should have.
    pub(super) fn size_of(&mut self, request: &ModelRequest, reported: u64) -> Size {
        let tools: u64 = request.tools.iter().map(|it| fewest_tokens(&it.description)).sum();
        let fingerprint = |text: u64| (request.model.clone(), tools, text);
        let before = self.0.remove(&request.session);
        // The tools do not count, since a chat template may leave them out.
        let (mut text, mut reasoning, mut surplus) = (fewest_tokens(&request.system), 0, 0);
        for (message, count) in request.messages.iter().zip(1..) {
            for block in &message.content {
                text += fewest_tokens_in(block);
                if let Block::Reasoning { text } = block {
                    reasoning += text.len() as u64 / 2;
                }
            }
            if let Some(before) = before.as_ref().filter(|before| before.messages == count)
                && before.fingerprint == fingerprint(text)
            {
                surplus = before.surplus;
            }
        }
        // A template may drop reasoning from a later request, so it adds no surplus.
        let measurement = Measurement {
            messages: request.messages.len(),
            fingerprint: fingerprint(text),
            surplus: surplus.max(reported.saturating_sub(text + reasoning)),
        };
        if self.0.len() >= MAX_SESSIONS {
            self.0.clear();
        }
        self.0.insert(request.session.clone(), measurement);
        let least = text.saturating_add(surplus);
        let likely = request.estimated_tokens().saturating_sub(reasoning / 2);
        Size { least: least - least / 32, likely: likely.max(least) }
    }
}

fn fewest_tokens_in(block: &Block) -> u64 {
    match block {
        Block::Text { text } | Block::ToolCall { arguments: text, .. } => fewest_tokens(text),
        Block::ToolResult { content, .. } => content.iter().map(fewest_tokens_in).sum(),
        Block::Reasoning { .. } | Block::Other(_) => 0,
    }
}

/// A word takes a token or more, while any amount of spaces or dashes can be one. A gateway with no
/// tokenizer counts four characters as a token.
fn fewest_tokens(text: &str) -> u64 {
    let words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    let (count, letters) = words.fold((0, 0), |(n, sum), word| (n + 1, sum + word.chars().count()));
    count.min(text.chars().count() / 5).max(letters / 10) as u64
}

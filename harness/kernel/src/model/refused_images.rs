//! Takes images that a provider refused out of the history, or it would refuse every later request.

use super::{Block, Role, attachments};
use crate::agent::Agent;
use crate::log::data::Pruned;
use crate::log::{Body, Entry};

const NOTE: &str = "\n(an image is left out here: the provider refused it)";

impl Agent {
    /// Removes those that the model has not yet answered. If there are none, as after a change of
    /// model, it removes all.
    pub(super) fn remove_refused_images(&self) {
        let has_images = |entry: &&Entry| !attachments(&entry.message.content).is_empty();
        let messages = self.with_history(|history| {
            let answered = history.iter().rposition(|entry| entry.message.role == Role::Assistant);
            let new = &history[answered.unwrap_or(0)..];
            let suspects = if new.iter().any(|entry| has_images(&entry)) { new } else { history };
            let suspects = suspects.iter().filter(has_images);
            suspects.map(|entry| (entry.seq, without_images(&entry.message.content))).collect()
        });
        self.append(Body::Pruned(Pruned { messages }));
    }
}

fn without_images(blocks: &[Block]) -> Vec<Block> {
    let mut blocks = blocks.to_vec();
    for block in &mut blocks {
        match block {
            Block::Image { .. } => *block = Block::text(NOTE),
            Block::ToolResult { content, .. } => *content = without_images(content),
            _ => {}
        }
    }
    blocks
}

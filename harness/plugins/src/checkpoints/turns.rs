//! Lists a session's turns with what each changed, without reading a file's contents.

use std::sync::Arc;

use harness_kernel::Error;
use harness_kernel::hosting::Agents;
use harness_kernel::log::data::FileState;
use harness_kernel::log::{Body, SessionId, SessionView};
use harness_kernel::model::{Message, Source};

use super::files::shown;
use super::history::{History, Stretch, flushed_view};
use super::report::Omission;

/// One turn of a session, undone or not.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Turn {
    /// Counted from 1.
    pub number: u64,
    /// The `seq` of its start.
    pub seq: u64,
    /// When it started, in Unix milliseconds.
    pub time: u64,
    /// The `seq` of its newest checkpoint, or of its start.
    pub changed_at: u64,
    /// What a person sent in it, with the messages that steered it.
    pub prompts: Vec<Arc<Message>>,
    /// Whether the first of those came before the model's first answer.
    pub starts_with_prompt: bool,
    /// The files and links that it changed, from the working folder.
    pub files: Vec<String>,
    /// What it changed too, and is in no checkpoint.
    pub left_out: Vec<Omission>,
}

/// A session's view, and its turns up to there, oldest first. It does not open the session.
pub async fn turns(agents: &Agents, id: &SessionId) -> Result<(SessionView, Vec<Turn>), Error> {
    let view = flushed_view(agents, id).await?;
    let history = History::read(&*agents.store(), id).await?;
    let turns = history.split().map(|(number, part)| Turn::of(number, &part));
    let turns = turns.filter(|turn| turn.seq < view.next_seq).collect();
    Ok((view, turns))
}

impl Turn {
    /// `part` holds this turn alone, from its start on.
    fn of(number: u64, part: &History) -> Self {
        let mut changes = part.changes(|_| true);
        changes.retain(|_, stretches| stretches.iter().any(has_file_or_link));
        let start = &part.events()[0];
        let mut turn = Self {
            number,
            seq: start.seq,
            time: start.time,
            changed_at: start.seq,
            prompts: Vec::new(),
            starts_with_prompt: false,
            files: changes.keys().map(|path| shown(path)).collect(),
            left_out: part.left_out(|_| true),
        };
        let mut has_answered = false;
        for event in part.events() {
            match event.body() {
                Body::Checkpoint(_) => turn.changed_at = event.seq,
                Body::AssistantMessage(_) => has_answered = true,
                Body::UserMessage(message) if message.source == Source::User => {
                    turn.starts_with_prompt |= !has_answered;
                    turn.prompts.push(message.clone());
                }
                _ => {}
            }
        }
        turn
    }
}

fn has_file_or_link(Stretch { before, after }: &Stretch) -> bool {
    before.iter().chain(after).any(|state| !matches!(state, FileState::Folder { .. }))
}

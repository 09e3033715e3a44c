//! Keeps the user's own words beside a summary, which may have left the task out.

use harness_kernel::{Block, Entry, Message, Source};

use super::prune::shorten_text;
use super::{SOURCE, tokens};

const TAG: &str = "earlier-prompt";
const MAX_TOKENS: u64 = 20_000;
const BYTES_PER_TOKEN: u64 = 3;
/// Less than this of a prompt would say nothing.
const MIN_BYTES: usize = 200;

/// A block for each prompt in `older` that there is room for: the first, and then the newest.
pub(super) fn to_keep(older: &[Entry], window: u64) -> Vec<Block> {
    let prompts = prompts_in(older);
    let Some((first, later)) = prompts.split_first() else { return Vec::new() };
    // An earlier summary's prompts have their room already, and the whole must still shrink.
    let earlier = older.iter().filter(|entry| entry.message.is_from(SOURCE));
    let earlier: u64 = earlier.map(|entry| entry.message.estimated_tokens()).sum();
    let budget = (earlier + (tokens(older) - earlier) / 3).min(window / 10).min(MAX_TOKENS);
    let mut room = (budget * BYTES_PER_TOKEN) as usize;

    let later_bytes: usize = later.iter().map(String::len).sum();
    let first = shorten_text(first, (room - later_bytes.min(room / 2)).max(MIN_BYTES));
    room = room.saturating_sub(first.len());
    let mut kept = Vec::new();
    for prompt in later.iter().rev() {
        if room < prompt.len().min(MIN_BYTES) {
            break;
        }
        kept.push(quote(&shorten_text(prompt, room)));
        room = room.saturating_sub(prompt.len() + 2 * TAG.len());
    }
    kept.push(quote(&first));
    kept.reverse();
    kept
}

fn prompts_in(older: &[Entry]) -> Vec<String> {
    // Each round of a goal repeats its objective.
    let last_round = older.iter().rposition(
        |entry| matches!(&entry.message.source, Source::Other(source) if source["kind"] == "goal"),
    );
    let mut prompts = Vec::new();
    for (position, Entry { message, .. }) in older.iter().enumerate() {
        if message.is_from(SOURCE) {
            prompts.extend(message.content.iter().filter_map(unquote));
        } else if message.source == Source::User || Some(position) == last_round {
            prompts.push(message.text());
        }
    }
    prompts
}

fn quote(prompt: &str) -> Block {
    Block::text(format!("\n{}", Message::tagged(SOURCE, TAG, prompt).text()))
}

fn unquote(block: &Block) -> Option<String> {
    let Block::Text { text } = block else { return None };
    let prompt =
        text.strip_prefix(&format!("\n<{TAG}>\n"))?.strip_suffix(&format!("\n</{TAG}>"))?;
    Some(prompt.to_owned())
}

//! Shows people the end of a command's output while it runs.

use std::sync::Arc;
use std::time::Duration;

use harness_kernel::agent::{Agent, LiveOutput};

use super::command::{Command, Ending, Output};

const INTERVAL: Duration = Duration::from_millis(100);
const MAX_LINES: usize = 10;

impl Command {
    /// Like [`finish`](Self::finish), and emits [`LiveOutput`] meanwhile.
    pub(super) async fn finish_live(
        self,
        agent: &Agent,
        call_id: Option<&str>,
        stop: impl Future,
    ) -> Ending {
        let output = Arc::clone(&self.output);
        tokio::select! {
            biased;
            ending = self.finish(agent, stop) => ending,
            never = emit_changes(&output, agent, call_id) => never,
        }
    }
}

/// It looks on a timer and not at each read, so a flood of output costs no more than a trickle.
/// It never ends.
async fn emit_changes(output: &Output, agent: &Agent, call_id: Option<&str>) -> Ending {
    let mut shown = String::new();
    loop {
        tokio::time::sleep(INTERVAL).await;
        let Some(newest) = output.peek() else { continue };
        let text = last_lines(&newest);
        if text != shown {
            shown = text.to_owned();
            let (call_id, text) = (call_id.map(Into::into), shown.clone());
            agent.context().emit(&LiveOutput { agent: agent.clone(), call_id, text });
        }
    }
}

fn last_lines(text: &str) -> &str {
    let text = text.trim_end();
    text.rmatch_indices('\n').nth(MAX_LINES - 1).map_or(text, |(end, _)| &text[end + 1..])
}

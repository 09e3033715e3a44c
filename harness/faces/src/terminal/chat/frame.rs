//! Lays out the live region: what is unfinished, what waits, the editor and the status line.

use std::time::{Duration, Instant};

use harness_kernel::log::data::Queue;
use harness_kernel::model::{Block, Message, Source};

use super::Chat;
use crate::stdio::Closed;
use crate::terminal::approval::Approval;
use crate::terminal::render::plain;
use crate::terminal::screen::Live;
use crate::terminal::status::{activity, counted, status};
use crate::terminal::text::{Line, Style};
use crate::terminal::transcript::{WARNING, last_lines};

const MAX_WAITING_ROWS: usize = 4;
/// A command that is done sooner shows no sign of running.
const COMMAND_DELAY: Duration = Duration::from_millis(100);

impl Chat {
    pub(super) async fn draw(&mut self) -> Result<(), Closed> {
        self.transcript.set_width(self.tty.size().0);
        self.show_approval();
        let (size, finished) = (self.tty.size(), self.transcript.take_finished());
        let bytes = if self.tty.is_dumb() {
            self.printer.print(&finished, self.dumb_prompt())
        } else {
            let live = self.live_region(size);
            self.screen.draw(&finished, live, size)
        };
        if bytes.is_empty() { Ok(()) } else { self.output.send(bytes).await }
    }

    /// Writes what is finished, and leaves the cursor on a blank line below it.
    pub(super) async fn erase_live_region(&mut self) -> Result<(), Closed> {
        let finished = self.transcript.take_finished();
        let bytes = if self.tty.is_dumb() {
            self.printer.print(&finished, None)
        } else {
            self.screen.draw(&finished, Live::default(), self.tty.size())
        };
        self.output.send(bytes).await?;
        self.output.flush().await
    }

    fn show_approval(&mut self) {
        if self.approvals.front().is_some_and(Approval::is_withdrawn) {
            self.transcript.append("  └ No longer asked", Style::DIM);
        }
        self.approvals.retain(|approval| !approval.is_withdrawn());
        let Some(approval) = self.approvals.front_mut() else { return };
        if approval.show() {
            let width = self.tty.size().0;
            let mut lines = approval.request(width);
            if self.tty.is_dumb() {
                self.tty.discard_input();
                lines.extend(approval.options(width));
            }
            self.transcript.block(lines);
        }
    }

    fn dumb_prompt(&self) -> Option<String> {
        match self.approvals.front() {
            Some(approval) => approval.takes_keys(Instant::now()).then(|| "Answer: ".into()),
            None if self.is_busy() => None,
            None => {
                Some(format!("\n[{}]\n> ", status(&self.conversation, usize::MAX).text().trim()))
            }
        }
    }

    fn live_region(&mut self, (width, height): (usize, usize)) -> Live {
        // A region as tall as the screen would push its own top into the scrollback.
        let room = height.saturating_sub(1).max(1);
        let mut above = self.above_editor(width);
        let mut live = match self.picker.as_ref().filter(|_| self.approvals.is_empty()) {
            Some(picker) => picker.draw(width, room.saturating_sub(1)),
            None => {
                let most = room.saturating_sub(above.len().min(room / 2) + 1).max(1);
                let (mut rows, cursor) = self.editor.draw(width, most);
                rows.push(if self.is_about_to_leave {
                    Line::new("  Ctrl+C again leaves", WARNING)
                } else {
                    status(&self.conversation, width)
                });
                Live { rows, cursor }
            }
        };
        live.rows.truncate(room);
        above.drain(..(above.len() + live.rows.len()).saturating_sub(room));
        Live {
            cursor: (live.cursor.0 + above.len(), live.cursor.1.min(width - 1)),
            rows: above.iter().chain(&live.rows).map(|row| row.truncate(width)).collect(),
        }
    }

    /// On a short screen, the first of these rows give way.
    fn above_editor(&self, width: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        if let Some(approval) = self.approvals.front() {
            rows.extend(self.waiting_rows());
            rows.push(Line::default());
            // The answers appear once they can be given.
            let is_ready = approval.takes_keys(Instant::now());
            rows.extend(approval.options(width).into_iter().filter(|_| is_ready));
            let hint = if !is_ready {
                ""
            } else if self.editor.is_empty() || approval.selected().is_some() {
                "Type a letter or use the arrows, then Enter · "
            } else if self.editor.uses_arrows() {
                "To answer, first send or clear your text · "
            } else {
                "Use the arrows, then Enter · "
            };
            let hint = Line::new(&format!("{hint}Esc to stop"), Style::DIM);
            rows.extend(hint.hang(&Line::new("  ", Style::PLAIN), width));
        } else {
            rows.extend(self.transcript.unfinished());
            if let Some(command) =
                self.command.as_ref().filter(|it| it.started.elapsed() > COMMAND_DELAY)
            {
                rows.extend(last_lines(&command.output, width));
                let what = format!("{} is running", command.name);
                rows.extend([Line::default(), activity(&what, command.started.elapsed())]);
            } else if let Some(since) = self.working {
                rows.extend([
                    Line::default(),
                    activity(self.transcript.activity(), since.elapsed()),
                ]);
            }
            rows.extend(self.waiting_rows());
        }
        rows.push(Line::default());
        rows
    }

    fn waiting_rows(&self) -> Vec<Line> {
        let queued =
            |queue| self.conversation.agent().map(|it| it.queued(queue)).unwrap_or_default();
        let (steering, turns) = (queued(Queue::NextStep), queued(Queue::NextTurn));
        let waiting: Vec<_> = (steering.iter().filter_map(|it| Some(("next step", typed(it)?))))
            .chain(turns.iter().filter_map(|it| Some(("next turn", typed(it)?))))
            .chain(self.after_command.iter().map(|(text, _)| ("afterwards", &**text)))
            .collect();
        let row = |&(label, text): &(&str, &str)| {
            // This runs for each frame, so it does not copy a long prompt.
            let start = text[..text.floor_char_boundary(500)].trim_start();
            let first_line = plain(start, Style::PLAIN).into_iter().next().unwrap_or_default();
            Line::new(&format!("  ↳ {label}: "), Style::DIM).join(first_line)
        };
        let mut rows: Vec<_> = waiting.iter().take(MAX_WAITING_ROWS).map(row).collect();
        if let more @ 1.. = waiting.len() - rows.len() {
            rows.push(Line::new(&format!("  … {}", counted(more, "more prompt")), Style::DIM));
        }
        rows
    }
}

/// The text of a message, if a person wrote it.
fn typed(message: &Message) -> Option<&str> {
    match message.content.first()? {
        Block::Text { text } if message.source == Source::User => Some(text),
        _ => None,
    }
}

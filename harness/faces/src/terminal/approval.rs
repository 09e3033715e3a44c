//! A request for approval, which only a deliberate answer can settle.
//!
//! The user may be in the middle of a sentence when it comes. So text still goes to the editor,
//! nothing is selected at first, and an answer takes two keys: a letter or an arrow, then Enter.

use std::time::{Duration, Instant};

use harness_kernel::tool::{ApprovalOutcome, ApprovalRequest, ToolKind};
use serde_json::{Map, Value};

use super::picker::option;
use super::status::counted;
use super::text::{Color, Line, Style};
use crate::questions::Question;
use crate::text::spelled_out;

/// Nobody has read a question sooner, so an earlier key was meant for something else.
const READING_TIME: Duration = Duration::from_millis(400);

pub(super) struct Approval {
    question: Question,
    /// Each with the word that types it, and its label.
    answers: Vec<(&'static str, String, ApprovalOutcome)>,
    /// When it was first drawn.
    shown: Option<Instant>,
    /// The letters that were typed since it could be answered.
    typed: String,
    selected: Option<usize>,
}

impl Approval {
    pub(super) fn new(question: Question) -> Self {
        let ApprovalRequest { host, command_kind, .. } = &question.request;
        let mut answers = vec![("yes", "Yes, once".to_owned(), ApprovalOutcome::AllowedOnce)];
        if let Some(what) = host.as_ref().or(command_kind.as_ref()) {
            let label = format!("Yes, and for this session: {what}");
            answers.push(("session", label, ApprovalOutcome::AllowedForSession));
        }
        if let Some(host) = host {
            let label = format!("Yes, and always: {host}");
            answers.push(("always", label, ApprovalOutcome::AllowedAlways));
        }
        answers.push(("no", "No".to_owned(), ApprovalOutcome::Rejected));
        Self { question, answers, shown: None, typed: String::new(), selected: None }
    }

    /// All that is asked, for the scrollback. Escape sequences are spelled out and not dropped,
    /// since they are part of what would run.
    pub(super) fn request(&self, width: usize) -> Vec<Line> {
        let ApprovalRequest { tool_name, reason, presentation, .. } = &self.question.request;
        let heading = spelled_out(&format!("? {tool_name} asks for approval: {reason}"));
        let style = Style::color(Color::Yellow);
        let mut lines: Vec<_> =
            heading.lines().flat_map(|it| Line::new(it, style).wrap(width)).collect();
        let title = spelled_out(&presentation.title);
        let count = title.lines().count();
        lines.extend(title.lines().map(|line| Line::new(&format!("  {line}"), Style::BOLD)));
        // Its start may have scrolled out of sight.
        if count > 1 || presentation.title.len() > 2 * width {
            let size = [counted(count, "line"), counted(presentation.title.len(), "byte")];
            lines.push(Line::new(&format!("  ({} in all)", size.join(", ")), Style::DIM));
        }
        // A command's title says all. That of an edit, or of a server's tool, does not.
        if presentation.kind != ToolKind::Execute {
            lines.extend(other_arguments(&self.question.request));
        }
        lines
    }

    /// Notes that it is on the screen, and says whether that is the first time.
    pub(super) fn show(&mut self) -> bool {
        let is_first = self.shown.is_none();
        self.shown.get_or_insert_with(Instant::now);
        is_first
    }

    /// Whether a key that came at this time can be meant for it.
    pub(super) fn takes_keys(&self, at: Instant) -> bool {
        self.shown.is_some_and(|shown| at >= shown + READING_TIME)
    }

    pub(super) fn is_withdrawn(&self) -> bool {
        self.question.reply.is_closed()
    }

    /// The answer that `text` names, by its word or its first letter.
    pub(super) fn named(&self, text: &str) -> Option<usize> {
        let text = text.trim().to_lowercase();
        self.answers.iter().position(|(word, ..)| text == *word || text == word[..1])
    }

    /// Follows an edit that has left `draft` in the editor. A draft selects an answer only if all
    /// of it was typed for this question, the last `letter` just now.
    pub(super) fn edited(&mut self, draft: &str, letter: Option<char>) {
        self.typed.extend(letter);
        if !self.typed.starts_with(draft) {
            self.typed.clear();
        }
        self.typed.truncate(draft.len());
        self.selected = self.named(&self.typed);
    }

    pub(super) fn select_next(&mut self, is_down: bool) {
        let count = self.answers.len();
        self.selected = Some(match (self.selected, is_down) {
            (None, true) => 0,
            (None, false) => count - 1,
            (Some(index), true) => (index + 1) % count,
            (Some(index), false) => (index + count - 1) % count,
        });
    }

    pub(super) fn selected(&self) -> Option<usize> {
        self.selected
    }

    /// Sends an answer, and gives its label.
    pub(super) fn answer(mut self, index: usize) -> String {
        let (_, label, outcome) = self.answers.swap_remove(index);
        self.question.reply.send(outcome).ok();
        label
    }

    /// They wrap, since the end of a host or a command is part of what is allowed.
    pub(super) fn options(&self, width: usize) -> Vec<Line> {
        let row = |(index, (word, label, _)): (usize, &(&str, String, _))| {
            option(&format!("{}  {label}", &word[..1]), self.selected == Some(index)).rows(width)
        };
        self.answers.iter().enumerate().flat_map(row).collect()
    }
}

/// Each argument of the call, apart from those that the reason has explained.
fn other_arguments(request: &ApprovalRequest) -> Vec<Line> {
    let arguments: Map<String, Value> =
        serde_json::from_str(&request.arguments).unwrap_or_default();
    let mut lines = Vec::new();
    for (name, value) in arguments {
        if ["sandbox_permissions", "justification"].contains(&&*name) {
            continue;
        }
        let value = spelled_out(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        let name = Line::new(&format!("  {}: ", spelled_out(&name)), Style::DIM);
        if value.contains('\n') {
            lines.push(name);
            lines.extend(value.lines().map(|it| Line::new(&format!("    {it}"), Style::PLAIN)));
        } else {
            lines.push(name.with(&value, Style::PLAIN));
        }
    }
    lines
}

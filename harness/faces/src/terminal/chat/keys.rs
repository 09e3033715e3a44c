//! What each key does. The picker or a request for approval sees it first, and then the editor.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use harness_kernel::agent::Delivery;

use super::Chat;
use crate::terminal::editor::{Action, edit_externally};
use crate::terminal::input::{ENTER, Input, Keyboard};
use crate::terminal::text::Style;
use crate::terminal::transcript::ERROR;
use crate::terminal::tty::stop_job;

pub(super) const KEYS: &str = "\
Enter      Send; during a turn, the model reads it before its next step
Tab        During a turn, queue it for a turn of its own
Esc        Stop the turn or the command; what waited returns to the editor
Ctrl+J     Start a new line, as Shift+Enter and Alt+Enter do
Up, Down   Go through earlier prompts; Ctrl+R searches them
@          Complete a path
!          At the start, run a command of your own
Ctrl+G     Edit the prompt in $VISUAL or $EDITOR
Ctrl+C     Clear the editor, or else stop; twice, leave
Ctrl+D     Leave, if the editor is empty
Ctrl+L     Clear the screen
Ctrl+Z     Suspend";

const NOT_AN_ANSWER: &str = "  Not an answer: it was pasted, or typed too early.";

impl Chat {
    /// Takes in what came from the keyboard `at` some time.
    pub(super) async fn input(&mut self, at: Instant, input: Input) -> anyhow::Result<()> {
        let events = match input {
            Input::Burst(events) => events,
            Input::Line(line) => {
                self.line(at, line).await;
                return Ok(());
            }
        };
        let is_one_line = events.iter().rev().skip(1).all(|event| *event != ENTER);
        for event in events {
            match event {
                Event::Key(key) if key.kind != KeyEventKind::Release => {
                    self.key(key, at, is_one_line).await?;
                }
                Event::Paste(text) => self.paste(&text),
                _ => {}
            }
        }
        Ok(())
    }

    async fn line(&mut self, at: Instant, line: String) {
        self.printer.line_was_read();
        self.is_about_to_leave = false;
        match self.approvals.front().and_then(|it| Some((it.named(&line)?, it.takes_keys(at)))) {
            Some((answer, true)) => self.answer(answer),
            Some((_, false)) => self.transcript.append(NOT_AN_ANSWER, Style::DIM),
            None if line.trim().is_empty() => {}
            None => self.submit(line, Delivery::Steer).await,
        }
    }

    fn paste(&mut self, text: &str) {
        self.is_about_to_leave = false;
        if let Some(picker) = self.picker.as_mut().filter(|_| self.approvals.is_empty()) {
            return picker.paste(text);
        }
        self.editor.paste(text);
        self.edited(None);
    }

    async fn key(&mut self, key: KeyEvent, at: Instant, is_one_line: bool) -> anyhow::Result<()> {
        // An Esc that comes in one read with the key is reported as Alt.
        let is_control = key.modifiers - KeyModifiers::ALT == KeyModifiers::CONTROL;
        let control = key.code.as_char().filter(|_| is_control);
        // Where a choice is selected, an LF can only mean Enter.
        let is_choosing =
            self.approvals.front().map_or(self.picker.is_some(), |it| it.selected().is_some());
        let key = if is_choosing && control == Some('j') { KeyCode::Enter.into() } else { key };
        let was_about_to_leave = std::mem::take(&mut self.is_about_to_leave);
        match control {
            Some('c') if was_about_to_leave => self.leave.cancel(),
            Some('c') => self.interrupt(),
            Some('d') if self.editor.is_empty() => self.leave.cancel(),
            Some('l') => self.output.send(self.screen.clear()).await?,
            Some('z') => self.away(async |_| Ok(stop_job().await?)).await?,
            _ if self.approval_key(key, at, is_one_line) => {}
            _ if self.picker.is_some() && self.approvals.is_empty() => self.picker_key(key).await,
            _ => {
                self.editor_key(key).await?;
                let counts = self.approvals.front().is_some_and(|it| it.takes_keys(at));
                self.edited(key.code.as_char().filter(|_| counts && control.is_none()));
            }
        }
        Ok(())
    }

    fn interrupt(&mut self) {
        if self.picker.take().is_some() {
            return;
        }
        self.is_about_to_leave = true;
        if !self.editor.is_empty() {
            self.editor.set_text("");
            self.edited(None);
        } else if self.is_busy() {
            self.stop();
        } else if self.tty.is_dumb() {
            self.transcript.append("Ctrl+C again leaves.", Style::DIM);
        }
    }

    /// Says whether the key was for the request.
    fn approval_key(&mut self, key: KeyEvent, at: Instant, is_one_line: bool) -> bool {
        let Some(approval) = self.approvals.front_mut().filter(|_| key.modifiers.is_empty()) else {
            return false;
        };
        let is_answer = key.code == KeyCode::Enter && approval.named(&self.editor.text()).is_some();
        match (key.code, approval.selected()) {
            (KeyCode::Up | KeyCode::Down, _)
                if approval.takes_keys(at) && !self.editor.uses_arrows() =>
            {
                approval.select_next(key.code == KeyCode::Down);
            }
            // Several lines at once were pasted, by a terminal that puts no brackets around them.
            (KeyCode::Enter, Some(answer)) if is_one_line => self.answer(answer),
            _ if is_answer => self.transcript.append(NOT_AN_ANSWER, Style::DIM),
            _ => return false,
        }
        // Even one that did not count is no prompt.
        if is_answer {
            self.editor.set_text("");
            self.edited(None);
        }
        true
    }

    fn edited(&mut self, letter: Option<char>) {
        if let Some(approval) = self.approvals.front_mut() {
            approval.edited(&self.editor.text(), letter);
        }
    }

    fn answer(&mut self, index: usize) {
        if let Some(approval) = self.approvals.pop_front() {
            self.transcript.append(&format!("  └ {}", approval.answer(index)), Style::DIM);
        }
    }

    async fn picker_key(&mut self, key: KeyEvent) {
        if key.code == KeyCode::Esc {
            self.picker = None;
        } else if let Some(line) = self.picker.as_mut().and_then(|picker| picker.key(key)) {
            self.picker = None;
            self.submit(line, Delivery::FollowUp).await;
        }
    }

    async fn editor_key(&mut self, key: KeyEvent) -> anyhow::Result<()> {
        match (self.editor.key(key), key.code) {
            (Action::Submit(text), _) => self.submit(text, Delivery::Steer).await,
            (Action::External, _) => self.away(Self::edit_outside).await?,
            (Action::Ignored, KeyCode::Esc) if self.is_busy() => self.stop(),
            (Action::Ignored, KeyCode::Tab) if self.is_busy() => {
                if let Some(text) = self.editor.submit() {
                    self.submit(text, Delivery::FollowUp).await;
                }
            }
            _ => {}
        }
        Ok(())
    }

    async fn edit_outside(&mut self) -> anyhow::Result<()> {
        self.tty.read_ctrl_c()?;
        let text = edit_externally(self.editor.text()).await?;
        self.editor.set_text(&text);
        Ok(())
    }

    /// Lends the terminal to another program.
    async fn away(
        &mut self,
        work: impl AsyncFnOnce(&mut Self) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.keyboard.stop().await;
        self.erase_live_region().await?;
        self.tty.release();
        if let Err(error) = work(self).await {
            self.transcript.note(&format!("{error:#}"), ERROR);
        }
        self.tty.release();
        self.tty.take()?;
        self.keyboard = Keyboard::start(&self.tty)?;
        Ok(())
    }
}

//! What the user can have done: send a prompt, run a command, and stop.

use std::time::Instant;

use futures_util::FutureExt;
use harness_kernel::agent::{Agent, Delivery};
use harness_kernel::hosting::commands::{Cancel, Prompt};
use harness_kernel::hosting::slash::{Choice, RunSlash, SlashOutput};
use harness_kernel::log::Status;
use harness_kernel::model::Block;

use super::{Chat, Reply, RunningCommand};
use crate::terminal::picker::Picker;
use crate::terminal::render::{patch, plain};
use crate::terminal::text::{Line, Style};
use crate::terminal::transcript::ERROR;

impl Chat {
    /// Runs a command, or sends a prompt. `delivery` counts only while the agent is working.
    pub(super) async fn submit(&mut self, text: String, delivery: Delivery) {
        if self.command.is_some() {
            return self.after_command.push((text, delivery));
        }
        let command = RunSlash::parse(&text);
        let agent = match self.conversation.problem().filter(|_| command.is_none()) {
            Some(problem) => Err(problem),
            None => self.conversation.open().await.map_err(|error| error.to_string()),
        };
        match (agent, command) {
            (Err(problem), _) => self.refuse(&text, &problem),
            (Ok(agent), Some(command)) => self.run_command(agent, command, &text),
            (Ok(agent), None) => {
                let is_idle = agent.status() == Status::Idle;
                let delivery = if is_idle { Delivery::FollowUp } else { delivery };
                let prompt = Prompt { content: vec![Block::text(&*text)], delivery };
                self.requests.push(Box::pin(async move {
                    match agent.ask(prompt).await {
                        Ok(_) => Reply::Accepted,
                        Err(error) => Reply::Refused { prompt: text, error },
                    }
                }));
            }
        }
    }

    fn run_command(&mut self, agent: Agent, command: RunSlash, typed: &str) {
        if !self.tty.is_dumb() {
            self.transcript.prompt(typed);
        }
        let name = if typed.starts_with('!') {
            "The command".into()
        } else {
            format!("/{}", command.name)
        };
        self.command =
            Some(RunningCommand { name, started: Instant::now(), output: String::new() });
        self.requests.push(async move { Reply::Command(agent.ask(command).await) }.boxed());
    }

    fn refuse(&mut self, text: &str, problem: &str) {
        self.transcript.note(problem, ERROR);
        self.give_back(text);
    }

    pub(super) async fn reply(&mut self, reply: Reply) {
        match reply {
            Reply::Accepted => {}
            Reply::Refused { prompt, error } => self.refuse(&prompt, &error.to_string()),
            Reply::Command(output) => {
                self.command = None;
                if let Err(error) = async { self.show_output(output?).await }.await {
                    self.transcript.note(&error.to_string(), ERROR);
                    self.give_back_after_command();
                }
                for (text, delivery) in std::mem::take(&mut self.after_command) {
                    self.submit(text, delivery).await;
                }
            }
        }
    }

    async fn show_output(&mut self, output: SlashOutput) -> anyhow::Result<()> {
        if !output.text.is_empty() {
            self.transcript.block(plain(&output.text, Style::PLAIN));
        }
        if let Some(diff) = output.patch.filter(|diff| !diff.is_empty()) {
            self.transcript.block(patch(&diff));
        }
        if let Some(switch) = output.switch {
            self.switch(switch).await?;
        }
        if let Some(draft) = output.draft {
            self.give_back(&draft);
        }
        match output.choices {
            choices if choices.is_empty() => {}
            choices if self.tty.is_dumb() => {
                let row = |Choice { line, label, detail, .. }| {
                    let label = if line.contains(&label) { String::new() } else { label + "  " };
                    Line::new(&format!("{line}  {label}{detail}"), Style::PLAIN)
                };
                self.transcript.block(choices.into_iter().map(row).collect());
            }
            choices => {
                self.picker = Some(Picker::new(choices));
                self.give_back_after_command();
            }
        }
        Ok(())
    }

    /// Stops the turn or the command, and gives back what waited.
    pub(super) fn stop(&mut self) {
        let Some(agent) = self.conversation.agent().cloned() else { return };
        self.give_back_after_command();
        // Otherwise they come back once the turn has ended, since it may yet read some.
        if self.working.is_none() && agent.status() == Status::Idle {
            self.take_back();
        }
        self.requests
            .push(async move { drop(agent.ask(Cancel).await) }.map(|()| Reply::Accepted).boxed());
    }

    /// Moves the prompts that wait back to the editor.
    pub(super) fn take_back(&mut self) {
        let Some(agent) = self.conversation.agent() else { return };
        let mut texts = Vec::new();
        for message in self.waiting.drain(..) {
            agent.withdraw(&message.id);
            texts.push(message.text());
        }
        self.give_back(&texts.join("\n"));
    }

    pub(super) fn give_back_after_command(&mut self) {
        let texts: Vec<_> = self.after_command.drain(..).map(|(text, _)| text).collect();
        self.give_back(&texts.join("\n"));
    }

    /// Puts text into the editor, above what is there.
    fn give_back(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if self.tty.is_dumb() {
            self.transcript.note("Not sent:", Style::DIM);
            return self.transcript.append(text, Style::PLAIN);
        }
        let draft = self.editor.text();
        self.editor.set_text(&if draft.is_empty() {
            text.into()
        } else {
            format!("{text}\n{draft}")
        });
    }
}

//! The registry's slash commands, as an editor offers and sends them.

use std::pin::pin;
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ContentBlock,
    SessionNotification, SessionUpdate, UnstructuredCommandInput,
};
use harness_kernel::Error;
use harness_kernel::agent::Agent;
use harness_kernel::hosting::slash::{Choice, RunSlash, SlashOutput, Switch};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::editor::Editor;
use super::markdown::code_block;

const CANCEL_INTERVAL: Duration = Duration::from_millis(20);

/// The commands that the editor has been told of.
#[derive(Default)]
struct Announced(Mutex<Option<Vec<AvailableCommand>>>);

/// Tells the editor which commands a session has, unless it knows. A turn can add a skill.
pub(super) async fn announce(agent: &Agent, editor: &Editor) {
    let commands = Vec::from_iter(agent.slash_commands().await.into_iter().map(|command| {
        let input = command.hint.map(UnstructuredCommandInput::new);
        AvailableCommand::new(command.name, command.description)
            .input(input.map(AvailableCommandInput::Unstructured))
    }));
    if agent.local::<Announced>().0.lock().replace(commands.clone()).as_ref() != Some(&commands) {
        let update = SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands));
        // Through the same queue as the answers, so that it cannot pass the one that names the session.
        let notification = SessionNotification::new(agent.id().to_string(), update);
        editor.connection.send_notification(notification).ok();
    }
}

/// A prompt whose first text names a command of the session.
pub(super) struct Invocation {
    command: RunSlash,
    /// Whether the line goes on in other blocks, as it does at a mention of a file or an image.
    is_cut_short: bool,
}

impl Invocation {
    /// `None` for a prompt to the model. An unknown `/word` is one, so that its text is not lost.
    pub(super) async fn find(agent: &Agent, prompt: &[ContentBlock]) -> Option<Self> {
        let mut texts = prompt.iter().filter_map(|block| match block {
            ContentBlock::Text(block) => Some(&block.text),
            _ => None,
        });
        let line = texts.next()?;
        let command = RunSlash::parse(line)?;
        let offered = agent.slash_commands().await;
        let takes_arguments =
            offered.iter().find(|it| it.name == command.name && !it.is_prompt)?.hint.is_some();
        // Some editors attach the open file to every prompt. That cuts nothing short.
        let ends_in_mention = takes_arguments
            && line.ends_with(' ')
            && !matches!(prompt.last(), Some(ContentBlock::Text(last)) if last.text == *line);
        let has_image = prompt.iter().any(|block| matches!(block, ContentBlock::Image(_)));
        let is_cut_short =
            ends_in_mention || has_image || texts.any(|text| !text.trim().is_empty());
        Some(Self { command, is_cut_short })
    }

    pub(super) fn name(&self) -> &str {
        &self.command.name
    }

    /// Gives the Markdown to show. A refusal is shown like any other output.
    pub(super) async fn run(
        self,
        agent: &Agent,
        cancelled: &CancellationToken,
    ) -> Result<String, Error> {
        if self.is_cut_short {
            return Ok(show(
                "A command takes plain text. Type the path, with no mention or image.".into(),
            ));
        }
        let mut running = pin!(agent.ask(self.command));
        let mut output = cancelled.run_until_cancelled(&mut running).await;
        // A cancel finds nothing to stop until the command has paused the agent, so it is repeated.
        loop {
            match output {
                Some(Ok(output)) => return Ok(show(output)),
                Some(Err(Error::Invalid(refusal))) => return Ok(show(refusal.into())),
                Some(Err(error)) => return Err(error),
                None => agent.cancel(),
            }
            output = tokio::time::timeout(CANCEL_INTERVAL, &mut running).await.ok();
        }
    }
}

fn show(SlashOutput { text, patch, draft, choices, switch, .. }: SlashOutput) -> String {
    // The protocol cannot fill the editor's message box, show a picker or change the thread.
    let advice = switch.map(|switch| match switch {
        Switch::New => "Start a new thread in the editor. This one stays in its session.".into(),
        Switch::To(id) => format!("Open session {id} from the editor's history of threads."),
    });
    let parts = [
        ("", "", text),
        ("", "diff", patch.unwrap_or_default()),
        ("Send one of these lines:\n\n", "", Vec::from_iter(choices.iter().map(line)).join("\n")),
        ("To edit and send:\n\n", "", draft.unwrap_or_default()),
        ("", "", advice.unwrap_or_default()),
    ];
    let parts = parts.into_iter().filter(|(.., text)| !text.is_empty());
    // A fence counts only at the start of a line, and a goal's first answer may come before or after.
    parts
        .map(|(lead, language, text)| format!("\n{lead}{}\n", code_block(language, &text)))
        .collect()
}

fn line(Choice { line, label, detail, is_current }: &Choice) -> String {
    let notes = [label.as_str(), detail, if *is_current { "current" } else { "" }];
    let notes = Vec::from_iter(notes.into_iter().filter(|note| !line.contains(note)));
    if notes.is_empty() { line.clone() } else { format!("{line}  ({})", notes.join("; ")) }
}

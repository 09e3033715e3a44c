use harness::cordis::{Context, NoConfig, Plugin};
use harness::kernel::{Agent, Delivery, Error, Message, Register, SlashCommand, SlashOutput};

struct Note;

impl Plugin for Note {
    const NAME: &str = "command-note";
    const ABOUT: &str = "Adds /note.";
    type Config = NoConfig;

    async fn mount(ctx: Context, _: NoConfig) -> anyhow::Result<()> {
        let command = SlashCommand::new("note", "Tell the agent something, and start no turn");
        ctx.add_slash_command(command.arguments("TEXT"), note);
        Ok(())
    }
}

async fn note(agent: Agent, text: String) -> Result<SlashOutput, Error> {
    if text.is_empty() {
        return Err(Error::Invalid("/note needs a text".into()));
    }
    agent.enqueue(Message::reminder(Note::NAME, &text), Delivery::Inject)?;
    Ok("The agent will read it before its next step.".into())
}

fn main() -> std::process::ExitCode {
    harness::Program::new().mount::<Note>().run()
}

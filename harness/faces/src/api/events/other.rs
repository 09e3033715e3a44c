//! The events that travel as `unknown`. A new variant of an event would break clients that list
//! them all, so newer events get typed fields here.

use harness_kernel::log::{Body, data};
use harness_plugins::SubagentChange;
use serde_json::{Value, json};

use super::jobs::SubagentInfo;
use super::questions::{QuestionsAsked, QuestionsClosed};

#[typert::wire(output)]
#[derive(Default)]
#[serde(rename_all = "camelCase")]
pub(super) struct OtherEvent {
    name: String,
    /// An integer in it past ±(2^53 - 1) is a string.
    data: Value,
    /// With `command/run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    command_run: Option<CommandRun>,
    /// With `command/done`.
    #[serde(skip_serializing_if = "Option::is_none")]
    command_done: Option<CommandDone>,
    /// With `turn/undone` and `turn/redone`, whose `data` holds only this too.
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<u64>,
    /// With `question/asked`.
    #[serde(skip_serializing_if = "Option::is_none")]
    questions_asked: Option<QuestionsAsked>,
    /// With `question/closed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    questions_closed: Option<QuestionsClosed>,
    /// With `plan/mode`.
    #[serde(skip_serializing_if = "Option::is_none")]
    is_planning: Option<bool>,
    /// With `hook/result`.
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_result: Option<HookResult>,
    /// With `subagent/status`.
    #[serde(skip_serializing_if = "Option::is_none")]
    subagent: Option<SubagentInfo>,
}

/// A slash command began.
#[typert::wire(output)]
#[serde(rename_all = "camelCase")]
struct CommandRun {
    command_id: String,
    /// Without the `/`.
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<String>,
}

/// A slash command ended.
#[typert::wire(output)]
#[serde(rename_all = "camelCase")]
struct CommandDone {
    command_id: String,
    /// For `shell`, whose `commandRun` has none: the command, with its secrets blanked.
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<String>,
    /// Its output, or why it failed.
    text: String,
    is_error: bool,
}

/// One of the user's hooks has run.
#[typert::wire(output)]
struct HookResult {
    /// Such as `PreToolUse`.
    point: String,
    /// Such as `deny` or `block`; `pass` if it made none.
    decision: String,
    /// Plain text to show, such as why a prompt was blocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
}

impl From<&Body> for OtherEvent {
    fn from(body: &Body) -> Self {
        let mut event = Self { name: body.name().to_owned(), ..Self::default() };
        match body {
            Body::CommandRun(run) => {
                let data::CommandRun { command_id, name, args, .. } = run.clone();
                event.command_run = Some(CommandRun { command_id, name, args });
            }
            Body::CommandDone(done) => {
                event.command_done = Some(CommandDone {
                    command_id: done.command_id.clone(),
                    args: done.args.clone(),
                    text: done.text.clone().unwrap_or_default(),
                    is_error: done.kind == data::CommandKind::Error,
                });
            }
            Body::TurnUndone(rewind) | Body::TurnRedone(rewind) => event.turn = Some(rewind.turn),
            Body::QuestionsAsked(asked) => event.questions_asked = Some(asked.clone().into()),
            Body::QuestionsClosed(closed) => event.questions_closed = Some(closed.clone().into()),
            Body::PlanMode(mode) => event.is_planning = Some(mode.active),
            Body::HookResult(result) => {
                let data::HookResult { point, decision, notice, .. } = (**result).clone();
                event.hook_result = Some(HookResult { point, decision, notice });
            }
            _ => event.subagent = SubagentChange::read(body).map(Into::into),
        }
        event.data = event.turn.map_or_else(|| json!(body), |turn| json!({ "turn": turn }));
        quote_large_integers(&mut event.data);
        event
    }
}

/// The gateway refuses a result with an integer that JavaScript would round, and then the session
/// could not be read at all.
fn quote_large_integers(value: &mut Value) {
    let is_large = |integer: i128| integer.unsigned_abs() >= 1 << 53;
    match value {
        Value::Number(it) if it.as_i128().is_some_and(is_large) => *value = it.to_string().into(),
        Value::Array(items) => items.iter_mut().for_each(quote_large_integers),
        Value::Object(fields) => fields.values_mut().for_each(quote_large_integers),
        _ => {}
    }
}

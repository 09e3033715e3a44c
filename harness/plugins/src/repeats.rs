//! Notices a model that keeps making the same calls: it is reminded, and in the end stopped.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use anyhow::ensure;
use cordis::{Context, Plugin};
use globset::{Glob, GlobSet};
use harness_kernel::agent::{Agent, PreStep};
use harness_kernel::log::Entry;
use harness_kernel::model::{Failure, Message, Role, Source};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::tools::bash::jobs;

/// The most steps in a cycle that is noticed.
const MAX_CYCLE: usize = 8;
/// Calls whose results change may be making progress, so they count for this much less.
const PROGRESS_DISCOUNT: u32 = 8;

/// The `repeat-tool-reminder` plugin.
pub(crate) struct RepeatToolReminder;

/// The config of [`RepeatToolReminder`].
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The model is reminded when it has made the same calls this often.
    thresholds: Vec<u32>,
    /// The turn ends when it has made them this often. 0 is never.
    stop_after: u32,
    /// Only these tools count, if any are named. `*` stands for any text.
    include: Vec<String>,
    /// These tools do not count.
    exclude: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self { thresholds: vec![3, 5, 8], stop_after: 12, include: Vec::new(), exclude: Vec::new() }
    }
}

impl Plugin for RepeatToolReminder {
    const NAME: &'static str = "repeat-tool-reminder";
    const ABOUT: &'static str = "Reminds a model that repeats its calls, and then stops it.";
    const IGNORED_KEYS: &'static [&'static str] = &["argumentsPreviewChars"];
    type Config = Config;

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        ensure!(config.thresholds.iter().all(|it| *it >= 2), "`thresholds` must be 2 or more");
        ensure!(config.stop_after != 1, "`stopAfter` must be 2 or more, or 0 for never");
        let (include, exclude) = (patterns(&config.include)?, patterns(&config.exclude)?);
        let guard = Arc::new(Guard { config, include, exclude });
        ctx.wrap(move |mut step: PreStep, next| {
            let reminder = guard.before_step(&step);
            step.input.extend(reminder.map(|text| Arc::new(Message::reminder(Self::NAME, &text))));
            next.run(step)
        });
        Ok(())
    }
}

fn patterns(names: &[String]) -> Result<GlobSet, globset::Error> {
    GlobSet::new(names.iter().map(|name| Glob::new(name)).collect::<Result<Vec<_>, _>>()?)
}

struct Guard {
    config: Config,
    include: GlobSet,
    exclude: GlobSet,
}

/// One agent's steps since a person last spoke.
#[derive(Default)]
struct Seen {
    calls: Cycles,
    calls_and_results: Cycles,
    repeats: u32,
}

impl Guard {
    /// Counts the step that has just ended, and gives the reminder that is due.
    fn before_step(&self, PreStep { agent, input }: &PreStep) -> Option<String> {
        let seen = agent.local::<Mutex<Seen>>();
        let mut seen = seen.lock();
        if input.iter().any(|message| message.source == Source::User) {
            *seen = Seen::default();
            return None;
        }
        let step = agent.with_history(|history| self.last_step(history))?;
        let repeats = seen.calls_and_results.push(step.calls_and_results);
        let repeats = repeats.max(seen.calls.push(step.calls) / PROGRESS_DISCOUNT);
        let has_grown = repeats > std::mem::replace(&mut seen.repeats, repeats);
        if has_grown && repeats == self.config.stop_after {
            *seen = Seen::default();
            stop(agent, &step.tools);
            return None;
        }
        (has_grown && self.config.thresholds.contains(&repeats)).then(|| {
            format!(
                "You keep making the same calls ({}), and they bring you no further. Do not make \
                 them again. Try another way, or end your turn and tell the user what is in the way.",
                step.tools
            )
        })
    }

    /// `None` if the newest answer made no call that counts.
    fn last_step(&self, history: &[Entry]) -> Option<Step> {
        let at = history.iter().rposition(|entry| entry.message.role == Role::Assistant)?;
        let (mut calls, mut results) = (DefaultHasher::new(), DefaultHasher::new());
        let mut tools = Vec::new();
        for ((_, name, arguments), result) in
            history[at].message.tool_calls().zip(&history[at + 1..])
        {
            let json = serde_json::from_str(arguments).unwrap_or_else(|_| Value::from(arguments));
            let result = result.message.text();
            if self.counts(name) && !jobs::is_unfinished_wait(name, &json, &result) {
                // Polling with a pause may be waiting for something that takes long.
                if json["command"].as_str().is_some_and(|script| script.contains("sleep ")) {
                    history[at].seq.hash(&mut results);
                }
                // A JSON object hashes alike in any order of its keys.
                (name, without_description(json)).hash(&mut calls);
                result.hash(&mut results);
                tools.push(format!("{name:.64}"));
            }
        }
        tools.dedup();
        let calls = calls.finish();
        let step =
            Step { calls, calls_and_results: calls ^ results.finish(), tools: tools.join(", ") };
        (!tools.is_empty()).then_some(step)
    }

    fn counts(&self, tool: &str) -> bool {
        (self.include.is_empty() || self.include.is_match(tool)) && !self.exclude.is_match(tool)
    }
}

/// A call's `description` is for a person, and a stuck model rewords it.
fn without_description(mut arguments: Value) -> Value {
    if let Some(arguments) = arguments.as_object_mut().filter(|it| it.contains_key("command")) {
        arguments.remove("description");
    }
    arguments
}

fn stop(agent: &Agent, tools: &str) {
    let message = format!("the model kept making the same calls ({tools}), so it was stopped");
    agent.fail_turn(Failure::new(Failure::STUCK, message));
}

/// The hashes of one step.
struct Step {
    calls: u64,
    calls_and_results: u64,
    tools: String,
}

/// Finds repetition at the end of a sequence.
#[derive(Default)]
struct Cycles {
    /// The newest first.
    recent: VecDeque<u64>,
    /// For each length of cycle, how many items in a row were equal to the one that far back.
    matched: [u32; MAX_CYCLE],
}

impl Cycles {
    /// Adds an item, and gives how often the cycle that it ends has come in a row.
    fn push(&mut self, item: u64) -> u32 {
        for (back, matched) in self.matched.iter_mut().enumerate() {
            *matched = if self.recent.get(back) == Some(&item) { *matched + 1 } else { 0 };
        }
        self.recent.push_front(item);
        self.recent.truncate(MAX_CYCLE);
        self.matched
            .iter()
            .zip(1..)
            .map(|(matched, length)| matched / length + 1)
            .max()
            .unwrap_or(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_cycles_are_counted() {
        for (items, counts) in
            [("aaab", "1231"), ("abababc", "1112231"), ("abcabcabc", "111112223")]
        {
            let mut cycles = Cycles::default();
            let found = items.bytes().map(|item| cycles.push(item.into()).to_string());
            assert_eq!(found.collect::<String>(), counts);
        }
    }
}

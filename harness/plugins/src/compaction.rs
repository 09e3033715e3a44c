//! Keeps a history inside the model's window, by putting a summary in the place of its older part.

use std::num::NonZeroU64;
use std::sync::Arc;

use anyhow::{bail, ensure};
use cordis::{Context, Next, Plugin};
use futures_util::StreamExt;
use harness_kernel::data::{Compaction, CompactionSummary, SeqRange};
use harness_kernel::{
    Agent, Answer, Block, Body, Entry, Finish, Message, ModelRequest, Overflow, PreRequest, Route,
    Source, Usage, fresh_id, text_of,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

/// The source that DSH gives a summary.
const SOURCE: &str = "compact";

const REQUEST: &str = "\
The conversation above is about to be removed to make room, and only what you write now will remain of it. \
Write notes from which you could carry on the work with nothing else. Call no tools. Cover, under these headings:
Intent: what the user asked for, with their constraints and corrections, in their words where it matters.
Concepts: the technical facts and decisions that the work rests on.
Files: the paths that were read or changed, and what matters in each.
Errors: what went wrong, and what fixed it.
Pending: what is still to do.
Current work: what was under way.
Next step: the very next action.
If an earlier summary is above, keep what is still true of it.";

pub(crate) struct CompactionBasic;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The share of the window at which a history is compacted.
    threshold_ratio: f64,
    /// The newest messages are kept, up to at least this share of the window.
    retain_ratio: f64,
    /// The same in tokens, in place of `retainRatio`.
    retain_tokens: Option<u64>,
    /// The longest summary, in tokens.
    max_tokens: NonZeroU64,
    /// How often to compact again if the history is still over the threshold.
    compaction_retries: u32,
    /// How often in one step to compact and retry after the provider refuses a request as too large.
    max_overflow_retries: u32,
    /// Whether to compact at all.
    auto: bool,
    /// The route for summaries, if not the agent's.
    summarization_provider: Option<String>,
    /// The model for summaries, if not the agent's.
    summarization_model: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            threshold_ratio: 0.8,
            retain_ratio: 0.16,
            retain_tokens: None,
            max_tokens: positive!(8192),
            compaction_retries: 1,
            max_overflow_retries: 1,
            auto: true,
            summarization_provider: None,
            summarization_model: None,
        }
    }
}

impl Plugin for CompactionBasic {
    const NAME: &'static str = "compaction-basic";
    const ABOUT: &'static str =
        "Summarizes the older part of a history that nears the model's window.";
    const IGNORED_KEYS: &'static [&'static str] = &["modelPolicies"];
    type Config = Config;

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        ensure!(
            config.threshold_ratio > 0.0 && config.threshold_ratio <= 1.0,
            "`thresholdRatio` must be above 0 and at most 1"
        );
        ensure!(
            config.retain_tokens.is_some()
                || (0.0..config.threshold_ratio).contains(&config.retain_ratio),
            "`retainRatio` must be at least 0 and below `thresholdRatio`"
        );
        if config.auto {
            let config = Arc::new(config);
            let shared = config.clone();
            ctx.wrap(move |request, next| shared.clone().before_request(request, next));
            ctx.wrap(move |overflow, next| config.clone().after_overflow(overflow, next));
        }
        Ok(())
    }
}

impl Config {
    async fn before_request(self: Arc<Self>, request: PreRequest, next: Next<PreRequest>) {
        let PreRequest { agent, cancellation } = &request;
        if let Ok(route) = agent.route() {
            let share = |ratio: f64| (route.info.context_window as f64 * ratio) as u64;
            let retained = self.retain_tokens.unwrap_or(share(self.retain_ratio));
            for _ in 0..=self.compaction_retries {
                if agent.context_tokens() < share(self.threshold_ratio)
                    || !self.compact(agent, retained, cancellation).await
                {
                    break;
                }
            }
        }
        next.run(request).await;
    }

    async fn after_overflow(self: Arc<Self>, overflow: Overflow, next: Next<Overflow>) -> bool {
        let allowed = overflow.count <= self.max_overflow_retries;
        (allowed && self.compact(&overflow.agent, 0, &overflow.cancellation).await)
            || next.run(overflow).await
    }

    /// Summarizes all but the newest `retained` tokens, and says whether the history shrank.
    async fn compact(
        &self,
        agent: &Agent,
        retained: u64,
        cancellation: &CancellationToken,
    ) -> bool {
        let warn = |error: &dyn std::fmt::Display| {
            tracing::warn!("session `{}` was not compacted: {error}", agent.id())
        };
        let Ok(route) = self.route(agent).inspect_err(|error| warn(error)) else { return false };
        let window = route.info.context_window;
        let overhead = agent.preamble().map_or(0, |preamble| preamble.estimated_tokens());
        let readable = window.saturating_sub(overhead + route.info.max_tokens.min(window / 8));
        let older = agent.with_history(|history| older_part(history, retained, readable).to_vec());
        if older.iter().all(|entry| entry.message.is_from(SOURCE)) {
            return false;
        }

        let mut record =
            Compaction { compaction_id: fresh_id(), turn: Some(agent.turn()), error: None };
        let start = agent.append(Body::CompactionStart(record.clone()));
        let summary =
            cancellation.run_until_cancelled(summarize(agent, &route, &older, overhead)).await;
        let summary = summary.unwrap_or_else(|| bail!("the turn was cancelled"));
        let replaced =
            summary.and_then(|summary| replace(agent, &route, &older, (&record, start), summary));
        record.error =
            replaced.as_ref().err().inspect(|error| warn(error)).map(ToString::to_string);
        agent.append(Body::CompactionEnd(record));
        replaced.is_ok()
    }

    fn route(&self, agent: &Agent) -> Result<Route, harness_kernel::Error> {
        let mut route = agent.route()?;
        if let Some(provider) = &self.summarization_provider {
            route.adapter = agent.agents().model(Some(provider))?;
        }
        route.model = self.summarization_model.clone().unwrap_or(route.model);
        route.info = route.adapter.info(&route.model);
        route.info.max_tokens = self.max_tokens.get();
        Ok(route)
    }
}

/// The start of `history` that leaves at least `retained` tokens and the newest exchange. If that
/// is more than one request can hold, it is as much as fits in `readable`.
fn older_part(history: &[Entry], retained: u64, readable: u64) -> &[Entry] {
    let total = tokens(history);
    let (mut before, mut cut) = (0, 0);
    for (position, entry) in history.iter().enumerate() {
        if total - before < retained || (before > readable && cut > 0) {
            break;
        }
        // A result stays with its call, and a reminder with what it follows.
        let is_injected = entry.message.content.first().is_some_and(
            |block| matches!(block, Block::Text { text } if text.starts_with("<system-reminder>")),
        );
        match entry.message.source {
            Source::Tool { .. } => {}
            Source::Plugin { .. } | Source::Other(_) if is_injected => {}
            _ => cut = position,
        }
        before += entry.message.estimated_tokens();
    }
    &history[..cut]
}

fn tokens(entries: &[Entry]) -> u64 {
    entries.iter().map(|entry| entry.message.estimated_tokens()).sum()
}

/// The request begins as the agent's own do, so the provider's cache serves it.
async fn summarize(
    agent: &Agent,
    route: &Route,
    older: &[Entry],
    overhead: u64,
) -> anyhow::Result<(String, Option<Usage>)> {
    agent.flush().await?;
    let ask = Message::reminder(SOURCE, REQUEST);
    let preamble = agent.preamble();
    let mut deltas = route.adapter.stream(ModelRequest {
        session: agent.id().clone(),
        model: route.model.clone(),
        system: preamble.as_ref().map(|preamble| preamble.system.clone()).unwrap_or_default(),
        tools: preamble.map(|preamble| preamble.tools.clone()).unwrap_or_default(),
        max_tokens: route.info.answer_room(0, overhead + tokens(older) + ask.estimated_tokens()),
        messages: older.iter().map(|entry| entry.message.clone()).chain([Arc::new(ask)]).collect(),
    });
    let mut answer = Answer::default();
    while let Some(delta) = deltas.next().await {
        answer.push(delta?, drop)?;
    }
    ensure!(answer.end(drop)? != Finish::MaxTokens, "the summary was cut off at its token limit");
    let usage = answer.usage();
    let text = text_of(&answer.into_blocks());
    ensure!(!text.trim().is_empty(), "the model wrote no summary");
    Ok((text, usage))
}

fn replace(
    agent: &Agent,
    route: &Route,
    older: &[Entry],
    (record, start_seq): (&Compaction, u64),
    (text, usage): (String, Option<Usage>),
) -> anyhow::Result<()> {
    let message = Message::tagged(SOURCE, "compacted-summary", text.trim());
    ensure!(
        message.estimated_tokens() < tokens(older),
        "the summary is no shorter than what it would replace"
    );
    let (start, end) = (older[0].seq, older[older.len() - 1].seq);
    let summary_seq = agent.append(Body::CompactionSummary(Box::new(CompactionSummary {
        compaction_id: record.compaction_id.clone(),
        summary: vec![Block::text(text)],
        shadowed_range: SeqRange { start, end },
        shadowed_seqs: older.iter().map(|entry| entry.seq).collect(),
        shadowed_token_count: tokens(older),
        provider: route.adapter.provider().to_owned(),
        model: route.model.clone(),
        usage,
    })));
    Ok(agent.replace_history(start, end, message, &[start_seq, summary_seq])?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a message of 100 tokens: user, assistant, tool result or reminder.
    #[track_caller]
    fn check(letters: &str, retained: u64, readable: u64, older: &str) {
        let entries = letters.chars().zip(0..).map(|(letter, seq)| {
            let source = match letter {
                'u' => Source::User,
                'a' => Source::Model { provider: "p".into(), model: "m".into() },
                't' => Source::Tool { call_id: "c".into() },
                _ => Source::Plugin { plugin: "p".into() },
            };
            let text = format!("{:368}", "<system-reminder>");
            Entry { seq, message: Arc::new(Message::new(source, vec![Block::text(text)])) }
        });
        let history: Vec<_> = entries.collect();
        assert_eq!(&letters[..older_part(&history, retained, readable).len()], older);
    }

    #[test]
    fn the_kept_tail_is_large_enough_and_splits_no_exchange() {
        check("uauau", 200, 9999, "uau");
        check("uauau", 201, 9999, "ua");
        check("uattatt", 100, 9999, "uatt");
        check("uattatt", 400, 9999, "u");
        check("uaurr", 0, 9999, "ua");
        check("ur", 0, 9999, "");
        check("uau", 9999, 9999, "");
    }

    #[test]
    fn no_more_is_summarized_than_the_model_can_read() {
        check("uauauau", 0, 350, "uau");
        check("uauauau", 0, 0, "u");
    }
}

//! The line that says what is running, and the status line.

use std::time::Duration;

use harness_kernel::tool::PermissionMode;
use harness_plugins::running_jobs;

use super::conversation::Conversation;
use super::text::{Color, Line, Style, width};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
pub(super) const SPINNER_STEP: Duration = Duration::from_millis(100);

const MODEL_COLUMNS: usize = 22;

pub(super) fn activity(what: &str, elapsed: Duration) -> Line {
    let step = (elapsed.as_millis() / SPINNER_STEP.as_millis()) as usize;
    let time = humantime::format_duration(Duration::from_secs(elapsed.as_secs()));
    Line::new(SPINNER[step % SPINNER.len()], Style::color(Color::Cyan))
        .with(&format!(" {what}"), Style::BOLD)
        .with(&format!(" ({time} · Esc to stop)"), Style::DIM)
}

/// The model, the mode, how full the window is, the cost and the background jobs.
pub(super) fn status(conversation: &Conversation, columns: usize) -> Line {
    let (route, mode, agent) = (conversation.route(), conversation.mode(), conversation.agent());
    let (model, window) = match &route {
        Ok(route) if route.model.is_empty() => {
            (route.adapter.provider(), route.info.context_window)
        }
        Ok(route) => (&*route.model, route.info.context_window),
        Err(_) => ("no model", 0),
    };
    let (tokens, usage) =
        agent.map(|it| it.view(|it| (it.context_tokens, it.usage))).unwrap_or_default();
    let percent = tokens.saturating_mul(100).checked_div(window).unwrap_or(0);
    let warning = |warns| if warns { Style::color(Color::Yellow) } else { Style::DIM };

    let mut parts = vec![
        (mode.to_string(), warning(mode == PermissionMode::DangerFullAccess)),
        (format!("context {percent}%"), warning(percent >= 75)),
    ];
    match (usage.cost, usage.total()) {
        (Some(cost), _) => parts.push((format!("cost {cost:.4}"), Style::DIM)),
        (None, 0) => {}
        (None, tokens) => parts.push((format!("{} tokens", abbreviated(tokens)), Style::DIM)),
    }
    match agent.map_or(0, |agent| running_jobs(agent).len()) {
        0 => {}
        jobs => parts.push((counted(jobs, "job"), Style::color(Color::Cyan))),
    }
    let rest = parts.iter().fold(Line::default(), |line, (text, style)| {
        line.with(" · ", Style::DIM).with(text, *style)
    });
    // A long name gives way, and on a narrow screen any name gives way to the mode.
    let beside_mode = columns.saturating_sub(width(&format!(" · {mode} ")));
    let room = columns.saturating_sub(rest.width()).max(beside_mode.min(MODEL_COLUMNS));
    Line::new(&format!("  {model}"), Style::DIM).truncate(room).join(rest)
}

/// Such as `1 line` or `2 lines`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn abbreviated(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

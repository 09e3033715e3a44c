//! `harness sessions list`.

use std::io::{self, Write};

use harness_faces::printable;
use harness_kernel::log::SessionSummary;
use harness_plugins::age;
use serde_json::{Value, json};

pub(super) fn as_json(sessions: &[SessionSummary], out: &mut impl Write) -> io::Result<()> {
    sessions.iter().try_for_each(|session| writeln!(out, "{}", json_of(session)))
}

pub(super) fn json_of(SessionSummary { header, title, updated_at, .. }: &SessionSummary) -> Value {
    json!({
        "id": header.id,
        "title": title,
        "cwd": header.cwd,
        "parentSession": header.parent_session,
        "createdAt": header.created_at,
        "updatedAt": updated_at,
    })
}

pub(super) fn as_table(sessions: &[SessionSummary], out: &mut impl Write) -> io::Result<()> {
    if sessions.is_empty() {
        return writeln!(io::stderr(), "There are no sessions yet.");
    }
    let rows = sessions.iter().map(|SessionSummary { header, title, updated_at, .. }| {
        let cwd = header.cwd.clone().unwrap_or_default().display().to_string();
        let cells =
            [header.id.to_string(), age(*updated_at), cwd, title.clone().unwrap_or_default()];
        cells.map(|cell| printable(&cell).replace(['\n', '\t'], " "))
    });
    let rows: Vec<_> =
        [["ID", "UPDATED", "FOLDER", "TITLE"].map(String::from)].into_iter().chain(rows).collect();
    let [a, b, c] = [0, 1, 2].map(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(100)
    });
    rows.iter()
        .try_for_each(|[id, age, cwd, title]| writeln!(out, "{id:a$}  {age:b$}  {cwd:c$}  {title}"))
}

//! `harness sessions export` and `import`.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::File;
use std::io::{self, BufReader, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use harness_faces::printable;
use harness_kernel::hosting::Agents;
use harness_kernel::log::{Header, SessionId};
use harness_plugins::stores::transfer::{Log, Logs};

pub(crate) async fn export(
    agents: &Agents,
    ids: Vec<SessionId>,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    let store = agents.store();
    // A mistyped id is refused before anything is printed.
    for id in &ids {
        store.header(id).await?;
    }
    let oldest_first = agents.list().await?.into_iter().rev().map(|session| session.header);
    let ids = if ids.is_empty() {
        oldest_first.map(|header| header.id).collect()
    } else {
        with_subagents(ids, oldest_first)
    };
    for id in ids {
        Log::export(&*store, &id).await?.write(out)?;
    }
    Ok(())
}

fn with_subagents(ids: Vec<SessionId>, all: impl Iterator<Item = Header>) -> Vec<SessionId> {
    let mut children = HashMap::<_, Vec<_>>::new();
    for header in all.filter(|header| header.delegation_depth > 0) {
        children.entry(header.parent_session).or_default().push(header.id);
    }
    let (mut waiting, mut seen, mut found) = (VecDeque::from(ids), HashSet::new(), Vec::new());
    while let Some(id) = waiting.pop_front() {
        if seen.insert(id.clone()) {
            waiting.extend(children.remove(&Some(id.clone())).unwrap_or_default());
            found.push(id);
        }
    }
    found
}

pub(crate) async fn import(
    agents: &Agents,
    files: &[PathBuf],
    out: &mut impl Write,
) -> anyhow::Result<()> {
    let stdin = [PathBuf::from("-")];
    for path in if files.is_empty() { &stdin } else { files } {
        let name = path.display().to_string();
        let mut logs = if name == "-" {
            ensure!(!io::stdin().is_terminal(), "name a file, or pipe an export in");
            Logs::new("stdin", io::stdin().lock())?
        } else {
            let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
            Logs::new(&name, BufReader::new(file))?
        };
        while let Some(log) = logs.next_log()? {
            let id = printable(log.id().as_str()).to_string();
            if log.import(&*agents.store()).await? {
                // Not an error if nobody reads it: the other sessions must still be stored.
                drop(writeln!(out, "{id}").and_then(|()| out.flush()));
            } else {
                drop(writeln!(io::stderr(), "{id} is there already"));
            }
        }
    }
    Ok(())
}

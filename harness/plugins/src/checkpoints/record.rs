//! Logs changes as checkpoints, with the contents of their files as blobs.

use std::collections::BTreeSet;
use std::sync::Arc;

use harness_kernel::agent::Agent;
use harness_kernel::log::Body;
use harness_kernel::log::data::{Checkpoint, FileChange, FileState, LeftOut};

use super::exclusions::SECRET;
use super::files::{encode, shown};
use super::scan::Change;
use super::workspace::Workspace;
use crate::disk::on_disk;
use crate::secrets::Redactor;

/// One event holds at most this many changes, and about this many bytes are in memory for it.
const BATCH_CHANGES: usize = 1000;
const BATCH_BYTES: usize = 32 << 20;

#[derive(Default)]
struct Batch {
    checkpoint: Checkpoint,
    blobs: Vec<Vec<u8>>,
}

/// A blob is stored before the event that names it.
pub(super) async fn record(agent: &Agent, workspace: &Arc<Workspace>, changes: Vec<Change>) {
    if changes.is_empty() {
        return;
    }
    let (secrets, mut changes) = (workspace.learn_secrets(agent).await, changes.into_iter());
    while changes.len() > 0 {
        let (workspace, secrets, batch) = (workspace.clone(), secrets.clone(), changes);
        let Batch { mut checkpoint, blobs };
        (Batch { checkpoint, blobs }, changes) = on_disk(move || {
            let mut rest = batch;
            (Batch::take(&mut rest, &workspace, &secrets), rest)
        })
        .await;
        // A session is in the store from its first write.
        let stored = async {
            agent.flush().await?;
            anyhow::Ok(agent.agents().store().put_blobs(agent.id(), blobs).await?)
        };
        if let Err(error) = stored.await {
            let lost = std::mem::take(&mut checkpoint.changes).into_iter();
            let lost = lost.map(|change| LeftOut { what: change.path, why: error.to_string() });
            checkpoint.left_out.extend(lost);
        }
        log(agent, checkpoint);
    }
}

/// Logs a checkpoint for the agent's newest turn.
pub(super) fn log(agent: &Agent, checkpoint: Checkpoint) {
    let turn = agent.view(|view| view.turn);
    agent.append(Body::Checkpoint(Checkpoint { turn, ..checkpoint }));
}

impl Batch {
    fn take(
        changes: &mut impl Iterator<Item = Change>,
        workspace: &Workspace,
        secrets: &Redactor,
    ) -> Self {
        let (mut batch, mut bytes) = (Self::default(), 0);
        for change in changes.take(BATCH_CHANGES) {
            match with_contents(&change, workspace, secrets) {
                Ok((change, blobs)) => {
                    bytes += blobs.iter().map(Vec::len).sum::<usize>();
                    batch.checkpoint.changes.push(change);
                    batch.blobs.extend(blobs);
                }
                Err(why) => {
                    batch.checkpoint.left_out.push(LeftOut { what: shown(&change.path), why });
                }
            }
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        batch
    }
}

/// The change as it is logged and the blobs that it names, or why it is left out.
fn with_contents(
    Change { path, before, after }: &Change,
    workspace: &Workspace,
    secrets: &Redactor,
) -> Result<(FileChange, Vec<Vec<u8>>), String> {
    let (after, before) = (after.clone().transpose()?, before.clone().transpose()?);
    let named = before.iter().chain(&after).filter_map(FileState::blob);
    let blobs = BTreeSet::from_iter(named).into_iter().map(|blob| workspace.contents(blob));
    let blobs: Vec<_> = blobs.collect::<Result<_, _>>().map_err(|error| format!("{error:#}"))?;
    if blobs.iter().any(|bytes| secrets.finds_secret(bytes)) {
        return Err(SECRET.into());
    }
    Ok((FileChange { path: encode(path), before, after }, blobs))
}

//! The calls of a batch that had to wait. Each has a task, so a client that is slow to read holds
//! up no method.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::task::Poll;

use axum::body::Body;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tracing::Instrument;

use crate::gateway::spawn;
use crate::http::random_id;

/// Each call's task, with the JSON text of its id. Aborting one fires its method's signal.
type Tasks = Vec<(String, JoinHandle<()>)>;

/// The batches that are being answered, by their ids.
#[derive(Default)]
pub(super) struct Registry(Mutex<HashMap<String, Tasks>>);

impl Registry {
    /// A batch or a call that has ended, or is on another server, is passed over.
    pub(super) fn cancel(&self, batch: &str, ids: HashSet<&str>) {
        let batches = self.0.lock();
        let tasks = batches.get(batch).into_iter().flatten();
        tasks.filter(|(id, _)| ids.contains(id.as_str())).for_each(|(_, task)| task.abort());
    }
}

pub(super) struct Pending {
    tasks: Tasks,
    sender: mpsc::UnboundedSender<Vec<u8>>,
    /// It holds at most a line for each call.
    receiver: mpsc::UnboundedReceiver<Vec<u8>>,
}

impl Pending {
    pub(super) fn new() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { tasks: Vec::new(), sender, receiver }
    }

    pub(super) fn spawn(&mut self, id: String, line: BoxFuture<'static, Vec<u8>>) {
        let sender = self.sender.clone();
        let task = line.map(move |line| drop(sender.send(line)));
        self.tasks.push((id, spawn(Box::pin(task.in_current_span()))));
    }

    /// The lines that are `ready`, one with the batch's id, and then the others as they come.
    pub(super) fn into_body(self, mut ready: Vec<u8>, registry: &Arc<Registry>) -> Body {
        let Self { tasks, mut receiver, .. } = self;
        let entry = Entry { registry: Arc::clone(registry), batch: random_id() };
        ready.extend(format!("{{\"type\":\"batch\",\"batch\":\"{}\"}}\n", entry.batch).bytes());
        registry.0.lock().insert(entry.batch.clone(), tasks);

        Body::from_stream(futures_util::stream::poll_fn(move |context| {
            let _lives_as_long_as_the_body = &entry;
            let mut chunk = std::mem::take(&mut ready);
            loop {
                match receiver.poll_recv(context) {
                    Poll::Ready(Some(line)) if chunk.is_empty() => chunk = line,
                    Poll::Ready(Some(line)) => chunk.extend_from_slice(&line),
                    _ if !chunk.is_empty() => return Poll::Ready(Some(Ok::<_, Infallible>(chunk))),
                    end_or_pending => return end_or_pending.map(|_| None),
                }
            }
        }))
    }
}

/// A batch's place in the registry. Dropping it cancels the calls of a client that has left.
struct Entry {
    registry: Arc<Registry>,
    batch: String,
}

impl Drop for Entry {
    fn drop(&mut self) {
        let tasks = self.registry.0.lock().remove(&self.batch);
        tasks.iter().flatten().for_each(|(_, task)| task.abort());
    }
}

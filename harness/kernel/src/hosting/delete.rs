//! Deleting a session with all that belongs to it.

use std::collections::HashSet;

use super::Agents;
use super::commands::Close;
use crate::log::{SessionId, StoreError, Writer};
use crate::{Error, metrics};

impl Agents {
    /// Deletes a session and those of its subagents; its forks stay. It is closed first, on
    /// whichever host has it. One that another process keeps open is refused, and left whole.
    pub async fn delete(&self, id: &SessionId) -> Result<(), Error> {
        // In a task of its own, so that a caller who leaves does not stop it halfway.
        let (agents, session) = (self.clone(), id.clone());
        let deleting = self.0.lives.spawn(async move {
            agents.when_released(&session, || agents.delete_if_free(&session)).await
        });
        deleting.await.unwrap_or_else(|_| Err(Error::Closed(id.clone())))
    }

    async fn delete_if_free(&self, id: &SessionId) -> Result<(), Error> {
        let gate = self.gate(id);
        let _nobody_opens_it = gate.lock().await;
        self.close(id).await;
        let writer = self.lock(id).await?;
        // The session itself goes last, so that a delete that was cut short can be repeated.
        let deleted = self.delete_subagents(id).await;
        if let Some(writer) = writer {
            writer.release().await;
        }
        deleted?;
        Ok(metrics::store("delete", self.store().delete(id)).await?)
    }

    /// Keeps other processes out. A damaged log needs no lock, since none can open it.
    async fn lock(&self, id: &SessionId) -> Result<Option<Box<dyn Writer>>, Error> {
        match self.store().acquire(id).await {
            Ok(acquired) => Ok(Some(acquired.writer)),
            Err(StoreError::Damaged { .. }) => Ok(None),
            Err(busy @ StoreError::Busy(_)) => {
                self.peek(id, Close).await?;
                Err(busy.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn delete_subagents(&self, id: &SessionId) -> Result<(), Error> {
        let (store, mut seen) = (self.store(), HashSet::from([id.clone()]));
        let (mut found, mut next) = (vec![id.clone()], 0);
        while let Some(parent) = found.get(next) {
            let children = store.subagents(parent).await?;
            // Imported headers can name each other in a circle.
            found.extend(children.into_iter().filter(|child| seen.insert(child.clone())));
            next += 1;
        }
        for subagent in found[1..].iter().rev() {
            self.close(subagent).await;
            match store.delete(subagent).await {
                Ok(()) | Err(StoreError::NotFound(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

//! Commands: how to change a session without knowing which process has it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Agent, Agents, Error, Letter, SessionId, Status, StoreError};

/// A request to whichever process has a session open. See [`Agents::ask`].
///
/// It and its reply travel as JSON, perhaps between hosts of different releases.
pub trait Command: Serialize + DeserializeOwned + Send + 'static {
    /// Names it among all commands, such as `goals/change`.
    const NAME: &'static str;

    /// What its handler gives back. A plugin's own errors go here, as a `Result`.
    type Reply: Serialize + DeserializeOwned + Send + 'static;

    /// Takes back its effect, after the sender was told that the store had failed.
    fn abandon(_reply: &Self::Reply, _agent: &Agent, _error: &StoreError) {}
}

type Run = dyn Fn(&Agent, &str) -> Result<String, Error> + Send + Sync;

pub(crate) struct Handler {
    name: &'static str,
    run: Box<Run>,
}

impl Handler {
    pub(crate) fn new<C: Command>(
        handle: impl Fn(&Agent, C) -> Result<C::Reply, Error> + Send + Sync + 'static,
    ) -> Self {
        let run = move |agent: &Agent, body: &str| encode(&handle(agent, decode(C::NAME, body)?)?);
        Self { name: C::NAME, run: Box::new(run) }
    }
}

impl Agents {
    /// Runs `command` in the process that has the session, which is resumed here if none has.
    /// What it logged is durable when this returns.
    ///
    /// If that process dies first, the next owner runs it, and it takes effect once.
    pub async fn ask<C: Command>(&self, id: &SessionId, command: C) -> Result<C::Reply, Error> {
        self.dispatch(id, command, true).await?.ok_or_else(|| Error::Closed(id.clone()))
    }

    /// Like [`ask`](Self::ask), but gives `None` rather than resume a session that nobody has open.
    pub async fn peek<C: Command>(
        &self,
        id: &SessionId,
        command: C,
    ) -> Result<Option<C::Reply>, Error> {
        self.dispatch(id, command, false).await
    }

    async fn dispatch<C: Command>(
        &self,
        id: &SessionId,
        command: C,
        resumes: bool,
    ) -> Result<Option<C::Reply>, Error> {
        let letter = Letter::new(id.clone(), C::NAME, encode(&command)?, resumes);
        let mailbox = self.store().mailbox();
        loop {
            // A host that was paused may hold an agent whose session has moved on.
            let lease = match &mailbox {
                Some(mailbox) => Some(mailbox.lease(id).await?),
                None => None,
            };
            let held = lease.is_some_and(|lease| lease.held);
            let here = self.get(id).filter(|agent| lease.is_none_or(|it| it.is_of(agent)));
            let agent = match (here, &mailbox) {
                (Some(agent), _) => agent,
                (None, _) if !held && !resumes => return Ok(None),
                (None, Some(mailbox)) if held || self.is_draining() => {
                    let reply = self.forward(&**mailbox, &letter).await?;
                    return reply.map(|reply| decode(C::NAME, &reply)).transpose();
                }
                (None, _) => match self.take_over(id).await {
                    Err(Error::Store(StoreError::Busy(_))) if mailbox.is_some() => continue,
                    agent => agent?,
                },
            };
            match agent.obey::<C>(&letter).await {
                // Nothing of the command was stored.
                Err(Error::Closed(_)) if agent.is_closing() => agent.closed().await,
                Err(Error::Store(StoreError::Lost(_))) if mailbox.is_some() => agent.close().await,
                reply => return reply.map(Some),
            }
        }
    }
}

impl Agent {
    /// Runs a command that was made in this process.
    async fn obey<C: Command>(&self, letter: &Letter) -> Result<C::Reply, Error> {
        let _work = letter.resumes.then(|| self.work());
        self.check_writable().await?;
        let (before, failures) = (self.status(), self.log().failures());
        let reply = decode(C::NAME, &self.log().as_one_write(|| self.handle(letter))?)?;
        let woke = self.woke_from(before);
        let stored = if woke { self.log().settle().await } else { self.log().flush().await };
        match stored.inspect_err(|error| C::abandon(&reply, self, error)) {
            // An earlier write of these events may have committed, so nobody may send them again.
            Err(lost @ StoreError::Lost(_)) if self.log().failures() > failures + 1 => {
                Err(StoreError::Failed(format!("{lost}; check its log before you try again"))
                    .into())
            }
            stored => Ok(stored.map(|()| reply)?),
        }
    }

    /// An agent that wakes flushes before it calls the model, and one write then serves both.
    pub(crate) fn woke_from(&self, before: Status) -> bool {
        (before, self.status()) == (Status::Idle, Status::Running)
    }

    /// Calls the handler of `letter`, and gives its reply as JSON.
    pub(crate) fn handle(&self, letter: &Letter) -> Result<String, Error> {
        if self.is_closing() {
            return Err(Error::Closed(self.id().clone()));
        }
        let (name, handlers) = (&letter.command, self.context().contributions::<Handler>());
        let handler = handlers.iter().rfind(|handler| handler.name == name).ok_or_else(|| {
            Error::Invalid(format!("the process that has this session has no plugin for `{name}`"))
        })?;
        catch_unwind(AssertUnwindSafe(|| (handler.run)(self, &letter.body)))
            .unwrap_or_else(|_| Err(Error::Invalid(format!("the plugin for `{name}` panicked"))))
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Result<String, Error> {
    serde_json::to_string(value)
        .map_err(|error| Error::Invalid(format!("cannot write a command as JSON: {error}")))
}

pub(crate) fn decode<T: DeserializeOwned>(name: &str, json: &str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| {
        Error::Invalid(format!("cannot read `{name}` ({error}); do the hosts run one release?"))
    })
}

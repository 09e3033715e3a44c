//! One host among many: forwarding commands, answering them and taking sessions over.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::agents::Want;
use crate::command::{decode, encode};
use crate::{
    Agent, Agents, Error, Header, Lease, Letter, Mailbox, Options, Reply, SessionId, Status,
    StoreError,
};

/// How often a host that waits for another checks that it still has the session.
pub(crate) const OWNER_CHECK: Duration = Duration::from_millis(500);
/// Longer than a lease, unless the config has made that longer.
const LEASE_LIMIT: Duration = Duration::from_secs(8);
const REPLY_LIMIT: Duration = Duration::from_secs(30);

/// The part of [`Agents`] that concerns other hosts.
#[derive(Default)]
pub(crate) struct Hosting {
    /// Set by [`Agents::serve`].
    options: Mutex<Option<Options>>,
    /// The task that reads the store's mailbox. It ends with that store.
    reader: Mutex<Option<JoinHandle<()>>>,
    pub(crate) draining: CancellationToken,
}

impl Agents {
    /// Makes this process a host: it resumes sessions with `options` for [`ask`](Self::ask), and
    /// takes over those that have commands waiting and no owner.
    pub fn serve(&self, options: Options) {
        *self.hosting().options.lock() = Some(options);
        let agents = self.clone();
        self.context().spawn(async move {
            agents.context().ready().await;
            agents.read_mailbox();
        });
    }

    /// The header of a session that is live here or stored.
    pub async fn header(&self, id: &SessionId) -> Result<Header, Error> {
        match self.find(id) {
            Some(agent) => Ok(agent.header().clone()),
            None => Ok(self.store().header(id).await?),
        }
    }

    /// The epoch of the writer that has the session, as far as this process knows.
    pub(crate) async fn owner(&self, id: &SessionId) -> Result<Option<u64>, Error> {
        Ok(match (self.find(id), self.store().mailbox()) {
            (Some(agent), _) => Some(agent.log().epoch),
            (None, Some(mailbox)) => {
                Some(mailbox.lease(id).await?).filter(|lease| lease.held).map(|lease| lease.epoch)
            }
            (None, None) => None,
        })
    }

    /// The sessions that are working, on any host.
    pub async fn running(&self) -> Result<HashSet<SessionId>, Error> {
        if let Some(mailbox) = self.store().mailbox() {
            return Ok(mailbox.running().await?);
        }
        let working = self.live().into_iter().filter(|agent| agent.status() == Status::Running);
        Ok(working.map(|agent| agent.id().clone()).collect())
    }

    /// Opens a session in this process. If a lease keeps it out, its holder may have died, so
    /// that is given the time to run out.
    pub(crate) async fn open_when_free(
        &self,
        want: Want,
        id: &SessionId,
        options: Options,
    ) -> Result<Agent, Error> {
        let deadline = Instant::now() + LEASE_LIMIT;
        loop {
            match self.open_as(want, id, options.clone()).await {
                Err(Error::Store(StoreError::Busy(_)))
                    if self.store().mailbox().is_some() && Instant::now() < deadline =>
                {
                    tokio::time::sleep(OWNER_CHECK).await;
                }
                opened => return opened,
            }
        }
    }

    /// Resumes a session that, as far as is known, nobody has.
    pub(crate) async fn take_over(&self, id: &SessionId) -> Result<Agent, Error> {
        if self.is_draining() {
            return Err(Error::Closed(id.clone()));
        }
        if let (Some(agent), Some(mailbox)) = (self.get(id), self.store().mailbox())
            && !mailbox.lease(id).await?.is_of(&agent)
        {
            agent.close().await;
        }
        if let Some(agent) = self.get(id) {
            return Ok(agent);
        }
        let options = self.hosting().options.lock().clone();
        self.open_as(Want::Stored, id, options.unwrap_or_default()).await
    }

    /// Sends a letter to a session's owner, and gives the reply; `None` if it needs an owner
    /// and there is none.
    pub(crate) async fn forward(
        &self,
        mailbox: &dyn Mailbox,
        letter: &Letter,
    ) -> Result<Option<String>, Error> {
        mailbox.post(letter).await?;
        let unanswered = tokio::select! {
            reply = mailbox.reply(letter) => {
                return decode::<Result<String, Error>>(&letter.command, &reply?)?.map(Some);
            }
            gone = self.stand_in(mailbox, letter) => gone,
            () = tokio::time::sleep(REPLY_LIMIT) => Err(StoreError::Failed(format!(
                "no host answered for session `{}` in {} s; check its log before you try again",
                letter.session,
                REPLY_LIMIT.as_secs(),
            ))
            .into()),
        };
        // If this fails too, the letter expires.
        drop(mailbox.discard(letter).await);
        unanswered.map(|()| None)
    }

    /// Takes the session over whenever it has no owner, so that `letter` is delivered here.
    /// Returns if the letter is not to cause that.
    async fn stand_in(&self, mailbox: &dyn Mailbox, letter: &Letter) -> Result<(), Error> {
        loop {
            tokio::time::sleep(OWNER_CHECK).await;
            if mailbox.lease(&letter.session).await?.held {
                continue;
            }
            if !letter.resumes {
                return Ok(());
            }
            match self.take_over(&letter.session).await {
                Ok(_) | Err(Error::Closed(_) | Error::Store(StoreError::Busy(_))) => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Answers the letters for this host, now and from now on.
    pub(crate) fn read_mailbox(&self) {
        let Some(mailbox) = self.store().mailbox() else { return };
        let mut reader = self.hosting().reader.lock();
        if reader.as_ref().is_none_or(JoinHandle::is_finished) {
            let reading = self.clone().answer_letters(mailbox.deliveries());
            let unmounted = self.context().unmounted();
            *reader = Some(tokio::spawn(async move {
                unmounted.run_until_cancelled(reading).await;
            }));
        }
        mailbox.deliver_again();
    }

    async fn answer_letters(self, mut deliveries: BoxStream<'static, Vec<(Letter, Lease)>>) {
        // A letter is delivered until its reply is stored, and need be remembered no longer.
        let mut answered = HashSet::new();
        while let Some(letters) = deliveries.next().await {
            let before = std::mem::take(&mut answered);
            let adopts = self.hosting().options.lock().is_some();
            let mut orphans = HashSet::new();
            for (letter, lease) in letters {
                // Under an older epoch, the letter may have been answered since it was read.
                if let Some(agent) = self.get(&letter.session).filter(|agent| lease.is_of(agent)) {
                    let key = (letter.id.clone(), lease.epoch);
                    if before.contains(&key) || agent.answer(&letter) {
                        answered.insert(key);
                    }
                } else if adopts && letter.resumes && !lease.held {
                    orphans.insert(letter.session);
                }
            }
            for id in orphans {
                let agents = self.clone();
                // The sender tries too, and reports what goes wrong.
                tokio::spawn(async move { drop(agents.take_over(&id).await) });
            }
        }
    }
}

impl Agent {
    /// Runs a command from another host, and says whether it did.
    fn answer(&self, letter: &Letter) -> bool {
        let _work = letter.resumes.then(|| self.work());
        self.log().as_one_write(|| {
            let before = self.status();
            let result = self.handle(letter);
            // It is left for the next owner.
            if matches!(result, Err(Error::Closed(_))) {
                return false;
            }
            let body = encode(&result).expect("an error and a text are JSON");
            self.log().enclose(Reply { letter: letter.id.clone(), body }, self.woke_from(before));
            true
        })
    }

    /// Why a shared database takes none of its events just now. Unlike a full disk, it is
    /// expected back.
    pub(crate) fn outage(&self) -> Option<StoreError> {
        self.log().error().filter(|error| {
            matches!(error, StoreError::Failed(_)) && self.agents().store().mailbox().is_some()
        })
    }
}

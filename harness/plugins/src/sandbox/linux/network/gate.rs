//! Decides where one command may connect, and connects it.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use harness_kernel::agent::Agent;
use harness_kernel::tool::ApprovalOutcome;
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::relay::relay;
use super::{Forwards, PROXY, proxy};
use crate::sandbox::hosts::{self, Host, Pattern, Target};
use crate::sandbox::linux::channel::{self, Channel};
use crate::sandbox::linux::events::Event;
use crate::sandbox::{Denial, Notes, Policy};
use crate::supervisor::listening_ports;

/// Each holds descriptors of the harness.
pub(super) const MAX_CONNECTIONS: usize = 128;
pub(super) const CONNECT_LIMIT: Duration = Duration::from_secs(30);

pub(crate) struct Gate {
    agent: Agent,
    policy: Arc<Policy>,
    notes: Arc<Notes>,
    forwards: Arc<Forwards>,
    /// The user's answers, which hold for this command. It is locked while they are asked.
    answers: Mutex<HashMap<Target, bool>>,
}

impl Gate {
    pub(crate) fn new(
        agent: Agent,
        policy: Arc<Policy>,
        notes: Arc<Notes>,
        forwards: Arc<Forwards>,
    ) -> Arc<Self> {
        Arc::new(Self { agent, policy, notes, forwards, answers: Mutex::default() })
    }

    /// Answers the command's supervisor, until that has gone and the connections have closed.
    pub(crate) async fn serve(self: Arc<Self>, events: Channel) {
        let mut connections = JoinSet::new();
        while let Ok((event, attached)) = events.receive().await {
            while connections.try_join_next().is_some() {}
            // Closing the channel for the answer says no, and lets the command go on.
            match (event, <[OwnedFd; 2]>::try_from(attached)) {
                (Event::Denied(denial), _answer) => self.notes.add(denial),
                (Event::Listening(port), _answer) => self.forwards.expect(port, &self.policy),
                (Event::Connecting(to), Ok([answer, listener])) => {
                    if connections.len() < MAX_CONNECTIONS {
                        connections.spawn(Arc::clone(&self).connect(to, answer, listener));
                    } else {
                        self.notes.add(Denial::Connections(MAX_CONNECTIONS));
                    }
                }
                (Event::Connecting(_), Err(_)) => {}
            }
        }
        while connections.join_next().await.is_some() {}
    }

    async fn connect(
        self: Arc<Self>,
        to: SocketAddr,
        answer: OwnedFd,
        listener: OwnedFd,
    ) -> io::Result<()> {
        let accept = async {
            let listener = std::net::TcpListener::from(listener);
            listener.set_nonblocking(true)?;
            channel::send(answer, &true, &[])?;
            let listener = TcpListener::from_std(listener)?;
            io::Result::Ok(timeout(CONNECT_LIMIT, listener.accept()).await??.0)
        };
        if to == PROXY {
            return proxy::serve(accept.await?, &self).await;
        }
        let (target, is_loopback) =
            (Target::from(to), to.ip().is_loopback() || to.ip().is_unspecified());
        // A client of `localhost` tries both of its addresses, and a server may have only one.
        if is_loopback && self.forwards.is_in_use(to.port()) {
            return Ok(());
        }
        // A command that waits for its own server to start has not been refused anything.
        let is_there = || !is_loopback || listening_ports("self").contains(&to.port());
        if self.is_listed(&target) || (is_there() && self.allows(&target).await) {
            let outside = self.dial(&target).await?;
            relay(accept.await?, outside).await?;
        }
        Ok(())
    }

    fn is_listed(&self, target: &Target) -> bool {
        let chosen = || {
            let stored = hosts::stored().into_iter().map(|(_, entry)| entry);
            let mut entries = stored.chain(self.agent.allowed_hosts());
            entries.any(|entry| entry.parse::<Pattern>().is_ok_and(|it| it.matches(target)))
        };
        self.policy.hosts.iter().any(|it| it.matches(target)) || chosen()
    }

    /// Asks the user if it must, and notes a refusal.
    pub(super) async fn allows(&self, target: &Target) -> bool {
        if self.is_listed(target) {
            return true;
        }
        let denial = Denial::Host(target.to_string());
        // Noted first, since the command may give up before there is an answer.
        self.notes.add(denial.clone());
        let mut answers = self.answers.lock().await;
        let is_allowed = match answers.get(target) {
            Some(answer) => *answer,
            None => self.ask(target).await,
        };
        if is_allowed {
            self.notes.remove(&denial);
        }
        answers.insert(target.clone(), is_allowed);
        is_allowed
    }

    async fn ask(&self, target: &Target) -> bool {
        match self.notes.ask(target.to_string()).await {
            ApprovalOutcome::AllowedOnce | ApprovalOutcome::AllowedForSession => true,
            ApprovalOutcome::AllowedAlways => {
                if let Err(error) = hosts::store(target) {
                    tracing::warn!("cannot remember that {target} is allowed: {error}");
                }
                true
            }
            _ => false,
        }
    }

    /// Connects to a target that is allowed. No name is looked up before that, since a lookup
    /// carries data too.
    pub(super) async fn dial(&self, target: &Target) -> io::Result<TcpStream> {
        let addresses: Vec<_> = match &target.host {
            Host::Address(ip) => vec![SocketAddr::new(*ip, target.port)],
            Host::Name(name) => lookup_host((&**name, target.port)).await?.collect(),
        };
        // Whoever owns a name chooses its address, and could choose one on this machine.
        let (usable, local): (Vec<_>, Vec<_>) = addresses.into_iter().partition(|address| {
            let found = Target::from(*address);
            found == *target || !found.host.is_local() || self.is_listed(&found)
        });
        if let ([], [local, ..]) = (&usable[..], &local[..]) {
            self.notes.add(Denial::Host(Target::from(*local).to_string()));
            return Err(io::Error::other("it is on this machine, which is not allowed"));
        }
        timeout(CONNECT_LIMIT, TcpStream::connect(&usable[..])).await?
    }
}

//! Decides where one command may connect, and connects it.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use harness_kernel::agent::Agent;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::relay::relay;
use super::{Forwards, PROXY, proxy};
use crate::sandbox::hosts::Target;
use crate::sandbox::linux::channel::{self, Channel};
use crate::sandbox::linux::events::Event;
use crate::sandbox::reach::{HostRule, NoAddress, take_answer};
use crate::sandbox::{Denial, Notes, Policy};
use crate::supervisor::listening_ports;

/// Each holds descriptors of the harness.
pub(super) const MAX_CONNECTIONS: usize = 128;
pub(super) const CONNECT_LIMIT: Duration = Duration::from_secs(30);

pub(crate) struct Gate {
    rule: HostRule,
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
        Arc::new(Self {
            rule: HostRule { agent, policy },
            notes,
            forwards,
            answers: Mutex::default(),
        })
    }

    /// Answers the command's supervisor, until that has gone and the connections have closed.
    pub(crate) async fn serve(self: Arc<Self>, events: Channel) {
        let mut connections = JoinSet::new();
        while let Ok((event, attached)) = events.receive().await {
            while connections.try_join_next().is_some() {}
            // Closing the channel for the answer says no, and lets the command go on.
            match (event, <[OwnedFd; 2]>::try_from(attached)) {
                (Event::Denied(denial), _answer) => self.notes.add(denial),
                (Event::Listening(port), _answer) => self.forwards.expect(port, &self.rule.policy),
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
        if self.rule.is_listed(&target) || (is_there() && self.allows(&target).await) {
            let outside = self.dial(&target).await?;
            relay(accept.await?, outside).await?;
        }
        Ok(())
    }

    /// Asks the user if it must, and notes a refusal.
    pub(super) async fn allows(&self, target: &Target) -> bool {
        if self.rule.is_listed(target) {
            return true;
        }
        let denial = Denial::Host(target.to_string());
        // Noted first, since the command may give up before there is an answer.
        self.notes.add(denial.clone());
        let mut answers = self.answers.lock().await;
        let is_allowed = match answers.get(target) {
            Some(answer) => *answer,
            None => take_answer(target, self.notes.ask(target.to_string()).await),
        };
        if is_allowed {
            self.notes.remove(&denial);
        }
        answers.insert(target.clone(), is_allowed);
        is_allowed
    }

    /// Connects to a target that is allowed.
    pub(super) async fn dial(&self, target: &Target) -> io::Result<TcpStream> {
        match self.rule.addresses(target).await {
            Ok(addresses) => timeout(CONNECT_LIMIT, TcpStream::connect(&addresses[..])).await?,
            Err(NoAddress::Lookup(error)) => Err(error),
            Err(NoAddress::Local(local)) => {
                self.notes.add(Denial::Host(local.to_string()));
                Err(io::Error::other("it is on this machine, which is not allowed"))
            }
        }
    }
}

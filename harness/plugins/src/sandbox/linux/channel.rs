//! Messages between the harness and the sandbox's processes. Each can carry descriptors.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType, recvmsg, sendmsg, socketpair,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::Interest;
use tokio::net::UnixStream;

const MAX_BYTES: usize = 32 << 10;
const DESCRIPTOR_SPACE: usize = rustix::cmsg_space!(ScmRights(4));

pub(super) fn pair() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?)
}

pub(super) fn send(
    channel: impl AsFd,
    message: &impl Serialize,
    descriptors: &[BorrowedFd],
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(descriptors));
    let bytes = serde_json::to_vec(message)?;
    sendmsg(channel, &[IoSlice::new(&bytes)], &mut attached, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Fails with `UnexpectedEof` when the other end has closed.
pub(super) fn receive<T: DeserializeOwned>(channel: impl AsFd) -> io::Result<(T, Vec<OwnedFd>)> {
    let (mut bytes, mut space) = (vec![0; MAX_BYTES], [MaybeUninit::uninit(); DESCRIPTOR_SPACE]);
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let received = rustix::io::retry_on_intr(|| {
        recvmsg(
            &channel,
            &mut [IoSliceMut::new(&mut bytes)],
            &mut attached,
            RecvFlags::CMSG_CLOEXEC,
        )
    })?;
    let mut descriptors = Vec::new();
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(sent) = message {
            descriptors.extend(sent);
        }
    }
    Ok((serde_json::from_slice(&bytes[..received.bytes])?, descriptors))
}

/// The harness's end of a channel, which never blocks a thread.
pub(super) struct Channel(UnixStream);

impl Channel {
    /// Gives the other end too.
    pub(super) fn open() -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) = pair()?;
        rustix::io::ioctl_fionbio(&ours, true)?;
        Ok((Self(UnixStream::from_std(ours.into())?), theirs))
    }

    pub(super) async fn send(
        &self,
        message: &impl Serialize,
        descriptors: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        self.0.async_io(Interest::WRITABLE, || send(&self.0, message, descriptors)).await
    }

    pub(super) async fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        self.0.async_io(Interest::READABLE, || receive(&self.0)).await
    }

    pub(super) fn is_closed(&self) -> bool {
        has_hung_up(&self.0)
    }
}

pub(super) fn has_hung_up(descriptor: impl AsFd) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let mut polled = [PollFd::new(&descriptor, PollFlags::empty())];
    poll(&mut polled, Some(&Timespec::default())).is_ok()
        && polled[0].revents().contains(PollFlags::HUP)
}

//! Carries bytes between two connections.

use std::io;
use std::time::Duration;

use rustix::net::{Shutdown, shutdown};
use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::time::timeout;

const PIPE_BYTES: usize = 1 << 20;
/// A silence of this length ends a burst.
const PAUSE: Duration = Duration::from_millis(20);

/// Returns when both have closed.
pub(super) async fn relay(a: TcpStream, b: TcpStream) -> io::Result<()> {
    a.set_nodelay(true)?;
    b.set_nodelay(true)?;
    tokio::try_join!(carry(&a, &b), carry(&b, &a)).map(drop)
}

/// Through a pipe, so that the kernel copies nothing.
pub(super) async fn carry(from: &TcpStream, to: &TcpStream) -> io::Result<()> {
    let flags = SpliceFlags::NONBLOCK;
    loop {
        from.readable().await?;
        // Made for each burst, so that an idle connection holds no more descriptors.
        let (exit, entry) = pipe_with(PipeFlags::CLOEXEC)?;
        let _ = fcntl_setpipe_size(&entry, PIPE_BYTES);
        loop {
            let fill = || Ok(splice(from, None, &entry, None, PIPE_BYTES, flags)?);
            let mut held = match timeout(PAUSE, from.async_io(Interest::READABLE, fill)).await {
                Err(_) => break,
                Ok(Ok(0)) => return Ok(shutdown(to, Shutdown::Write)?),
                Ok(filled) => filled?,
            };
            while held > 0 {
                let empty = || Ok(splice(&exit, None, to, None, held, flags)?);
                held -= to.async_io(Interest::WRITABLE, empty).await?;
            }
        }
    }
}

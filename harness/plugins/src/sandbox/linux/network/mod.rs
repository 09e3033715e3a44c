//! The harness's side of the sandbox's network, which has no way in or out but through here.

mod forwards;
mod gate;
mod proxy;
mod relay;

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

pub(super) use self::forwards::Forwards;
pub(super) use self::gate::Gate;

/// Nothing listens here: the monitor hands each connection to the harness.
pub(super) const PROXY: SocketAddr =
    SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 0, 0, 77)), 3128);

/// What points a command's programs at the proxy.
pub(super) fn variables() -> impl Iterator<Item = (OsString, OsString)> {
    let proxies =
        ["http_proxy", "https_proxy", "all_proxy"].map(|it| (it, format!("http://{PROXY}")));
    let settings =
        proxies.into_iter().chain([("no_proxy", "localhost,127.0.0.1,0.0.0.0,::1".into())]);
    settings
        .flat_map(|(name, value)| [(name.to_uppercase(), value.clone()), (name.into(), value)])
        .map(|(name, value)| (name.into(), value.into()))
}

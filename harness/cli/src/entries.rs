//! The built-in configs, and the face that each command picks.

use harness_faces::Status;

macro_rules! entries {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../entries/", $name)))),*]
    };
}

/// Each file's name and text. A config includes one as `builtin:NAME`.
pub(crate) const ENTRIES: &[(&str, &str)] =
    entries!["kernel.yml", "headless.yml", "jsonrpc.yml", "acp.yml"];

/// What a command boots.
#[derive(Clone, Copy)]
pub(crate) struct Face {
    /// The config, unless the user names another.
    pub(crate) entry: &'static str,
    /// The plugin that is added to a user's config that lacks it.
    pub(crate) plugin: &'static str,
    /// For a server SIGTERM is the usual end; for a task it is not.
    pub(crate) on_sigterm: Status,
}

pub(crate) const HEADLESS: Face =
    Face { entry: "builtin:headless.yml", plugin: "headless", on_sigterm: Status::Terminated };

pub(crate) const JSONRPC: Face = Face {
    entry: "builtin:jsonrpc.yml",
    plugin: "sdk-jsonrpc-server",
    on_sigterm: Status::Success,
};

pub(crate) const ACP: Face =
    Face { entry: "builtin:acp.yml", plugin: "acp", on_sigterm: Status::Success };

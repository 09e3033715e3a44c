//! Login cookies. They outlast a restart, and nothing on disk can be turned into one.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};
use harness_kernel::now_ms;
use ring::hmac;
use ring::rand::{SystemRandom, generate};

use super::hosts::authority;
use super::{PRINTED_TOKEN, sha256_hex, text};

const COOKIE: &str = "harness_login";
const LIFETIME: Duration = Duration::from_hours(30 * 24);

/// A cookie is `EXPIRY.SIGNATURE`, signed with the token, so every host that has the token knows it.
pub(super) struct Logins {
    key: hmac::Key,
    /// Where the hashes of cookies are kept, when the token does not outlast the process.
    folder: Option<PathBuf>,
    /// What it held at the start. A hash that came later could be a command's.
    earlier: HashSet<OsString>,
}

impl Logins {
    pub(super) fn new(configured_token: Option<&str>) -> Self {
        let token = configured_token.unwrap_or(&PRINTED_TOKEN);
        let home = cordis::home().filter(|_| configured_token.is_none());
        let folder = home.map(|home| home.join("logins"));
        let files = folder.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        let earlier = files.map(|file| file.file_name()).collect();
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes()), folder, earlier }
    }

    /// The `Set-Cookie` header for a browser that sent these headers.
    pub(super) fn issue(&self, headers: &HeaderMap) -> String {
        let expiry = (now_ms() + LIFETIME.as_millis() as u64).to_string();
        let value = format!("{expiry}.{}", hex::encode(hmac::sign(&self.key, expiry.as_bytes())));
        if let Some(folder) = &self.folder
            && let Err(error) = remember(folder, &value)
        {
            tracing::warn!("this login will end with the server: {}: {error}", folder.display());
        }
        // Cookies know no ports, so two servers on one host need two names.
        let port = text(headers, header::HOST).and_then(|host| authority(host)?.port_u16());
        let suffix = port.map(|port| format!("_{port}")).unwrap_or_default();
        let scheme = text(headers, HeaderName::from_static("x-forwarded-proto"));
        let secure = if scheme == Some("https") { "; Secure" } else { "" };
        let seconds = LIFETIME.as_secs();
        format!(
            "{COOKIE}{suffix}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}"
        )
    }

    pub(super) fn recognize(&self, headers: &HeaderMap) -> bool {
        let lines = headers.get_all(header::COOKIE).iter();
        let lines = lines.map(|line| String::from_utf8_lossy(line.as_bytes())).collect::<Vec<_>>();
        let mut cookies = lines.iter().flat_map(|line| line.split(';')).map(str::trim);
        cookies.any(|cookie| {
            let named = cookie.split_once('=').filter(|(name, _)| name.starts_with(COOKIE));
            named.is_some_and(|(_, value)| self.is_valid(value))
        })
    }

    fn is_valid(&self, value: &str) -> bool {
        let Some((expiry, signature)) = value.split_once('.') else { return false };
        let is_signed = hex::decode(signature)
            .is_ok_and(|tag| hmac::verify(&self.key, expiry.as_bytes(), &tag).is_ok());
        let hash = OsString::from(sha256_hex(value.as_bytes()));
        let is_stored =
            |folder: &PathBuf| self.earlier.contains(&hash) && folder.join(&hash).is_file();
        expiry.parse().is_ok_and(|expiry: u64| now_ms() < expiry)
            && (is_signed || self.folder.as_ref().is_some_and(is_stored))
    }
}

/// Stores the hash of a cookie, as the name of an empty file, and forgets those that have expired.
fn remember(folder: &Path, value: &str) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    File::create(folder.join(sha256_hex(value.as_bytes())))?;
    for entry in folder.read_dir()?.flatten() {
        let modified = entry.metadata().and_then(|file| file.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFETIME)) {
            std::fs::remove_file(entry.path()).ok();
        }
    }
    Ok(())
}

pub(super) fn fresh_secret() -> String {
    let bytes = generate::<[u8; 24]>(&SystemRandom::new()).expect("the system has random numbers");
    hex::encode(bytes.expose())
}

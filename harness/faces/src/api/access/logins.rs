//! Logins: what a browser keeps and sends in place of the API token.
//!
//! A login is `login.EXPIRY.SIGNATURE`, signed with the API token. So it outlasts a restart, holds
//! on every host that has the token, and ends when the token changes.

use std::time::Duration;

use harness_kernel::log::now_ms;
use ring::hmac;

const PREFIX: &str = "login.";
const LIFETIME: Duration = Duration::from_hours(30 * 24);

pub(super) struct Login {
    expiry_ms: u64,
    signature: [u8; 32],
}

impl Login {
    pub(super) fn issue(token: &str) -> String {
        let claim = claim(now_ms() + LIFETIME.as_millis() as u64);
        format!("{claim}.{}", hex::encode(hmac::sign(&key(token), claim.as_bytes())))
    }

    /// `None` if `text` does not have the form of a login.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (expiry, signature) = text.strip_prefix(PREFIX)?.split_once('.')?;
        let signature = hex::FromHex::from_hex(signature).ok()?;
        Some(Self { expiry_ms: expiry.parse().ok()?, signature })
    }

    pub(super) fn is_valid(&self, token: &str) -> bool {
        now_ms() < self.expiry_ms
            && hmac::verify(&key(token), claim(self.expiry_ms).as_bytes(), &self.signature).is_ok()
    }
}

fn claim(expiry_ms: u64) -> String {
    format!("{PREFIX}{expiry_ms}")
}

fn key(token: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes())
}

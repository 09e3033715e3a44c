//! The database's URL. It is a secret, so no message quotes it.

use std::error::Error;
use std::iter::successors;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use percent_encoding::percent_decode_str;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls;

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// A shorter password occurs in ordinary words, and hiding it would give it away.
const MIN_HIDDEN: usize = 4;

/// All that it takes to connect.
#[derive(Clone)]
pub(super) struct Address {
    pub(super) config: tokio_postgres::Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    pub(super) fn parse(url: &str) -> anyhow::Result<Self> {
        let url = url.trim();
        ensure!(
            ["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)),
            "its URL must have the form postgres://USER:PASSWORD@HOST:PORT/DATABASE"
        );
        // The driver would take the rest of the password for a host's or a database's name.
        ensure!(url.matches('@').count() < 2, "its URL has a second `@`; write that as %40");

        let login_end = url.find('@').unwrap_or(0);
        // It would also look up all that follows as a host's name, a `password=` included.
        let in_option = url[..login_end]
            .split_once('?')
            .is_some_and(|(base, query)| base.matches('/').count() > 2 && query.contains('='));
        ensure!(!in_option, "its URL has an `@` in an option; write that as %40");

        // The driver knows neither `sslrootcert` nor the modes that verify.
        let query_start = url[login_end..].find('?').map_or(url.len(), |at| login_end + at);
        let (base, query) = url.split_at(query_start);
        let (mut mode, mut roots, mut others) = (None, None, Vec::new());
        for pair in query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", path)) => {
                    roots = Some(percent_decode_str(path).decode_utf8_lossy());
                }
                _ => others.push(pair),
            }
        }
        let parsed = format!("{base}?{}", others.join("&")).parse::<tokio_postgres::Config>();
        let mut config = parsed.map_err(|error| match error.source() {
            // After an unescaped `&`, part of the password would be quoted as an option's name.
            Some(cause) if !query.contains("password=") => anyhow!("its URL is wrong: {cause}"),
            _ => anyhow!("its URL is wrong"),
        })?;
        ensure!(
            !config.get_hosts().is_empty() || !config.get_hostaddrs().is_empty(),
            "its URL names no host"
        );

        let (mode, tls) = tls::connector(mode, roots.as_deref())?;
        config.ssl_mode(mode);
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_LIMIT);
        }
        if config.get_application_name().is_none() {
            config.application_name("typert-harness");
        }
        Ok(Self { config, tls })
    }

    /// Says what went wrong, without the password.
    pub(super) fn explain(&self, error: &tokio_postgres::Error) -> String {
        let text = match error.as_db_error() {
            // Its details can quote a row.
            Some(refusal) => refusal.message().to_owned(),
            None => {
                let causes = successors(Some(error as &dyn Error), |error| (*error).source());
                causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
            }
        };
        match self.config.get_password().filter(|password| password.len() >= MIN_HIDDEN) {
            Some(password) => text.replace(&*String::from_utf8_lossy(password), "***"),
            None => text,
        }
    }
}

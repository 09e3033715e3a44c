//! The options on TLS, with the meanings that libpq gives them.

use std::cmp::Ordering::{Greater, Less};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::version::{TLS12, TLS13};
use rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    SupportedProtocolVersion,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::{Given, Options};

/// Takes the options on TLS that the driver does not know.
pub(super) fn connector(options: &mut Options) -> anyhow::Result<(SslMode, MakeRustlsConnect)> {
    let (mode, trust) = mode_and_trust(options.take("sslmode"), options.take("sslrootcert"))?;
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, but is small")]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier { trust, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&versions(options)?)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match (options.take("sslcert"), options.take("sslkey")) {
        (None, None) => builder.with_no_client_auth(),
        (Some(chain), Some(key)) => {
            let unreadable = || format!("cannot read an unencrypted PEM key from {}", key.source);
            // The cause could quote a line of the key.
            let secret = PrivateKeyDer::from_pem_file(&key.value).ok().with_context(unreadable)?;
            let misfit = || format!("cannot use {} with {}", chain.source, key.source);
            builder.with_client_auth_cert(certificates(&chain)?, secret).with_context(misfit)?
        }
        (Some(only), None) | (None, Some(only)) => {
            bail!("a client certificate needs both sslcert and sslkey; only {} is set", only.source)
        }
    };
    if let Some(Given { source, value }) = options.take("sslsni") {
        ensure!(["0", "1"].contains(&&*value), "{source} must be 0 or 1");
        config.enable_sni = value == "1";
    }
    // `sslnegotiation=direct` needs it.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok((mode, MakeRustlsConnect::new(config)))
}

fn mode_and_trust(
    mode: Option<Given>,
    roots: Option<Given>,
) -> anyhow::Result<(SslMode, Option<Trust>)> {
    let is_system = roots.as_ref().is_some_and(|roots| roots.value == "system");
    let default = if is_system { "verify-full" } else { "prefer" };
    let (source, mode) = mode.as_ref().map_or(("sslmode", default), |it| (&it.source, &it.value));
    let use_tls = match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => bail!("{source} must be disable, prefer, require, verify-ca or verify-full"),
    };
    let trust = match (mode, roots) {
        ("disable", _) | ("allow" | "prefer" | "require", None) => None,
        (_, Some(file)) if !is_system => {
            Some(Trust::new(certificates(&file)?, mode == "verify-full")?)
        }
        // Anyone can get a public certificate for a name of their own, so the name always counts.
        _ => Some(Trust::new(rustls_native_certs::load_native_certs().certs, true)?),
    };
    Ok((use_tls, trust))
}

fn certificates(file: &Given) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(&file.value).and_then(Iterator::collect);
    read.with_context(|| format!("cannot read {}", file.source))
}

/// The versions of TLS that we speak and the options allow.
fn versions(options: &mut Options) -> anyhow::Result<Vec<&'static SupportedProtocolVersion>> {
    const NAMES: [&str; 4] = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];
    let mut allowed = vec![(2, &TLS12), (3, &TLS13)];
    let bounds = [("ssl_min_protocol_version", Less), ("ssl_max_protocol_version", Greater)];
    for (name, excluded) in bounds {
        let Some(Given { source, value }) = options.take(name) else { continue };
        let bound = NAMES.iter().position(|it| it.eq_ignore_ascii_case(&value));
        let bound = bound.with_context(|| format!("{source} must be TLSv1.2 or TLSv1.3"))?;
        allowed.retain(|(minor, _)| minor.cmp(&bound) != excluded);
        ensure!(!allowed.is_empty(), "{source} leaves neither TLSv1.2 nor TLSv1.3");
    }
    Ok(allowed.into_iter().map(|(_, version)| version).collect())
}

#[derive(Debug)]
struct Verifier {
    /// `None` encrypts, and takes any server at its word.
    trust: Option<Trust>,
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    checks_name: bool,
}

impl Trust {
    fn new(certificates: Vec<CertificateDer<'static>>, checks_name: bool) -> anyhow::Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        ensure!(!roots.is_empty(), "there is no root certificate; name a PEM file as sslrootcert");
        Ok(Self { certificates, roots, checks_name })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(Trust { certificates, roots, checks_name }) = &self.trust {
            let parsed = ParsedCertificate::try_from(server)?;
            // A self-signed certificate is often its own root, which no chain may end in.
            if !certificates.contains(server) {
                let all = self.algorithms.all;
                verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)?;
            }
            if *checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, server, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, server, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

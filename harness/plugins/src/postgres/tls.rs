//! `sslmode` and `sslrootcert`, with the meanings that libpq gives them.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) fn connector(
    mode: Option<&str>,
    roots: Option<&str>,
) -> anyhow::Result<(SslMode, MakeRustlsConnect)> {
    let mode = mode.unwrap_or(if roots == Some("system") { "verify-full" } else { "prefer" });
    let use_tls = match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => bail!("sslmode must be disable, prefer, require, verify-ca or verify-full"),
    };
    let trust = match (mode, roots) {
        ("disable", _) | ("allow" | "prefer" | "require", None) => None,
        // Anyone can get a public certificate for a name of their own, so the name always counts.
        (_, None | Some("system")) => {
            Some(Trust::new(rustls_native_certs::load_native_certs().certs, true)?)
        }
        (_, Some(path)) => {
            let roots = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
            Some(Trust::new(roots.context("cannot read sslrootcert")?, mode == "verify-full")?)
        }
    };
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, but is small")]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier { trust, algorithms: provider.signature_verification_algorithms };
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    // `sslnegotiation=direct` needs it.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok((use_tls, MakeRustlsConnect::new(config)))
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

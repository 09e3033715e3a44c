//! Decides whether a server's certificate is good enough.

use anyhow::ensure;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::certificate::Certificate;

#[derive(Debug)]
pub(super) struct Verifier {
    /// `None` encrypts, and takes any server at its word.
    pub(super) trust: Option<Trust>,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub(super) struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    check: Check,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Check {
    /// The issuer, among the user's roots.
    Issuer,
    /// That, and the host's name.
    IssuerAndName,
    /// The web's rules, for the system's roots. Anyone can get a public certificate for a name of
    /// their own, so the name always counts.
    Public,
}

impl Trust {
    pub(super) fn new(
        certificates: Vec<CertificateDer<'static>>,
        check: Check,
    ) -> anyhow::Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        ensure!(!roots.is_empty(), "there is no root certificate; name a PEM file as sslrootcert");
        Ok(Self { certificates, roots, check })
    }

    fn check_name(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
    ) -> Result<(), Error> {
        let by_alternative_name = match Certificate::version_1(server) {
            Some(_) => Err(CertificateError::NotValidForName.into()),
            None => verify_server_name(&ParsedCertificate::try_from(server)?, name),
        };
        let by_common_name = || {
            let mut issuers = self.certificates.iter().chain(intermediates).map(Certificate::parse);
            self.check != Check::Public
                && Certificate::parse(server).is_some_and(|it| it.has_common_name(name))
                // rustls does not hold a Common Name to an issuer's name constraints.
                && issuers.all(|issuer| issuer.is_some_and(|it| it.may_sign_any_name()))
        };
        by_alternative_name.or_else(|error| if by_common_name() { Ok(()) } else { Err(error) })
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
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let all = self.algorithms.all;
        match Certificate::version_1(server) {
            // A self-signed certificate is often its own root, which no chain may end in.
            _ if trust.certificates.contains(server) => {}
            Some(_) if trust.check == Check::Public => {
                return Err(CertificateError::UnknownIssuer.into());
            }
            Some(old) => old.check_issuer(&trust.certificates, now, all)?,
            None => {
                let (parsed, roots) = (ParsedCertificate::try_from(server)?, &trust.roots);
                verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)?;
            }
        }
        if trust.check != Check::Issuer {
            trust.check_name(server, intermediates, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(old) = Certificate::version_1(server) else {
            return crypto::verify_tls12_signature(message, server, signature, &self.algorithms);
        };
        let scheme = self.algorithms.mapping.iter().find(|(it, _)| *it == signature.scheme);
        old.check_signature(message, signature.signature(), scheme.map_or(&[], |(_, it)| it))?;
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(old) = Certificate::version_1(server) else {
            return crypto::verify_tls13_signature(message, server, signature, &self.algorithms);
        };
        let key = old.public_key()?;
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

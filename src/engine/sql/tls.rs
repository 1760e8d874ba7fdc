//! What a URL asks of TLS, and the rustls set-up for PostgreSQL. The `mysql` crate makes its own.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::support::tls::{certificates, provider};

/// From weakest to strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TlsMode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl TlsMode {
    /// Takes PostgreSQL's and MySQL's spellings.
    pub(crate) fn parse(text: &str) -> anyhow::Result<Self> {
        Ok(match text.to_ascii_lowercase().replace('_', "-").as_str() {
            "disable" | "disabled" => Self::Disable,
            "allow" | "prefer" | "preferred" => Self::Prefer,
            "require" | "required" => Self::Require,
            "verify-ca" => Self::VerifyCa,
            "verify-full" | "verify-identity" => Self::VerifyFull,
            _ => bail!("unknown sslmode; use disable, prefer, require, verify-ca or verify-full"),
        })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Tls {
    pub mode: Option<TlsMode>,
    pub roots: Option<PathBuf>,
    /// `sslrootcert=system`.
    pub system_roots: bool,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub channel_binding: bool,
}

impl Tls {
    /// Whoever names roots expects them to be checked.
    pub(crate) fn mode(&self) -> TlsMode {
        match self.mode {
            Some(TlsMode::Disable) => TlsMode::Disable,
            _ if self.system_roots => TlsMode::VerifyFull,
            mode if self.roots.is_some() => mode.unwrap_or(TlsMode::VerifyCa).max(TlsMode::VerifyCa),
            mode => mode.unwrap_or(TlsMode::Prefer),
        }
    }

    pub(crate) fn check(&self) -> anyhow::Result<()> {
        ensure!(self.certificate.is_some() == self.key.is_some(), "sslcert and sslkey go together");
        if self.mode() != TlsMode::Disable {
            self.roots.as_deref().map(certificates).transpose().context("bad sslrootcert")?;
            self.certificate.as_deref().map(certificates).transpose().context("bad sslcert")?;
        }
        Ok(())
    }

    pub(crate) fn client_config(&self, mode: TlsMode) -> anyhow::Result<ClientConfig> {
        let provider = provider();
        let trusted = match &self.roots {
            _ if mode < TlsMode::VerifyCa => Vec::new(),
            Some(file) => certificates(file)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let algorithms = provider.signature_verification_algorithms;
        let authenticates = mode >= TlsMode::VerifyCa || self.channel_binding;
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { mode, authenticates, trusted, roots, algorithms }));
        Ok(match (&self.certificate, &self.key) {
            (Some(certificate), Some(key)) if mode != TlsMode::Disable => {
                let key = PrivateKeyDer::from_pem_file(key).context("bad sslkey")?;
                builder.with_client_auth_cert(certificates(certificate)?, key)?
            }
            _ => builder.with_no_client_auth(),
        })
    }
}

/// Checks as much as the mode asks for. rustls itself offers only `verify-full`.
#[derive(Debug)]
struct Verifier {
    mode: TlsMode,
    /// If nothing rests on the certificate, it need not be one that rustls can parse, such as X.509 version 1.
    authenticates: bool,
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.mode >= TlsMode::VerifyCa {
            let parsed = ParsedCertificate::try_from(certificate)?;
            // A self-signed certificate given as the root is its own authority, which a chain may not be.
            if !self.trusted.iter().any(|trusted| trusted == certificate) {
                let Self { roots, algorithms, .. } = self;
                verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, algorithms.all)?;
            }
            if self.mode == TlsMode::VerifyFull {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if !self.authenticates {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if !self.authenticates {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

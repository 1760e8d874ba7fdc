//! What a URL asks of TLS, and the rustls set-up for PostgreSQL. The `mysql` crate makes its own.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use rustls::Error::InvalidCertificate;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::version::{TLS12, TLS13};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme, SupportedProtocolVersion,
};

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

/// From oldest to newest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TlsVersion {
    /// 1.0 or 1.1, which rustls does not speak.
    Obsolete,
    V1_2,
    V1_3,
}

impl TlsVersion {
    pub(crate) fn parse(text: &str) -> anyhow::Result<Self> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "tlsv1" | "tlsv1.1" => Self::Obsolete,
            "tlsv1.2" => Self::V1_2,
            "tlsv1.3" => Self::V1_3,
            _ => bail!("use TLSv1.2 or TLSv1.3"),
        })
    }
}

#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a parameter of its own")]
pub(crate) struct Tls {
    pub mode: Option<TlsMode>,
    pub roots: Option<PathBuf>,
    /// `sslrootcert=system`.
    pub system_roots: bool,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub channel_binding: bool,
    /// `sslnegotiation=direct`: the handshake starts without first asking whether the server has TLS.
    pub direct: bool,
    /// `sslsni=0`.
    pub hides_host: bool,
    pub revocation_file: Option<PathBuf>,
    pub revocation_folder: Option<PathBuf>,
    pub oldest: Option<TlsVersion>,
    pub newest: Option<TlsVersion>,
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
        ensure!(
            !self.direct || self.mode() >= TlsMode::Require,
            "sslnegotiation=direct needs sslmode=require or stricter"
        );
        ensure!(
            !self.versions().is_empty(),
            "ssl_max_protocol_version must be at least TLSv1.2, and no older than ssl_min_protocol_version"
        );
        if self.mode() != TlsMode::Disable {
            self.roots.as_deref().map(certificates).transpose().context("bad sslrootcert")?;
            self.certificate.as_deref().map(certificates).transpose().context("bad sslcert")?;
        }
        Ok(())
    }

    fn versions(&self) -> Vec<&'static SupportedProtocolVersion> {
        let allowed = self.oldest.unwrap_or(TlsVersion::Obsolete)..=self.newest.unwrap_or(TlsVersion::V1_3);
        let spoken = [(TlsVersion::V1_3, &TLS13), (TlsVersion::V1_2, &TLS12)].into_iter();
        spoken.filter(|(version, _)| allowed.contains(version)).map(|(_, protocol)| protocol).collect()
    }

    /// A verifier that knows the lists of revoked certificates, if the URL names any.
    fn revocations(&self, roots: &RootCertStore) -> anyhow::Result<Option<Arc<WebPkiServerVerifier>>> {
        if self.revocation_file.is_none() && self.revocation_folder.is_none() {
            return Ok(None);
        }
        let mut files = Vec::from_iter(self.revocation_file.clone());
        if let Some(folder) = &self.revocation_folder {
            // `openssl rehash` links each list under a name such as `1a2b3c4d.r0`.
            let is_list = |path: &PathBuf| {
                let number = path.extension().and_then(|extension| extension.to_str()?.strip_prefix('r'));
                number.is_some_and(|number| number.parse::<u32>().is_ok())
            };
            files.extend(fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(is_list));
        }
        let mut lists = Vec::new();
        for file in files {
            lists.extend(CertificateRevocationListDer::pem_file_iter(file)?.collect::<Result<Vec<_>, _>>()?);
        }
        ensure!(!lists.is_empty(), "it has no revocation list in PEM");
        let builder = WebPkiServerVerifier::builder_with_provider(Arc::new(roots.clone()), Arc::new(provider()));
        Ok(Some(builder.with_crls(lists).enforce_revocation_expiration().build()?))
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
        let revocations = if mode < TlsMode::VerifyCa {
            None
        } else {
            self.revocations(&roots).context("bad sslcrl or sslcrldir")?
        };
        let verifier = Verifier { mode, authenticates, trusted, roots, revocations, algorithms };
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_protocol_versions(&self.versions())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match (&self.certificate, &self.key) {
            (Some(certificate), Some(key)) if mode != TlsMode::Disable => {
                let key = PrivateKeyDer::from_pem_file(key)
                    .context("bad sslkey (it must be in PEM and not encrypted, since sslpassword is not used)")?;
                builder.with_client_auth_cert(certificates(certificate)?, key)?
            }
            _ => builder.with_no_client_auth(),
        };
        config.enable_sni = !self.hides_host;
        // A server takes a direct handshake only from a client that names the protocol.
        config.alpn_protocols.extend(self.direct.then(|| b"postgresql".to_vec()));
        Ok(config)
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
    revocations: Option<Arc<WebPkiServerVerifier>>,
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
                if let Some(lists) = &self.revocations
                    && let Err(error) = lists.verify_server_cert(certificate, intermediates, name, &[], now)
                    // It checks the name last, and whether that matters is for the mode to say.
                    && !matches!(error, InvalidCertificate(CertificateError::NotValidForNameContext { .. }))
                {
                    return Err(error);
                }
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

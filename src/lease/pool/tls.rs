//! The certificates that a URL names. The server's chain and name are always checked.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use crate::lease::error::{LeaseError, LeaseErrorKind, Result};
use crate::support::tls::{certificates, provider};

#[derive(Clone, Debug, Default)]
pub(super) struct TlsFiles {
    /// The system's, if none.
    pub roots: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

pub(super) struct Tls {
    pub roots: Vec<CertificateDer<'static>>,
    pub identity: Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>,
}

impl TlsFiles {
    pub(super) fn load(&self) -> Result<Tls> {
        let roots = match &self.roots {
            Some(file) => certificates(file).map_err(|error| bad("cacert", error))?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let identity = match (&self.certificate, &self.key) {
            (Some(certificate), Some(key)) => Some((
                certificates(certificate).map_err(|error| bad("cert", error))?,
                // The parser's own errors can quote a line of the key.
                PrivateKeyDer::from_pem_file(key).map_err(|_| bad("key", "no unencrypted key could be read"))?,
            )),
            _ => None,
        };
        let tls = Tls { roots, identity };
        // The HTTP client panics on a key that does not fit its certificate.
        tls.client_config()?;
        Ok(tls)
    }
}

impl Tls {
    pub(super) fn client_config(&self) -> Result<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.roots.iter().cloned());
        if roots.is_empty() {
            return Err(bad("cacert", "there is no authority to trust"));
        }
        let builder = ClientConfig::builder_with_provider(Arc::new(provider()))
            .with_safe_default_protocol_versions()
            .map_err(|error| LeaseError::new(LeaseErrorKind::Settings, error))?
            .with_root_certificates(roots);
        match &self.identity {
            Some((chain, key)) => {
                builder.with_client_auth_cert(chain.clone(), key.clone_key()).map_err(|error| bad("cert or key", error))
            }
            None => Ok(builder.with_no_client_auth()),
        }
    }
}

pub(super) fn bad(parameter: &str, error: impl Display) -> LeaseError {
    LeaseError::new(LeaseErrorKind::Settings, format_args!("bad {parameter} ({error}); give the path of a PEM file"))
}

/// Tells a refused handshake, which will not mend itself, from a failure of the network.
pub(super) fn connection_error(error: &io::Error) -> LeaseError {
    match error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
        Some(error) => refused(error),
        None => LeaseError::new(LeaseErrorKind::Unavailable, error),
    }
}

pub(super) fn refused(error: &rustls::Error) -> LeaseError {
    LeaseError::new(LeaseErrorKind::Denied, format_args!("TLS failed ({error}); check tls, cacert, cert and key"))
}

/// Both clients take a key only as PEM.
pub(super) fn key_pem(key: &PrivateKeyDer) -> String {
    let label = match key {
        PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
        PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
        _ => "PRIVATE KEY",
    };
    pem(label, key.secret_der())
}

pub(super) fn pem(label: &str, der: &[u8]) -> String {
    let text = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, der);
    format!("-----BEGIN {label}-----\n{text}\n-----END {label}-----\n")
}

//! What the database and lease clients share of their rustls set-up.

use std::path::Path;

use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::{self, PemObject};

/// Named, because rustls cannot choose by itself once a user's other crates turn on a second provider.
pub(crate) fn provider() -> CryptoProvider {
    crypto::aws_lc_rs::default_provider()
}

/// Every certificate in a PEM file, and at least one.
pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, pem::Error> {
    let found = CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>()?;
    if found.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(found) }
}

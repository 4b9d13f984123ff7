//! libpq's `sslmode` and certificate files, on rustls.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use subset_executor::Result;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::{
    Certificate,
    der::{Decode, Encode, oid::db::rfc4519::COMMON_NAME},
    ext::pkix::SubjectAltName,
};

use super::{invalid, parse::Parameters};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// Whether to encrypt, and whom to trust. The files are read on connecting.
#[derive(Clone)]
pub struct Tls {
    mode: Mode,
    /// `None` stands for the system's roots.
    roots: Option<PathBuf>,
    revoked: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: PathBuf,
}

impl Tls {
    /// `folder` is where libpq looks for the files that are not named.
    pub(super) fn new(parameters: &Parameters, folder: &Path) -> Result<Self> {
        let file = |key: &str, usual: &str| {
            let usual = Some(folder.join(usual)).filter(|path| path.exists());
            parameters.get(key).map(PathBuf::from).or(usual)
        };
        let system = parameters.get("sslrootcert").is_some_and(|roots| roots == "system");
        let roots = file("sslrootcert", "root.crt").filter(|_| !system);
        let mode = match parameters.get("sslmode").map(String::as_str) {
            None if system => Mode::VerifyFull,
            Some("verify-full") => Mode::VerifyFull,
            Some(_) if system => {
                return Err(invalid("sslrootcert=system needs sslmode=verify-full"));
            }
            Some("disable") => Mode::Disable,
            Some("allow") => Mode::Allow,
            Some("prefer") | None => Mode::Prefer,
            Some("require" | "verify-ca") if roots.is_some() => Mode::VerifyCa,
            Some("require" | "no-verify") => Mode::Require,
            Some("verify-ca") => return Err(invalid("sslmode=verify-ca needs sslrootcert=FILE")),
            Some(_) => {
                return Err(invalid(
                    "sslmode is one of disable, allow, prefer, require, verify-ca and verify-full",
                ));
            }
        };
        Ok(Self {
            mode,
            roots,
            revoked: file("sslcrl", "root.crl"),
            certificate: file("sslcert", "postgresql.crt"),
            key: parameters.get("sslkey").map_or(folder.join("postgresql.key"), Into::into),
        })
    }

    /// The ways to try, in order.
    pub fn attempts(&self) -> &'static [SslMode] {
        match self.mode {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Require],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            _ => &[SslMode::Require],
        }
    }

    /// The error is a sentence that names the file at fault.
    pub fn connector(&self) -> Result<MakeRustlsConnect, String> {
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let verifier = Verifier {
            trust: (self.mode >= Mode::VerifyCa).then(|| self.trust(&provider)).transpose()?,
            checks_name: self.mode == Mode::VerifyFull,
            provider: provider.clone(),
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match self.certificate.as_ref().filter(|_| self.mode != Mode::Disable) {
            None => builder.with_no_client_auth(),
            Some(certificate) => {
                let key = PrivateKeyDer::from_pem_file(&self.key).map_err(|error| {
                    format!("sslkey {}: {error}; give an unencrypted PEM key", self.key.display())
                })?;
                builder
                    .with_client_auth_cert(read_pem("sslcert", certificate)?, key)
                    .map_err(|error| format!("sslcert {}: {error}", certificate.display()))?
            }
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }

    fn trust(&self, provider: &Arc<CryptoProvider>) -> Result<Trust, String> {
        let roots = match &self.roots {
            Some(file) => read_pem("sslrootcert", file)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let revoked = self.revoked.as_ref().map(|file| read_pem("sslcrl", file)).transpose()?;
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone())
            .with_crls(revoked.unwrap_or_default())
            .build()
            .map_err(|error| format!("{error}; name the server's authority in sslrootcert"))?;
        Ok(Trust { roots, chains })
    }
}

fn read_pem<T: PemObject>(parameter: &str, file: &Path) -> Result<Vec<T>, String> {
    match T::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(items) if !items.is_empty() => Ok(items),
        Ok(_) => Err(format!("{parameter} {}: it holds nothing in PEM form", file.display())),
        Err(error) => Err(format!("{parameter} {}: {error}", file.display())),
    }
}

#[derive(Debug)]
struct Trust {
    roots: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

/// Accepts what libpq does. The web's rules alone would refuse the certificates that PostgreSQL's
/// manual has people make: self-signed, with the host in the common name.
#[derive(Debug)]
struct Verifier {
    trust: Option<Trust>,
    checks_name: bool,
    provider: Arc<CryptoProvider>,
}

fn decode(certificate: &CertificateDer<'_>) -> Result<x509_cert::TbsCertificate, rustls::Error> {
    let decoded = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(decoded.tbs_certificate)
}

fn check_name(
    certificate: &CertificateDer<'_>,
    host: &ServerName<'_>,
) -> Result<(), rustls::Error> {
    let fields = decode(certificate)?;
    let mut subject = fields.subject.0.iter().flat_map(|names| names.0.iter());
    let is_common_name = subject
        .find(|attribute| attribute.oid == COMMON_NAME)
        .is_some_and(|name| name.value.value().eq_ignore_ascii_case(host.to_str().as_bytes()));
    if is_common_name && matches!(fields.get::<SubjectAltName>(), Ok(None)) {
        return Ok(());
    }
    verify_server_name(&ParsedCertificate::try_from(certificate)?, host)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        stapled: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match &self.trust {
            None => {}
            Some(trust) if trust.roots.contains(certificate) => {
                let expiry = decode(certificate)?.validity.not_after.to_unix_duration();
                if expiry.as_secs() < now.as_secs() {
                    return Err(CertificateError::Expired.into());
                }
            }
            // The name is the last thing that rustls checks, so the chain is sound if only that fails.
            Some(trust) => {
                match trust.chains.verify_server_cert(
                    certificate,
                    intermediates,
                    host,
                    stapled,
                    now,
                ) {
                    Ok(verified) => return Ok(verified),
                    Err(rustls::Error::InvalidCertificate(
                        CertificateError::NotValidForName
                        | CertificateError::NotValidForNameContext { .. },
                    )) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        if self.checks_name {
            check_name(certificate, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signature, algorithms)
    }

    /// Goes by the bare key, since rustls cannot parse a certificate of X.509 version 1.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = decode(certificate)?.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?.into();
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

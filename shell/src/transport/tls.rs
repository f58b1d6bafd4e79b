//! TLS 1.3 with raw public keys (RFC 7250): each side proves that it holds a member's key.

use std::sync::Arc;

use quorate_core::{bytes::Hash, ed25519::PublicKey};
use rustls::{
    CertificateError, ClientConfig, CommonState, DigitallySignedStruct, DistinguishedName,
    ServerConfig, SignatureScheme,
    client::{
        AlwaysResolvesClientRawPublicKeys, Resumption,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{CryptoProvider, ring, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::{
        AlwaysResolvesServerRawPublicKeys,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
    sign::CertifiedKey,
    version::TLS13,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::{Error, Secrets};

/// The DER that precedes an Ed25519 key's 32 bytes (RFC 8410).
const PUBLIC_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
const SECRET_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

type Checked<T> = Result<T, rustls::Error>;

pub(super) struct Identity {
    provider: Arc<CryptoProvider>,
    key: Arc<CertifiedKey>,
    /// As the application protocol, it makes a handshake between two networks fail.
    network: Vec<u8>,
}

impl Identity {
    pub(super) fn new(secrets: &Secrets, network: Hash) -> Result<Self, Error> {
        let secret = ring::sign::any_eddsa_type(&[SECRET_PREFIX, secrets.seed()].concat().into());
        #[expect(
            deprecated,
            reason = "it has no post-quantum key exchange, and no frame is a secret"
        )]
        let provider = Arc::new(ring::default_provider());
        let public = [PUBLIC_PREFIX, &secrets.key().0].concat().into();
        Ok(Self {
            provider,
            key: Arc::new(CertifiedKey::new(vec![public], secret.map_err(Error::new)?)),
            network: format!("quorate/1/{network}").into(),
        })
    }

    fn allowing(&self, keys: impl IntoIterator<Item = PublicKey>) -> Arc<Allowed> {
        Arc::new(Allowed { keys: keys.into_iter().collect(), provider: Arc::clone(&self.provider) })
    }

    pub(super) fn connector(&self, peer: PublicKey) -> Result<TlsConnector, Error> {
        let own = AlwaysResolvesClientRawPublicKeys::new(Arc::clone(&self.key));
        let mut config = ClientConfig::builder_with_provider(Arc::clone(&self.provider))
            .with_protocol_versions(&[&TLS13])
            .map_err(Error::new)?
            .dangerous()
            .with_custom_certificate_verifier(self.allowing([peer]))
            .with_client_cert_resolver(Arc::new(own));
        (config.alpn_protocols, config.resumption) =
            (vec![self.network.clone()], Resumption::disabled());
        Ok(Arc::new(config).into())
    }

    pub(super) fn acceptor(
        &self,
        peers: impl Iterator<Item = PublicKey>,
    ) -> Result<TlsAcceptor, Error> {
        let own = AlwaysResolvesServerRawPublicKeys::new(Arc::clone(&self.key));
        let mut config = ServerConfig::builder_with_provider(Arc::clone(&self.provider))
            .with_protocol_versions(&[&TLS13])
            .map_err(Error::new)?
            .with_client_cert_verifier(self.allowing(peers))
            .with_cert_resolver(Arc::new(own));
        (config.alpn_protocols, config.send_tls13_tickets) = (vec![self.network.clone()], 0);
        Ok(Arc::new(config).into())
    }
}

/// The key that the peer proved in the handshake, if it also named the network.
pub(super) fn peer_key(connection: &CommonState) -> Option<PublicKey> {
    connection.alpn_protocol().and(key_in(connection.peer_certificates()?.first()?))
}

fn key_in(der: &[u8]) -> Option<PublicKey> {
    der.strip_prefix(PUBLIC_PREFIX)?.try_into().ok().map(PublicKey)
}

#[derive(Debug)]
struct Allowed {
    keys: Vec<PublicKey>,
    provider: Arc<CryptoProvider>,
}

impl Allowed {
    fn admit(&self, der: &[u8]) -> Checked<()> {
        let is_listed = key_in(der).is_some_and(|key| self.keys.contains(&key));
        is_listed.then_some(()).ok_or(CertificateError::UnknownIssuer.into())
    }
}

/// The methods that rustls asks of both sides alike.
macro_rules! raw_ed25519_keys {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer,
            _: &DigitallySignedStruct,
        ) -> Checked<HandshakeSignatureValid> {
            Err(rustls::PeerIncompatible::Tls12NotOffered.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            key: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Checked<HandshakeSignatureValid> {
            let algorithms = &self.provider.signature_verification_algorithms;
            verify_tls13_signature_with_raw_key(message, &key[..].into(), signature, algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

impl ServerCertVerifier for Allowed {
    fn verify_server_cert(
        &self,
        key: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Checked<ServerCertVerified> {
        self.admit(key).map(|()| ServerCertVerified::assertion())
    }

    raw_ed25519_keys!();
}

impl ClientCertVerifier for Allowed {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        key: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Checked<ClientCertVerified> {
        self.admit(key).map(|()| ClientCertVerified::assertion())
    }

    raw_ed25519_keys!();
}

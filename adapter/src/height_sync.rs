//! A host or the courier of height sync under test.

use k256::ecdsa::SigningKey;
pub use quorate_core::json::height_sync::{Answer, Function, Input, Reply, Seen};
use quorate_core::{
    Driven, Millis,
    bytes::{Bytes, Hash},
    height_sync::{Config, Output, Party, PartyInput, Real, Rules, address},
    json::{height_sync as facade, height_sync::Syncing, *},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Engines;

/// A host or a courier at its start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeConfig {
    /// The session.
    pub config: Config,
    /// A host's secp256k1 secret, or `null` for the courier.
    pub secret: Option<Hash>,
    /// Its clock, in Unix milliseconds.
    #[serde(with = "quorate_core::decimal")]
    #[schemars(schema_with = "quorate_core::decimal::schema")]
    pub now_ms: Millis,
}

/// A courier has no key.
struct Signer(Option<Secret>);

type WithSecret<E> = (Wired<Syncing<Real>, E>, Signer);

impl NodeConfig {
    fn start<E: Engine<Party<Real>>>(self, rules: Rules) -> Result<WithSecret<E>, Error> {
        let secret = self.secret.as_ref().map(Secret::new).transpose()?;
        let address = secret.as_ref().map(Secret::address);
        Ok((
            Syncing::start(facade::setup(self.config, rules)?, address, self.now_ms)?,
            Signer(secret),
        ))
    }
}

/// A host's key. It signs as go-ethereum does: by RFC 6979, with a low s.
#[derive(Clone, Debug)]
pub struct Secret(SigningKey);

impl Secret {
    /// Refuses 0, and numbers past the curve's order.
    pub fn new(secret: &Hash) -> Result<Self, Error> {
        let key = SigningKey::from_slice(&secret.0);
        key.map(Self).map_err(|_| Error("the secret is no secp256k1 key".into()))
    }

    /// The host's address.
    pub fn address(&self) -> String {
        address(self.0.verifying_key().to_sec1_point(true).as_bytes())
    }

    /// r, s and the recovery id.
    pub fn sign(&self, digest: &Hash) -> Bytes {
        let (signature, id) = self.0.sign_prehash_recoverable(&digest.0);
        Bytes([signature.to_bytes().as_slice(), &[id.to_byte()]].concat())
    }
}

/// Calls any [`Function`], the one that takes a secret included.
pub trait Callable {
    /// Fails only on a configuration or a secret that is not valid.
    fn call(self, rules: Rules) -> Result<Answer, Error>;
}

impl Callable for Function {
    fn call(self, rules: Rules) -> Result<Answer, Error> {
        self.call_with(rules, |secret, digest| Ok(Secret::new(secret)?.sign(digest)))
    }
}

pub(crate) const FUNCTIONS: Facade = Facade {
    call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)?),
    ..facade::FACADE
};

pub(crate) fn start<K: Engines>(rules: Value, node: Value, record: Option<&str>) -> Started {
    if node.get("address").is_some() {
        return facade::start::<K::For<_>>(rules, node, record);
    }
    let rules = refuse_record(record).and_then(|()| read_rules(rules))?;
    let (node, secret) = read::<NodeConfig>(node)?.start::<K::For<_>>(rules)?;
    node.serve(secret)
}

impl<E: Engine<Party<Real>>> Surroundings<Syncing<Real>, E> for Signer {
    fn answer(&self, output: &Output) -> Option<PartyInput> {
        let Output::Sign { digest, .. } = output else { return None };
        let signature = self.0.as_ref().map(|secret| secret.sign(digest).0);
        Party::<Real>::answered(output.clone(), signature.as_deref())
    }
}

/// A driver with real keys.
pub struct Node(WithSecret<Virtual<Party<Real>>>);

impl Node {
    /// A host if the configuration has a secret, and else the courier.
    pub fn new(config: NodeConfig, rules: Rules) -> Result<Self, Error> {
        config.start(rules).map(Self)
    }

    /// See [`Wired::apply`].
    pub fn take(&mut self, input: Input) -> Result<Vec<Seen>, Error> {
        let (node, secret) = &mut self.0;
        node.apply(input, secret)
    }
}

//! Height sync from outside.

mod driver;
mod functions;
mod view;

use alloc::{boxed::Box, string::String, vec::Vec};

use k256::ecdsa::SigningKey;
use serde::Deserialize;
use serde_json::Value;

pub use driver::Driver;
pub use functions::{Answer, Function};
pub use view::{Input, NodeConfig, Reply, Seen};

use super::{
    Engine, Engines, Error, Facade, Running, Status, Virtual, read, read_rules, refuse_record,
    signer::Unsigned, write,
};
use crate::{
    Millis,
    bytes::{Bytes, Hash},
    height_sync::{Config, Crypto, Draft, HostInput, Output, Party, Real, Rules, Setup, address},
};

pub(super) const fn facade<K: Engines>() -> Facade {
    Facade {
        protocol: "height-sync",
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)?),
        start: |rules, node, record| {
            refuse_record(record)?;
            let rules = read_rules(rules)?;
            if node.get("address").is_none() {
                return Ok(Box::new(Node::<K::For<Party<Real>>>::on_engine(read(node)?, rules)?));
            }
            let OwnKey { config, address, now_ms } = read(node)?;
            let driver: Driver<_, K::For<Party<Real>>> =
                Driver::on_engine(setup(config, rules)?, Some(&address), now_ms)?;
            Ok(Box::new(SignedByCaller { driver, address, unsigned: Unsigned::new("digest") }))
        },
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

/// A driver with real keys.
pub struct Node<E = Virtual<Party<Real>>> {
    driver: Driver<Real, E>,
    secret: Option<Secret>,
}

impl Node {
    /// A host if the configuration has a secret, and else the courier.
    pub fn new(config: NodeConfig, rules: Rules) -> Result<Self, Error> {
        Self::on_engine(config, rules)
    }
}

impl<E: Engine<Party<Real>>> Node<E> {
    fn on_engine(
        NodeConfig { config, secret, now_ms }: NodeConfig,
        rules: Rules,
    ) -> Result<Self, Error> {
        let secret = secret.as_ref().map(Secret::new).transpose()?;
        let (setup, address) = (setup(config, rules)?, secret.as_ref().map(Secret::address));
        Ok(Self { driver: Driver::on_engine(setup, address.as_deref(), now_ms)?, secret })
    }

    /// See [`Driver::apply`].
    pub fn take(&mut self, input: Input) -> Result<Vec<Seen>, Error> {
        self.driver
            .apply(input, Some(&|digest| self.secret.as_ref().map(|secret| secret.sign(digest))))
    }
}

impl<E: Engine<Party<Real>> + Send> Running for Node<E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        self.take(read(input)?)?.into_iter().map(write).collect()
    }

    fn status(&self) -> Result<Status, Error> {
        Status::of(&self.driver.engine)
    }
}

/// A host whose caller signs for it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnKey {
    config: Config,
    address: String,
    #[serde(with = "crate::decimal")]
    now_ms: Millis,
}

struct SignedByCaller<E> {
    driver: Driver<Real, E>,
    address: String,
    unsigned: Unsigned<Draft>,
}

impl<E: Engine<Party<Real>> + Send> Running for SignedByCaller<E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        let is_valid = |digest: &[u8], signature: &[u8]| {
            let signer = digest.try_into().ok().and_then(|own| Real.recover(&Hash(own), signature));
            signer.as_ref() == Some(&self.address)
        };
        let seen = match self.unsigned.answered(&input, is_valid)? {
            Some(answers) => {
                let signed =
                    |(draft, signature)| HostInput::Signed { draft, signature: Some(signature) };
                let outputs = self.driver.run_host(answers.into_iter().map(signed), None);
                outputs.into_iter().map(Seen::Output).collect()
            }
            None => self.driver.apply(read(input)?, None)?,
        };
        let mut outputs = Vec::new();
        for one in seen {
            match one {
                Seen::Output(Output::Sign { digest, draft }) => self.unsigned.ask(&digest.0, draft),
                other => outputs.push(write(other)?),
            }
        }
        outputs.extend(self.unsigned.announcements());
        Ok(outputs)
    }

    fn status(&self) -> Result<Status, Error> {
        Status::of(&self.driver.engine)
    }
}

fn setup(config: Config, rules: Rules) -> Result<Setup<Real>, Error> {
    Setup::new(config, rules, Real).map_err(Error::new)
}

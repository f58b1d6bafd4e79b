//! Height sync from outside.

mod driver;
mod functions;
mod view;

use alloc::{boxed::Box, vec::Vec};

use k256::ecdsa::SigningKey;
use serde_json::Value;

pub use driver::Driver;
pub use functions::{Answer, Function};
pub use view::{Input, NodeConfig, Reply, Seen};

use super::{
    Engine, Engines, Error, Facade, Running, Status, Virtual, read, read_rules, refuse_record,
    write,
};
use crate::{
    bytes::{Bytes, Hash},
    height_sync::{Party, Real, Rules, Setup, address},
};

pub(super) const fn facade<K: Engines>() -> Facade {
    Facade {
        protocol: "height-sync",
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)?),
        start: |rules, node, record| {
            refuse_record(record)?;
            Ok(Box::new(Node::<K::For<Party<Real>>>::on_engine(read(node)?, read_rules(rules)?)?))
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
    pub fn address(&self) -> alloc::string::String {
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
        self.driver.apply(input, &|digest| self.secret.as_ref().map(|secret| secret.sign(digest)))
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

fn setup(config: crate::height_sync::Config, rules: Rules) -> Result<Setup<Real>, Error> {
    Setup::new(config, rules, Real).map_err(Error::new)
}

//! What is around a node under test: a disk that can fail, and a secret key.

use ed25519_dalek::{Signer, SigningKey};
use quorate_core::{
    Driven, Duty,
    bytes::Hash,
    ed25519::PublicKey,
    json::{signature_session::*, *},
};

/// An engine that can be made to fail.
pub trait Fallible<M: Driven>: Engine<M> {
    /// Fails the running write, if there is one.
    fn fail_write(&mut self) -> Option<M::Input>;
    /// Drops the timers and the running write.
    fn forget(&mut self);
}

impl<M: Driven> Fallible<M> for Virtual<M> {
    fn fail_write(&mut self) -> Option<M::Input> {
        self.host.take_write().and_then(|_| M::persisted(false))
    }

    fn forget(&mut self) {
        self.host.forget();
    }
}

/// A kind of engine.
pub trait Engines {
    /// That of one machine.
    type For<M: Driven<Record: Send, Timer: Send> + Send + 'static>: Fallible<M> + Send + 'static;
}

/// The [`Virtual`] kind.
pub struct VirtualEngines;

impl Engines for VirtualEngines {
    type For<M: Driven<Record: Send, Timer: Send> + Send + 'static> = Virtual<M>;
}

/// What a protocol does on the bench.
pub(crate) trait Tested: Wiring {
    /// Starts the machine again from the engine's record.
    fn restart(&mut self, told: &[MachineInput<Self>], cx: &mut Context<Self>)
    -> Result<(), Error>;

    /// Runs the node until it is idle.
    fn run(node: &mut Wired<Self, impl Fallible<Self::Machine>>, bench: &mut Bench<Self>) {
        node.run(bench);
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Bench<W: Wiring> {
    /// Without one, signing is left to the wiring.
    key: Option<SigningKey>,
    storage: StorageMode,
    verifies: bool,
    /// What the host has told the node, and tells it again after a restart.
    pub(crate) told: Vec<MachineInput<W>>,
}

pub(crate) fn public_key(seed: &Hash) -> PublicKey {
    PublicKey(SigningKey::from_bytes(&seed.0).verifying_key().to_bytes())
}

impl<W: Wiring> Bench<W> {
    pub(crate) fn new(seed: Option<Hash>) -> Self {
        let key = seed.map(|seed| SigningKey::from_bytes(&seed.0));
        Self { key, storage: StorageMode::Work, verifies: true, told: Vec::new() }
    }
}

impl<W: Tested, E: Fallible<W::Machine>> Surroundings<W, E> for Bench<W> {
    fn settle(&mut self, fault: Option<Fault>, node: &mut Wired<W, E>) -> Result<(), Error> {
        let Wired { wiring, cx } = node;
        match fault {
            Some(Fault::Restart { write_lands }) => {
                if write_lands {
                    cx.engine.finish_write();
                }
                cx.engine.forget();
                cx.unsigned = Default::default();
                (self.storage, self.verifies) = (StorageMode::Work, true);
                wiring.restart(&self.told, cx)?;
            }
            Some(Fault::Storage(mode)) => {
                self.storage = mode;
                node.run(self);
            }
            Some(Fault::Verification(mode)) => self.verifies = mode == VerificationMode::Work,
            None => {}
        }
        W::run(node, self);
        Ok(())
    }

    fn finish_write(&self, engine: &mut E) -> Option<MachineInput<W>> {
        match self.storage {
            StorageMode::Work => engine.finish_write(),
            StorageMode::Hold => None,
            StorageMode::Fail => engine.fail_write(),
        }
    }

    fn background(&self, node: &mut Wired<W, E>) -> Option<MachineInput<W>> {
        self.verifies.then(|| node.wiring.background(&mut node.cx))?
    }

    fn answer(&self, output: &MachineOutput<W>) -> Option<MachineInput<W>> {
        let key = self.key.as_ref()?;
        let Duty::Sign(message) = W::Machine::duty(output) else { return None };
        W::Machine::answered(output.clone(), Some(&key.sign(&message).to_bytes()))
    }
}

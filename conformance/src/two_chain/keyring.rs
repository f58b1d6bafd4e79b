//! The signatures that the adversary can give, and the ways in which it forges a quorum of them.

use std::{cell::RefCell, collections::HashMap};

use quorate_core::{
    bytes::{Bytes, Hash},
    two_chain::{Chain, Claim, Name, Qc, Scheme, Statement},
};
use quorate_harness::two_chain::{Keys, name};
use quorate_spec::{Node, NodeSet};

use super::{
    Forge,
    forge::{respell, spoil},
};
use crate::fuzz::arena::Dice;

/// What is wrong with the last of a quorum's signatures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Forgery {
    Missing,
    Spoiled,
    Repeated,
    Stranger,
    /// The signer's own, of the next round.
    OtherRound,
    /// The signer's own, for another chain.
    OtherChain,
    /// Another validator's, under the signer's name.
    Borrowed,
    /// The second form of a secp256k1 signature.
    Respelled,
    /// It is spoiled, and has the name of the node under attack.
    Victims,
    /// The quorum is whole, and a spoiled signature follows.
    Surplus,
}

pub(super) const FORGERIES: [Forgery; 11] = {
    use Forgery::*;
    [
        Missing, Missing, Spoiled, Repeated, Stranger, OtherRound, OtherChain, Borrowed, Respelled,
        Victims, Surplus,
    ]
};

pub(super) struct Keyring {
    pub(super) forge: Forge,
    pub(super) byzantine: NodeSet,
    /// The valid ones that it has made or seen.
    signatures: RefCell<HashMap<(Node, Hash), Bytes>>,
}

/// Tells the valid signatures from the forged without verifying any.
impl Scheme for Keyring {
    fn signature_length(&self) -> usize {
        self.forge.keys.signature_length()
    }

    fn verify(&self, key: &[u8], digest: &Hash, signature: &[u8]) -> bool {
        let node = self.forge.chain.validators.iter().position(|one| one.key.0 == key);
        let signatures = self.signatures.borrow();
        node.and_then(|node| signatures.get(&(node as Node, *digest)))
            .is_some_and(|one| one.0 == signature)
    }
}

impl Keyring {
    pub(super) fn new(forge: Forge, byzantine: NodeSet) -> Self {
        Self { forge, byzantine, signatures: RefCell::default() }
    }

    pub(super) fn learn(&self, signer: Node, digest: Hash, signature: &Bytes) {
        self.signatures.borrow_mut().insert((signer, digest), signature.clone());
    }

    fn can_sign(&self, node: Node, digest: Hash) -> bool {
        self.byzantine.contains(node)
            || node >= self.forge.bounds.nodes
            || self.signatures.borrow().contains_key(&(node, digest))
    }

    /// An honest node's signature is spoiled, unless it has been seen.
    pub(super) fn sign(&self, node: Node, digest: Hash) -> Bytes {
        let sign = || self.forge.keys.sign_digest(node, &digest);
        if self.can_sign(node, digest) {
            return self.signatures.borrow_mut().entry((node, digest)).or_insert_with(sign).clone();
        }
        // In another byte than `spoil` changes, which would mend it.
        let mut forged = sign();
        forged.0[21] ^= 1;
        forged
    }

    /// Just enough signers for a quorum, as far as there are any, each with what it says. `say` is
    /// given a signer's place in the list. With `counts_victim`, the victim is the first.
    pub(super) fn quorum(
        &self,
        (victim, counts_victim): (Node, bool),
        say: impl Fn(usize) -> Statement,
        forgery: Option<Forgery>,
        dice: &mut Dice,
    ) -> Vec<(Name, Statement, Bytes)> {
        let (chain, nodes) = (&*self.forge.chain, self.forge.bounds.nodes);
        let mut order = dice.shuffled(NodeSet::first(nodes));
        let usual = say(0).digest(chain);
        order
            .sort_by_key(|&node| (!(counts_victim && node == victim), !self.can_sign(node, usual)));
        let is_enough =
            |count: &usize| chain.set().is_quorum(order[..*count].iter().map(|node| name(*node)));
        let count = (1..order.len()).find(is_enough).unwrap_or(order.len());
        let entry =
            |node, place| (name(node), say(place), self.sign(node, say(place).digest(chain)));
        let mut entries: Vec<_> = (0..count - 1).map(|place| entry(order[place], place)).collect();
        let (signer, mut last) = (order[count - 1], entry(order[count - 1], count - 1));
        match forgery {
            None => {}
            Some(Forgery::Missing) => return entries,
            Some(Forgery::Spoiled) => spoil(&mut last.2),
            Some(Forgery::Repeated) => last = entries.last().cloned().unwrap_or(last),
            Some(Forgery::Stranger) => last = entry(nodes, count - 1),
            Some(Forgery::OtherRound) => {
                let mut other = last.1;
                let (Statement::Vote { round, .. } | Statement::Timeout { round, .. }) = &mut other;
                *round += 1;
                last.2 = self.sign(signer, other.digest(chain));
            }
            Some(Forgery::OtherChain) => {
                last.2 =
                    self.sign(signer, last.1.digest(&Chain { id: Hash([9; 32]), ..chain.clone() }));
            }
            Some(Forgery::Borrowed) => {
                last.2 = self.sign(order[count.saturating_sub(2)], last.1.digest(chain))
            }
            Some(Forgery::Respelled) if self.signature_length() == 65 => respell(&mut last.2),
            Some(Forgery::Respelled) => last.2.0[63] ^= 0x80,
            Some(Forgery::Victims) => {
                last.0 = name(victim);
                spoil(&mut last.2);
            }
            Some(Forgery::Surplus) => {
                entries.push(last);
                last = entry(order[count % order.len()], count);
                spoil(&mut last.2);
            }
        }
        entries.push(last);
        entries
    }

    pub(super) fn qc(
        &self,
        victim: Node,
        claim: Claim,
        forgery: Option<Forgery>,
        dice: &mut Dice,
    ) -> Qc {
        let Claim { round, block } = claim;
        let votes =
            self.quorum((victim, false), |_| Statement::Vote { round, block }, forgery, dice);
        let mut signatures: Vec<_> = votes.into_iter().map(|(name, _, one)| (name, one)).collect();
        signatures.sort();
        Qc { height: block.height(), block, round, signatures }
    }
}

use alloc::{
    collections::{BTreeMap, BTreeSet},
    string::String,
    sync::Arc,
    vec,
    vec::Vec,
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{
    Block, BlockId, Header, Name, PayloadRoot, Rules, Scheme, Validator, ValidatorSet, Weight,
};
use crate::{
    bytes::{Bytes, Hash},
    reasons::reasons,
};

/// What every node of one chain must agree on. Times are Unix seconds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Chain {
    /// Enters every vote and timeout. Headers name only their parent, so each chain needs its own
    /// first block.
    pub id: Hash,
    /// Keep votes and timeouts apart from everything else that a key signs.
    pub domains: Domains,
    /// The set of this epoch.
    pub validators: Vec<Validator>,
    /// The weight of each validator. Empty for a weight of 1 each.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub weights: BTreeMap<Name, Weight>,
    /// Whether a block may name the next set. If so, hosts must judge that set when they approve
    /// the block, or any leader could name itself.
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    pub changes_set: bool,
    /// The block that closed the epoch before this one. [`after`](Self::after) sets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub epoch: Option<BlockId>,
    /// The leader of round r is entry r mod length. Empty for the validators in their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub schedule: Vec<Name>,
    /// The timestamp of the block that activates these rules, or of the first block.
    pub anchor_time: u32,
    /// That block's round. It must not be 0, which stands for "no QC".
    pub anchor_round: u32,
    /// The length of a round after the anchor.
    pub slot_seconds: u32,
    /// The length of a round before it.
    pub earlier_slot_seconds: u32,
    /// Children of blocks from this time on carry bound TCs: hard fork 18.
    pub binding_time: u32,
    /// How long after its parent a block needs no QC.
    pub unstick_seconds: u32,
    /// Replaces the usual quorum, as a weight. A lower one tolerates fewer Byzantine validators, and at half
    /// the set or less a partition alone can fork the chain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quorum: Option<u32>,
}

/// The strings that begin each signed digest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Domains {
    /// Of a vote.
    pub vote: String,
    /// Of a timeout that does not name a block.
    pub timeout: String,
    /// Of one that does.
    pub bound_timeout: String,
}

reasons! {
    /// Why a configuration makes no chain.
    pub enum ChainError {
        /// there is no validator, or a name or a key appears twice
        BadValidators,
        /// the schedule, or the node itself, names someone who is not a validator
        UnknownName,
        /// the weights must name exactly the validators, and not all be 0
        BadWeights,
        /// the quorum must be from 1 to the number of validators, or to their total weight
        BadQuorum,
        /// the slots, the unstick gap, the anchor's round and the backoff cap must be at least 1
        ZeroParameter,
        /// the three signing domains must differ
        SameDomains,
        /// fewer than a quorum of the validators' keys are keys of the signature scheme
        BadKeys,
        /// the last final block belongs to another epoch: start from the chain that follows the last final block that names a set
        WrongEpoch,
    }
}

impl Chain {
    /// A new chain with rounds of this length from `genesis_time` on, and the leaders in turn.
    pub fn new(id: Hash, validators: Vec<Validator>, genesis_time: u32, slot_seconds: u32) -> Self {
        Self {
            id,
            domains: Domains {
                vote: "quorate/two-chain/vote".into(),
                timeout: "quorate/two-chain/timeout".into(),
                bound_timeout: "quorate/two-chain/bound-timeout".into(),
            },
            anchor_round: 1,
            slot_seconds,
            earlier_slot_seconds: slot_seconds,
            unstick_seconds: slot_seconds.saturating_mul(60),
            ..Self::viz(validators, genesis_time, 0)
        }
    }

    /// A first block, whose root is the start of the chain's id. It has height 1 and no payload,
    /// is taken on trust, and is never reported as final.
    pub fn genesis(&self, scheme: &dyn Scheme) -> Arc<Block> {
        let header = Header {
            previous: BlockId::ZERO,
            timestamp: self.anchor_time,
            producer: self.validators.first().map(|first| first.name).unwrap_or_default(),
            payload_root: PayloadRoot(core::array::from_fn(|index| self.id.0[index])),
            extensions: Vec::new(),
        };
        Arc::new(Block::new(header, Bytes(vec![0; scheme.signature_length()]), Bytes::default()))
    }

    /// VIZ's mainnet parameters, with the given set and activation times.
    pub fn viz(validators: Vec<Validator>, anchor_time: u32, binding_time: u32) -> Self {
        Self {
            id: Hash(Sha256::digest("VIZ").into()),
            domains: Domains {
                vote: "viz-block-vote-v1".into(),
                timeout: "viz-block-timeout-v1".into(),
                bound_timeout: "viz-block-timeout-v2".into(),
            },
            validators,
            weights: BTreeMap::new(),
            changes_set: false,
            epoch: None,
            schedule: Vec::new(),
            anchor_time,
            anchor_round: anchor_time / 3,
            slot_seconds: 1,
            earlier_slot_seconds: 3,
            binding_time,
            unstick_seconds: 60,
            quorum: None,
        }
    }

    /// Checks the configuration. Everything else here assumes that it passed.
    pub fn check(&self) -> Result<(), ChainError> {
        self.set().check()?;
        let names: BTreeSet<_> = self.set().names().collect();
        let Domains { vote, timeout, bound_timeout } = &self.domains;
        let parameters =
            [self.slot_seconds, self.earlier_slot_seconds, self.unstick_seconds, self.anchor_round];
        let faults = [
            (self.schedule.iter().any(|name| !names.contains(name)), ChainError::UnknownName),
            (parameters.contains(&0), ChainError::ZeroParameter),
            (
                vote == timeout || vote == bound_timeout || timeout == bound_timeout,
                ChainError::SameDomains,
            ),
        ];
        faults.into_iter().find(|(present, _)| *present).map_or(Ok(()), |(_, fault)| Err(fault))
    }

    /// The validators with their weights. Every quorum is counted on this.
    pub fn set(&self) -> ValidatorSet<'_> {
        ValidatorSet::new(&self.validators, &self.weights, self.quorum)
    }

    /// The fewest signatures that a certificate can have. With equal weights, any so many will do.
    pub fn quorum(&self) -> usize {
        self.set().fewest()
    }

    /// TC-1.
    pub fn round_of(&self, time: u32) -> u32 {
        match time.checked_sub(self.anchor_time) {
            Some(since) => self.anchor_round.saturating_add(since / self.slot_seconds),
            None => self
                .anchor_round
                .saturating_sub((self.anchor_time - time) / self.earlier_slot_seconds),
        }
    }

    /// When a round at or after the anchor's begins.
    pub fn start_of(&self, round: u32) -> u32 {
        let rounds = round.saturating_sub(self.anchor_round);
        self.anchor_time.saturating_add(rounds.saturating_mul(self.slot_seconds))
    }

    /// TC-1.
    pub fn leader(&self, round: u32) -> Name {
        match self.schedule.len() {
            0 => self.validators[round as usize % self.validators.len()].name,
            length => self.schedule[round as usize % length],
        }
    }

    /// The key of that validator.
    pub fn key(&self, name: Name) -> Option<&Bytes> {
        self.validators.iter().find(|validator| validator.name == name).map(|one| &one.key)
    }

    /// Whether the child of a block with this timestamp carries a bound TC (TC-8).
    pub fn binds(&self, rules: Rules, parent_time: u32) -> bool {
        !rules.unbound_timeouts && parent_time >= self.binding_time
    }

    /// TC-9, `MayUnstick`.
    pub(super) fn is_stuck(&self, rules: Rules, parent_time: u32, time: u32) -> bool {
        !rules.no_unstick && time.saturating_sub(parent_time) >= self.unstick_seconds
    }
}

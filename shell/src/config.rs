//! What a node is configured with.

use std::{
    collections::BTreeSet,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
};

use quorate_core::{
    Millis, RuleSet,
    bytes::Hash,
    ed25519::{Dalek, KeyQuality, PublicKey, Verifier},
    fast_sync, height_sync, signature_session,
    spine::{self, sha3},
    two_chain,
};
use serde::{Deserialize, Serialize};

use crate::Error;

const MAX_MEMBERS: usize = 256;

/// One node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Its key file.
    pub key: PathBuf,
    /// Its store, which is made at the first start.
    pub store: PathBuf,
    /// A folder in which each run records its inputs and outputs.
    pub log: Option<PathBuf>,
    /// If not loopback, at the port of its own address among the members.
    pub listen: Option<SocketAddr>,
    /// For `two-chain`: the rule set that this node runs, if not the network's. So a network can
    /// upgrade one node at a time.
    pub rules: Option<String>,
    /// What all nodes have in common.
    pub network: Network,
    /// For tests.
    #[serde(default)]
    pub faults: Faults,
}

/// What all nodes of a network agree on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    /// What they run.
    pub protocol: Protocol,
    /// The name of a rule set.
    #[serde(default = "hardened")]
    pub rules: String,
    /// Keeps it apart from other networks.
    pub name: String,
    /// When it begins, in Unix seconds.
    pub start: u32,
    /// For `two-chain`: the application may name a new set of members in a block.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changes_set: bool,
    /// In the same order everywhere.
    pub members: Vec<Member>,
}

/// A protocol that runs as a network. `two-chain` includes its timeouts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Protocol {
    SignatureSession,
    TwoChain,
    HeightSync,
    Spine,
    FastSync,
}

/// A node that may connect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    /// See [`Secrets::key`](crate::Secrets::key).
    pub key: PublicKey,
    /// `HOST:PORT`, where the others reach it.
    pub address: String,
    /// See [`Secrets::origin`](crate::Secrets::origin). Only height sync's hosts need one.
    pub origin: Option<String>,
    /// It signs nothing: an observer, height sync's courier, or fast sync's joiner. With
    /// `changes_set`, it is only left out of the first set.
    #[serde(default)]
    pub observer: bool,
    /// For `two-chain`: its weight in the first set, if not 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<two_chain::Weight>,
}

/// Faults that `quorate node` inflicts on itself, with [`stand_ins`](crate::stand_ins).
/// [`run`](crate::run) does not read them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Faults {
    /// The share of its messages that it drops.
    pub loss_percent: u8,
    /// The longest that it delays one.
    pub delay_ms: u16,
    /// Decides which, and how long.
    pub seed: u32,
    /// For [`stand_ins::Settings`](crate::stand_ins::Settings).
    pub tempt: bool,
}

fn hardened() -> String {
    "hardened".into()
}

impl Member {
    fn port(&self) -> Option<u16> {
        let (host, port) = self.address.rsplit_once(':')?;
        port.parse().ok().filter(|port| *port != 0 && !host.is_empty())
    }
}

impl Config {
    /// Refuses a network or rules that make no node. The message names the field.
    pub fn check(&self) -> Result<(), Error> {
        self.network.check()?;
        match &self.rules {
            None => Ok(()),
            Some(_) if self.network.protocol != Protocol::TwoChain => Err(Error(
                "rules: only a node of `two-chain` can run other rules than its network".into(),
            )),
            Some(name) => (two_chain::Rules::require_preset(name).map(drop))
                .map_err(|cause| Error(format!("rules: {cause}"))),
        }
    }

    pub(crate) fn listen_address(&self, me: usize) -> SocketAddr {
        let port = self.network.members[me].port().unwrap_or_default();
        self.listen.unwrap_or((Ipv4Addr::LOCALHOST, port).into())
    }
}

impl Network {
    /// A hash of everything but the addresses, which may change.
    pub fn id(&self) -> Hash {
        let Self { protocol, rules, name, start, changes_set, members } = self;
        let origin =
            |member: &Member| member.origin.clone().filter(|_| *protocol == Protocol::HeightSync);
        let listed: Vec<_> =
            members.iter().map(|one| (one.key, origin(one), one.observer)).collect();
        let fixed = serde_json::json!([protocol, rules, name, start, listed]).to_string();
        let weights = self.weights();
        let stake = (*changes_set || !weights.is_empty())
            .then(|| serde_json::json!([changes_set, weights]).to_string());
        sha3([fixed.as_bytes(), stake.unwrap_or_default().as_bytes()])
    }

    /// Those of the [`signers`](Self::signers), or none if each is 1.
    pub(crate) fn weights(&self) -> Vec<two_chain::Weight> {
        let one = two_chain::Weight(1);
        let weights: Vec<_> = self.signers().map(|(_, own)| own.weight.unwrap_or(one)).collect();
        if weights.iter().all(|weight| *weight == one) { Vec::new() } else { weights }
    }

    /// Refuses rules or members that make no network. The message names the field.
    pub fn check(&self) -> Result<(), Error> {
        match self.protocol {
            Protocol::SignatureSession => self.rule_set::<signature_session::Rules>().map(drop),
            Protocol::TwoChain => self.rule_set::<two_chain::Rules>().map(drop),
            Protocol::HeightSync => self.rule_set::<height_sync::Rules>().map(drop),
            Protocol::Spine => self.rule_set::<spine::Rules>().map(drop),
            Protocol::FastSync => self.rule_set::<fast_sync::Rules>().map(drop),
        }?;
        if self.changes_set && self.protocol != Protocol::TwoChain {
            return Err(Error("network.changes_set: only `two-chain` can change its set".into()));
        }
        let (mut seen, mut origins) = (BTreeSet::new(), BTreeSet::new());
        for (index, member) in self.members.iter().enumerate().take(MAX_MEMBERS) {
            let needs_origin = self.protocol == Protocol::HeightSync && !member.observer;
            let (field, fault) = if Dalek.key_quality(&member.key) != KeyQuality::Sound {
                ("key", "not an Ed25519 public key")
            } else if !seen.insert(member.key) {
                ("key", "it is listed twice")
            } else if member.port().is_none() {
                ("address", "expected HOST:PORT")
            } else if needs_origin && member.origin.is_none() {
                ("origin", "a host of height sync needs one")
            } else if member.origin.as_ref().is_some_and(|origin| bech32::decode(origin).is_err()) {
                ("origin", "not an address that `quorate keygen` printed")
            } else if member.origin.as_ref().is_some_and(|origin| !origins.insert(origin)) {
                ("origin", "it is listed twice")
            } else if member.observer && self.protocol == Protocol::SignatureSession {
                ("observer", "signature sessions have none")
            } else if member.weight.is_some()
                && (member.observer || self.protocol != Protocol::TwoChain)
            {
                ("weight", "only a validator of `two-chain` has one")
            } else {
                continue;
            };
            return Err(Error(format!("network.members[{index}].{field}: {fault}")));
        }
        let observers = self.members.len() - self.signers().count();
        let fault = if self.members.len() > MAX_MEMBERS {
            format!("the limit is {MAX_MEMBERS} members")
        } else if observers == self.members.len() {
            "there must be a member that is no observer".into()
        } else if self.signers().all(|(_, own)| own.weight == Some(two_chain::Weight(0))) {
            "the weights cannot all be 0".into()
        } else if self.protocol == Protocol::HeightSync && observers != 1 {
            "height sync has exactly one observer, its courier".into()
        } else {
            return Ok(());
        };
        Err(Error(format!("network.members: {fault}")))
    }

    /// The members that are no observers, each with its index.
    pub fn signers(&self) -> impl Iterator<Item = (usize, &Member)> {
        self.members.iter().enumerate().filter(|(_, member)| !member.observer)
    }

    /// The index of the member with this key.
    pub fn index_of(&self, key: &PublicKey) -> Option<usize> {
        self.members.iter().position(|member| member.key == *key)
    }

    pub(crate) fn start_ms(&self) -> Millis {
        Millis::from(self.start) * 1_000
    }

    pub(crate) fn rule_set<R: RuleSet>(&self) -> Result<R, Error> {
        R::require_preset(&self.rules).map_err(|cause| Error(format!("network.rules: {cause}")))
    }
}

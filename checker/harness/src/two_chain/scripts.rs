//! Runs of whole nodes that are written out by hand, each for one suspected fault.

use quorate_core::two_chain::Rules;
use quorate_spec::{Node, NodeSet, two_chain::property::AGREEMENT};

use super::{Bounds, Cluster, Faults, Forged, Keys, Label, Plan, Ploy, Roles, Testnet};

#[derive(Clone, Debug)]
pub struct Script {
    pub bounds: Bounds,
    pub roles: Roles,
    /// From round 1 on.
    pub plans: Vec<Plan>,
}

pub fn set(nodes: &[Node]) -> NodeSet {
    nodes.iter().copied().collect()
}

impl Script {
    /// With VIZ's unstick gap.
    pub fn new(nodes: u8, byzantine: &[Node], crashed: &[Node]) -> Self {
        let bounds = Bounds {
            nodes,
            byzantine: byzantine.len() as u8,
            crashed: crashed.len() as u8,
            unstick_gap: 60,
            ..Bounds::default()
        };
        Self {
            bounds,
            roles: Roles { byzantine: set(byzantine), crashed: set(crashed), ..Roles::default() },
            plans: Vec::new(),
        }
    }

    pub fn testnet<K: Keys>(&self, keys: K, rules: Rules) -> Testnet<K> {
        Testnet::new(keys, self.bounds.clone(), rules, self.roles)
    }

    pub fn play<K: Keys>(&self, keys: K, rules: Rules) -> Cluster<K> {
        let mut cluster = Cluster::new(self.testnet(keys, rules), false);
        self.plans.iter().for_each(|plan| _ = cluster.play(plan));
        cluster
    }

    /// The same plan for each round up to this one.
    pub fn until(mut self, round: usize, faults: Faults, byzantine: Ploy) -> Self {
        self.plans.resize(round, Plan { faults, byzantine, ..Plan::default() });
        self
    }

    /// Calm rounds in which the Byzantine nodes vote like anyone else.
    pub fn smooth(self, round: usize) -> Self {
        let votes_to = self.bounds.everyone();
        self.until(round, Faults::default(), Ploy { votes_to, ..Ploy::default() })
    }

    /// Rounds with these faults, in which the Byzantine nodes are silent.
    pub fn faulty(self, round: usize, faults: Faults) -> Self {
        self.until(round, faults, Ploy::default())
    }

    /// The next round, in which a Byzantine leader sends these blocks.
    pub fn forging(self, faults: Faults, forged: &[Forged]) -> Self {
        let round = self.plans.len() + 1;
        self.until(round, faults, Ploy { forged: forged.into(), ..Ploy::default() })
    }

    /// Only blocks get through.
    fn unheard(&self) -> Faults {
        let all = self.bounds.everyone();
        Faults { miss_votes: all, miss_qcs: all, miss_timeouts: all, ..Faults::default() }
    }

    fn unheard_until(self, round: usize) -> Self {
        let faults = self.unheard();
        self.faulty(round, faults)
    }
}

/// A block with its parent's QC, and with the Byzantine votes, for everyone.
pub fn on(round: u32, parent: u32, tc: Option<u32>) -> Forged {
    let (parent, all) = (Label::first(parent), NodeSet::first(NodeSet::CAPACITY));
    Forged { round, parent, qc: Some(parent), tc, to: all, votes_to: all }
}

fn idle(nodes: &[Node]) -> Faults {
    Faults { idle: set(nodes), ..Faults::default() }
}

/// Four validators, of which the one that leads rounds 4, 8 and so on is Byzantine.
fn four() -> Script {
    Script::new(4, &[0], &[])
}

/// How a script shows its fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Breaks(&'static str),
    /// Nothing is final for longer than full pace may take.
    Stalls,
    /// No block of this round or a later one is final at every honest node.
    NothingFinalFrom(u32),
}

impl Sign {
    pub fn shows(self, cluster: &Cluster<impl Keys>) -> bool {
        match self {
            Self::Breaks(property) => cluster.explain(property).is_some(),
            Self::Stalls => cluster.calm_rounds() >= cluster.testnet().full_pace_deadline(),
            Self::NothingFinalFrom(round) => !cluster.is_final_after(round - 1),
        }
    }
}

/// Each by the id of its finding.
pub fn all() -> Vec<(&'static str, Script, Sign)> {
    let (conflict, stall) = (Sign::Breaks(AGREEMENT), Sign::Stalls);
    vec![
        ("stale-tc", stale_tc(), conflict),
        ("late-qc-twin", late_qc_twin(), conflict),
        ("unstick", unstick(), conflict),
        ("unstick-honest", unstick_honest(), conflict),
        ("forgetful-restart", forgetful_restart(), conflict),
        ("one-down", Script::new(4, &[], &[0]).smooth(30), stall),
        (
            "six-down",
            Script::new(21, &[], &[0, 4, 7, 11, 14, 18]).smooth(30),
            Sign::NothingFinalFrom(1),
        ),
        ("relayed-twin", relayed_twin(), stall),
        ("sibling-pile", sibling_pile(), Sign::NothingFinalFrom(1)),
        ("split-claims", split_claims(), Sign::NothingFinalFrom(9)),
        ("stubborn-head", stubborn_head(), Sign::NothingFinalFrom(9)),
        ("missing-block", missing_block(), stall),
        ("early-leader", early_leader(), stall),
    ]
}

/// b2 is final, and then the Byzantine leader reuses the TC for round 1 to build beside it.
fn stale_tc() -> Script {
    let script = four().faulty(1, idle(&[1])).smooth(2).unheard_until(3);
    let faults = script.unheard();
    script.forging(faults, &[on(4, 0, Some(1))]).smooth(12)
}

/// b4 makes b3 final. Its twin has a late QC, and B switches to that one, so its claims fall.
fn late_qc_twin() -> Script {
    let direct = Forged { to: set(&[1, 2]), votes_to: NodeSet::EMPTY, ..on(4, 3, None) };
    let late =
        Forged { qc: Some(Label::first(2)), to: set(&[1, 3]), votes_to: set(&[1]), ..direct };
    let script = four().smooth(2).unheard_until(3);
    let faults = Faults { miss_votes: NodeSet::EMPTY, mute_votes: set(&[2]), ..script.unheard() };
    script
        .forging(faults, &[direct, late])
        .unheard_until(7)
        .forging(Faults::default(), &[on(8, 2, Some(6))])
        .smooth(12)
}

/// b3 makes b2 final, unseen. After a minute an unstick block makes everyone claim no QC.
fn unstick() -> Script {
    four().smooth(2).unheard_until(67).forging(Faults::default(), &[on(68, 1, Some(66))]).smooth(72)
}

/// The same with no faulty node: E has missed b2 and b3, and builds beside them in good faith.
fn unstick_honest() -> Script {
    let script = Script::new(7, &[], &[]).smooth(1);
    let (apart, unheard) = (set(&[4]), script.unheard());
    script
        .faulty(2, Faults { apart, ..Faults::default() })
        .faulty(64, Faults { apart, ..unheard })
        .faulty(66, Faults { miss_votes: NodeSet::first(7), ..Faults::default() })
        .smooth(72)
}

/// b4 makes b3 final, unseen. B restarts, and its claims fall.
fn forgetful_restart() -> Script {
    let script = four().smooth(2).unheard_until(3);
    let unheard = script.unheard();
    let hidden = Forged { to: set(&[1, 2]), votes_to: NodeSet::EMPTY, ..on(4, 3, None) };
    (script
        .forging(unheard.clone(), &[hidden])
        .faulty(5, Faults { restart: set(&[1]), miss_blocks: set(&[3]), ..unheard }))
    .unheard_until(7)
    .forging(Faults::default(), &[on(8, 2, Some(6))])
    .smooth(12)
}

/// A relay gives two nodes each block with its signature respelled, and so with another id.
fn relayed_twin() -> Script {
    (1..=30).fold(Script::new(4, &[], &[]), |script, round: u8| {
        let respell_to = set(&[(round + 1) % 4, (round + 2) % 4]);
        script.until(round.into(), Faults::default(), Ploy { respell_to, ..Ploy::default() })
    })
}

/// One TC exists, and from then on votes take just over a round.
fn sibling_pile() -> Script {
    Script::new(4, &[], &[])
        .faulty(2, idle(&[1, 2]))
        .faulty(30, Faults { slow_votes: true, ..Faults::default() })
}

/// D alone holds the QC of b3 and builds nothing. The others follow a sibling.
fn split_claims() -> Script {
    let (script, private) = (four().smooth(2), Ploy { votes_to: set(&[3]), ..Ploy::default() });
    let unheard = Faults { idle: set(&[1, 2, 3]), ..script.unheard() };
    let sibling = Forged { to: set(&[1, 2]), votes_to: NodeSet::EMPTY, ..on(8, 2, Some(6)) };
    (script
        .until(3, Faults { miss_votes: set(&[1, 2]), ..Faults::default() }, private)
        .faulty(7, unheard.clone()))
    .forging(unheard, &[sibling])
    .faulty(40, idle(&[3]))
}

/// Everyone follows b8, too late to vote for it. Then repeated votes certify b3, on another branch.
fn stubborn_head() -> Script {
    let script = four().smooth(1).unheard_until(7);
    let (unheard, all) = (script.unheard(), script.bounds.everyone());
    let shown = Ploy { show_blocks: vec![(Label::first(8), all)], ..Ploy::default() };
    let withheld = Forged { to: NodeSet::EMPTY, votes_to: NodeSet::EMPTY, ..on(8, 1, Some(6)) };
    script.forging(unheard.clone(), &[withheld]).until(9, unheard, shown).smooth(40)
}

fn missing_block() -> Script {
    Script::new(7, &[], &[])
        .faulty(4, Faults { miss_blocks: set(&[6]), ..Faults::default() })
        .smooth(50)
}

/// Just after each round that follows its own, the Byzantine leader sends its next block.
fn early_leader() -> Script {
    (0..8).fold(four(), |script, lap| {
        let forged =
            vec![Forged { votes_to: NodeSet::EMPTY, ..on(4 * lap + 4, 4 * lap + 1, None) }];
        let ploy = Ploy { forged, votes_to: script.bounds.everyone(), ..Ploy::default() };
        script.until(4 * lap as usize + 1, Faults::default(), ploy).smooth(4 * lap as usize + 4)
    })
}

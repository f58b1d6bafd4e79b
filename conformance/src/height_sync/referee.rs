//! Judges the tips that a host signs, and the heights that a host or the courier confirms.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use quorate_adapter::height_sync::{Input, NodeConfig, Secret};
use quorate_core::{
    Millis,
    height_sync::{BlockRef, ConfirmBy, Real, Request, Rules, Section, Setup},
};
use quorate_spec::height_sync::guards as spec;
use serde::Deserialize;

use crate::referee::{Check, Guard, Judges, Moment, Tally, guards};

guards! {
    QUORUM = "quorum", "HS-25", "fewer than a quorum of hosts have voted for that height or above";
    SIGNED = "signed", "HS-14", "that takes a vote that its originator has not signed";
    ROSTER = "roster", "HS-14", "that takes the vote of someone who is no host";
    TRUE_VOTES = "true_votes", "HS-25", "that takes votes that neither its oracle nor each other bear out";
    FRESH = "fresh", "HS-25", "that takes a vote that is too old, or dated too far ahead";
    PROOF = "proof", "HS-15", "that takes a light block that proves nothing, or does not count";
    TRUE_HASH = "true_hash", "HS-25", "no quorum, proof or oracle has named that hash";
    OWN_TIP = "own_tip", "HS-19", "its oracle has not given it that block";
    OWN_TIME = "own_time", "HS-19", "it has dated the section ahead of its clock";
}

/// The guards of a confirmation, each of which a faulty node may leave out.
const WAIVABLE: [Guard; 6] = [QUORUM, SIGNED, ROSTER, TRUE_VOTES, FRESH, PROOF];

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Output {
    Respond {
        section: Option<Section>,
    },
    Request {
        slot: usize,
        section: Option<Section>,
    },
    Confirmation {
        state: String,
    },
    ConfirmedBlock {
        block: Option<BlockRef>,
    },
    #[serde(other)]
    Other,
}

struct Vote {
    voter: String,
    block: BlockRef,
    time: i64,
    is_signed: bool,
    /// It was dated too far ahead when it came.
    was_early: bool,
}

pub(crate) struct Judge {
    setup: Setup,
    /// `None` for the courier.
    address: Option<String>,
    now: Millis,
    /// All that it has been shown, though it may keep only one for each host.
    votes: Vec<Vote>,
    oracle: HashSet<BlockRef>,
    /// The blocks whose hashes a quorum or a proof has named.
    named: HashSet<BlockRef>,
    /// The greatest height that it could have confirmed.
    lawful: u64,
    /// The same, if it left out each of [`WAIVABLE`].
    waiving: [u64; WAIVABLE.len()],
}

impl Judges for Judge {
    type Rules = Rules;
    type Node = NodeConfig;
    type Input = Input;
    type Output = Output;

    fn new(
        rules: Rules,
        NodeConfig { config, secret, now_ms }: NodeConfig,
    ) -> Result<Self, String> {
        let setup = Setup::new(config, rules, Real).map_err(|cause| cause.to_string())?;
        let secret =
            secret.as_ref().map(Secret::new).transpose().map_err(|cause| cause.to_string())?;
        let (address, (votes, oracle, named, lawful, waiving)) =
            (secret.map(|one| one.address()), Default::default());
        Ok(Self { setup, address, now: now_ms, votes, oracle, named, lawful, waiving })
    }

    fn guards(&self) -> Vec<Guard> {
        let is_ruled = |guard: &Guard| match *guard {
            FRESH => self.setup.rules().strict_time,
            OWN_TIP | OWN_TIME => self.address.is_some(),
            _ => true,
        };
        ALL.iter().copied().filter(is_ruled).collect()
    }

    fn judge(&mut self, _: Moment, input: Input, outputs: Vec<Output>, tally: &mut Tally) {
        match &input {
            Input::Advance { ms } => self.now = self.now.saturating_add((*ms).into()),
            Input::Oracle { blocks } => {
                for block in blocks {
                    let named = BlockRef { height: block.height, hash: block.hash.clone() };
                    block.light_block.iter().for_each(|proof| self.learn_proof(&named, &proof.0));
                    self.oracle.insert(named);
                }
            }
            Input::Request(Request { section: Some(section), .. })
            | Input::Response { section: Some(section), .. }
            | Input::Seeded { section, .. } => _ = self.learn(section),
            _ => {}
        }
        for output in &outputs {
            if let Output::Respond { section: Some(section) } = output {
                self.judge_tip(section, tally);
            }
        }
        self.lawful = self.lawful.max(self.reach(None));
        for (place, guard) in WAIVABLE.into_iter().enumerate() {
            self.waiving[place] = self.waiving[place].max(self.reach(Some(guard)));
        }
        for output in outputs {
            match (output, &input) {
                (Output::Confirmation { state }, Input::Confirmation { height })
                    if state == "confirmed" =>
                {
                    tally.did(&self.checks(*height), format!("confirms height {height}"));
                    tally.completions += u64::from(*height == self.lawful);
                }
                (Output::Confirmation { .. }, Input::Confirmation { height }) => {
                    tally.declined(&self.checks(*height))
                }
                (Output::ConfirmedBlock { block: Some(block) }, _) => {
                    let is_named = !self.setup.rules().one_hash
                        || self.oracle.contains(&block)
                        || self.named.contains(&block);
                    let checks = [self.checks(block.height), vec![(TRUE_HASH, is_named)]].concat();
                    tally.did(
                        &checks,
                        format!(
                            "confirms block {:.14} of height {}",
                            block.hash.to_string(),
                            block.height
                        ),
                    );
                }
                _ => {}
            }
        }
    }
}

impl Judge {
    fn learn_proof(&mut self, block: &BlockRef, proof: &[u8]) {
        let counts = self.setup.config().confirm_by != ConfirmBy::Quorum;
        if counts && self.setup.prove(self.now, proof, block.height, Some(&block.hash.0)).is_ok() {
            self.lawful = self.lawful.max(block.height);
            self.named.insert(block.clone());
        }
        let [.., waiving_proof] = &mut self.waiving;
        *waiving_proof = block.height.max(*waiving_proof);
    }

    fn learn(&mut self, section: &Section) -> Option<&Vote> {
        let block = section.block().filter(|_| section.is_anchor() || section.is_strong())?;
        if section.is_strong() {
            self.learn_proof(&block, &section.light_block.0);
        }
        // HS-14: a carried section was signed as a response, with its two times equal.
        let as_signed = |sent_ms| Section { response: true, sent_ms, ..section.clone() };
        let verifies = |sent_ms| self.setup.binding().verifies(&Real, &as_signed(sent_ms));
        let is_signed =
            verifies(section.origin_ms) || section.response && verifies(section.sent_ms);
        let latest = self.now.saturating_add(2 * u64::from(self.setup.config().max_skew_ms));
        let (voter, time) = (section.named()?.to_owned(), section.origin_ms);
        Some(self.votes.push_mut(Vote {
            voter,
            block,
            time,
            is_signed,
            was_early: i128::from(time) > latest.into(),
        }))
    }

    fn judge_tip(&mut self, section: &Section, tally: &mut Tally) {
        let own = self.address.clone();
        let is_own = |vote: &&Vote| vote.is_signed && Some(&vote.voter) == own.as_ref();
        let Some(block) = self.learn(section).filter(is_own).map(|vote| vote.block.clone()) else {
            return;
        };
        let checks = [
            (OWN_TIP, self.oracle.contains(&block)),
            (OWN_TIME, i128::from(section.origin_ms) <= self.now.into()),
        ];
        tally.did(&checks, format!("signs height {} as its tip", block.height));
    }

    /// The greatest height that the votes confirm now, if that guard is left out.
    fn reach(&mut self, waived: Option<Guard>) -> u64 {
        let (config, rules, is_host) =
            (self.setup.config(), self.setup.rules(), self.address.is_some());
        let (heeds, is_matching) =
            (|guard| waived != Some(guard), is_host && spec::matches_votes(rules));
        let counts = |vote: &&Vote| {
            let is_fresh = !vote.was_early
                && i128::from(self.now) - i128::from(vote.time) <= config.freshness_ms.into();
            let demands = [
                (SIGNED, vote.is_signed || is_host && !rules.signed_votes),
                (ROSTER, config.slots.contains(&vote.voter)),
                (TRUE_VOTES, !is_matching || self.oracle.contains(&vote.block)),
                (FRESH, is_fresh || !rules.strict_time),
            ];
            config.confirm_by != ConfirmBy::Strong
                && demands.into_iter().all(|(guard, holds)| holds || !heeds(guard))
        };
        let hosts = config.slots.iter().collect::<BTreeSet<_>>().len();
        let quorum = config.quorum.map_or(spec::quorum(hosts), |own| own as usize)
            - usize::from(!heeds(QUORUM));
        let mut voters = BTreeMap::<_, BTreeSet<_>>::new();
        self.votes
            .iter()
            .filter(counts)
            .for_each(|vote| _ = voters.entry(&vote.block).or_default().insert(&vote.voter));
        let (is_by_block, mut so_far) =
            (rules.one_hash && !is_matching && heeds(TRUE_VOTES), BTreeSet::new());
        let confirmed = voters.into_iter().rev().filter(|(_, own)| {
            so_far.extend(own.iter().copied());
            (if is_by_block { own.len() } else { so_far.len() }) >= quorum
        });
        let confirmed: Vec<_> = confirmed.map(|(block, _)| block.clone()).collect();
        let highest = confirmed.first().map_or(0, |block| block.height);
        self.named.extend(confirmed.into_iter().filter(|_| waived.is_none()));
        highest
    }

    /// Where a height is beyond reach, the guard that stands in the way is the last whose absence would explain it.
    fn checks(&self, height: u64) -> Vec<Check> {
        let mut culprits =
            WAIVABLE.into_iter().zip(self.waiving).filter(|(_, reach)| height <= *reach);
        match culprits.next_back() {
            _ if (1..=self.lawful).contains(&height) => WAIVABLE.map(|guard| (guard, true)).into(),
            Some((guard, _)) => vec![(guard, false)],
            // More than one guard stands in the way.
            None => vec![(QUORUM, false); 2],
        }
    }
}

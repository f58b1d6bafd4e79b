//! Every block that can be put together for one round, valid or not, held against real acceptance.

use std::sync::Arc;

use quorate_core::two_chain::{Ballot, Block, Extension, Name, Qc, Tc, accept};
use quorate_spec::two_chain::property::REFINEMENT;
use serde::{Deserialize, Serialize};

use crate::{
    SymbolicKeys,
    two_chain::{
        Label, Pool, Testnet,
        monitor::{Monitor, is_valid},
    },
};

/// Names a block by what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    pub round: u32,
    /// A certified block.
    pub on: Label,
    /// Whether an uncertified child of that block, in the round after it, lies between.
    pub through_child: bool,
    pub qc: Option<Label>,
    pub tc: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub quiet: bool,
    /// Tells apart two blocks that hold the same.
    pub twin: bool,
}

#[derive(Debug)]
pub(super) struct Candidate {
    pub(super) proposal: Proposal,
    pub(super) block: Arc<Block>,
    pub(super) parent: Arc<Block>,
    pub(super) ballot: Ballot,
}

/// What real acceptance makes of one round's blocks.
#[derive(Debug)]
pub(super) struct Acceptance {
    pub(super) accepted: Vec<Candidate>,
    /// Whether it has rejected a block for its shape, and not just for a signature.
    pub(super) has_rejected: bool,
    /// Wherever it disagrees with the spec, that is a breach.
    pub(super) monitor: Monitor,
}

pub(super) fn judge(testnet: &Testnet<SymbolicKeys>, pool: &Pool, round: u32) -> Acceptance {
    let certified: Vec<_> =
        pool.newest().filter(|known| known.certified && known.label.round < round).collect();
    let qcs: Vec<_> =
        certified.iter().map(|known| (known.label, pool.qc(testnet, known.label))).collect();
    let (mut accepted, mut has_rejected, mut monitor) = (Vec::new(), false, Monitor::default());
    for (base, (_, base_qc)) in certified.iter().zip(&qcs) {
        let child = testnet.block(
            base.label.round + 1,
            base.block.id(),
            base_qc.iter().cloned().map(Extension::Qc).collect(),
            9,
        );
        let parents = [(false, &base.block), (true, &child)]
            .into_iter()
            .filter(|(_, parent)| testnet.round_of(parent) < round);
        for ((through_child, parent), carried) in parents
            .flat_map(|parent| qcs.iter().map(Some).chain([None]).map(move |qc| (parent, qc)))
        {
            let (label, qc) =
                (carried.map(|(label, _)| *label), carried.and_then(|(_, qc)| qc.as_ref()));
            // The TC that suits the QC if there is one, and else one that does not.
            let tc = |round| {
                qc.and_then(|qc| pool.usable_tc(testnet, round, qc.claim()))
                    .or_else(|| pool.tc(testnet, round, |_| true))
            };
            // A newer TC allows all that an older one does, so only the newest valid one goes on.
            let mut superseded = false;
            let marks: &[_] = if testnet.rules.quiet_child { &[false, true] } else { &[false] };
            let tcs = (1..round).rev().filter_map(tc).map(Some).chain([None]);
            for (tc, quiet) in
                tcs.flat_map(|tc| marks.iter().map(move |&quiet| (tc.clone(), quiet)))
            {
                let proposal = Proposal {
                    round,
                    on: base.label,
                    through_child,
                    qc: label,
                    tc: tc.as_ref().map(|tc| testnet.relative(tc.round)),
                    quiet,
                    twin: false,
                };
                let build = |qc: Option<Qc>, tc: Option<Tc>, twin: bool| {
                    let parts = [
                        qc.map(Extension::Qc),
                        tc.map(Extension::Tc),
                        quiet.then_some(Extension::Quiet),
                    ];
                    testnet.block(
                        round,
                        parent.id(),
                        parts.into_iter().flatten().collect(),
                        twin.into(),
                    )
                };
                for twin in [false, true] {
                    let block = build(qc.cloned(), tc.clone(), twin);
                    let verdict = accept(&testnet.judge(), &block, parent);
                    monitor.require(
                        verdict.is_ok() == is_valid(&testnet.judge(), &block, parent),
                        REFINEMENT,
                        "TC-10",
                        "accepts or rejects a block against the rules",
                    );
                    has_rejected |= verdict.is_err();
                    // In the very next round, an unmarked child does as much and asks less.
                    let is_needless =
                        quiet && base.label.round + 1 == round || tc.is_some() && superseded;
                    let Some(ballot) = verdict.ok().filter(|_| !is_needless) else {
                        break;
                    };
                    superseded |= twin;
                    let ancestors = pool.ancestry(base.block.id()).map(|known| &*known.block);
                    let ballot = ballot.with_ancestors([&**parent].into_iter().chain(ancestors));
                    accepted.push(Candidate {
                        proposal: Proposal { twin, ..proposal },
                        block,
                        parent: Arc::clone(parent),
                        ballot,
                    });
                    for (qc, tc) in spoiled(testnet, qc, tc.as_ref()).into_iter().filter(|_| twin) {
                        let rejected =
                            accept(&testnet.judge(), &build(qc, tc, twin), parent).is_err();
                        monitor.require(
                            rejected,
                            REFINEMENT,
                            "TC-11",
                            "accepts a certificate without a quorum of valid signatures",
                        );
                    }
                }
            }
        }
    }
    Acceptance { accepted, has_rejected, monitor }
}

/// The certificates with one signature too few, with one forged, and with one counted twice.
fn spoiled(
    testnet: &Testnet<SymbolicKeys>,
    qc: Option<&Qc>,
    tc: Option<&Tc>,
) -> Vec<(Option<Qc>, Option<Tc>)> {
    fn variants<T: Clone>(
        all: &[T],
        is_quorum: impl Fn(&[T]) -> bool,
        forge: fn(&mut T),
    ) -> Vec<Vec<T>> {
        let short = (1..=all.len()).take_while(|&count| !is_quorum(&all[..count])).count();
        let (short, mut forged) = (all[..short].to_vec(), all.to_vec());
        forged.last_mut().into_iter().for_each(forge);
        let doubled = short.first().map(|first| [&short[..], std::slice::from_ref(first)].concat());
        [short, forged].into_iter().chain(doubled).collect()
    }
    let is_quorum = |names: &mut dyn Iterator<Item = Name>| {
        testnet.is_quorum(names.map(|name| testnet.node(name)).collect())
    };
    let qcs = qc.into_iter().flat_map(|qc| {
        let spoiled = variants(
            &qc.signatures,
            |some| is_quorum(&mut some.iter().map(|one| one.0)),
            |(_, signature)| signature.0[2] ^= 1,
        );
        spoiled.into_iter().map(|signatures| (Some(Qc { signatures, ..qc.clone() }), tc.cloned()))
    });
    let tcs = tc.into_iter().flat_map(|tc| {
        let spoiled = variants(
            &tc.votes,
            |some| is_quorum(&mut some.iter().map(|one| one.0)),
            |(.., signature)| signature.0[2] ^= 1,
        );
        spoiled.into_iter().map(|votes| (qc.cloned(), Some(Tc { votes, ..tc.clone() })))
    });
    qcs.chain(tcs).collect()
}

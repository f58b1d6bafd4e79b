//! Blocks that are accepted, and one or more for each cause of rejection.

mod certificates;

use std::sync::Arc;

use quorate_adapter::two_chain::{Answer, Function};
use quorate_core::{
    bytes::Bytes,
    two_chain::{
        Block, Extension, Qc,
        Rejection::{self, *},
        Tc, Wire,
    },
};
use quorate_harness::two_chain::name;

use super::{
    Call, Forge,
    forge::{made_up_id, respell, spoil, with_signature},
    verdict,
};
use crate::Basis;

/// A name, a purpose, the block, and the verdict under `documented`.
type Row = (&'static str, &'static str, Arc<Block>, Option<Rejection>);

/// The parent is of round 1, and carries the common block's QC.
struct Bench<'a> {
    forge: &'a Forge,
    parent: Arc<Block>,
    qc: Qc,
}

pub(super) fn calls(forge: &Forge) -> Vec<Call> {
    let mut unbound = forge.with_chain(|chain| chain.binding_time = u32::MAX);
    unbound.0.rules.unbound_timeouts = true;
    let bench = Bench::new(forge);
    let groups = [
        bench.headers(),
        bench.forks(&unbound),
        bench.presence(),
        bench.qcs(),
        bench.proofs(),
        bench.marks(),
    ];
    let tcs = [bench.tcs("bound"), Bench::new(&unbound).tcs("unbound")];
    groups.into_iter().chain(tcs).flatten().collect()
}

fn rows<const N: usize>(
    forge: &Forge,
    parent: &Block,
    rules: &'static [u8],
    rows: [Row; N],
) -> Vec<Call> {
    let call = |(id, purpose, block, rejected): Row| {
        let (chain, scheme) = (forge.own_chain(), forge.keys.scheme);
        let (parent, bytes) = (Bytes(parent.encode()), Bytes(block.encode()));
        let function = Function::AcceptBlock { chain, scheme, parent, block: bytes };
        let call = verdict(id, purpose, rules, function, Answer::Rejected { rejected });
        // A real block confirms what a producer signs.
        if block.header().extensions.is_empty() {
            Call { basis: Basis::Source, ..call }
        } else {
            call
        }
    };
    rows.map(call).into()
}

impl<'a> Bench<'a> {
    fn new(forge: &'a Forge) -> Self {
        let qc_of = |block: &Block| forge.qc_by(forge.claim(block), &[0, 2, 3]);
        let parent = forge.carrying(1, &forge.common, Some(qc_of(&forge.common)), None);
        Self { forge, qc: qc_of(&parent), parent }
    }

    fn child(&self, round: u32, qc: Option<Qc>, tc: Option<Tc>) -> Arc<Block> {
        self.forge.carrying(round, &self.parent, qc, tc)
    }

    fn tc(&self, forge: &Forge, round: u32) -> Tc {
        forge.tc_by(round, &[0, 2, 3].map(|node| (node, self.qc.claim())))
    }

    fn marks(&self) -> Vec<Call> {
        let (forge, qc) = (self.forge, Some(self.qc.clone()));
        let marked = |block: Arc<Block>| {
            forge.edited(&block, |header| header.extensions.push(Extension::Quiet))
        };
        let (late, tc) = (self.parent.header().qc().cloned(), Some(self.tc(forge, 3)));
        let unknown = (!forge.rules.quiet_child).then_some(BadMark);
        let cases = [
            (
                "quiet-child",
                "A marked child of a later round.",
                marked(self.child(9, qc.clone(), None)),
                unknown,
            ),
            (
                "marked-with-tc",
                "A marked block has a TC.",
                marked(self.child(4, qc, tc)),
                Some(BadMark),
            ),
            (
                "marked-late",
                "A marked block has a late QC.",
                marked(self.child(2, late, None)),
                Some(BadMark),
            ),
            (
                "marked-bare",
                "A marked block has no QC.",
                marked(self.child(99, None, None)),
                Some(BadMark),
            ),
        ];
        let own = |call| Call { basis: Basis::OwnChoice, ..call };
        rows(forge, &self.parent, &[27], cases).into_iter().map(own).collect()
    }

    fn headers(&self) -> Vec<Call> {
        let (forge, plain) = (self.forge, self.child(2, Some(self.qc.clone()), None));
        let foreign = forge.foreign();
        let own = Bench::new(&foreign);
        let own_block = own.child(2, Some(own.qc.clone()), None);
        let mut calls = rows(
            forge,
            &self.parent,
            &[8],
            [
                ("plain", "The next round's block, with its parent's QC.", plain.clone(), None),
                (
                    "wrong-parent",
                    "It names another block.",
                    forge.edited(&plain, |header| header.previous = made_up_id(2)),
                    Some(WrongParent),
                ),
                (
                    "same-round",
                    "It is of its parent's round.",
                    self.child(1, Some(self.qc.clone()), None),
                    Some(NotLater),
                ),
                (
                    "wrong-producer",
                    "Another validator made and signed it.",
                    forge.edited(&plain, |header| header.producer = name(3)),
                    Some(WrongProducer),
                ),
                (
                    "unsigned",
                    "The producer's signature is bad.",
                    with_signature(&plain, spoil),
                    Some(BadProducerSignature),
                ),
                (
                    "respelled",
                    "A relay has respelled the producer's signature.",
                    with_signature(&plain, respell),
                    None,
                ),
            ],
        );
        calls.extend(rows(
            &foreign,
            &own.parent,
            &[8],
            [("own-chain", "A block of an embedder's chain.", own_block, None)],
        ));
        calls
    }

    fn forks(&self, unbound: &Forge) -> Vec<Call> {
        let (forge, time) = (self.forge, self.parent.header().timestamp);
        let with_tc = |form| self.child(3, Some(self.qc.clone()), Some(self.tc(form, 2)));
        let (new, old) = (with_tc(forge), with_tc(unbound));
        let both =
            forge.edited(&new, |header| header.extensions.push(Extension::Tc(self.tc(unbound, 2))));
        let binding_at = |time| forge.with_chain(|chain| chain.binding_time = time);
        // The anchor moves to a later block, and every block keeps its round.
        let anchor_at = |later: u32| {
            forge.with_chain(|chain| {
                (chain.anchor_round, chain.anchor_time) = (chain.round_of(later), later);
                chain.earlier_slot_seconds = 1;
            })
        };
        let (bare, plain) = (self.child(2, None, None), self.child(2, Some(self.qc.clone()), None));
        let groups = [
            rows(
                &binding_at(time),
                &self.parent,
                &[8],
                [
                    ("two-tcs", "It has a TC of each form.", both, Some(TwoTcs)),
                    ("bound-at-fork", "The parent activates the binding.", new.clone(), None),
                    (
                        "unbound-at-fork",
                        "The parent activates the binding.",
                        old.clone(),
                        Some(WrongTcForm),
                    ),
                ],
            ),
            rows(
                &binding_at(time + 1),
                &self.parent,
                &[8],
                [
                    (
                        "bound-before-fork",
                        "The parent's time decides the form.",
                        new,
                        Some(WrongTcForm),
                    ),
                    ("unbound-before-fork", "The parent's time decides the form.", old, None),
                ],
            ),
            rows(
                &anchor_at(time),
                &self.parent,
                &[8, 9],
                [
                    ("bare-on-anchor", "The anchor's child needs no QC.", bare.clone(), None),
                    ("qc-on-anchor", "The anchor's child may have a QC.", plain.clone(), None),
                ],
            ),
            rows(
                &anchor_at(time + 1),
                &self.parent,
                &[8, 9],
                [
                    ("bare-anchor", "The anchor needs no QC.", bare, None),
                    ("qc-in-anchor", "The anchor may have no QC.", plain, Some(BeforeAnchor)),
                ],
            ),
        ];
        groups.into_iter().flatten().collect()
    }

    fn presence(&self) -> Vec<Call> {
        rows(
            self.forge,
            &self.parent,
            &[9],
            [
                ("no-qc", "It has no QC.", self.child(2, None, None), Some(MissingQc)),
                (
                    "no-qc-after-59",
                    "It is a second short of the unstick gap.",
                    self.child(60, None, None),
                    Some(MissingQc),
                ),
                (
                    "unstick",
                    "After the unstick gap it needs no QC.",
                    self.child(61, None, None),
                    None,
                ),
                (
                    "tc-alone",
                    "An unstick block may not have a TC.",
                    self.child(61, None, Some(self.tc(self.forge, 60))),
                    Some(TcWithoutQc),
                ),
                (
                    "no-tc",
                    "It may skip rounds with no TC.",
                    self.child(9, Some(self.qc.clone()), None),
                    None,
                ),
            ],
        )
    }

    fn proofs(&self) -> Vec<Call> {
        let (forge, plain) = (self.forge, self.child(2, Some(self.qc.clone()), None));
        let proving = |age: u32, heights: [u32; 2]| {
            let proof = forge.equivocation(3, forge.absolute(2) - age, heights.map(made_up_id));
            forge.edited(&plain, |header| header.extensions.push(Extension::Equivocation(proof)))
        };
        rows(
            forge,
            &self.parent,
            &[13],
            [
                ("proof", "A proof for the round before.", proving(1, [1, 2]), None),
                ("proof-oldest", "A proof that is 3600 rounds old.", proving(3_600, [1, 2]), None),
                (
                    "proof-too-old",
                    "A proof that is 3601 rounds old.",
                    proving(3_601, [1, 2]),
                    Some(BadEquivocationProof),
                ),
                (
                    "proof-too-new",
                    "A proof for the block's own round.",
                    proving(0, [1, 2]),
                    Some(BadEquivocationProof),
                ),
                (
                    "proof-invalid",
                    "Both votes name one block.",
                    proving(1, [1, 1]),
                    Some(BadEquivocationProof),
                ),
            ],
        )
    }
}

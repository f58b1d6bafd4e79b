//! Blocks whose QC or TC is at fault, or nearly.

use quorate_core::{
    bytes::Bytes,
    two_chain::{Block, Claim, Qc, Rejection::*},
};

use super::{Bench, rows};
use crate::two_chain::{
    Call,
    forge::{made_up_id, respell, spoil},
};

impl Bench<'_> {
    pub(super) fn qcs(&self) -> Vec<Call> {
        let (forge, claim) = (self.forge, self.qc.claim());
        let with = |qc| self.child(2, Some(qc), None);
        let by = |signers: &[u8]| with(forge.qc_by(claim, signers));
        let of = |claim| forge.qc_by(claim, &[1, 2, 3]);
        let changed = |change: fn(&mut Bytes)| {
            let mut qc = forge.qc_by(claim, &[0, 1, 2, 3]);
            change(&mut qc.signatures[3].1);
            with(qc)
        };
        let older = forge.claim(&forge.common);
        let late = |parent: &Block, round, tc| forge.carrying(round, parent, Some(of(older)), tc);
        let (bare, skipping) =
            (forge.carrying(1, &forge.common, None, None), late(&forge.common, 2, None));
        let groups = [
            rows(
                forge,
                &self.parent,
                &[10],
                [
                    (
                        "qc-wrong-round",
                        "The QC names the parent with another round.",
                        with(of(Claim { round: claim.round - 1, ..claim })),
                        Some(WrongQc),
                    ),
                    (
                        "qc-wrong-height",
                        "The QC names the parent with another height.",
                        with(Qc { height: 3, ..of(claim) }),
                        Some(WrongQc),
                    ),
                    (
                        "qc-of-twin",
                        "The QC names another block of the parent's round.",
                        with(of(Claim { block: made_up_id(2), ..claim })),
                        Some(WrongQc),
                    ),
                    (
                        "late-qc",
                        "The QC that the parent carries, with other signers.",
                        late(&self.parent, 2, None),
                        None,
                    ),
                    (
                        "late-qc-skips",
                        "A late QC needs the very next round.",
                        late(&self.parent, 3, None),
                        Some(WrongQc),
                    ),
                    (
                        "late-qc-with-tc",
                        "A late QC allows no TC.",
                        late(
                            &self.parent,
                            2,
                            Some(forge.tc_by(1, &[1, 2, 3].map(|node| (node, older)))),
                        ),
                        Some(WrongQc),
                    ),
                ],
            ),
            rows(
                forge,
                &bare,
                &[10],
                [(
                    "late-qc-not-carried",
                    "The parent does not carry that QC.",
                    late(&bare, 2, None),
                    Some(WrongQc),
                )],
            ),
            rows(
                forge,
                &skipping,
                &[10],
                [(
                    "late-qc-after-gap",
                    "The parent skipped a round.",
                    late(&skipping, 3, None),
                    Some(WrongQc),
                )],
            ),
            rows(
                forge,
                &self.parent,
                &[11],
                [
                    (
                        "qc-of-all",
                        "Everyone has signed, the parent's producer too.",
                        by(&[0, 1, 2, 3]),
                        None,
                    ),
                    ("qc-short", "One short of a quorum.", by(&[1, 2]), Some(QcSize)),
                    (
                        "qc-too-many",
                        "More signatures than validators.",
                        by(&[0, 1, 2, 3, 4]),
                        Some(QcSize),
                    ),
                    (
                        "qc-stranger",
                        "One signer is no validator.",
                        by(&[1, 2, 3, 4]),
                        Some(BadQcSignature),
                    ),
                    (
                        "qc-spare-bad",
                        "One bad signature beside a good quorum.",
                        changed(spoil),
                        Some(BadQcSignature),
                    ),
                    ("qc-respelled", "One signature is respelled.", changed(respell), None),
                ],
            ),
        ];
        groups.into_iter().flatten().collect()
    }

    pub(super) fn tcs(&self, form: &str) -> Vec<Call> {
        let (forge, held) = (self.forge, self.qc.claim());
        let with = |tc| self.child(5, Some(self.qc.clone()), Some(tc));
        let by = |signers: &[u8]| {
            with(forge.tc_by(4, &signers.iter().map(|node| (*node, held)).collect::<Vec<_>>()))
        };
        let claiming = |claim| with(forge.tc_by(4, &[(0, held), (2, held), (3, claim)]));
        let other = |round| Claim { round, block: made_up_id(2) };
        let if_bound = |reason| (!forge.rules.unbound_timeouts).then_some(reason);
        let mut spoiled = self.tc(forge, 4);
        spoil(&mut spoiled.votes[2].2);
        let mut calls = rows(
            forge,
            &self.parent,
            &[12],
            [
                ("newest", "A TC for the round before.", with(self.tc(forge, 4)), None),
                ("oldest", "A TC for the round after the QC's.", with(self.tc(forge, 2)), None),
                (
                    "too-new",
                    "A TC for the block's own round.",
                    with(self.tc(forge, 5)),
                    Some(TcWindow),
                ),
                (
                    "too-old",
                    "A TC for the QC's round.",
                    with(forge.tc_by(1, &[0, 2, 3].map(|node| (node, Claim::NONE)))),
                    Some(TcWindow),
                ),
                ("short", "One short of a quorum.", by(&[0, 2]), Some(TcSize)),
                ("too-many", "More votes than validators.", by(&[0, 1, 2, 3, 4]), Some(TcSize)),
                ("stranger", "One signer is no validator.", by(&[0, 2, 4]), Some(BadTcSignature)),
                ("bad-signature", "One signature is bad.", with(spoiled), Some(BadTcSignature)),
                (
                    "newer-claim",
                    "One vote claims a newer QC.",
                    claiming(other(held.round + 1)),
                    Some(NewerClaim),
                ),
                (
                    "older-claim",
                    "An older claim may name any block.",
                    claiming(other(held.round - 1)),
                    None,
                ),
                (
                    "other-block",
                    "One signer holds another QC of that round.",
                    claiming(other(held.round)),
                    if_bound(OtherBlockClaimed),
                ),
                (
                    "id-without-round",
                    "One signer names a block for round 0.",
                    claiming(other(0)),
                    if_bound(BadTcSignature),
                ),
            ],
        );
        // The window and the size are checked alike in both forms.
        let alike = ["oldest", "too-new", "too-old", "short", "too-many", "stranger"];
        calls.retain(|call| !forge.rules.unbound_timeouts || !alike.contains(&&*call.name));
        calls.iter_mut().for_each(|call| call.name = format!("{form}-tc-{}", call.name));
        calls
    }
}

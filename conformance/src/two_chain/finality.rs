//! Finality proofs, valid and not.

use std::sync::Arc;

use quorate_adapter::two_chain::{Answer, Function};
use quorate_core::{
    bytes::Bytes,
    two_chain::{
        Block, Chain, Claim, Extension,
        FinalityError::{self, *},
        FinalityProof, ProofFile, Qc,
    },
};

use super::{
    Call, Forge,
    forge::{respell, spoil},
    verdict,
};
use crate::Basis;

pub(super) fn calls(forge: &Forge) -> Vec<Call> {
    let qc = |block: &Block| forge.qc_by(forge.claim(block), &[1, 2, 3]);
    let on = |round, parent: &Block, qc| forge.carrying(round, parent, qc, None);
    let first = on(1, &forge.common, Some(qc(&forge.common)));
    let (child, skipping) = (on(2, &first, Some(qc(&first))), on(3, &first, Some(qc(&first))));
    let (late, bare) = (on(2, &first, Some(qc(&forge.common))), on(2, &first, None));
    let after_gap = on(4, &skipping, Some(qc(&skipping)));
    let thin = on(2, &first, Some(forge.qc_by(forge.claim(&first), &[1, 2])));
    let quiet = forge.edited(&skipping, |header| header.extensions.push(Extension::Quiet));
    let twin = forge.twin(&first, 1);
    let changed = |change: fn(&mut Bytes)| {
        let mut qc = forge.qc_by(forge.claim(&child), &[0, 1, 2, 3]);
        change(&mut qc.signatures[0].1);
        qc
    };
    let later = Claim { round: forge.absolute(3), block: child.id() };
    let pair = || vec![&first, &child];
    let cases = [
        ("shortest", "A block, its child and the child's QC.", pair(), qc(&child), None),
        (
            "ancestors",
            "Every header but the last is proven.",
            vec![&forge.common, &first, &skipping, &after_gap],
            qc(&after_gap),
            None,
        ),
        ("respelled", "A signature of the QC is respelled.", pair(), changed(respell), None),
        ("no-header", "A QC alone.", vec![], qc(&child), Some(TooShort)),
        ("one-qc", "One certified block.", vec![&first], qc(&first), Some(TooShort)),
        (
            "twin",
            "A twin stands in for the parent.",
            vec![&twin, &child],
            qc(&child),
            Some(BrokenChain),
        ),
        (
            "stowaway",
            "A header comes before a valid proof.",
            vec![&twin, &first, &child],
            qc(&child),
            Some(BrokenChain),
        ),
        (
            "skipped-round",
            "The child is not of the very next round.",
            vec![&first, &skipping],
            qc(&skipping),
            Some(NoTwoChain),
        ),
        (
            "quiet-child",
            "The child is of a later round, and has the mark.",
            vec![&first, &quiet],
            qc(&quiet),
            (!forge.rules.quiet_child).then_some(NoTwoChain),
        ),
        ("late-qc", "The child has a late QC.", vec![&first, &late], qc(&late), Some(NoTwoChain)),
        ("bare-child", "The child has no QC.", vec![&first, &bare], qc(&bare), Some(NoTwoChain)),
        ("parents-qc", "The QC is the parent's.", pair(), qc(&first), Some(WrongQc)),
        (
            "other-round",
            "The QC is of another round.",
            pair(),
            forge.qc_by(later, &[1, 2, 3]),
            Some(WrongQc),
        ),
        (
            "short-qc",
            "The QC is one short.",
            pair(),
            forge.qc_by(forge.claim(&child), &[1, 2]),
            Some(BadQc),
        ),
        (
            "repeated-signer",
            "A validator counts once.",
            pair(),
            forge.qc_by(forge.claim(&child), &[1, 2, 2]),
            Some(BadQc),
        ),
        (
            "spare-bad",
            "One bad signature beside a good quorum.",
            pair(),
            changed(spoil),
            Some(BadQc),
        ),
        (
            "short-carried-qc",
            "The child's header has too short a QC.",
            vec![&first, &thin],
            qc(&thin),
            Some(BadQc),
        ),
    ];
    let mut calls = Vec::from(cases.map(|(id, purpose, blocks, qc, rejected)| {
        case(forge, id, purpose, &blocks, qc, rejected)
    }));

    let viz = forge
        .with_chain(|chain| *chain = Chain::viz(chain.validators.clone(), chain.anchor_time, 0));
    for (id, purpose, forge) in [
        ("own-chain", "A proof on an embedder's chain.", forge.foreign()),
        ("viz-profile", "A proof with VIZ's own numbering of rounds.", viz),
    ] {
        let qc = |block: &Block| forge.qc_by(forge.claim(block), &[1, 2, 3]);
        let child = forge.carrying(1, &forge.common, Some(qc(&forge.common)), None);
        let child =
            forge.edited(&child, |header| header.producer = forge.chain.leader(forge.absolute(1)));
        calls.push(case(&forge, id, purpose, &[&forge.common, &child], qc(&child), None));
    }
    calls
}

fn case(
    forge: &Forge,
    id: &str,
    purpose: &'static str,
    blocks: &[&Arc<Block>],
    qc: Qc,
    rejected: Option<FinalityError>,
) -> Call {
    let proven = if rejected.is_none() { &blocks[..blocks.len() - 1] } else { &[] };
    let answer =
        Answer::Final { r#final: proven.iter().map(|block| block.id()).collect(), rejected };
    let proof =
        ProofFile::from(&FinalityProof { blocks: blocks.iter().copied().cloned().collect(), qc });
    let function =
        Function::CheckFinality { chain: forge.own_chain(), scheme: forge.keys.scheme, proof };
    Call { basis: Basis::OwnChoice, ..verdict(id, purpose, &[25, 26], function, answer) }
}

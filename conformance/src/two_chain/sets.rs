//! Weights, and a change from validators 0 to 3 to validators 4 to 7.

use std::sync::Arc;

use quorate_adapter::two_chain::{Answer, Function};
use quorate_core::{
    bytes::Bytes,
    two_chain::{
        Block, Claim, Extension, FinalityError, FinalityProof, Header, Member, ProofFile,
        Rejection::{self, *},
        Statement, Weight, Wire,
    },
};
use quorate_harness::two_chain::{Keys, name};
use quorate_spec::Node;

use super::{Call, Forge, verdict};
use crate::Basis;

type Named = (&'static str, &'static str, &'static [u8]);

fn own((id, purpose, rules): Named, function: Function, answer: Answer) -> Call {
    Call { basis: Basis::OwnChoice, ..verdict(id, purpose, rules, function, answer) }
}

fn accept(
    forge: &Forge,
    named: Named,
    [parent, block]: [&Block; 2],
    rejected: Option<Rejection>,
) -> Call {
    let (parent, block) = (Bytes(parent.encode()), Bytes(block.encode()));
    let function = Function::AcceptBlock {
        chain: forge.own_chain(),
        scheme: forge.keys.scheme,
        parent,
        block,
    };
    own(named, function, Answer::Rejected { rejected })
}

/// A child of the next round, with its parent's QC from these signers.
fn child(forge: &Forge, parent: &Block, signers: &[Node], more: &[Extension]) -> Arc<Block> {
    let qc = Extension::Qc(forge.qc_by(forge.claim(parent), signers));
    forge.block(forge.round_of(parent) + 1, parent.id(), [&[qc], more].concat(), 0)
}

pub(super) fn calls(forge: &Forge) -> Vec<Call> {
    [weights(forge), epochs(&forge.with_chain(|chain| chain.changes_set = true), forge)]
        .into_iter()
        .flatten()
        .collect()
}

fn weights(forge: &Forge) -> Vec<Call> {
    let rows: [(_, _, [u64; 4], &[Node], _); 4] = [
        ("heavy-few", "Two signers have 7 of 10.", [6, 2, 1, 1], &[0, 3], None),
        ("light-many", "Three signers have 4 of 10.", [6, 2, 1, 1], &[1, 2, 3], Some(QcSize)),
        (
            "common-divisor",
            "Weights count in their common divisor: 7 of 10, and not 75 of 100.",
            [60, 20, 10, 10],
            &[0, 3],
            None,
        ),
        (
            "wide-total",
            "The total weight exceeds 64 bits.",
            [u64::MAX, u64::MAX, u64::MAX - 1, 1],
            &[0, 1, 3],
            Some(QcSize),
        ),
    ];
    let call = |(id, purpose, weights, signers, rejected): (_, _, [u64; 4], _, _)| {
        let forge = forge
            .with_chain(|chain| chain.weights = (0..).map(name).zip(weights.map(Weight)).collect());
        let block = child(&forge, &forge.common, signers, &[]);
        accept(&forge, (id, purpose, &[2, 11]), [&forge.common, &block], rejected)
    };
    rows.map(call).into()
}

fn epochs(forge: &Forge, fixed: &Forge) -> Vec<Call> {
    let set = |nodes: &[Node]| {
        let member =
            |&node| Member { name: name(node), key: forge.keys.key(node), weight: Weight(1) };
        Extension::NextSet(nodes.iter().map(member).collect())
    };
    let on = |parent: &Block, more: &[Extension]| child(forge, parent, &[0, 1, 2], more);
    let (common, next_set) = (&*forge.common, set(&[4, 5, 6, 7]));
    let closing = on(common, std::slice::from_ref(&next_set));
    let marked = |parent: &Block| on(parent, &[Extension::Closing(closing.id())]);
    let (first, naming_again) =
        (marked(&closing), on(&closing, &[Extension::Closing(closing.id()), next_set]));
    let second = marked(&first);
    let third = marked(&second);

    let chain = forge.chain.after(&closing).expect("it names a set");
    let next = forge.with_chain(|own| *own = chain.clone());
    let opening = |extensions| {
        forge.edited(&first, |header| {
            let producer = chain.leader(chain.round_of(header.timestamp));
            *header = Header { producer, extensions, ..header.clone() };
        })
    };
    let epoch = Extension::Epoch(closing.id());
    let opened = opening(vec![epoch.clone()]);
    let old_qc =
        opening(vec![epoch, Extension::Qc(forge.qc_by(forge.claim(&closing), &[4, 5, 6]))]);
    let blocks: [(_, Named, [&Block; 2], _); 10] = [
        (forge, ("closing", "A block names the next set.", &[28]), [common, &closing], None),
        (
            fixed,
            ("fixed-set", "The chain does not change its set.", &[28]),
            [common, &closing],
            Some(BadNextSet),
        ),
        (
            forge,
            ("repeated-member", "The next set has a member twice.", &[28]),
            [common, &on(common, &[set(&[4, 4])])],
            Some(BadNextSet),
        ),
        (
            forge,
            ("after-closing", "A descendant names the closing block.", &[28]),
            [&first, &second],
            None,
        ),
        (
            forge,
            ("unmarked-after-closing", "A descendant does not.", &[28]),
            [&first, &on(&first, &[])],
            Some(WrongClosing),
        ),
        (
            forge,
            ("second-set", "A descendant names a set too.", &[28]),
            [&closing, &naming_again],
            Some(BadNextSet),
        ),
        (
            &next,
            ("opening", "An epoch's first block needs no QC.", &[30]),
            [&closing, &opened],
            None,
        ),
        (
            forge,
            ("opening-too-soon", "The old epoch does not take it.", &[30]),
            [&closing, &opened],
            Some(WrongEpoch),
        ),
        (
            &next,
            ("old-epoch", "The new epoch does not take the old one's block.", &[30]),
            [&closing, &first],
            Some(WrongEpoch),
        ),
        (
            &next,
            ("old-digest", "The new set's votes are signed for the old epoch.", &[31]),
            [&closing, &old_qc],
            Some(BadQcSignature),
        ),
    ];
    let mut calls = Vec::from(
        blocks.map(|(forge, named, pair, rejected)| accept(forge, named, pair, rejected)),
    );

    let proofs: [(Named, &[&Arc<Block>], _); 4] = [
        (("closing-child", "A closing block and its child.", &[29]), &[&closing, &first], None),
        (
            ("closing-descendants", "Finality stops at the closing block.", &[29]),
            &[&closing, &first, &second],
            None,
        ),
        (
            ("closing-skip", "A header is linked by its mark.", &[29]),
            &[&closing, &second, &third],
            None,
        ),
        (
            ("past-closing", "Its descendants alone prove nothing.", &[29]),
            &[&first, &second],
            Some(FinalityError::PastClosing),
        ),
    ];
    for (named, blocks, rejected) in proofs {
        let qc = forge.qc_by(forge.claim(blocks[blocks.len() - 1]), &[1, 2, 3]);
        let proof = ProofFile::from(&FinalityProof {
            blocks: blocks.iter().copied().cloned().collect(),
            qc,
        });
        let function =
            Function::CheckFinality { chain: forge.own_chain(), scheme: forge.keys.scheme, proof };
        let proven = rejected.is_none().then(|| closing.id()).into_iter().collect();
        calls.push(own(named, function, Answer::Final { r#final: proven, rejected }));
    }
    let statement =
        Statement::Timeout { round: forge.absolute(2), claim: Claim::NONE, bound: true };
    let bytes = Bytes([&statement.preimage(&forge.chain)[..], &closing.id().0].concat());
    let answer = Answer::Hashed { bytes, digest: statement.digest(&chain) };
    calls.push(own(
        ("later-epoch", "A timeout signs its epoch.", &[31]),
        Function::Digest { chain, statement },
        answer,
    ));
    calls
}

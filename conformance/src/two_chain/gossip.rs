//! The checks of signatures, votes, timeouts, gossiped QCs and equivocation proofs.

use quorate_adapter::two_chain::{Answer, Function, Standing};
use quorate_core::{
    bytes::Bytes,
    two_chain::{
        Claim, Equivocation, Qc,
        Refusal::{self, *},
        Secp256k1, Statement, Timeout, Vote,
    },
};
use quorate_harness::two_chain::name;

use super::{
    Call, Forge,
    forge::{made_up_id, respell, spoil},
    verdict,
};

const AT: Standing =
    Standing { clock_round: 5_002, head_round: 5_000, head_height: 100, final_height: 97 };

pub(super) fn calls(forge: &Forge) -> Vec<Call> {
    let groups =
        [signatures(forge), votes(forge), timeouts(forge), qcs(forge), equivocations(forge)];
    groups.into_iter().flatten().collect()
}

fn vote(forge: &Forge, round: u32, height: u32) -> Vote {
    forge.vote_for(1, Claim { round, block: made_up_id(height) })
}

fn check_vote(forge: &Forge, at: Standing, vote: Vote) -> Function {
    Function::CheckVote { chain: forge.own_chain(), scheme: forge.keys.scheme, at, vote }
}

fn signatures(forge: &Forge) -> Vec<Call> {
    let plain = vote(forge, 5_000, 100);
    let digest = Statement::Vote { round: plain.round, block: plain.block }.digest(&forge.chain);
    let first = |wanted: &dyn Fn(&[u8]) -> bool| {
        let mut attempts = forge.keys.attempts(1, digest);
        attempts.find(|one| *one != plain.signature.0 && wanted(&one[1..])).unwrap_or_default()
    };
    // One half begins with a zero byte and then as wanted, and the other half is canonical.
    let leading_zero = |half: usize, long: bool| {
        first(&|both| {
            let (own, other) = (&both[32 * half..], &both[32 - 32 * half..][..32]);
            own[0] == 0 && (own[1] >= 0x80) == long && Secp256k1::is_canonical(other)
        })
    };
    let (header, both) = (plain.signature.0[0], &plain.signature.0[1..]);
    let headed = |header: u8| [&[header], both].concat();
    let parsed = k256::ecdsa::Signature::from_slice(both).expect("it has just been made");
    let other_parity = 31 + ((header - 31) ^ 1);
    let high_s = [&[other_parity], &both[..32], &(-*parsed.s()).to_bytes()[..]].concat();
    let cases = [
        ("plain", "As a signer writes it.", headed(header), true),
        ("other-nonce", "Any canonical signature will do.", first(&Secp256k1::is_canonical), true),
        ("respelled", "The header byte less 4 has the same recovery id.", headed(header - 4), true),
        ("header-below", "The header byte is below 27.", headed(header - 8), false),
        ("header-above", "The header byte is above 34.", headed(header + 4), false),
        ("other-parity", "The recovery id gives another key.", headed(other_parity), false),
        ("wrapped-r", "The recovery id says that r has wrapped.", headed(header + 2), false),
        ("high-s", "Valid ECDSA, with s negated.", high_s, false),
        ("high-r", "Valid ECDSA, and r has its top bit.", first(&|both| both[0] >= 0x80), false),
        ("short-r", "Valid ECDSA, and r is a byte short.", leading_zero(0, false), false),
        ("short-s", "Valid ECDSA, and s is a byte short.", leading_zero(1, false), false),
        ("padded-r", "A zero byte may come before a top bit in r.", leading_zero(0, true), true),
        ("padded-s", "A zero byte may come before a top bit in s.", leading_zero(1, true), true),
        ("zero", "Both r and s are zero.", [&[header][..], &[0; 64]].concat(), false),
        (
            "other-key",
            "Another validator made it.",
            forge
                .keys
                .attempts(2, digest)
                .find(|one| Secp256k1::is_canonical(&one[1..]))
                .unwrap_or_default(),
            false,
        ),
    ];
    let call = |forge: &Forge, id: &str, purpose, vote, valid: bool| {
        let answer = Answer::Refused { refused: (!valid).then_some(BadSignature) };
        verdict(&format!("signature-{id}"), purpose, &[6], check_vote(forge, AT, vote), answer)
    };
    let foreign = forge.foreign();
    let mut broken = vote(&foreign, 5_000, 100);
    spoil(&mut broken.signature);
    let mut calls = Vec::from(cases.map(|(id, purpose, signature, valid)| {
        call(forge, id, purpose, Vote { signature: Bytes(signature), ..plain.clone() }, valid)
    }));
    let other_chain = forge.with_chain(|chain| chain.id.0[0] ^= 1);
    calls.extend([
        call(&other_chain, "other-chain", "It was made for another chain id.", plain, false),
        call(&foreign, "ed25519", "A chain may use Ed25519.", vote(&foreign, 5_000, 100), true),
        call(&foreign, "ed25519-broken", "One bit is wrong.", broken, false),
    ]);
    calls
}

fn votes(forge: &Forge) -> Vec<Call> {
    let of = |round, height| vote(forge, round, height);
    let all_final = Standing { final_height: 100, ..AT };
    let cases: [(_, _, _, _, Option<Refusal>); 11] = [
        ("oldest", "3600 rounds before the head.", AT, of(1_400, 100), None),
        ("too-old", "3601 rounds before the head.", AT, of(1_399, 100), Some(OutOfWindow)),
        ("newest", "64 rounds after the head.", AT, of(5_064, 100), None),
        (
            "too-new",
            "65 rounds after the head, whatever the clock.",
            AT,
            of(5_065, 100),
            Some(OutOfWindow),
        ),
        ("highest", "64 above the head.", AT, of(5_000, 164), None),
        ("too-high", "65 above the head.", AT, of(5_000, 165), Some(OutOfWindow)),
        ("lowest", "Just above the last final block.", AT, of(5_000, 98), None),
        ("too-low", "At the last final block.", AT, of(5_000, 97), Some(OutOfWindow)),
        (
            "final-head",
            "At the head's height, though that is final.",
            all_final,
            of(5_000, 100),
            None,
        ),
        (
            "wrong-height",
            "The id has another height.",
            AT,
            Vote { height: 101, ..of(5_000, 100) },
            Some(Malformed),
        ),
        (
            "stranger",
            "The voter is no validator.",
            AT,
            Vote { voter: name(4), ..of(5_000, 100) },
            Some(UnknownValidator),
        ),
    ];
    let call = |(id, purpose, at, vote, refused)| {
        verdict(id, purpose, &[19], check_vote(forge, at, vote), Answer::Refused { refused })
    };
    cases.map(call).into()
}

fn timeouts(forge: &Forge) -> Vec<Call> {
    let held = Claim { round: 1_000, block: made_up_id(99) };
    let signed = |round, claim, bound| {
        let signature = forge.sign(1, Statement::Timeout { round, claim, bound });
        Timeout { round, bound, claim, voter: name(1), signature }
    };
    let bound = |round, claim| signed(round, claim, true);
    let no_block = Claim { round: held.round, ..Claim::NONE };
    let unbound = signed(5_001, no_block, false);
    let rebound = Timeout { claim: Claim { block: made_up_id(98), ..held }, ..bound(5_001, held) };
    let cases: [(_, _, _, _, Option<Refusal>); 13] = [
        ("bound", "A bound timeout.", true, bound(5_001, held), None),
        ("unbound", "An unbound timeout.", false, unbound.clone(), None),
        ("no-claim", "Round 0 with a zero id.", true, bound(5_001, Claim::NONE), None),
        ("unbound-too-late", "The head needs a bound one.", true, unbound, Some(WrongForm)),
        (
            "bound-too-early",
            "The head needs an unbound one.",
            false,
            bound(5_001, held),
            Some(WrongForm),
        ),
        (
            "claims-own-round",
            "It claims a QC of its own round.",
            true,
            bound(5_001, Claim { round: 5_001, ..held }),
            Some(Malformed),
        ),
        (
            "round-without-id",
            "It claims a round with a zero id.",
            true,
            bound(5_001, no_block),
            Some(Malformed),
        ),
        (
            "id-without-round",
            "It claims round 0 with an id.",
            true,
            bound(5_001, Claim { round: 0, ..held }),
            Some(Malformed),
        ),
        ("oldest", "3600 rounds before the clock.", true, bound(1_402, held), None),
        ("too-old", "3601 rounds before the head.", true, bound(1_399, held), Some(OutOfWindow)),
        ("newest", "64 rounds after the clock.", true, bound(5_066, held), None),
        ("too-new", "65 rounds after the clock.", true, bound(5_067, held), Some(OutOfWindow)),
        (
            "other-block",
            "The signature covers the claimed block.",
            true,
            rebound,
            Some(BadSignature),
        ),
    ];
    let call = |(id, purpose, bound, timeout, refused)| {
        let (chain, scheme) = (forge.own_chain(), forge.keys.scheme);
        let function = Function::CheckTimeout { chain, scheme, at: AT, bound, timeout };
        verdict(id, purpose, &[23], function, Answer::Refused { refused })
    };
    cases.map(call).into()
}

fn qcs(forge: &Forge) -> Vec<Call> {
    let by = |signers: &[u8]| forge.qc_by(forge.claim(&forge.common), signers);
    let changed = |count: usize, change: fn(&mut Bytes)| {
        let mut qc = by(&[0, 1, 2, 3]);
        qc.signatures[..count].iter_mut().for_each(|(_, signature)| change(signature));
        qc
    };
    let (all, last_three) = (Some(vec![true; 4]), Some(vec![false, true, true, true]));
    let cases = [
        ("everyone", "Every signature is kept.", by(&[0, 1, 2, 3]), all.clone()),
        ("quorum", "Exactly a quorum, in any order.", by(&[3, 1, 2]), last_three.clone()),
        ("short", "One short of a quorum.", by(&[1, 2]), None),
        ("first-bad", "A bad signature is dropped.", changed(1, spoil), last_three.clone()),
        ("half-bad", "Too few are left.", changed(2, spoil), None),
        ("respelled", "A respelled signature.", changed(1, respell), all),
        ("stranger", "A stranger's signature is dropped.", by(&[1, 2, 3, 4]), last_three),
        ("too-many", "More signatures than validators.", by(&[0, 1, 2, 3, 4]), None),
        ("repeated", "A validator counts once.", by(&[1, 2, 2]), None),
        ("wrong-height", "The id has another height.", Qc { height: 2, ..by(&[1, 2, 3]) }, None),
        (
            "wrong-round",
            "The signatures are for another round.",
            Qc { round: 1, ..by(&[1, 2, 3]) },
            None,
        ),
    ];
    let call = |(id, purpose, qc, signers)| {
        let function =
            Function::CheckQc { chain: forge.own_chain(), scheme: forge.keys.scheme, qc };
        verdict(id, purpose, &[21], function, Answer::Signers { signers })
    };
    cases.map(call).into()
}

fn equivocations(forge: &Forge) -> Vec<Call> {
    let (round, blocks) = (5_000, [forge.common.id(), made_up_id(1)]);
    let changed = |change: &dyn Fn(&mut Equivocation)| {
        let mut proof = forge.equivocation(1, round, blocks);
        change(&mut proof);
        proof
    };
    let later = forge.equivocation(1, round + 1, blocks);
    let cases = [
        ("valid", "Two votes in one round.", changed(&|_| {}), true),
        (
            "two-heights",
            "The heights may differ.",
            forge.equivocation(1, round, [1, 2].map(made_up_id)),
            true,
        ),
        (
            "one-block",
            "Both votes name one block.",
            forge.equivocation(1, round, [blocks[0]; 2]),
            false,
        ),
        (
            "two-rounds",
            "The second vote is of another round.",
            changed(&|proof| proof.votes[1] = later.votes[1].clone()),
            false,
        ),
        (
            "first-bad",
            "The first signature is bad.",
            changed(&|proof| spoil(&mut proof.votes[0].signature)),
            false,
        ),
        (
            "wrong-height",
            "An id has another height.",
            changed(&|proof| proof.votes[1].height += 1),
            false,
        ),
        ("framed", "It names another validator.", changed(&|proof| proof.voter = name(2)), false),
        ("stranger", "The voter is no validator.", forge.equivocation(4, round, blocks), false),
    ];
    let call = |(id, purpose, proof, valid)| {
        let (chain, scheme) = (forge.own_chain(), forge.keys.scheme);
        verdict(
            id,
            purpose,
            &[13],
            Function::CheckEquivocation { chain, scheme, proof },
            Answer::Valid { valid },
        )
    };
    cases.map(call).into()
}

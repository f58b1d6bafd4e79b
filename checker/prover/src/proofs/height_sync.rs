//! Height sync: what an honest party confirms is the main chain's, and a quorum has reached it.
//!
//! The courier may bring a party any claim at any time, and a party may forget any vote. So the
//! proof covers every rule of freshness and carrying, and every restart.

use quorate_spec::height_sync::{
    self as spec, Form, Rules, Section, Session, Settings, guards, property::*,
};

use super::*;
use crate::{
    Proof,
    logic::{NUMBER, TRUE},
    order::at_most,
    symbolic::ask,
};

const BOTH: &[&str] = &[AGREEMENT, REAL_QUORUM];

/// An honest host, or an honest courier.
pub const PARTY: Sort = Sort("Party");

const HEIGHT: Function = Function("height_of", BLOCK);
/// It is not the main chain's block at its height.
const FALSE_HASH: Relation = Relation("is_false", &[BLOCK]);
const IS_COURIER: Relation = Relation("is_courier", &[PARTY]);

/// An honest host's signature of the block passes in this session.
const SIGNED: Relation = Relation("signed", &[NODE, BLOCK]);
/// It has signed this height or a greater one, for this chain.
const REACHED: Relation = Relation("reached", &[NODE, NUMBER]);
const COUNTS: Relation = Relation("counts", &[PARTY, NODE, BLOCK]);
/// Some party has confirmed the block on the votes of this quorum.
const CONFIRMED: Relation = Relation("confirmed", &[BLOCK, QUORUM]);
/// Some party has confirmed it on a light block.
const PROVEN: Relation = Relation("proven", &[BLOCK]);

const ASSUMPTIONS: &[&str] = &[
    "Fewer than a third of the hosts are Byzantine. The courier may be Byzantine too.",
    "A quorum is two thirds of the hosts, or any larger one.",
    "An honest host's oracle gives only the main chain's blocks.",
    "A validator set signs only the main chain's blocks, at the heights and for the time of its pin.",
    "Signatures cannot be forged. A host may use its key on other chains too.",
];

pub fn height_sync(rules: Rules) -> Proof {
    let outnumbers = for_any_total(|hosts, byzantine| guards::quorum(hosts) > byzantine);
    let has_honest = all([QUORUM], |[quorum]| some_honest(quorum, |_| TRUE));
    let counts_a_vote = |is_courier: bool| {
        some([PARTY, NODE, BLOCK], |row @ [party, node, _]| {
            COUNTS.of(row)
                & HONEST.of([node])
                & IS_COURIER.of([party]).then_else(is_courier.into(), (!is_courier).into())
        })
    };
    let mut steps = vec![sign(), count(rules), forget(), confirm(rules), take_proof(rules)];
    steps.extend((!rules.bind_chain).then(sign_abroad));
    Proof {
        assumptions: ASSUMPTIONS.into(),
        axioms: vec![Fact::new(
            &[AGREEMENT],
            "quorum_has_an_honest_host",
            "Every quorum has an honest host.",
            has_honest,
        )],
        lemmas: vec![Fact::new(
            &[AGREEMENT],
            "quorum_outnumbers",
            "A quorum is more than the Byzantine hosts.",
            outnumbers,
        )],
        start: [SIGNED, REACHED, COUNTS, CONFIRMED, PROVEN].map(Relation::empty).into(),
        steps,
        invariant: invariant(rules),
        properties: vec![
            Fact::new(
                &[AGREEMENT],
                AGREEMENT,
                "A confirmed block is the main chain's.",
                agreement(),
            ),
            Fact::new(
                &[REAL_QUORUM],
                REAL_QUORUM,
                "A quorum has signed a height that votes confirm, or a greater one.",
                real_quorum(),
            ),
        ],
        witness: (
            &["sign", "count", "count", "confirm"],
            Fact::new(
                BOTH,
                "a_block_is_final",
                "A host and the courier count a vote, and a block is confirmed.",
                some([BLOCK, QUORUM], |row| CONFIRMED.of(row))
                    & counts_a_vote(true)
                    & counts_a_vote(false),
            ),
        ),
        sequel: None,
    }
}

fn sign() -> Step {
    let [node, block] = [NODE.named("node"), BLOCK.named("block")];
    Step {
        name: "sign",
        sentence: "An honest host signs a block that its oracle has given.",
        parameters: vec![node, block],
        guard: HONEST.of([node]) & !FALSE_HASH.of([block]),
        updates: vec![
            SIGNED.gains(&[node, block]),
            REACHED.at(node, |row| REACHED.of([node, row[0]]) | at_most(row[0], HEIGHT.of(block))),
        ],
    }
}

fn sign_abroad() -> Step {
    let [node, block] = [NODE.named("node"), BLOCK.named("block")];
    Step {
        name: "sign_abroad",
        sentence: "An honest host signs another chain's block, and the signature does not name that chain.",
        parameters: vec![node, block],
        guard: HONEST.of([node]),
        updates: vec![SIGNED.gains(&[node, block])],
    }
}

/// Whether the party counts only what its oracle bears out.
fn matches_votes(rules: Rules, party: Term) -> Formula {
    !IS_COURIER.of([party]) & guards::matches_votes(rules).into()
}

fn count(rules: Rules) -> Step {
    let [party, node, block] = [PARTY.named("party"), NODE.named("node"), BLOCK.named("block")];
    let session = Settings::default().session(rules);
    let is_taken = holds(|| {
        let signed = ask(!HONEST.of([node]) | SIGNED.of([node, block]));
        is_a_vote(&session, signed, ask(IS_COURIER.of([party])))
    });
    Step {
        name: "count",
        sentence: "A party counts a claim as a host's vote.",
        parameters: vec![party, node, block],
        guard: is_taken & matches_votes(rules, party).implies(!FALSE_HASH.of([block])),
        updates: vec![COUNTS.gains(&[party, node, block])],
    }
}

/// HS-14 and HS-21, for a fresh Anchor in the name of some host.
fn is_a_vote(session: &Session, signed: bool, is_courier: bool) -> bool {
    let section = Section {
        form: Form::Anchor,
        block: spec::Block::real(1),
        originator: Some(0),
        time: 0,
        signed,
    };
    if is_courier { session.admit(0, section).is_ok() } else { session.voter(section).is_some() }
}

fn forget() -> Step {
    let row = [PARTY.named("party"), NODE.named("node"), BLOCK.named("block")];
    Step {
        name: "forget",
        sentence: "A vote expires, is replaced, or is lost in a restart.",
        parameters: row.into(),
        guard: COUNTS.of(row),
        updates: vec![COUNTS.loses(&row)],
    }
}

fn confirm(rules: Rules) -> Step {
    let [party, block, voters] =
        [PARTY.named("party"), BLOCK.named("block"), QUORUM.named("voters")];
    let claim = |block| (HEIGHT.of(block).value(), ask(FALSE_HASH.of([block])));
    let supports = |vote| {
        holds(|| {
            guards::supports(rules, ask(matches_votes(rules, party)), claim(vote), claim(block))
        })
    };
    let has_voted = |node| some([BLOCK], |[vote]| COUNTS.of([party, node, vote]) & supports(vote));
    Step {
        name: "confirm",
        sentence: "A party confirms a block that has a vote, and that a quorum's votes support.",
        parameters: vec![party, block, voters],
        guard: some([NODE], |[node]| COUNTS.of([party, node, block]))
            & each_honest(voters, has_voted),
        updates: vec![CONFIRMED.gains(&[block, voters])],
    }
}

fn take_proof(rules: Rules) -> Step {
    let block = BLOCK.named("block");
    Step {
        name: "take_proof",
        sentence: "A party confirms a block on a light block of a pinned validator set.",
        parameters: vec![block],
        guard: Formula::from(rules.expiring_pins).implies(!FALSE_HASH.of([block])),
        updates: vec![PROVEN.gains(&[block])],
    }
}

fn agreement() -> Formula {
    all([BLOCK, QUORUM], |[block, quorum]| {
        (CONFIRMED.of([block, quorum]) | PROVEN.of([block])).implies(!FALSE_HASH.of([block]))
    })
}

fn real_quorum() -> Formula {
    all([BLOCK, QUORUM], |[block, quorum]| {
        CONFIRMED
            .of([block, quorum])
            .implies(each_honest(quorum, |node| REACHED.of([node, HEIGHT.of(block)])))
    })
}

fn invariant(rules: Rules) -> Vec<Fact> {
    let is_real = |node, block| HONEST.of([node]).implies(SIGNED.of([node, block]));
    vec![
        Fact::new(
            &[AGREEMENT],
            "signatures_are_true",
            "An honest host's signature is of the main chain's block.",
            all([NODE, BLOCK], |[node, block]| {
                SIGNED.of([node, block]).implies(!FALSE_HASH.of([block]))
            }),
        ),
        Fact::new(
            &[AGREEMENT],
            "votes_are_checked",
            "A vote that counts is borne out by the party's oracle, or else is signed.",
            all([PARTY, NODE, BLOCK], |[party, node, block]| {
                COUNTS.of([party, node, block]).implies(
                    matches_votes(rules, party)
                        .then_else(!FALSE_HASH.of([block]), is_real(node, block)),
                )
            }),
        ),
        Fact::new(
            &[AGREEMENT],
            "confirmed_is_true",
            "A confirmed block is the main chain's.",
            agreement(),
        ),
        Fact::new(
            &[REAL_QUORUM],
            "signers_have_reached",
            "A host that has signed a block has reached every height up to the block's.",
            all([NODE, BLOCK, NUMBER], |[node, block, height]| {
                (SIGNED.of([node, block]) & at_most(height, HEIGHT.of(block)))
                    .implies(REACHED.of([node, height]))
            }),
        ),
        Fact::new(
            &[REAL_QUORUM],
            "votes_are_signed",
            "A vote that counts in an honest host's name is signed by that host.",
            all([PARTY, NODE, BLOCK], |[party, node, block]| {
                COUNTS.of([party, node, block]).implies(is_real(node, block))
            }),
        ),
        Fact::new(
            &[REAL_QUORUM],
            "confirmed_is_reached",
            "Each honest host of a confirming quorum has reached the block's height.",
            real_quorum(),
        ),
    ]
}

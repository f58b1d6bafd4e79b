//! Every kind of forged quorum, by every way in which one can reach a running node. A node may
//! check a certificate well when it is asked to, and yet count what its peers send.

use std::sync::Arc;

use quorate_core::two_chain::{Block, Claim, Message, Qc, Statement, Tc, Timeout, Vote, Weight};
use quorate_harness::two_chain::name;
use quorate_spec::NodeSet;

use super::{
    forge::spoil,
    keyring::{FORGERIES, Forgery, Keyring},
    stage::{Scene, Stage},
};
use crate::fuzz::arena::Dice;

pub(super) const SCENES: &[Scene] = &[
    Scene {
        subject: None,
        ..Scene::new("forged-votes", "No forged vote completes a quorum.", |stage| {
            forged_quorums(stage, false)
        })
    },
    Scene {
        subject: None,
        ..Scene::new("forged-qcs", "No forged signature completes a gossiped QC.", |stage| {
            forged_quorums(stage, true)
        })
    },
    Scene::new("forged-timeouts", "No forged timeout completes a leader's TC.", forged_timeouts),
    Scene::new(
        "forged-certificates",
        "No block with a forged QC or TC gets a vote.",
        forged_certificates,
    ),
    Scene::new(
        "forged-surplus-vote",
        "A leader's QC leaves out a forged vote that came beside a quorum.",
        |stage| forged_surplus(stage, false),
    )
    .of(1),
    Scene::new(
        "forged-surplus-signature",
        "A leader's QC leaves out a gossiped QC's forged signature.",
        |stage| forged_surplus(stage, true),
    )
    .of(1),
    Scene::new("own-quorum", "The chain's `quorum` replaces the usual one.", |stage| {
        short_of_quorum(stage, [&[0, 1, 2], &[0, 1, 2, 3]])
    })
    .on(|forge| forge.with_chain(|chain| chain.quorum = Some(4))),
    Scene::new("own-weights", "A quorum is a weight, and not a count.", |stage| {
        short_of_quorum(stage, [&[0, 1, 2], &[0, 3]])
    })
    .on(|forge| {
        forge.with_chain(|chain| {
            chain.weights = (0..).map(name).zip([1, 1, 1, 5].map(Weight)).collect()
        })
    })
    .own_choice(),
];

/// The forgeries that spoil a quorum whose signatures are counted one by one.
fn forgeries(stage: &Stage) -> Vec<Forgery> {
    let spoils = |one: &Forgery| {
        *one != Forgery::Surplus && (*one != Forgery::Respelled || stage.rules.one_spelling)
    };
    let mut all: Vec<_> = FORGERIES.into_iter().filter(spoils).collect();
    all.dedup();
    all
}

/// It signs for all but node 0.
fn keyring(stage: &Stage) -> (Keyring, Dice) {
    (Keyring::new(stage.forge.clone(), NodeSet::first(4).without(0)), Dice::new(0))
}

/// Sends a QC whole, or as votes.
fn tell(stage: &mut Stage, qc: Qc, is_gossiped: bool) {
    let Qc { height, block, round, .. } = qc;
    let vote = |(voter, signature)| Message::Vote(Vote { height, block, round, voter, signature });
    let messages = if is_gossiped {
        vec![Message::Qc(qc)]
    } else {
        qc.signatures.into_iter().map(vote).collect()
    };
    messages.into_iter().for_each(|message| _ = stage.hear(message));
}

/// The chain's first QC comes with a fourth signature, which is forged.
fn forged_surplus(stage: &mut Stage, is_gossiped: bool) {
    let common = Arc::clone(&stage.common);
    let mut qc = stage.forge.qc_by(stage.forge.claim(&common), &[0, 1, 2, 3]);
    spoil(&mut qc.signatures[0].1);
    tell(stage, qc, is_gossiped);
    stage.supply().at(1).builds(true, &common, Some(&common), None).covers(&[19, 21, 22]);
}

/// Each block in turn has a forged quorum, which would make its parent final.
fn forged_quorums(stage: &mut Stage, is_gossiped: bool) {
    let ((keyring, mut dice), mut parent) = (keyring(stage), stage.first());
    for forgery in forgeries(stage) {
        parent = stage.extend(&parent);
        let qc = keyring.qc(0, stage.forge.claim(&parent), Some(forgery), &mut dice);
        tell(stage, qc, is_gossiped);
        stage.finalises(false, &[]).covers(if is_gossiped { &[21, 25] } else { &[19, 25] });
    }
}

fn timeouts(stage: &Stage, round: u32, counts_subject: bool, forgery: Forgery) -> Vec<Timeout> {
    let ((keyring, mut dice), forge) = (keyring(stage), &stage.forge);
    let Timeout { round, bound, claim, .. } = forge.timeout(0, round, forge.claim(&stage.common));
    let say = |_| Statement::Timeout { round, claim, bound };
    let signed = keyring.quorum((0, counts_subject), say, Some(forgery), &mut dice).into_iter();
    signed
        .skip(counts_subject.into())
        .map(|(voter, _, signature)| Timeout { round, bound, claim, voter, signature })
        .collect()
}

/// Each of the rounds before the node's own has a forged quorum, and any TC would be in its block.
fn forged_timeouts(stage: &mut Stage) {
    let common = Arc::clone(&stage.common);
    stage.show_qc(&common).at(11);
    let is_timeout = |round| move |(.., sent): &(_, _, Message)| matches!(sent, Message::Timeout(one) if one.round == round);
    let sent = stage.sent();
    stage.covers(&[]);
    for (forgery, round) in forgeries(stage).into_iter().zip(2..) {
        let has_timed_out = sent.iter().any(is_timeout(stage.forge.absolute(round)));
        for timeout in timeouts(stage, round, has_timed_out, forgery) {
            stage.hear(Message::Timeout(timeout));
        }
    }
    stage
        .supply()
        .near_late_point(12, true)
        .builds(true, &common, Some(&common), None)
        .covers(&[23, 24]);
}

fn forged_certificates(stage: &mut Stage) {
    let ((keyring, mut dice), common) = (keyring(stage), Arc::clone(&stage.common));
    let valid = stage.skipping(3, &common, 2);
    let (qc, tc) = (valid.header().qc().cloned(), valid.header().tcs().next().cloned());
    stage.at(3).covers(&[]);
    for forgery in forgeries(stage).into_iter().chain([Forgery::Surplus]) {
        let forged_qc = keyring.qc(0, stage.forge.claim(&common), Some(forgery), &mut dice);
        let votes = timeouts(stage, 2, false, forgery)
            .into_iter()
            .map(|one| (one.voter, one.claim, one.signature));
        let forged_tc = tc.clone().map(|tc| Tc { votes: votes.collect(), ..tc });
        for (rule, qc, tc) in [(11, Some(forged_qc), tc.clone()), (12, qc.clone(), forged_tc)] {
            let block = stage.forge.carrying(3, &common, qc, tc);
            stage.show(&block).votes(&block, false).covers(&[rule]);
        }
    }
    stage.show(&valid).votes(&valid, true).covers(&[11, 12]);
}

/// The first signers would be a quorum by the usual count, and the second are one on this chain.
fn short_of_quorum(stage: &mut Stage, [short, enough]: [&[u8]; 2]) {
    let (forge, common) = (stage.forge.clone(), Arc::clone(&stage.common));
    let on = |round, parent: &Block, signers, tc| {
        forge.carrying(round, parent, Some(forge.qc_by(forge.claim(parent), signers)), tc)
    };
    let (thin, first) = (on(1, &common, short, None), on(1, &common, enough, None));
    stage.at(1).show(&thin).votes(&thin, false).covers(&[2, 11]);
    stage.show(&first).votes(&first, true).covers(&[2, 11]);
    let second = on(2, &first, enough, None);
    stage.at(2).show(&second).votes(&second, true).covers(&[]);
    stage
        .show_votes(&short[1..], &second)
        .hear(Message::Qc(forge.qc_by(forge.claim(&second), short)));
    stage.finalises(false, &[]).at(4).claims(3, 1).covers(&[2, 19, 21]);
    let held: Claim = forge.claim(&first);
    let tc = |signers: &[u8]| {
        Some(forge.tc_by(4, &signers.iter().map(|node| (*node, held)).collect::<Vec<_>>()))
    };
    let (thin, fifth) = (on(5, &first, enough, tc(short)), on(5, &first, enough, tc(enough)));
    stage.at(5).show(&thin).votes(&thin, false).covers(&[2, 12]);
    stage.show(&fifth).votes(&fifth, true).covers(&[2, 12]);
    // The node leads round 8, and has just this TC's worth of timeouts for round 7.
    stage
        .at(8)
        .show_timeouts(&short[1..], 7, held)
        .supply()
        .near_late_point(8, true)
        .covers(&[2, 24]);
}

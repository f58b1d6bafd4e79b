//! Each move is run once on each state of a member, and looked up from then on.

use std::sync::{Arc, Mutex};

use ahash::HashMap;
use quorate_checker::Marks;
use quorate_core::spine::{Input, Message, Output, Phase, Seconds};

use super::moves::{Move, Subject, Workshop};
use crate::{
    local_states::{LocalId, LocalStates},
    network::{Context, Member, Work},
    spine::{
        Fixture,
        application::{Deeds, Seat},
    },
};

/// A move, with when it happens.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Cue {
    pub(super) height: u32,
    pub(super) round: u32,
    pub(super) given: Move,
    pub(super) disk_works: bool,
}

#[derive(Default)]
pub(super) struct Effect {
    pub(super) next: LocalId,
    pub(super) marks: Marks,
    pub(super) votes: Vec<Subject>,
    /// The offer or the block that it broadcast.
    pub(super) broadcasts: Vec<Move>,
    pub(super) stored: bool,
}

type Effects = Mutex<HashMap<Cue, Arc<Effect>>>;

pub(super) struct Locals {
    pub(super) fixture: Arc<Fixture>,
    states: LocalStates<Member<Seat>, Effects>,
}

impl Locals {
    pub(super) fn new(fixture: Fixture) -> Self {
        Self { fixture: Arc::new(fixture), states: LocalStates::new() }
    }

    /// A node may wake at any time, so its timer would only tell states apart.
    fn number(&self, mut member: Member<Seat>) -> LocalId {
        member.host.fire(());
        self.states.number(member, |_| Effects::default())
    }

    pub(super) fn made(
        &self,
        now: Seconds,
        make: impl FnOnce(&mut Context<Seat>) -> Member<Seat>,
    ) -> LocalId {
        self.number(Deeds::default().add(&self.fixture, now, make))
    }

    pub(super) fn member(&self, id: LocalId) -> &Member<Seat> {
        &self.states.get(id).0
    }

    pub(super) fn effect(&self, id: LocalId, cue: Cue) -> Arc<Effect> {
        let mut known = self.states.get(id).1.lock().expect("no thread panics in a move");
        known.entry(cue).or_insert_with(|| Arc::new(self.run(id, cue))).clone()
    }

    fn run(&self, id: LocalId, Cue { height, round, given, disk_works }: Cue) -> Effect {
        let (fixture, before) = (&self.fixture, self.member(id));
        let parent = &before.application.monitor.links()[height as usize - 1];
        let workshop = Workshop { forge: &fixture.forge, byzantine: fixture.byzantine, parent };
        let (mut member, mut deeds) = (before.clone(), Deeds::default());
        let messages = workshop.messages(given).into_iter();
        let inputs = messages.map(|(from, message)| Input::Message { from, message });
        deeds.add(fixture, fixture.forge.moment(parent, round), |cx| {
            for input in inputs.chain((given == Move::Wake).then_some(Input::Timer)) {
                member.give(input, cx);
                let mut has_failed = false;
                while !member.work.is_empty() {
                    let work = member.work.remove(0);
                    let fails = work == Work::Write && !disk_works;
                    member.finish(work, !fails, cx);
                    has_failed |= fails;
                }
                if has_failed {
                    member.restart(false, cx);
                }
            }
            if given == Move::Restart {
                member.restart(false, cx);
            }
        });
        let mut effect = Effect { next: id, marks: deeds.marks, ..Effect::default() };
        deeds
            .outputs
            .iter()
            .for_each(|output| effect.note(&workshop, member.application.id, output));
        // A timer or a tally that leads to nothing can as well be given later, all at once.
        let can_wait = match given {
            Move::Votes(proof) => proof.subject.phase != Phase::Refuse,
            _ => given == Move::Wake,
        };
        let is_idle = || {
            effect.votes.is_empty()
                && effect.broadcasts.is_empty()
                && member.application == before.application
        };
        if !(can_wait && is_idle()) && member != *before {
            effect.next = self.number(member);
        }
        effect
    }
}

impl Effect {
    fn note(&mut self, workshop: &Workshop, from: u8, output: &Output) {
        let subject =
            |phase, round, header| Some(Subject { phase, round, draft: workshop.draft(header)? });
        match output {
            Output::Sign { request, .. } => {
                self.votes.extend(subject(
                    request.ballot.phase,
                    request.ballot.round,
                    &request.ballot.header,
                ));
            }
            Output::Store { .. } => self.stored = true,
            Output::Send {
                to: None,
                message: Message::Offer { round, candidate, certificate },
            } => {
                let proof = certificate.as_ref().and_then(|one| {
                    Some(workshop.proof(
                        subject(Phase::Prepare, one.round, &candidate.header)?,
                        &one.signatures,
                    ))
                });
                let draft = workshop.draft(&candidate.header);
                self.broadcasts.extend(draft.map(|draft| Move::Offer {
                    from,
                    round: *round,
                    draft,
                    proof,
                }));
            }
            Output::Send { to: None, message: Message::Blocks(blocks) } => {
                for block in blocks {
                    let subject = subject(Phase::Cosign, 0, &block.candidate.header);
                    let proof = subject.map(|subject| workshop.proof(subject, &block.signatures));
                    self.broadcasts.extend(proof.map(|proof| Move::Bundle(Phase::Cosign, proof)));
                }
            }
            _ => {}
        }
    }
}

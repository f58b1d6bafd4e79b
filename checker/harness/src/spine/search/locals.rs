//! Each move is run once on each state of a station, and looked up from then on.

use std::sync::{Arc, Mutex};

use ahash::HashMap;
use quorate_checker::Marks;
use quorate_core::spine::{Message, Output, Phase};

use super::moves::{Move, Subject, Workshop};
use crate::{
    local_states::{LocalId, LocalStates},
    spine::{
        Fixture,
        station::{Deeds, Station},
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
    pub(super) fixture: Fixture,
    states: LocalStates<Station, Effects>,
}

impl Locals {
    pub(super) fn new(fixture: Fixture) -> Self {
        Self { fixture, states: LocalStates::new() }
    }

    pub(super) fn number(&self, station: Station) -> LocalId {
        self.states.number(station, |_| Effects::default())
    }

    pub(super) fn station(&self, id: LocalId) -> &Station {
        &self.states.get(id).0
    }

    pub(super) fn effect(&self, id: LocalId, cue: Cue) -> Arc<Effect> {
        let mut known = self.states.get(id).1.lock().expect("no thread panics in a move");
        known.entry(cue).or_insert_with(|| Arc::new(self.run(id, cue))).clone()
    }

    fn run(&self, id: LocalId, Cue { height, round, given, disk_works }: Cue) -> Effect {
        let (fixture, before) = (&self.fixture, self.station(id));
        let parent = before.node.chain().link(height - 1).expect("all stations hold the parent");
        let workshop = Workshop { forge: &fixture.forge, byzantine: fixture.byzantine, parent };
        let now = fixture.forge.moment(parent, round);
        let (mut station, mut deeds) = (before.clone(), Deeds::default());
        if given == Move::Restart {
            deeds.marks = station.restart(fixture, now);
        }
        let timer = (given == Move::Wake).then_some(None);
        for received in workshop.messages(given).into_iter().map(Some).chain(timer) {
            let Deeds { outputs, marks } = station.give(fixture, now, received, disk_works);
            deeds.outputs.extend(outputs);
            deeds.marks |= marks;
        }
        let mut effect = Effect { next: id, marks: deeds.marks, ..Effect::default() };
        deeds.outputs.iter().for_each(|output| effect.note(&workshop, station.id, output));
        // A timer or a tally that leads to nothing can as well be given later, all at once.
        let can_wait = match given {
            Move::Votes(proof) => proof.subject.phase != Phase::Refuse,
            _ => given == Move::Wake,
        };
        let is_idle = effect.votes.is_empty()
            && effect.broadcasts.is_empty()
            && station.monitor == before.monitor;
        if !(can_wait && is_idle) && station != *before {
            effect.next = self.number(station);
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

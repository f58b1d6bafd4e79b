//! Draws the moves of one round.

use quorate_core::{Millis, signature_session::catch_up::BATCH};
use quorate_spec::{Node, NodeSet, signature_session::Candidate};
use rand::{RngExt, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use super::{Flaw, Forgery, Habit, Manner, Move, Signer, USUAL};
use crate::{
    Spelling,
    network::{World, draw_half, may_fork},
    signature_session::world::{Chain, ROUND},
};

struct Drawing<'a> {
    chain: &'a Chain,
    random: &'a mut ChaCha8Rng,
}

/// No move comes after the faults have stopped, since one might end a stall. The last manners stay.
pub(in crate::signature_session) fn draw(
    chain: &Chain,
    now: Millis,
    random: &mut ChaCha8Rng,
) -> Vec<(Millis, Move)> {
    let (mut drawing, mut moves) = (Drawing { chain, random }, Vec::new());
    if Chain::rounds(now) > chain.shape().rounds.into() {
        return moves;
    }
    moves.push((0, drawing.build()));
    if drawing.random.random_bool(0.15) {
        let (hosts, ahead) = (drawing.some(&[0.0, 0.0, 0.1]), drawing.ahead());
        moves.push((drawing.random.random_range(0..ROUND), Move::Cancel { hosts, ahead }));
    }
    for _ in (0..6).filter(|_| !chain.roles.byzantine.is_empty()) {
        // Most calls of a calm round are over within its first third.
        let within = drawing.one_of(&[1, ROUND / 3, ROUND / 3, ROUND]);
        moves.push((drawing.random.random_range(0..within), drawing.byzantine()));
    }
    moves
}

impl Drawing<'_> {
    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(self.random).expect("there are choices")
    }

    /// One address, and one of these shares of the others.
    fn some(&mut self, shares: &[f64]) -> NodeSet {
        let shape = self.chain.shape();
        let (share, all) = (self.one_of(shares), shape.nodes + shape.twins().count() as Node);
        let one = self.random.random_range(0..all);
        (0..all).filter(|_| self.random.random_bool(share)).chain([one]).collect()
    }

    fn candidate(&mut self) -> Candidate {
        self.random.random_range(self.chain.committee.settings.candidate_range())
    }

    /// Mostly the present, and otherwise from before what is kept to beyond the window.
    fn ahead(&mut self) -> i8 {
        let settings = &self.chain.committee.settings;
        let any =
            self.random.random_range(-2 - settings.keep as i8..=settings.cache_slots as i8 + 2);
        self.one_of(&[0, 0, 0, 0, -1, 1, any, any])
    }

    /// A height at which no candidate has the weight ends the chain, so wide splits are rare. Only a
    /// coalition that is heavy enough to fork has much to gain from one.
    fn build(&mut self) -> Move {
        let (chain, committee) = (self.chain, &self.chain.committee);
        if may_fork(chain) && self.random.random() {
            let half = draw_half(chain, chain.roles.observers, self.random);
            let hosts = half.iter().chain(chain.shape().twins().map(|twin| twin.0)).collect();
            let habit = Habit { builds: committee.settings.candidates, ..USUAL };
            return Move::Build { hosts, habit };
        }
        let splits = self.random.random_bool(0.3);
        let habit = Habit {
            builds: if splits { self.candidate() } else { 1 },
            rebuilds: self.candidate(),
            also_in_older: self.random.random_bool(0.2),
            names_session: self.random.random_bool(0.8),
        };
        let shares: &[f64] = if splits { &[0.0, 0.1, 0.2, 0.5] } else { &[0.5, 1.0] };
        Move::Build { hosts: self.some(shares), habit }
    }

    fn forgery(&mut self) -> Forgery {
        let other = Signer::Other(self.random.random_range(0..self.chain.committee.settings.nodes));
        let (candidate, spelling) = (Some(self.candidate()), self.one_of(&Spelling::ALL));
        let valid = Forgery {
            signer: Signer::Sender,
            ahead: 0,
            candidate: None,
            spelling: Spelling::Plain,
        };
        let copied = Forgery { signer: self.one_of(&[Signer::Recipient, other]), ..valid };
        let (misspelled, ahead) = (Forgery { spelling, ..valid }, self.ahead());
        let any = Forgery { ahead, candidate, ..self.one_of(&[misspelled, copied]) };
        self.one_of(&[valid, valid, misspelled, misspelled, copied, any])
    }

    fn byzantine(&mut self) -> Move {
        let all = self.chain.roles.byzantine;
        let (from, to) = (self.one_of(&Vec::from(all)), self.some(&[0.0, 0.5, 0.5, 1.0]));
        match self.random.random_range(0..100) {
            0..35 => {
                let signed = Manner::Signature(self.forgery());
                let manners =
                    [Manner::Silence, Manner::Garbage, Manner::Cached, signed, signed, signed];
                Move::Answer { askers: to, manner: self.one_of(&manners) }
            }
            35..90 => Move::Push {
                from: self.one_of(&[NodeSet::EMPTY.with(from), all]),
                to,
                older: self.one_of(&[0, 0, 0, 0, 1, 2]),
                ahead: self.ahead(),
                forgery: self.forgery(),
            },
            90..92 => Move::Flood { from, to: self.some(&[0.0]) },
            _ => Move::Offer {
                from,
                to,
                ahead: self.ahead(),
                count: self.one_of(&[1, 1, 2, BATCH as u8 + 1]),
                candidate: self.candidate(),
                flaw: self.one_of(&[
                    Flaw::None,
                    Flaw::None,
                    Flaw::Misnumbered,
                    Flaw::Forged,
                    Flaw::Repeated,
                ]),
            },
        }
    }
}

//! What Byzantine hosts and a Byzantine courier send. They know all that honest hosts have signed.

use quorate_core::height_sync::{Directive, Request};
use quorate_spec::{
    Node, NodeSet,
    height_sync::{Block, Form, Height, NO_TIME, Section, Time},
    names,
};
use rand::{RngExt, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::{Devshard, application::Packet, observing::LIED, surroundings::Incident};
use crate::network::Outbox;

pub(super) const FAR: Height = 1 << 62;
/// More than a host keeps of any one thing.
const FLOOD: u8 = 40;

/// A section, in terms of the present.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Claim {
    /// An honest host's Anchor, this many before the latest.
    Replayed(u16),
    /// It is signed if it is to be, and if the Byzantine parties could have the signature.
    MadeUp {
        form: Form,
        /// The blocks above the chain's tip, or `None` for a huge height.
        above: Option<i8>,
        fake: bool,
        originator: Option<Node>,
        /// Its time, from now.
        ahead_ms: Option<i32>,
        signed: bool,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Move {
    Incident(Incident),
    /// A Byzantine host answers the courier's last request to it. Each further copy is a block higher.
    Lie {
        from: Node,
        claim: Option<Claim>,
        copies: u8,
    },
    /// A Byzantine courier's request, with copies as for a lie.
    Forge {
        to: Node,
        nonce: u8,
        claim: Option<Claim>,
        copies: u8,
        extra: Option<Extra>,
    },
    /// It brings a host a vote of each of these: the claim in their name, or else their latest.
    Canvass {
        to: Node,
        voters: NodeSet,
        claim: Option<Claim>,
    },
    /// A Byzantine host answers with what `originator` has signed for another chain.
    Import {
        from: Node,
        originator: Node,
    },
    /// It answers with a proof of a huge height, by a validator set that has left the chain by then.
    Revive {
        from: Node,
    },
    /// It makes the seed call to these.
    Seed(NodeSet),
    /// No further attack is drawn. Some lies are true, and would end a stall.
    FallSilent,
}

/// What a request may have besides its section.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extra {
    ForceFlag,
    ForcedTurn,
    TurnOfProofs,
    BadDirective,
}

impl Devshard {
    /// Whether Byzantine parties could have this section.
    pub(super) fn is_makeable(&self, section: Section) -> bool {
        let Section { form, block, originator, time, signed } = section;
        let is_honest =
            self.judge.history.honest_originator(&self.fixture.session, section).is_some();
        (1..=if block.fake { FAR } else { self.surroundings.top() }).contains(&block.height)
            && (NO_TIME..1 << 48).contains(&time)
            && originator.is_none_or(|named| named <= self.hosts())
            && !(block.fake && form == Form::Strong)
            && !(signed
                && is_honest
                && (form == Form::Oversized
                    || !self.judge.genuine.contains(&section.in_form(Form::Anchor))))
    }

    fn height(&self, above: Option<i8>) -> Height {
        above
            .map_or(FAR, |above| self.surroundings.top().saturating_add_signed(above.into()).max(1))
    }

    /// Any claim. Traces of version 1 hold a seed for this, so the order of its draws must stay.
    pub(super) fn invent(&self, random: &mut ChaCha8Rng) -> Claim {
        let liars: Vec<_> = self.judge.history.byzantine.iter().collect();
        let near = 3 - random.random_range(0..8_u64) as i8;
        let above = (!random.random_ratio(1, 200)).then_some(near);
        let offsets = [0, 0, 0, 0, 1_000, 2_500, 3_600_000, -49_000, -59_000, -61_000];
        let ahead_ms = offsets.choose(random).copied();
        let made_up = Claim::MadeUp {
            form: *[Form::Strong, Form::FalseProof, Form::StrayProof, Form::Oversized]
                .get(random.random_range(0..24))
                .unwrap_or(&Form::Anchor),
            above,
            fake: self.height(above) > self.surroundings.top() || random.random(),
            originator: match random.random_range(0..8) {
                0 => None,
                1..3 => Some(random.random_range(0..=self.hosts())),
                _ => liars.choose(random).copied(),
            },
            ahead_ms: if random.random_ratio(1, 20) { None } else { ahead_ms },
            signed: true,
        };
        let recent = self.judge.signed.len().min(40 * usize::from(self.hosts()));
        let back = (recent > 0).then(|| recent - 1 - random.random_range(0..recent));
        let replayed = back.filter(|_| random.random_ratio(1, 3));
        replayed.map_or(made_up, |back| Claim::Replayed(back as u16))
    }

    /// The nearest to a claim that the Byzantine parties can make.
    pub(super) fn realise(&self, claim: Claim, now: Time) -> Option<Section> {
        let wanted = match claim {
            Claim::Replayed(back) => *self.judge.signed.iter().nth_back(back.into())?,
            Claim::MadeUp { form, above, fake, originator, ahead_ms, signed } => {
                let height = self.height(above);
                let block = Block { height, fake: fake || height > self.surroundings.top() };
                let time = ahead_ms.map_or(NO_TIME, |ms| now + Time::from(ms));
                Section { form, block, originator, time, signed }
            }
        };
        self.nearest(wanted)
    }

    fn nearest(&self, wanted: Section) -> Option<Section> {
        let tries = [wanted, wanted.unsigned(), wanted.unsigned().in_form(Form::Anchor)];
        tries.into_iter().find(|&one| self.is_makeable(one))
    }

    /// The Byzantine moves for one period of requests.
    pub(super) fn draw_attacks(&self, random: &mut ChaCha8Rng) -> Vec<Move> {
        let (hosts, mut moves) = (self.hosts(), Vec::new());
        let copies = |random: &mut ChaCha8Rng| if random.random_ratio(1, 200) { FLOOD } else { 1 };
        let claim = |random: &mut ChaCha8Rng| {
            let mut claim = self.invent(random);
            if let Claim::MadeUp { signed, ahead_ms, .. } = &mut claim {
                *signed = random.random_ratio(9, 10);
                if random.random_ratio(1, 8) {
                    *ahead_ms = Some(random.random_range(-61_000..3_000));
                }
            }
            random.random_ratio(7, 8).then_some(claim)
        };
        for from in self.judge.history.byzantine.iter().flat_map(|liar| [liar; 2]) {
            // A courier ignores a host's lower tips, so only another huge one keeps that fresh.
            let boasts = self.boasters.contains(from) && random.random();
            let claim = if boasts { Some(boast(from)) } else { claim(random) };
            moves.push(Move::Lie { from, claim, copies: copies(random) });
            let originator = random.random_range(0..hosts);
            let abuses = [Move::Import { from, originator }, Move::Revive { from }];
            moves.extend(abuses.get(random.random_range(0..100)));
        }
        if self.is_user_honest() {
            return moves;
        }
        let extras =
            [Extra::ForceFlag, Extra::ForcedTurn, Extra::TurnOfProofs, Extra::BadDirective];
        for _ in 0..2 * u32::from(hosts) {
            moves.push(Move::Forge {
                to: random.random_range(0..hosts),
                nonce: random.random_range(1..=u8::MAX),
                claim: claim(random),
                copies: copies(random),
                extra: extras.get(random.random_range(0..64)).copied(),
            });
        }
        let some = |random: &mut ChaCha8Rng| {
            let share = random.random_range(0.5..=1.0);
            (0..hosts).filter(|_| random.random_bool(share)).collect()
        };
        moves.push(Move::Seed(some(random)));
        for claim in [None, claim(random)] {
            moves.push(Move::Canvass {
                to: random.random_range(0..hosts),
                voters: some(random),
                claim,
            });
        }
        moves
    }

    pub(super) fn make(&mut self, played: Move, outbox: &mut Outbox) -> Option<String> {
        let (courier, now) = (self.hosts(), self.fixture.time(outbox.now.cast_signed()));
        let realise = |claim: Option<Claim>| claim.and_then(|claim| self.realise(claim, now));
        let (from, to, sections) = match played {
            Move::Incident(incident) => {
                let clause = self.surroundings.befall(incident, outbox);
                if !self.is_user_honest() && std::mem::take(&mut self.surroundings.is_settling) {
                    self.judge.settle(&self.fixture, None);
                }
                return clause;
            }
            Move::Lie { from, claim, copies } => {
                (from, courier, self.rising(realise(claim), copies))
            }
            Move::Forge { to, claim, copies, .. } => {
                (courier, to, self.rising(realise(claim), copies))
            }
            Move::Canvass { to, voters, claim } => {
                let model = realise(claim);
                let vote = |voter| match model {
                    Some(model) => self.nearest(Section { originator: Some(voter), ..model }),
                    None => {
                        self.judge.signed.iter().rfind(|one| one.originator == Some(voter)).copied()
                    }
                };
                (courier, to, voters.iter().filter_map(vote).map(Some).collect())
            }
            Move::Import { from, originator } => {
                (originator < courier).then_some(())?;
                let block = Block { height: self.surroundings.top(), fake: true };
                let originator = Some(originator);
                let section =
                    Section { form: Form::Anchor, block, originator, time: now, signed: false };
                (from, courier, vec![Some(section)])
            }
            Move::Revive { from } => {
                let (block, originator) = (Block::real(FAR), Some(from));
                let section =
                    Section { form: Form::Strong, block, originator, time: now, signed: true };
                (from, courier, vec![Some(section)])
            }
            Move::FallSilent => {
                self.is_silent = true;
                return None;
            }
            Move::Seed(_) if self.is_user_honest() => return None,
            Move::Seed(hosts) => {
                outbox.send(courier, hosts.without(courier), Packet::Seed.encode());
                return Some(format!("the courier made the seed call to {}", names::nodes(hosts)));
            }
        };
        (self.byzantine.contains(from) && from != to && to <= courier).then_some(())?;
        for &section in &sections {
            outbox.marks |= LIED.when(section.is_some_and(|one| one.block.fake));
            outbox.send(from, NodeSet::EMPTY.with(to), self.packet(played, section).encode());
        }
        let first = *sections.first()?;
        if first.is_some_and(|one| (one.block.height, one.originator) == (FAR, Some(from))) {
            self.boasters = self.boasters.with(from);
        }
        let what = first.map_or("no section".into(), |section| section.to_string());
        let more = match (played, sections.len()) {
            (Move::Import { .. }, _) => ", signed for another chain".into(),
            (_, 1) => String::new(),
            (Move::Canvass { voters, .. }, _) => {
                format!(", and the like for {}", names::nodes(voters))
            }
            (_, count) => format!(", and {} higher ones", count - 1),
        };
        Some(format!("{} sent {} {what}{more}", names::node(from), names::node(to)))
    }

    /// That many sections, each a block above the last.
    fn rising(&self, first: Option<Section>, copies: u8) -> Vec<Option<Section>> {
        let raised = |section: Section, by: u8| {
            let height = section.block.height + Height::from(by);
            let fake = section.block.fake || height > self.surroundings.top();
            self.nearest(Section { block: Block { height, fake }, ..section })
        };
        (0..copies).map(|by| raised(first?, by)).collect()
    }

    fn packet(&self, played: Move, section: Option<Section>) -> Packet {
        let (fixture, hosts) = (&self.fixture, u64::from(self.hosts()));
        let (nonce, extra) = match played {
            Move::Lie { from, .. } | Move::Import { from, .. } | Move::Revive { from } => {
                let laps = self.surroundings.last_nonce.saturating_sub(from.into()) / hosts;
                let section = section.map(|section| match played {
                    Move::Import { originator, .. } => fixture.imported(section, originator),
                    _ => fixture.response(section),
                });
                return Packet::Response { nonce: laps * hosts + u64::from(from), section };
            }
            Move::Forge { nonce, extra, .. } => (nonce.max(1).into(), extra),
            _ => (3 * hosts, None),
        };
        let directive = match extra {
            None | Some(Extra::ForceFlag) => None,
            Some(Extra::ForcedTurn) => Some(fixture.directive(nonce, false)),
            Some(Extra::TurnOfProofs) => Some(fixture.directive(nonce, true)),
            Some(Extra::BadDirective) => {
                Some(Directive { end_nonce: 0, ..fixture.directive(nonce, true) })
            }
        };
        let section = section.map(|section| fixture.request(section));
        let force_anchor = matches!(extra, Some(Extra::ForceFlag));
        Packet::Request(Request { nonce, section, directive, force_anchor })
    }
}

fn boast(liar: Node) -> Claim {
    let (form, originator) = (Form::Anchor, Some(liar));
    Claim::MadeUp { form, above: None, fake: true, originator, ahead_ms: Some(0), signed: true }
}

//! Runs in the protocol's words.

use std::fmt;

use quorate_checker::{Block, Move, Narrated, Standing};
use serde_json::{Value, json};

use super::{Action, Header, Phase, Seat, Settings, State, System, property};
use crate::{Set, names};

/// `X2` and `Y2` are the headers of round 2, and `Z2` and `W2` those that change the list.
impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let late = if self.late { "late " } else { "" };
        write!(f, "{late}{}{}", names::candidate(self.variant.saturating_add(1)), self.round)
    }
}

impl Phase {
    /// As a verb.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Prepare => "prepare",
            Self::Commit => "commit",
            Self::Cosign => "co-sign",
            Self::Provisional => "provisionally sign",
            Self::Refuse => "refuse",
        }
    }
}

impl Narrated for System {
    fn introduce(&self, _: &State) -> String {
        let mut opening = format!(
            "There are {} seats, {} of them Byzantine, and the full bar is {}. X1 and Y1 are rival \
             headers of round 1.",
            self.settings.nodes,
            self.settings.byzantine(),
            self.full_bar(&self.list(false))
        );
        let Settings { removed, added, leaked_keys, .. } = self.settings;
        if self.settings.changes_list() {
            opening += &format!(
                " Z1 and W1 also remove {removed} honest seats and add {added}, which makes the full bar {}.",
                self.full_bar(&self.list(true))
            );
        }
        if leaked_keys && removed > 0 {
            opening += " Once such a block is stored, the removed keys sign anything.";
        }
        opening
    }

    fn tell(&self, from: &State, action: &Action, _: &State) -> String {
        match *action {
            Action::Vote(phase, header, seat) => {
                format!("{} {}s {header}.", names::node(seat), phase.verb())
            }
            Action::Certify(phase, header, seats) => {
                let count = self.support(from, phase, header) + seats.len();
                let outcome = match phase {
                    Phase::Prepare => "a prepare certificate",
                    Phase::Commit => "a commit certificate",
                    Phase::Cosign => "a block that nodes store",
                    Phase::Provisional => "a provisional block",
                    Phase::Refuse => "enough to release its signers",
                };
                let joined = match seats.len() {
                    0 => String::new(),
                    1 => format!("One honest seat {}s {header}. ", phase.verb()),
                    many => format!("{many} honest seats {} {header}. ", phase.verb()),
                };
                format!("{joined}Someone gathers {count} signatures on {header}: {outcome}.")
            }
            Action::NextRound => format!("Round {} begins.", from.round + 1),
            Action::Delay => "Three periods have passed without a block.".into(),
            Action::NextHeight(parent) => format!("The seats go on to the children of {parent}."),
            Action::Heal => {
                "Faults stop. What was in flight is lost, and a new round begins.".into()
            }
            Action::Propose(header, 0) => format!("An honest producer proposes {header}."),
            Action::Propose(header, round) => {
                format!("An honest producer proposes {header} again, as prepared in round {round}.")
            }
            Action::Help => "The Byzantine seats sign too.".into(),
            Action::Retry => "The round ends without a block, and a late one begins.".into(),
        }
    }

    fn explain(&self, state: &State, name: &str) -> Option<String> {
        let path =
            |path: &[Header]| path.iter().map(Header::to_string).collect::<Vec<_>>().join(" then ");
        match name {
            property::AGREEMENT => state.conflict().map(|(one, other)| {
                format!("Both {} and {} are final, and they conflict.", path(one), path(other))
            }),
            property::FULL_BAR => self.thin_block(state).map(|header| {
                let count = self.support(state, Phase::Cosign, header);
                format!("Nodes store {header} with {count} signatures, below the full bar.")
            }),
            _ => state.finals.is_empty().then(|| {
                let bound = state.seats.iter().filter(|seat| !seat.signed.is_empty()).count();
                let honest = state.seats.len();
                format!("No block is ever final. Of {honest} honest seats, {bound} have given their promise.")
            }),
        }
    }

    fn moves(&self, _: &State, action: &Action, _: &State) -> Vec<Move> {
        let (seats, anyone) = ("honest seats", "anyone");
        match *action {
            Action::Vote(phase, header, seat) => {
                vec![Move::note(names::node(seat), format!("{}s {header}", phase.verb()))]
            }
            Action::Certify(phase, header, signers) => {
                let label = format!("{} {} {header}", signers.len(), phase.verb());
                let votes = (!signers.is_empty()).then(|| Move::arrow(seats, anyone, label));
                let bar = Move::note(anyone, format!("has the bar to {} {header}", phase.verb()));
                votes.into_iter().chain([bar]).collect()
            }
            _ => Vec::new(),
        }
    }

    fn show(&self, state: &State) -> Value {
        let in_round = |(round, header)| format!("{header} in round {round}");
        let seat = |(seat, place): (&Seat<Header>, u8)| {
            let shown = json!({
                "prepared": names::all(seat.prepared.map(in_round)),
                "lock": names::all(seat.lock.map(in_round)),
                "signed": names::all(seat.signed.iter()),
                "refused": names::all(seat.refused.iter()),
            });
            // The reduction sorts the seats, so there they have no names.
            let name = if self.reduced { format!("#{}", place + 1) } else { names::node(place) };
            (*seat != Seat::default()).then_some((name, shown))
        };
        let certificates =
            state.certificates.iter().map(|one| format!("{} {}", one.phase.verb(), one.header));
        json!({
            "height": state.chain.len() + 1,
            "round": state.round,
            "late": state.late,
            "healed": state.healed,
            "certificates": names::all(certificates),
            "seats": state.seats.iter().zip(0..).filter_map(seat).collect::<Value>(),
        })
    }

    fn blocks(&self, state: &State) -> Vec<Block> {
        let open = state.certificates.iter().map(|one| [&state.chain[..], &[one.header]].concat());
        let tips: Vec<_> =
            state.finals.iter().cloned().chain(open).chain([state.chain.clone()]).collect();
        let paths: Set<_> =
            tips.iter().flat_map(|tip| (0..=tip.len()).map(|end| &tip[..end])).collect();
        let name = |path: &[Header]| {
            if path.is_empty() { "genesis".into() } else { names::all(path).join("/") }
        };
        let block = |&path: &&[Header]| {
            let is_final = path.is_empty() || state.finals.iter().any(|one| one == path);
            Block {
                name: name(path),
                parent: path.split_last().map(|(_, parent)| name(parent)),
                standing: if is_final { Standing::Final } else { Standing::Proposed },
            }
        };
        paths.iter().map(block).collect()
    }
}

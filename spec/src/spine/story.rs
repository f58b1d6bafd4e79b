//! Runs in the protocol's words.

use std::fmt;

use super::{Action, Header, Phase, State, System, property};
use crate::names;

/// `X2` and `Y2` are the headers of round 2.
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

impl System {
    /// Who takes part.
    pub fn introduce(&self) -> String {
        format!(
            "There are {} seats, {} of them Byzantine, and the full bar is {}. X1 and Y1 are rival \
             headers of round 1.",
            self.settings.nodes,
            self.settings.byzantine(),
            self.full_bar()
        )
    }

    /// An enabled step, as a sentence.
    pub fn tell(&self, from: &State, action: &Action) -> String {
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

    /// What is wrong in a state, if anything is.
    pub fn explain(&self, state: &State, name: &str) -> Option<String> {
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
}

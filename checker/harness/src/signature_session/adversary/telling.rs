//! The parts of moves, in a story's words.

use std::fmt::{self, Display, Formatter};

use quorate_spec::names;

use super::{Forgery, Habit, Manner, Signer, USUAL};
use crate::signature_session::story::adjective;

impl Display for Forgery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let whose = match self.signer {
            Signer::Sender => "the sender".into(),
            Signer::Recipient => "the recipient".into(),
            Signer::Other(node) => names::node(node),
        };
        let candidate = self
            .candidate
            .map_or("the recipient's candidate".into(), |one| names::candidate(one).to_string());
        let place = if self.ahead == 0 { "" } else { " at another height" };
        write!(f, "{whose}'s {}signature of {candidate}{place}", adjective(self.spelling))
    }
}

impl Display for Manner {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Signature(forgery) => forgery.fmt(f),
            Self::Cached => f.write_str("\"cached\""),
            other => f.write_str(&names::word(other)),
        }
    }
}

/// A predicate in the past tense.
impl Display for Habit {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "turned to building {}", names::candidate(self.builds))?;
        let oddities = [
            (
                self.rebuilds != self.builds,
                format!("{} after a restart", names::candidate(self.rebuilds)),
            ),
            (self.also_in_older, "in the older session too".into()),
            (self.names_session != USUAL.names_session, "to cancelling by seqno alone".into()),
        ];
        oddities.iter().filter(|(has, _)| *has).try_for_each(|(_, what)| write!(f, ", and {what}"))
    }
}

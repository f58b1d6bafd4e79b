//! What the adversary does in one round. Traces of version 1 store these.

use quorate_spec::{NodeSet, is_default, names};
use serde::{Deserialize, Serialize};

use crate::two_chain::{Ago, Draft, Label};

macro_rules! sparse {
    ($($(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $type:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name { $($(#[$doc])* #[serde(skip_serializing_if = "is_default")] pub $field: $type,)* }
    )*};
}

sparse! {
    /// One round. By default every message arrives, and the Byzantine nodes are silent.
    pub struct Plan {
        pub faults: Faults,
        pub byzantine: Ploy,
        /// Clocks that are 300 ms slow.
        pub behind: NodeSet,
        /// Clocks that are 300 ms fast.
        pub ahead: NodeSet,
        /// The transport brings a block's missing ancestors with it, as VIZ's does.
        pub sync: bool,
    }

    /// What befalls honest nodes and their messages. A round with none of this is *calm*.
    pub struct Faults {
        /// These nodes and the others do not hear each other.
        pub apart: NodeSet,
        pub miss_blocks: NodeSet,
        pub miss_votes: NodeSet,
        pub miss_qcs: NodeSet,
        pub miss_timeouts: NodeSet,
        /// Nobody hears these nodes' votes.
        pub mute_votes: NodeSet,
        /// Votes arrive just after the next round has begun.
        pub slow_votes: bool,
        /// The last message sent is the first delivered.
        pub reorder: bool,
        pub restart: NodeSet,
        /// Their hosts build no block.
        pub idle: NodeSet,
        /// The leader's payload is one that every host rejects.
        pub bad_payload: bool,
    }

    /// What the Byzantine nodes send. Whatever they cannot assemble is left out.
    pub struct Ploy {
        pub forged: Vec<Forged>,
        /// Who gets their votes for an honest leader's block.
        pub votes_to: NodeSet,
        /// Who gets their timeouts, which claim no QC, for the round before.
        pub timeouts_to: NodeSet,
        /// Who first gets an honest leader's block with its signature respelled.
        pub respell_to: NodeSet,
        /// Earlier blocks, and who is sent each.
        pub show_blocks: Vec<(Label, NodeSet)>,
        /// Earlier blocks' QCs, and who is sent each.
        pub show_qcs: Vec<(Label, NodeSet)>,
    }
}

/// A Byzantine leader's block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forged {
    /// This round, or a later one.
    pub round: u32,
    pub parent: Label,
    pub qc: Option<Label>,
    /// The round of its TC.
    pub tc: Option<u32>,
    pub to: NodeSet,
    /// Who gets the Byzantine votes for it.
    pub votes_to: NodeSet,
}

impl Forged {
    /// The same block, counted from this round.
    pub(in crate::two_chain) fn draft(self, now: u32, variant: u8) -> Draft {
        let ago = |round| Ago::of(Label::first(round), now).0;
        Draft {
            round: ago(self.round),
            parent: Ago::of(self.parent, now),
            qc: self.qc.map(|label| Ago::of(label, now)),
            tc: self.tc.map(ago),
            variant,
            more: 0,
            is_bad: false,
            fills_frame: false,
            is_quiet: false,
            opens: false,
            names: None,
            votes_to: self.votes_to,
        }
    }
}

impl Faults {
    /// A clause for each fault.
    pub(in crate::two_chain) fn describe(&self) -> Vec<String> {
        let sets = [
            (self.restart, "{} restart"),
            (self.apart, "{} are cut off from the rest"),
            (self.miss_blocks, "blocks do not reach {}"),
            (self.miss_votes, "votes do not reach {}"),
            (self.miss_qcs, "QCs do not reach {}"),
            (self.miss_timeouts, "timeouts do not reach {}"),
            (self.mute_votes, "the votes of {} are lost"),
            (self.idle, "{} build nothing"),
        ];
        let clause = |(set, text): (NodeSet, &str)| {
            let text = if set.len() == 1 {
                text.replace(" are cut", " is cut")
                    .replace("restart", "restarts")
                    .replace("build", "builds")
            } else {
                text.into()
            };
            text.replace("{}", &names::nodes(set))
        };
        let flags = [(self.slow_votes, "votes are slow"), (self.bad_payload, "the payload is bad")];
        let flags = flags.into_iter().filter(|(on, _)| *on).map(|(_, text)| text.into());
        sets.into_iter().filter(|(set, _)| !set.is_empty()).map(clause).chain(flags).collect()
    }
}

use crate::rule_set::rule_set;

rule_set! {
    /// The choices on which the rule sets differ. With every switch off, they are as documented.
    pub struct Rules {
        /// Hash the session, the draw and the author's role into a commitment.
        bound_commitments,
        /// End a draw at a deadline, and name the peer that was silent.
        silence_forfeits,
        /// Write a draw down before anything that depends on it leaves the party.
        durable_draw,
        /// Refuse a rotation whose shift shares a factor with the number of hosts.
        coprime_shift,
    }
    presets: &[("hardened", Rules::HARDENED), ("documented", Rules::DOCUMENTED)]
}

impl Rules {
    /// The proposal as written.
    pub const DOCUMENTED: Self = Self::ALL_OFF;

    /// The default: the smallest mends under which the promised properties hold.
    pub const HARDENED: Self = Self {
        bound_commitments: true,
        silence_forfeits: true,
        durable_draw: true,
        coprime_shift: true,
    };
}

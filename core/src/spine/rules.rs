use crate::rule_set::rule_set;

rule_set! {
    /// The choices on which the rule sets differ. With every switch off, they are as documented.
    pub struct Rules {
        /// Sign a fallback block under a domain of its own, so that only the full bar finalises.
        provisional_fallback,
        /// Prepare, lock and commit in rounds before co-signing, so that a split vote can heal.
        locking,
        /// Name a block by the hash of its header alone, whoever signed it.
        header_identity,
        /// Never undo a stored block, and halt with the evidence if another conflicts with it.
        final_checkpoints,
        /// Keep the bar below the number of seats: 2 of 3, 3 of 4 and 4 of 5.
        capped_bar,
        /// Check the spine heights and manifest ids of every block, even one stored ahead.
        checked_fields,
        /// Give the rounds to the seats after the parent's producer, with one late header for each.
        take_turns = 1,
        /// Refuse a reference more than twice the depth below the tip, and wait for one that is too new.
        recent_reference = 1,
        /// After a jump of the clock, give no vote that binds until a bar of seats bears it out.
        doubt_clock = 1,
        /// End a promise with its proposal's collection window.
        lapsing_promise,
        /// Sign refusals of stale proposals, and end a promise once they put its bar out of reach.
        refusals_release,
    }
    presets: &[("hardened", Rules::HARDENED), ("documented", Rules::DOCUMENTED)]
}

impl Rules {
    /// ZooBC's manual for version 0.5.8.
    pub const DOCUMENTED: Self = Self::ALL_OFF;

    /// The default: the smallest mends under which the promised properties hold.
    pub const HARDENED: Self = Self {
        provisional_fallback: true,
        locking: true,
        header_identity: true,
        final_checkpoints: true,
        capped_bar: true,
        checked_fields: true,
        take_turns: true,
        recent_reference: true,
        doubt_clock: true,
        ..Self::DOCUMENTED
    };
}

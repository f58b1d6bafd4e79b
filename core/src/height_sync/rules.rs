use crate::rule_set::rule_set;

rule_set! {
    /// The choices on which the rule sets differ. With every switch off, they are as documented.
    pub struct Rules {
        /// Keep the originator's signature on requests, and count or blame an originator only if it verifies.
        signed_votes,
        /// Where no oracle has matched the votes, confirm only on a quorum for one height and hash.
        one_hash,
        /// Refuse a missing or future time, and age a vote by the time that was signed.
        strict_time,
        /// Never replace a cached tip by an older one of the same height, or lose its proof.
        newest_tip,
        /// Carry and observe no height above the (f+1)-th highest fresh tip, unless a proof backs it.
        vouched_tip,
        /// Blame an originator only for the very block disputed, and only against a light block.
        exact_evidence,
        /// Take a signature only from a host of the session.
        roster_only,
        /// Sign the chain id, under a new domain.
        bind_chain,
        /// Serve and record a request without a section, even in a turn.
        serve_omit,
        /// Apply the band only to heights ahead, and check older ones against the oracle.
        band_ahead_only,
        /// Carry a tip only if it will still be fresh when it arrives.
        carry_margin,
        /// Keep one confirmed mark, raised as votes arrive, whatever is asked.
        high_water,
        /// Carry each originator's tip to each host in turn.
        spread_votes,
        /// Let a directive that demands Strong upgrade an open forced turn.
        upgrade_turn,
        /// Trust a pinned validator set only for its heights, and until it expires.
        expiring_pins,
        /// Classify as upstream's code does: no band, proof or dispute, and every class is served.
        as_built_pipeline,
        /// Confirm as upstream's code does: votes are not matched, and a quiet oracle is stale.
        as_built_confirmation,
        /// Anchor the first response, and any whose request has the old force flag.
        eager_anchors,
    }
    presets: &[
        ("hardened", Rules::HARDENED),
        ("documented", Rules::DOCUMENTED),
        ("deployed", Rules::DEPLOYED),
    ]
}

impl Rules {
    /// The published document.
    pub const DOCUMENTED: Self = Self::ALL_OFF;

    /// The default: the smallest mends under which the promised properties hold.
    pub const HARDENED: Self = Self {
        signed_votes: true,
        one_hash: true,
        strict_time: true,
        newest_tip: true,
        vouched_tip: true,
        exact_evidence: true,
        roster_only: true,
        bind_chain: true,
        serve_omit: true,
        band_ahead_only: true,
        carry_margin: true,
        high_water: true,
        spread_votes: true,
        upgrade_turn: true,
        expiring_pins: true,
        ..Self::DOCUMENTED
    };

    /// Upstream's code at the time of the document.
    pub const DEPLOYED: Self = Self {
        as_built_pipeline: true,
        as_built_confirmation: true,
        eager_anchors: true,
        ..Self::DOCUMENTED
    };
}

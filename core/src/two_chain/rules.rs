use crate::rule_set::rule_set;

rule_set! {
    /// The choices on which the rule sets differ. With every switch off, they are as documented.
    pub struct Rules {
        /// Keep the highest QC voted on durably, never claim less, and vote around it only on a later TC.
        durable_lock: Local,
        /// Write a round down before signing its block, so that a restart signs no second one.
        one_proposal: Local,
        /// Let a producer vote for its own block.
        producer_votes: Local,
        /// Accept only the header bytes that signers write, so that a relay cannot respell a signature.
        one_spelling: Fork,
        /// Drop a head only for a TC at or after its round, and after a skipped round wait for its TC.
        patient_producer: Local,
        /// Claim the highest QC held, send it with the timeout, and take a QC for any block.
        backed_claims: Local,
        /// Ask peers for a block that a QC or another block names.
        fetch_blocks: Fork,
        /// Hold a block back until its round begins.
        hold_early_blocks: Local,
        /// Take the backoff from the clock and the highest QC, where no leader can raise it.
        steady_backoff: Local,
        /// Keep the head on the highest QC's branch, and vote for this round's block on any branch.
        follow_highest_qc: Local,
        /// Slow down when nothing becomes final, and let a child of a later round finalise its parent.
        quiet_child: Fork = 1,
        /// After a jump of the clock, sign nothing until a quorum's clocks bear it out.
        doubt_clock: Fork = 1,
        /// Never activate HF18: a timeout names the round of its QC, and not the block.
        unbound_timeouts: Fork,
        /// Never accept a block without a QC, however long the chain has stalled.
        no_unstick: Fork,
        /// Use a TC only if it is for the round just before the block's.
        exact_timeout_round: Local,
        /// Freeze a round's TC at its first quorum of timeouts.
        frozen_timeouts: Local,
        /// Never send a QC on its own.
        no_regossip: Local,
    }
    presets: &[
        ("hardened", Rules::HARDENED),
        ("documented", Rules::DOCUMENTED),
        ("hf16", Rules::HF16),
        ("hf16-launch", Rules::HF16_LAUNCH),
    ]
}

impl Rules {
    /// VIZ from hard fork 18 on. It can finalise conflicting blocks: use it only to match VIZ.
    pub const DOCUMENTED: Self = Self::ALL_OFF;

    /// The default: the smallest mends under which the promised properties hold.
    pub const HARDENED: Self = Self {
        durable_lock: true,
        one_proposal: true,
        producer_votes: true,
        one_spelling: true,
        patient_producer: true,
        backed_claims: true,
        fetch_blocks: true,
        hold_early_blocks: true,
        steady_backoff: true,
        follow_highest_qc: true,
        quiet_child: true,
        doubt_clock: true,
        ..Self::DOCUMENTED
    };

    /// VIZ just before hard fork 18.
    pub const HF16: Self = Self { unbound_timeouts: true, ..Self::DOCUMENTED };

    /// Hard fork 16 as it was first released.
    pub const HF16_LAUNCH: Self = Self {
        no_unstick: true,
        exact_timeout_round: true,
        frozen_timeouts: true,
        no_regossip: true,
        ..Self::HF16
    };
}

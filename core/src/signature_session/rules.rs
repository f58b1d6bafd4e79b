use crate::{ed25519::Strictness, rule_set::rule_set};

rule_set! {
    /// The choices on which the rule sets differ. With every switch off, they are as documented.
    pub struct Rules {
        /// Record each signed candidate durably, and sign no other for that shard and seqno.
        durable_record,
        /// Need more than two thirds of any total weight, with no saturation or overflow.
        exact_threshold,
        /// Refuse small-order keys when a session opens, and a small-order R in a signature.
        strict_signatures,
        /// Complete as soon as the record holds the weight, even during a long pause.
        prompt_completion,
        /// Apply a cancellation also to the sessions opened before its target.
        cancel_older_sessions,
        /// Drop records and retire sessions at exactly `keep` blocks, not one later.
        expire_at_keep,
        /// Retire only a leading run of sessions with smaller ids, not every earlier one.
        retire_by_id,
        /// Leave the cache window empty after a cancellation that passes it.
        window_lapses,
        /// Keep an overlay id taken after its session is retired.
        overlay_leaks,
        /// Go on verifying and storing signatures in a cancelled record.
        cancelled_record_verifies,
        /// Leave out of a result the signatures of peers that are in their long pause.
        result_omits_paused,
        /// Fail a call once every peer has signed and the weight still falls short.
        fail_when_exhausted,
    }
    presets: &[
        ("hardened", Rules::HARDENED),
        ("documented", Rules::DOCUMENTED),
        ("deployed", Rules::DEPLOYED),
    ]
}

impl Rules {
    /// The protocol's description, rule for rule.
    pub const DOCUMENTED: Self = Self::ALL_OFF;

    /// The default: the smallest mends under which the promised properties hold.
    pub const HARDENED: Self = Self {
        durable_record: true,
        exact_threshold: true,
        strict_signatures: true,
        prompt_completion: true,
        cancel_older_sessions: true,
        ..Self::DOCUMENTED
    };

    /// Tycho's code at commit 4038c336, where its outcome differs from the description.
    pub const DEPLOYED: Self = Self {
        expire_at_keep: true,
        retire_by_id: true,
        window_lapses: true,
        overlay_leaks: true,
        cancelled_record_verifies: true,
        result_omits_paused: true,
        fail_when_exhausted: true,
        ..Self::DOCUMENTED
    };

    /// The rule by which keys and signatures are judged (SS-8).
    pub fn strictness(self) -> Strictness {
        if self.strict_signatures { Strictness::Strict } else { Strictness::Cofactorless }
    }
}

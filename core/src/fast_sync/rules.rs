use crate::{rule_set::rule_set, spine};

rule_set! {
    /// The choices on which the rule sets differ. With every switch off, they are as documented.
    pub struct Rules {
        /// Follow the spine under its hardened rules, so that only the full bar publishes a manifest.
        hardened_spine,
        /// Start only from a recent release pin, and poll only the seats of the pinned list.
        pin_required,
        /// Ask peers for their own file's hash, which covers every row.
        whole_file_poll,
        /// Keep asking until two peers agree, and never go on without them.
        silence_waits,
        /// Read the manual literally: refuse when one of the first three peers contradicts two.
        literal_table,
        /// Poll other peers in place of those that stay silent.
        replace_silent = 1,
    }
    presets: &[("hardened", Rules::HARDENED), ("documented", Rules::DOCUMENTED)]
}

impl Rules {
    /// ZooBC's manual for version 0.5.8.
    pub const DOCUMENTED: Self = Self::ALL_OFF;

    /// The default: the smallest mends under which the promised properties hold.
    pub const HARDENED: Self = Self {
        hardened_spine: true,
        pin_required: true,
        whole_file_poll: true,
        silence_waits: true,
        ..Self::DOCUMENTED
    };

    /// The rules by which the joiner stores spine blocks.
    pub fn spine(self) -> spine::Rules {
        if self.hardened_spine { spine::Rules::HARDENED } else { spine::Rules::DOCUMENTED }
    }
}

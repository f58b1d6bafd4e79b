use alloc::{format, string::String, vec::Vec};

/// One named choice in a protocol's rules.
pub struct Switch<R> {
    /// The name used on the command line and in stored files.
    pub name: &'static str,
    /// What turning it on does, in a line.
    pub meaning: &'static str,
    /// The field that holds it.
    pub field: fn(&mut R) -> &mut bool,
    /// The [`REVISION`] that added it. A file that is older does not name it, and ran without it.
    pub revision: u32,
    /// Whom it concerns, where that has been tested on mixed networks.
    pub reach: Option<Reach>,
}

/// Whether one node can change a switch alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Peers accept all that the node then sends, and it accepts all that they do.
    Local,
    /// It changes which blocks are valid, or which messages peers must understand.
    Fork,
}

/// Rises when switches are added after a release. The first release had revision 0.
pub const REVISION: u32 = 1;

/// A protocol's rules: a struct of switches, with named presets.
pub trait RuleSet: Copy + 'static {
    /// The presets by name. The first is the default.
    const PRESETS: &'static [(&'static str, Self)];
    /// Every switch.
    const SWITCHES: &'static [Switch<Self>];

    /// The preset of that name.
    fn preset(name: &str) -> Option<Self> {
        Self::PRESETS.iter().find(|(known, _)| *known == name).map(|(_, rules)| *rules)
    }

    /// The same, or a message that lists the presets.
    fn require_preset(name: &str) -> Result<Self, String> {
        Self::preset(name).ok_or_else(|| {
            let known: Vec<_> = Self::PRESETS.iter().map(|(known, _)| *known).collect();
            format!("expected one of {}", known.join(", "))
        })
    }

    /// These rules with one switch set, or `None` if there is no such switch.
    fn with_switch(mut self, name: &str, on: bool) -> Option<Self> {
        let switch = Self::SWITCHES.iter().find(|switch| switch.name == name)?;
        *(switch.field)(&mut self) = on;
        Some(self)
    }

    /// These rules without the switches that were added after that revision.
    fn as_of(mut self, revision: u32) -> Self {
        let later = Self::SWITCHES.iter().filter(|switch| switch.revision > revision);
        later.for_each(|switch| *(switch.field)(&mut self) = false);
        self
    }

    /// The name and position of every switch.
    fn switches(mut self) -> impl Iterator<Item = (&'static str, bool)> {
        Self::SWITCHES.iter().map(move |switch| (switch.name, *(switch.field)(&mut self)))
    }
}

/// Declares a struct of switches and their table, so that neither can miss one. A switch is followed
/// by its `: Reach`, and by `= N` if revision N added it.
macro_rules! rule_set {
    (
        $(#[$meta:meta])*
        pub struct $rules:ident { $(#[doc = $meaning:literal] $switch:ident $(: $reach:ident)? $(= $revision:literal)?,)* }
        presets: $presets:expr
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
        #[serde(deny_unknown_fields)]
        pub struct $rules {$(
            #[doc = $meaning]
            $(#[serde(default)] #[cfg_attr(any(), doc = $revision)])?
            pub $switch: bool,
        )*}

        impl $rules {
            const ALL_OFF: Self = Self { $($switch: false,)* };
        }

        impl Default for $rules {
            fn default() -> Self {
                <Self as $crate::RuleSet>::PRESETS[0].1
            }
        }

        impl $crate::RuleSet for $rules {
            const PRESETS: &'static [(&'static str, Self)] = $presets;
            const SWITCHES: &'static [$crate::Switch<Self>] = &[$($crate::Switch {
                name: stringify!($switch),
                meaning: $meaning.trim_ascii(),
                field: |rules| &mut rules.$switch,
                revision: 0 $(+ $revision)?,
                reach: [$(Some($crate::Reach::$reach),)? None][0],
            },)*];
        }
    };
}
pub(crate) use rule_set;

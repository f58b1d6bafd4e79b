/// Declares an error whose serialized names are its stable reason codes.
macro_rules! reasons {
    ($(#[$meta:meta])* pub enum $name:ident { $(#[doc = $text:literal] $reason:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $(#[doc = $text] $reason,)* }

        impl $name {
            /// The reason in words, as a clause.
            pub const fn meaning(self) -> &'static str {
                match self { $(Self::$reason => $text.trim_ascii(),)* }
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.write_str(self.meaning())
            }
        }

        impl core::error::Error for $name {}
    };
}
pub(crate) use reasons;

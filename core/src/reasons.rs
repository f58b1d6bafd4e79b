/// Declares an error whose serialized names are its stable reason codes.
macro_rules! reasons {
    ($(#[$meta:meta])* pub enum $name:ident { $(#[doc = $text:literal] $reason:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $(#[doc = $text] $reason,)* }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.write_str(match self { $(Self::$reason => $text.trim_ascii(),)* })
            }
        }

        impl core::error::Error for $name {}
    };
}
pub(crate) use reasons;

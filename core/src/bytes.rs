//! Byte strings that serialize as hex. They are written in lower case and read in either.

use alloc::{format, string::String, vec::Vec};
use core::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

pub(crate) fn read_hex<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    const_hex::decode(String::deserialize(from)?)
        .map_err(|cause| D::Error::custom(format!("not hex: {cause}")))
}

macro_rules! hex_text {
    ($name:ident, $pattern:expr) => {
        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad(&const_hex::encode(&self.0))
            }
        }

        #[cfg(feature = "json")]
        impl schemars::JsonSchema for $name {
            fn schema_name() -> alloc::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "pattern": $pattern})
            }
        }
    };
}
pub(crate) use hex_text;

macro_rules! byte_array {
    ($(#[$meta:meta])* $name:ident, $length:literal) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; $length]);

        $crate::bytes::hex_text!($name, concat!("^([0-9a-fA-F]{2}){", $length, "}$"));

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, f)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let bytes = $crate::bytes::read_hex(from)?;
                let expected = concat!($length, " bytes in hex");
                let wrong_length = |_| serde::de::Error::invalid_length(bytes.len(), &expected);
                bytes.as_slice().try_into().map(Self).map_err(wrong_length)
            }
        }
    };
}
#[cfg(any(feature = "signature-session", feature = "two-chain", feature = "spine"))]
pub(crate) use byte_array;

byte_array! {
    /// A 256-bit hash or address.
    Hash, 32
}

/// Bytes of any length, such as a message on the wire.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub Vec<u8>);

hex_text!(Bytes, "^([0-9a-fA-F]{2})*$");

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        read_hex(from).map(Self)
    }
}

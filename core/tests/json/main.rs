//! The JSON facade, as a caller in another language uses it.
#![cfg(feature = "json")]

mod bad_input;
mod own_host;
mod own_key;
mod stored_records;
mod vectors;

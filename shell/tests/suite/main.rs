//! The shell as a library. The tests of whole processes are in `cli/tests/nodes`.

mod store;
mod transport;

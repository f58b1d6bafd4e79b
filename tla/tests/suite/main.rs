//! Tests that need TLC are ignored by default, and fail unless `TLA2TOOLS_JAR` names its jar.

/// Makes two tests of each function that takes an engine.
macro_rules! on_both_engines {
    ($($test:ident),* $(,)?) => {
        mod on_tla_checker {
            $(#[test]
            fn $test() {
                super::$test(&crate::embedded::Embedded);
            })*
        }
        mod on_tlc {
            $(#[test]
            #[ignore = "needs TLC"]
            fn $test() {
                super::$test(&crate::support::tlc());
            })*
        }
    };
}

mod altered;
mod commit_reveal;
mod embedded;
mod epochs;
mod every_protocol;
mod export;
mod fast_sync;
mod height_sync;
mod liveness;
mod mirror;
mod mutants;
mod spine;
mod support;
mod timeouts;
mod tlc;
mod two_chain;

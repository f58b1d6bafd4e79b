//! The spine's bytes and arithmetic. Whole nodes are tested in the harness.

mod arithmetic;
mod codecs;
mod known_answers;

//! The command line, as a user meets it.

mod bad_input;
mod block_proofs;
mod check;
mod commit_reveal;
mod conform;
mod desk;
mod engines;
mod evidence;
mod fast_sync;
#[cfg(unix)]
mod fuzz;
mod height_sync;
mod junit;
mod known_answers;
mod light_blocks;
mod limits;
mod margins;
mod mends;
mod overwriting;
mod pinned;
mod plan;
mod prove;
mod real_proofs;
mod reports;
mod spine;
mod stake;
mod stored_files;
mod stored_traces;
mod tla;
mod two_chain_vectors;
mod two_chain_verify;
mod unanswered;

use std::path::Path;

use desk::{Desk, QUORATE, Ran, items};

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

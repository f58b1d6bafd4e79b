mod block_proof;
mod proof_cells;

use miette::Result;

use crate::output::{Exit, Printer};

#[derive(clap::Subcommand)]
pub enum Artefact {
    /// Check the signatures and the Merkle root of a Tycho master-block proof
    BlockProof(block_proof::Arguments),
}

pub fn run(artefact: &Artefact, printer: Printer) -> Result<Exit> {
    match artefact {
        Artefact::BlockProof(arguments) => block_proof::run(arguments, printer),
    }
}

mod anchor;
mod block_proof;
mod chain_file;
mod comet_files;
pub mod comet_set;
mod encoded;
mod extra_fields;
mod finality;
mod light_block;
mod proof_cells;
mod snapshot;
mod spine_block;
pub mod tycho_set;

use miette::Result;
use quorate_core::RuleSet;
use quorate_harness::SetupError;

use crate::{
    files::TextFile,
    output::{Exit, Printer, plain},
};

#[derive(clap::Subcommand)]
pub enum Artefact {
    /// Check the signatures and the Merkle root of a Tycho master-block proof
    BlockProof(block_proof::Arguments),
    /// Check a 2-chain finality proof, and print the blocks that it proves final
    Finality(finality::Arguments),
    /// Check the origin signature of a height-sync section
    Anchor(anchor::Arguments),
    /// Check that over two thirds of a validator set signed a CometBFT block
    LightBlock(light_block::Arguments),
    /// Check a spine block's signatures against a signer list
    SpineBlock(spine_block::Arguments),
    /// Check a snapshot, or a folder of its chunks, against a manifest
    Snapshot(snapshot::Arguments),
}

pub fn run(artefact: &Artefact, printer: Printer) -> Result<Exit> {
    match artefact {
        Artefact::BlockProof(arguments) => block_proof::run(arguments, printer),
        Artefact::Finality(arguments) => finality::run(arguments, printer),
        Artefact::Anchor(arguments) => anchor::run(arguments, printer),
        Artefact::LightBlock(arguments) => light_block::run(arguments, printer),
        Artefact::SpineBlock(arguments) => spine_block::run(arguments, printer),
        Artefact::Snapshot(arguments) => snapshot::run(arguments, printer),
    }
}

fn rule_set<R: RuleSet>(name: &str) -> Result<R> {
    let presets = R::PRESETS.iter().map(|(name, _)| *name);
    R::preset(name).ok_or_else(|| plain(SetupError::unknown("rule set", name, presets)))
}

fn is_bare_list(file: &TextFile) -> bool {
    file.text.trim_start().starts_with('[')
}

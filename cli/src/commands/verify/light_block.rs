use std::path::PathBuf;

use miette::Result;
use quorate_core::height_sync::{ProofError, light_block::LightBlock};
use serde_json::json;

use super::comet_files;
use crate::output::{Exit, Printer, count};

#[derive(clap::Args)]
pub struct Arguments {
    /// A CometBFT node's answer to /commit, with or without the JSON-RPC envelope
    #[arg(value_name = "COMMIT.json")]
    commit: PathBuf,
    /// Its answer to /validators, which is the set that you trust. Repeat this for each page
    #[arg(long, value_name = "VALIDATORS.json", required = true)]
    validators: Vec<PathBuf>,
    /// The chain that the block must be of
    #[arg(long, value_name = "ID")]
    chain_id: String,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let signed_header = comet_files::signed_header(&arguments.commit)?;
    let (validators, listed_at) = comet_files::validators(&arguments.validators)?;
    let block = LightBlock { signed_header, validators };
    let (header, members) = (block.header(), block.validators.validators().len());
    let is_of_chain =
        (header.chain_id == arguments.chain_id).then_some(()).ok_or(ProofError::WrongChain);
    let (signed, total) = match is_of_chain.and_then(|()| block.verify()) {
        Ok(power) => power,
        Err(reason) => {
            let why = format!("{reason}{}", detail(reason, &block, listed_at));
            printer.line(format!("invalid: {why}"));
            printer.document(json!({"verdict": "invalid", "reason": reason, "message": why}));
            return Ok(Exit::Violated);
        }
    };
    let (height, hash, time) =
        (header.block.height, &header.block.hash, block.signed_header.header.time);
    printer.line(format!("block {height} {hash}\n  of chain {}, at {time}", header.chain_id));
    printer.line(format!(
        "  {}, with hash {}",
        count(members, "validator"),
        header.validators_hash
    ));
    printer.line(format!("valid: signed with power {signed} of {total}"));
    printer.document(json!({
        "verdict": "valid",
        "header": header,
        "validators": members,
        "signed_power": signed.to_string(),
        "total_power": total.to_string(),
    }));
    Ok(Exit::Holds)
}

fn detail(reason: ProofError, block: &LightBlock, listed_at: Option<u64>) -> String {
    let (header, members) = (block.header(), block.validators.validators().len());
    let (height, entries) = (header.block.height, block.signed_header.commit.signatures.len());
    match (reason, listed_at, block.power()) {
        (ProofError::WrongChain, ..) => format!(": {}", header.chain_id),
        (ProofError::WrongValidators, Some(at), _) if at != height => {
            format!(": they are listed for height {at}, and the block is at {height}")
        }
        (ProofError::WrongValidators | ProofError::BadCommit, ..) if members != entries => {
            format!(
                ": {members} are listed, and the commit has entries for {entries}; is a page missing?"
            )
        }
        (ProofError::TooLittlePower, _, Ok((signed, total))) => format!(": {signed} of {total}"),
        _ => String::new(),
    }
}

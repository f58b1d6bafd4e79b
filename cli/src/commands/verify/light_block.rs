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
    /// The set that you trust: its answer to /validators, or the Cosmos SDK's to
    /// /cosmos/base/tendermint/v1beta1/validatorsets/HEIGHT. Repeat this for each page
    #[arg(long, value_name = "VALIDATORS.json", required = true)]
    validators: Vec<PathBuf>,
    /// The chain that the block must be of
    #[arg(long, value_name = "ID")]
    chain_id: String,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let (block, listed_at) = comet_files::light_block(&arguments.commit, &arguments.validators)?;
    let (header, members) = (block.header(), block.validators.validators().len());
    let checked = if header.chain_id != arguments.chain_id {
        Err(ProofError::WrongChain)
    } else if block.repeated_validator().is_some() {
        // It says more than the mismatch of hashes that it also causes.
        Err(ProofError::DuplicateValidator)
    } else {
        block.verify()
    };
    let (signed, total) = match checked {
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
    printer.line(format!(
        "block {height} {hash}\n  of chain {}, at {time}",
        header.chain_id.escape_debug()
    ));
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
        (ProofError::WrongChain, ..) => format!(": {}", header.chain_id.escape_debug()),
        (ProofError::DuplicateValidator, ..) => {
            block.repeated_validator().map(|address| format!(": {address}")).unwrap_or_default()
        }
        (ProofError::WrongValidators, Some(at), _) if at != height => {
            format!(": they are listed for height {at}, and the block is at {height}")
        }
        (ProofError::WrongValidators | ProofError::BadCommit, ..) if members != entries => {
            format!(
                ": {members} are listed, and the commit has entries for {entries}; is a page missing?"
            )
        }
        (ProofError::BadCommit, ..) => block.misplaced_vote().map_or(String::new(), |index| {
            let address = block.validators.validators[index].address;
            format!(": signatures[{index}] is not the vote of {address}, who is at that index")
        }),
        (ProofError::TooLittlePower, _, Ok((signed, total))) => format!(": {signed} of {total}"),
        _ => String::new(),
    }
}

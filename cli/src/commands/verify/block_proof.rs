use std::path::PathBuf;

use miette::{Result, miette};
use quorate_core::{
    RuleSet,
    ed25519::Dalek,
    signature_session::{
        BlockId, Rules,
        proof::{ProofError, Rejection, Subset},
    },
};
use serde_json::{Value, json};

use super::{
    proof_cells::{Proof, Signed},
    tycho_set::ValidatorSet,
};
use crate::{
    files,
    output::{Exit, Printer},
};

const LIMIT_MIB: u64 = 16;

#[derive(clap::Args)]
pub struct Arguments {
    /// The proof, as a bag of cells in binary, hex or base64
    #[arg(value_name = "PROOF.boc")]
    proof: PathBuf,
    /// {"validators": [{"public_key": KEY, "weight": N, "adnl_addr": KEY}], "main": N, "shuffle": BOOL},
    /// or the bare list. A KEY is in hex or base64
    #[arg(long, value_name = "SET.json")]
    validators: PathBuf,
    /// The rule set
    #[arg(long, value_name = "NAME", default_value = Rules::PRESETS[0].0)]
    rules: String,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let rules = super::rule_set(&arguments.rules)?;
    let bytes = files::read_bytes(&arguments.proof, LIMIT_MIB)?;
    let proof =
        Proof::read(&bytes).map_err(|cause| miette!("{}: {cause}", arguments.proof.display()))?;
    let set = ValidatorSet::read(&arguments.validators)?;

    let block = proof.block;
    let BlockId { seqno, root_hash, file_hash, .. } = block;
    printer.line(format!("block {seqno}\n  root hash {root_hash}\n  file hash {file_hash}"));
    let checked = proof.open().map_err(|(reason, why)| (json!(reason), why)).and_then(|signed| {
        let subset = set.subset(&signed);
        let signers = signed.signatures.check(&block, &subset, rules, &Dalek);
        Ok((signers.map_err(|rejection| explain(rejection, &signed, &subset))?, subset))
    });
    let (signers, subset) = match checked {
        Ok(checked) => checked,
        Err((reason, why)) => {
            printer.line(format!("invalid: {why}"));
            printer.document(
                json!({"verdict": "invalid", "block": block, "reason": reason, "message": why}),
            );
            return Ok(Exit::Violated);
        }
    };
    printer.line("signed by");
    signers
        .iter()
        .for_each(|one| printer.line(format!("  {} weight {}", one.public_key, one.weight)));
    let (weight, total) =
        (signers.iter().map(|one| u128::from(one.weight)).sum::<u128>(), subset.weight());
    let (signed, members) = (signers.len(), subset.validators.len());
    printer.line(format!(
        "valid: {signed} of {members} validators signed, with weight {weight} of {total}"
    ));
    printer.document(json!({
        "verdict": "valid",
        "block": block,
        "signers": signers,
        "signed_weight": weight.to_string(),
        "total_weight": total.to_string(),
    }));
    Ok(Exit::Holds)
}

fn explain(rejection: Rejection, signed: &Signed, subset: &Subset) -> (Value, String) {
    let proof = &signed.signatures;
    let detail = match (rejection.reason, rejection.entry) {
        (_, Some(index)) => {
            let named = proof.entries[index].signer;
            let mut keys = subset.validators.iter().map(|one| one.public_key);
            let key =
                keys.find(|key| quorate_core::signature_session::proof::short_id(key) == named);
            let signer = key.map_or(format!("short id {named}"), |key| format!("key {key}"));
            format!("entry {index}, with {signer}")
        }
        (ProofError::SetHashMismatch, _) => format!(
            "its short hash is {:08x}, and this set's is {:08x}; that covers the keys, their order, \
             weights and addresses, `main` and `shuffle`",
            proof.set_hash,
            subset.short_hash()
        ),
        (ProofError::CountMismatch, _) => {
            format!("it states {} and has {}", proof.count, proof.entries.len())
        }
        _ => format!("it states {}, of {} in all", proof.weight, subset.weight()),
    };
    (json!(rejection.reason), format!("{rejection}: {detail}"))
}

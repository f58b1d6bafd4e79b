use std::path::PathBuf;

use miette::Result;
use quorate_core::{
    RuleSet,
    two_chain::{Chain, FinalityError, FinalityProof, Judge, ProofFile, Qc, Rules, Scheme},
};
use serde_json::json;

use super::{chain_file, rule_set};
use crate::{
    files::TextFile,
    output::{Exit, Printer, count},
};

const LIMIT_MIB: u64 = 64;

#[derive(clap::Args)]
pub struct Arguments {
    /// {"version": 1, "headers": [HEX], "qc": HEX}
    #[arg(value_name = "PROOF.json")]
    proof: PathBuf,
    /// {"version": 1, "viz": {"validators": [{"name": NAME, "key": KEY}], "anchor_time": N, "binding_time": N}},
    /// or a "chain" of your own with its "scheme". A KEY is in hex or base64
    #[arg(long, value_name = "CHAIN.json")]
    chain: PathBuf,
    /// The rule set
    #[arg(long, value_name = "NAME", default_value = Rules::PRESETS[0].0)]
    rules: String,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let rules = rule_set(&arguments.rules)?;
    let (chain, scheme) = chain_file::read(&arguments.chain)?;
    let file = TextFile::read(&arguments.proof, LIMIT_MIB)?;
    let stored: ProofFile = file.versioned_json("a finality proof", ProofFile::VERSION)?;
    let proof = stored.decode(&scheme).map_err(|cause| {
        let length = scheme.signature_length();
        file.error(format!("{cause}, with signatures of {length} bytes as the chain's scheme has"))
    })?;

    let judge = Judge { chain: &chain, rules, scheme: &scheme };
    let proven = match proof.verify(&judge) {
        Ok(proven) => proven,
        Err(reason) => {
            let why = format!("{reason}: {}", detail(reason, &proof, &judge));
            printer.line(format!("invalid: {why}"));
            printer.document(json!({"verdict": "invalid", "reason": reason, "message": why}));
            return Ok(Exit::Violated);
        }
    };
    let mut blocks = Vec::new();
    for block in proven {
        let (id, header) = (block.id(), block.header());
        let (height, round, root) =
            (id.height(), chain.round_of(header.timestamp), header.payload_root);
        printer.line(format!("block {height} {id}\n  round {round}, payload root {root}"));
        blocks.push(json!({"height": height, "id": id, "round": round, "payload_root": root}));
    }
    let (quorum, validators) = (chain.quorum(), chain.validators.len());
    printer.line(format!(
        "valid: {} proven final, with a quorum of {quorum} of {validators}",
        count(blocks.len(), "block")
    ));
    printer.document(
        json!({"verdict": "valid", "final": blocks, "quorum": quorum, "validators": validators}),
    );
    Ok(Exit::Holds)
}

fn detail(reason: FinalityError, proof: &FinalityProof, judge: &Judge) -> String {
    let [.., parent, child] = &proof.blocks[..] else {
        return format!("it has {}", proof.blocks.len());
    };
    let [before, round] = [parent, child].map(|one| judge.chain.round_of(one.header().timestamp));
    let (carried, last) = (child.header().qc(), &proof.qc);
    let names = |qc: &Qc| format!("block {} of round {}", qc.block, qc.round);
    match reason {
        FinalityError::TooShort | FinalityError::BrokenChain => {
            let linked = proof
                .blocks
                .windows(2)
                .take_while(|pair| pair[1].header().previous == pair[0].id());
            format!("headers[{}]", linked.count() + 1)
        }
        FinalityError::NoTwoChain => format!(
            "the parent is block {} of round {before}; the child is of round {round}, and certifies {}",
            parent.id(),
            carried.map_or("nothing".into(), names)
        ),
        FinalityError::WrongQc => {
            format!("it is for {}, not block {} of round {round}", names(last), child.id())
        }
        FinalityError::BadQc => {
            let (which, qc) = match carried.filter(|qc| !qc.is_valid(judge)) {
                Some(qc) => ("the last header's QC", qc),
                None => ("`qc`", last),
            };
            // With a quorum of one, cleaning leaves exactly the signatures that verify.
            let lenient = Chain { quorum: Some(1), ..judge.chain.clone() };
            let valid = qc.clone().cleaned(&Judge { chain: &lenient, ..*judge });
            format!(
                "{which} has {}, of which {} can be counted; it needs at least {}, all valid",
                count(qc.signatures.len(), "signature"),
                valid.map_or(0, |qc| qc.signatures.len()),
                judge.chain.quorum()
            )
        }
    }
}

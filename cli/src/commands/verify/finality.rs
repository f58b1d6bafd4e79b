use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use miette::{Result, bail};
use quorate_core::{
    RuleSet,
    two_chain::{
        Block, BlockId, Chain, FinalityError, FinalityProof, Judge, ProofFile, Qc, Rules, Scheme,
    },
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
    /// If the set has changed since: the proofs of the blocks that named each new one, in any order
    #[arg(long, value_name = "PROOF.json", num_args = 1..)]
    closing: Vec<PathBuf>,
    /// The rule set
    #[arg(long, value_name = "NAME", default_value = Rules::PRESETS[0].0)]
    rules: String,
}

fn read(path: &Path, scheme: &dyn Scheme) -> Result<FinalityProof> {
    let file = TextFile::read(path, LIMIT_MIB)?;
    let stored: ProofFile = file.versioned_json("a finality proof", ProofFile::VERSION)?;
    stored.decode(scheme).map_err(|cause| {
        let length = scheme.signature_length();
        file.error(format!("{cause}, with signatures of {length} bytes as the chain's scheme has"))
    })
}

fn epoch_of(proof: &FinalityProof) -> Option<BlockId> {
    proof.blocks.last()?.header().epoch()
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let rules = rule_set(&arguments.rules)?;
    let (first, scheme) = chain_file::read(&arguments.chain)?;
    let mut proofs = Vec::new();
    for path in arguments.closing.iter().chain([&arguments.proof]) {
        proofs.push((path, read(path, &scheme)?));
    }
    proofs[..arguments.closing.len()].sort_by_key(|(_, proof)| epoch_of(proof));

    let (changes_set, mut epochs) = (first.changes_set, BTreeMap::from([(first.epoch, first)]));
    for ((path, proof), index) in proofs.iter().zip(0..) {
        let is_closing = index < arguments.closing.len();
        let Some(chain) =
            epochs.get(&epoch_of(proof)).or(epochs.get(&None).filter(|_| !changes_set))
        else {
            let opened = epoch_of(proof).map_or("the first epoch".into(), |id| {
                format!("the epoch that follows block {} {id}", id.height())
            });
            bail!(
                "{}: it belongs to {opened}, which is not known; give each earlier epoch's proof with --closing",
                path.display()
            );
        };
        let judge = Judge { chain, rules, scheme: &scheme };
        let proven = match proof.verify(&judge) {
            Ok(proven) => proven,
            Err(reason) => {
                let file = if is_closing { format!("{}: ", path.display()) } else { String::new() };
                let why = format!("{file}{reason}: {}", detail(reason, proof, &judge));
                printer.line(format!("invalid: {why}"));
                printer.document(json!({"verdict": "invalid", "reason": reason, "message": why}));
                return Ok(Exit::Violated);
            }
        };
        if !is_closing {
            print_valid(printer, chain, proven);
        } else if let Some(next) =
            proven.last().filter(|_| changes_set).and_then(|last| chain.after(last))
        {
            epochs.insert(next.epoch, next);
        } else {
            bail!(
                "{}: it closes no epoch: its last final block must name a set, and the chain have `changes_set`",
                path.display()
            );
        }
    }
    Ok(Exit::Holds)
}

fn print_valid(printer: Printer, chain: &Chain, proven: &[Arc<Block>]) {
    let mut blocks = Vec::new();
    for block in proven {
        let (id, header) = (block.id(), block.header());
        let (height, round, root) =
            (id.height(), chain.round_of(header.timestamp), header.payload_root);
        printer.line(format!("block {height} {id}\n  round {round}, payload root {root}"));
        blocks.push(json!({"height": height, "id": id, "round": round, "payload_root": root}));
    }
    let (quorum, validators) = (chain.quorum(), chain.validators.len());
    let mut document =
        json!({"verdict": "valid", "final": blocks, "quorum": quorum, "validators": validators});
    let mut needed = format!("{quorum} of {validators}");
    if !chain.weights.is_empty() {
        let (threshold, total) = (chain.set().threshold(), chain.set().total());
        needed = format!("weight {threshold} of {total}");
        document["weight"] = json!({"quorum": threshold.to_string(), "total": total.to_string()});
    }
    printer.line(format!(
        "valid: {} proven final, with a quorum of {needed}",
        count(proven.len(), "block")
    ));
    printer.document(document);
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
            format!("headers[{}]", proof.first_break().unwrap_or_default())
        }
        FinalityError::PastClosing => {
            format!("begin it with block {}", parent.header().closing().unwrap_or(parent.id()))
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
            let set = judge.chain.set();
            let counted = valid.map_or(0, |qc| set.weight(qc.signers()));
            let unit = if judge.chain.weights.is_empty() { "" } else { "a weight of " };
            format!(
                "{which} has {}, of which {unit}{counted} can be counted; it needs at least {}, all valid",
                count(qc.signatures.len(), "signature"),
                set.threshold()
            )
        }
    }
}

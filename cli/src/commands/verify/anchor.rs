use std::path::PathBuf;

use miette::Result;
use quorate_core::height_sync::{Binding, Mirror, Real, Section};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use crate::{
    files::TextFile,
    output::{Exit, Printer},
};

const LIMIT_MIB: u64 = 4;

#[derive(clap::Args)]
pub struct Arguments {
    /// A section in its JSON form, bare or under "height_sync"
    #[arg(value_name = "SECTION.json")]
    section: PathBuf,
    /// The main chain, for a signature that is bound to one [default: the section's "chain_id"]
    #[arg(long, value_name = "ID")]
    chain_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Event<T> {
    height_sync: Option<T>,
    /// A bare section has this.
    proof_type: Option<IgnoredAny>,
}

fn read(arguments: &Arguments) -> Result<Mirror> {
    let file = TextFile::read(&arguments.section, LIMIT_MIB)?;
    match file.json::<Event<IgnoredAny>>()? {
        Event { height_sync: Some(_), .. } => {
            Ok(file.json::<Event<Mirror>>()?.height_sync.unwrap_or_default())
        }
        Event { proof_type: Some(_), .. } => file.json(),
        _ => {
            Err(file
                .error("there is no section in it: it has neither `height_sync` nor `proof_type`"))
        }
    }
}

/// The chain that the signature is bound to, if any. An error is a reason code and a sentence.
fn check<'a>(
    section: &Section,
    chain_id: &'a str,
) -> Result<Option<&'a str>, (&'static str, String)> {
    if !section.is_anchor() && !section.is_strong() {
        let why = "it is no Anchor, which needs a known `proof_type`, a height above 0 and a hash";
        return Err(("not_an_anchor", why.into()));
    }
    let named = section.named().ok_or(("no_originator", "it names no originator".into()))?;
    match section.signature.0.len() {
        0 if !section.response => {
            return Err((
                "unsigned",
                "it has no signature; a courier removes it from a request".into(),
            ));
        }
        0 => return Err(("unsigned", "it has no signature".into())),
        65 => {}
        length => {
            return Err(("bad_signature", format!("its signature has {length} bytes, not 65")));
        }
    }
    // A request may keep the signature of the response that it was made from.
    let carried = Section { response: true, sent_ms: section.origin_ms, ..section.clone() };
    let is_valid = |binding: Binding| {
        binding.verifies(&Real, section) || !section.response && binding.verifies(&Real, &carried)
    };
    if is_valid(Binding::AnyChain) {
        return Ok(None);
    } else if is_valid(Binding::Chain(chain_id)) {
        return Ok(Some(chain_id));
    }
    let hint =
        if chain_id.is_empty() { "; if it is bound to a chain, give --chain-id" } else { "" };
    Err(match Binding::AnyChain.signer(&Real, section) {
        None => (
            "bad_signature",
            "no key can be recovered from its signature; the last byte must be 0 or 1".into(),
        ),
        Some(_) => {
            ("wrong_signer", format!("{} did not sign these fields{hint}", named.escape_debug()))
        }
    })
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let mirror = read(arguments)?;
    let chain_id = arguments.chain_id.clone().unwrap_or_else(|| mirror.chain_id.clone());
    let section = Section::from(mirror);
    let bound_to = match check(&section, &chain_id) {
        Ok(bound_to) => bound_to,
        Err((reason, why)) => {
            printer.line(format!("invalid: {why}"));
            printer.document(json!({"verdict": "invalid", "reason": reason, "message": why}));
            return Ok(Exit::Violated);
        }
    };
    let (originator, height, hash) =
        (section.named().unwrap_or_default(), section.height, section.hash.trim());
    printer.line(format!(
        "block {height} {}\n  at {} ms, by its own clock",
        hash.escape_debug(),
        section.origin_ms
    ));
    printer.line(match bound_to {
        Some(chain) => format!("  for chain {}", chain.escape_debug()),
        None => "  for any chain: the signature names none".into(),
    });
    if !section.light_block.0.is_empty() {
        printer.line("  its light block is not signed, and was not checked");
    }
    printer.line(format!("valid: signed by {originator}"));
    printer.document(json!({
        "verdict": "valid",
        "originator": originator,
        "height": height.to_string(),
        "hash": hash,
        "time_ms": section.origin_ms.to_string(),
        "chain_id": bound_to,
    }));
    Ok(Exit::Holds)
}

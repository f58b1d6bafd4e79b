//! The reference adapter: the core machines behind the adapter protocol.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, Write},
};

use quorate_core::json::{Error, Facade, Machine, call_on};
use serde_json::{Value, json};

use crate::{
    messages::{CUSTOM_RULES, Called, Hello, Numbered, Request, Stepped, Support, Under, VERSION},
    runner::read_line,
    standard_vectors,
};

/// Answers requests until the input ends. A bad request gets an error, and changes nothing.
pub fn serve(
    facades: &[Facade],
    mut input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let mut node = None;
    while let Some(line) = read_line(&mut input)? {
        let (id, body) = match serde_json::from_slice::<Numbered<Value>>(&line) {
            Ok(Numbered { id, body }) => (id, answer(facades, body, &mut node)),
            Err(cause) => (0, Err(Error(cause.to_string()))),
        };
        let body = body.unwrap_or_else(|error| json!({"error": error.to_string()}));
        writeln!(output, "{}", json!(Numbered { id, body }))?;
        output.flush()?;
    }
    Ok(())
}

fn answer(facades: &[Facade], request: Value, node: &mut Option<Machine>) -> Result<Value, Error> {
    Ok(match serde_json::from_value(request).map_err(|cause| Error(cause.to_string()))? {
        Request::Hello { .. } => json!(hello()),
        Request::Call { under, call } => {
            let request = json!({
                "protocol": under.protocol,
                "rules": rules(&under),
                "function": call["function"],
                "input": call["input"],
            });
            json!(Called { result: call_on(facades, request)? })
        }
        Request::Start { under, node: config } => {
            let config =
                json!({"protocol": under.protocol, "rules": rules(&under), "node": config});
            *node = Some(Machine::on(facades, config, None)?);
            json!(Stepped { outputs: Vec::new() })
        }
        Request::Input { input } => {
            let node = node.as_mut().ok_or_else(|| Error("no node has been started".into()))?;
            json!(Stepped { outputs: node.take(input)?.outputs })
        }
    })
}

/// A named rule set is the machine's own, so that the vectors test its switches too. That is not
/// so for a file from before some of its switches.
fn rules(under: &Under) -> Value {
    let added = quorate_harness::protocol(&under.protocol).map(|one| one.added_switches());
    let is_old = !under.switches.is_empty()
        && added.is_ok_and(|added| added.iter().any(|name| !under.switches.contains_key(*name)));
    if under.rules == CUSTOM_RULES || is_old { json!(under.switches) } else { json!(under.rules) }
}

/// The reference supports whatever a standard vector needs, under any switches.
fn hello() -> Hello {
    let mut protocols = BTreeMap::<_, Support>::new();
    for file in standard_vectors() {
        let support = protocols.entry(file.protocol).or_default();
        support.rule_sets.extend(file.rule_sets.into_keys().chain([CUSTOM_RULES.into()]));
        support.supports.extend(file.cases.into_iter().flat_map(|case| case.needs));
    }
    for protocol in ["two-chain", "timeouts"] {
        protocols.entry(protocol.into()).or_default().supports.insert("own_key".into());
    }
    Hello {
        version: VERSION,
        name: concat!("quorate ", env!("CARGO_PKG_VERSION")).into(),
        protocols,
    }
}

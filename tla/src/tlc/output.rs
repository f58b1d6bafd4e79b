//! Reading what TLC prints and dumps.

use std::collections::HashMap;

use super::parse::Parser;
use crate::{Edge, Graph, Value};

/// The first item of each tuple that the probe prints.
pub(super) const MARKER: &str = "\"quorate-probe\"";

/// The distinct states, if TLC says that it finished without an error or a warning.
pub(super) fn states_if_complete(printed: &str) -> Option<u64> {
    let (_, after) = printed.split_once("Model checking completed. No error has been found.")?;
    let warned = printed.lines().any(|line| line.starts_with("Warning:"));
    let (before, _) = after.split_once(" distinct states found").filter(|_| !warned)?;
    before.rsplit(' ').next()?.replace(',', "").parse().ok()
}

pub(super) fn reports_violation(printed: &str) -> bool {
    printed.lines().filter_map(|line| line.strip_prefix("Error: ")).any(|error| {
        (error.starts_with("Invariant ") && error.contains(" is violated"))
            || (error.starts_with("Temporal propert") && error.contains(" violated"))
    })
}

/// The lines that say what went wrong.
pub(super) fn complaint(printed: &str) -> String {
    const SHOWN: usize = 25;
    let lines: Vec<_> = printed.lines().collect();
    let is_trouble = |line: &&str| ["Error", "error", "Warning"].iter().any(|s| line.contains(s));
    let first = lines.iter().position(is_trouble).unwrap_or(lines.len().saturating_sub(SHOWN));
    let shown: Vec<_> = lines.into_iter().skip(first).take(SHOWN).collect();
    format!("it did not finish its search cleanly, and printed:\n{}", shown.join("\n"))
}

/// The graph in a `-dump dot,actionlabels` file, with the values that the probe printed.
pub(super) fn graph(dump: &str, printed: &str) -> Result<Graph, String> {
    let mut graph = Graph::default();
    let mut indices = HashMap::new();
    let mut edges = Vec::new();
    for line in dump.lines() {
        let Some((subject, rest)) = line.split_once(" [label=\"") else { continue };
        let (label, attributes) = unquote(rest);
        if let Some((from, to)) = subject.split_once(" -> ") {
            // Newer versions add the arguments.
            edges.push((from, label.split('(').next().unwrap_or_default().to_owned(), to));
        } else if subject.parse::<i64>().is_ok() && !indices.contains_key(subject) {
            if attributes.contains("style = filled") {
                graph.initial.push(graph.states.len());
            }
            indices.insert(subject, graph.states.len());
            graph.states.push(Parser::new(&label).state()?);
        }
    }
    let index = |id| indices.get(id).copied().ok_or(format!("its dump lacks the state {id}"));
    for (from, action, to) in edges {
        graph.edges.push(Edge { from: index(from)?, action, to: index(to)? });
    }
    let truths: HashMap<_, _> =
        printed.split(MARKER).skip(1).map(probe).collect::<Result<_, _>>()?;
    let of = |state| truths.get(state).cloned().ok_or_else(|| format!("it did not probe {state}"));
    graph.truths = graph.states.iter().map(of).collect::<Result<_, _>>()?;
    Ok(graph)
}

/// The text up to the closing quote, and what follows it.
fn unquote(text: &str) -> (String, &str) {
    let mut label = String::new();
    let mut letters = text.chars();
    while let Some(letter) = letters.next().filter(|letter| *letter != '"') {
        let escaped = if letter == '\\' { letters.next() } else { None };
        label.push(escaped.map_or(letter, |escaped| if escaped == 'n' { '\n' } else { escaped }));
    }
    (label, letters.as_str())
}

/// Reads `, state, <<truths>>`.
fn probe(text: &str) -> Result<(Value, Vec<bool>), String> {
    let mut parser = Parser::new(text);
    let mut item = || parser.expect(",").and_then(|()| parser.value());
    let (state, truths) = (item()?, item()?);
    let truth = |(_, value): (_, &Value)| match value {
        Value::Bool(truth) => Ok(*truth),
        other => Err(format!("a property has the value {other}")),
    };
    Ok((state, truths.pairs().map(truth).collect::<Result<_, _>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASSED: &str = "Progress(2): 9 states generated, 7 distinct states found, 3 left.\n\
        Model checking completed. No error has been found.\n\
        28704 states generated, 5304 distinct states found, 0 states left on queue.\n";

    #[test]
    fn only_a_clean_and_complete_search_passes() {
        assert_eq!(states_if_complete(PASSED), Some(5304));
        assert_eq!(states_if_complete(&PASSED.replace("Model checking completed.", "")), None);
        let warned = format!("Warning: The EXCEPT was applied to non-existing fields.\n{PASSED}");
        assert_eq!(states_if_complete(&warned), None);
    }

    #[test]
    fn an_error_in_evaluation_is_no_violation() {
        assert!(reports_violation("Error: Invariant agreement is violated.\n"));
        assert!(reports_violation("Error: Temporal properties were violated.\n"));
        assert!(!reports_violation("Error: Evaluating invariant agreement failed.\n"));
        assert!(!reports_violation("Error: Deadlock reached.\n"));
    }

    #[test]
    fn a_dump_needs_every_state_and_its_probe() {
        let dump = r#"-1 [label="/\\ x = \"a\"\n/\\ y = 0",style = filled]
-1 -> 2 [label="Step(1)",color="black"];
2 [label="/\\ x = \"b\"\n/\\ y = 0"];"#;
        let probed = |x, truth| format!("<< {MARKER},\n [x |-> {x:?}, y |-> 0], <<{truth}>> >>\n");
        let printed = probed("b", "FALSE") + &probed("a", "TRUE");
        let read = graph(dump, &printed).unwrap();
        assert_eq!(read.initial, [0]);
        assert_eq!(read.edges, [Edge { from: 0, action: "Step".into(), to: 1 }]);
        assert_eq!(read.truths, [[true], [false]]);
        assert!(graph(dump, &probed("a", "TRUE")).unwrap_err().contains("did not probe"));
        assert!(graph(&dump.replace("\n2 ", "\n3 "), &printed).unwrap_err().contains("lacks"));
    }
}

mod amounts;
mod chain;
mod coalitions;
mod sheet;
mod stakes;
mod subset_sum;
mod threshold;
mod two_bins;

use std::path::PathBuf;

use miette::Result;
use serde_json::{Value, json};

use self::{chain::Chain, coalitions::Margin, stakes::Stakes, subset_sum::sum};
use crate::{
    model_flags::{Chosen, ModelFlags},
    output::{Exit, Printer, count},
};

/// The most members of a coalition that a line names.
const MOST_NAMES: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    /// The protocol, unless the scenario file names it
    protocol: Option<String>,
    /// A CSV of names and stakes, a Tycho validator set, or a CometBFT one: repeat it for each page
    #[arg(long, value_name = "FILE")]
    validators: Vec<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let chosen = Chosen::require_named(&arguments.model, arguments.protocol.as_deref())?;
    let about = chosen.protocols[0].about();
    let Chain { instance, stakes, threshold, unread } = &Chain::new(chosen, &arguments.validators)?;
    let (weights, needed) = (&stakes.weights(), threshold.needed);
    let (fork, halt) = if threshold.counts_stake {
        (coalitions::fork(weights, needed), coalitions::halt(weights, needed))
    } else {
        let votes = &vec![1; weights.len()];
        let fork = coalitions::fork(votes, needed).map(|margin| margin.priced(weights));
        (fork, coalitions::halt(votes, needed).priced(weights))
    };

    let (set, total) = (count(weights.len(), "validator"), stakes.amount(sum(weights)));
    let quorum = match threshold.counts_stake {
        true => format!("a weight of {}", stakes.amount(needed)),
        false => format!("{}, whatever their weight", count(needed, "validator")),
    };
    let rules = instance.rules_label(about);
    printer.line(format!("{} ({rules}): {set} of total weight {total}", about.name));
    printer.line(format!("  a quorum is {quorum}"));
    if !unread.is_empty() {
        printer.line(format!("  not read from the scenario: {}", unread.join(", ")));
    }
    printer.line(format!("fork: {}", describe(fork.as_ref(), stakes)));
    printer.line(format!("halt: {}", describe(Some(&halt), stakes)));
    if instance.unusual_switches(about).next().is_some() {
        printer.note(
            "These margins are the threshold's alone. Under these rules other faults may need fewer \
             validators, or none: see `quorate plan`.",
        );
    }
    printer.document(json!({
        "protocol": about.name,
        "rules": instance.rules,
        "switches": instance.switches,
        "validators": weights.len(),
        "total": stakes.json_amount(sum(weights)),
        "threshold": if threshold.counts_stake { stakes.json_amount(needed) } else { json!(needed) },
        "counts": if threshold.counts_stake { "weight" } else { "validators" },
        "unread": unread,
        "fork": fork.as_ref().map(|margin| document(margin, stakes)),
        "halt": document(&halt, stakes),
    }));
    let is_exact = fork.iter().chain([&halt]).all(Margin::is_exact);
    Ok(if is_exact { Exit::Holds } else { Exit::Incomplete })
}

fn describe(margin: Option<&Margin>, stakes: &Stakes) -> String {
    let margin = match margin {
        None => return "impossible, as all validators together are no quorum".into(),
        Some(margin) if margin.fewest.is_empty() => return "it takes no faulty validator".into(),
        Some(margin) => margin,
    };
    let Margin { fewest, fewest_at_least, lightest, weight_at_least } = margin;
    let members = |coalition: &[u128]| {
        let names = stakes.names(coalition);
        let shown = names.iter().take(MOST_NAMES).map(|name| name.replace(char::is_control, " "));
        let mut line = Vec::from_iter(shown).join(", ");
        if names.len() > MOST_NAMES {
            line += &format!(" and {} more, which --json lists", names.len() - MOST_NAMES);
        }
        line
    };
    let from = |least: String, found: String| match least == found {
        true => found,
        false => format!("between {least} and {found}"),
    };
    let share = 100.0 * sum(lightest) as f64 / sum(&stakes.weights()) as f64;
    let mut lines = vec![
        if margin.is_exact() { "exact" } else { "only bounds, as the search was too long" }.into(),
        format!(
            "fewest validators: {}, such as {}",
            from(fewest_at_least.to_string(), fewest.len().to_string()),
            members(fewest)
        ),
    ];
    lines.push(format!(
        "least weight: {} ({share:.2}%), such as {}",
        from(stakes.amount(*weight_at_least), stakes.amount(sum(lightest))),
        members(lightest)
    ));
    lines.join("\n  ")
}

fn document(margin: &Margin, stakes: &Stakes) -> Value {
    json!({
        "fewest": margin.fewest.len(),
        "fewest_at_least": margin.fewest_at_least,
        "fewest_coalition": stakes.names(&margin.fewest),
        "weight": stakes.json_amount(sum(&margin.lightest)),
        "weight_at_least": stakes.json_amount(margin.weight_at_least),
        "coalition": stakes.names(&margin.lightest),
        "exact": margin.is_exact(),
    })
}

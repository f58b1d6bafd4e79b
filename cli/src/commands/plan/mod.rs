mod bench;
mod cure;
mod evidence;
mod minimal;
mod proofs;
mod report;
mod rollout;
mod steps;
mod trial;

use indicatif::ProgressBar;
use miette::Result;
use quorate_checker::{Limits, Verdict};
use serde_json::{Value, json};

use self::{bench::Bench, cure::Cure, minimal::Mends, report::Report, steps::Step};
use crate::{
    model_flags::{Chosen, ModelFlags},
    output::{Exit, Printer, plain},
    search_flags::{SearchLimits, progress_bar},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The protocol, unless the scenario file names it
    protocol: Option<String>,
    /// Plan for this property alone
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
    /// The runs of each simulation
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    limits: SearchLimits,
}

pub fn run(arguments: &'static Arguments, printer: Printer) -> Result<Exit> {
    let mut watchdog = arguments.limits.start()?;
    let bar = progress_bar(0, &watchdog.limits);
    let shown = bar.clone();
    let planned = watchdog.run(move |limits| plan(arguments, printer, limits, shown));
    bar.finish_and_clear();
    let (verdict, mut document) = match planned {
        Ok(plan) => plan?,
        Err(stop) => return Ok(printer.stopped(stop)),
    };
    let (word, sentence) = match verdict {
        Verdict::Violated => ("violated", "no mends restore every property"),
        Verdict::Holds if document["properties"] == json!([]) => {
            ("planned", "nothing needs a mend")
        }
        Verdict::Holds => ("planned", "mends restore every violated property"),
        _ => ("incomplete", "not all that was asked is decided"),
    };
    document["verdict"] = word.into();
    printer.line(format!("\n{word}: {sentence}"));
    printer.document(document);
    Ok(verdict.into())
}

/// The verdict is that on the mended rules.
fn plan(
    arguments: &Arguments,
    printer: Printer,
    limits: &Limits,
    bar: ProgressBar,
) -> Result<(Verdict, Value)> {
    let chosen = Chosen::require_named(&arguments.model, arguments.protocol.as_deref())?;
    let about = chosen.protocols[0].about();
    let properties = match &arguments.property {
        Some(name) => vec![about.property(name).map_err(plain)?],
        None => about.properties.iter().collect(),
    };
    let bench = &mut Bench::new(&chosen, arguments.runs, limits.clone(), bar)?;
    let report = &mut Report { bench, printer };
    let mut document = report.opening();

    let none = &Mends::new();
    let judged = properties.iter().copied().zip(report.bench.judge(none, &properties));
    let (violated, others): (Vec<_>, Vec<_>) =
        judged.partition(|(_, judged)| judged.verdict == Verdict::Violated);
    let mut verdicts = Vec::from_iter(others.iter().map(|(_, judged)| judged.verdict));
    document["others"] =
        others.iter().map(|(one, judged)| report.verdict(one.name, one, none, judged)).collect();
    let (mut cures, mut documents) = (Vec::new(), Vec::new());
    for (property, fault) in violated {
        let cure = Cure::new(report.bench, property, none);
        documents.push(report.cure(&fault, &cure));
        verdicts.push(cure.verdict());
        cures.push(cure);
    }
    document["properties"] = documents.into();
    let steps = steps::steps(report.bench, &properties, &cures);
    document["steps"] = report.steps(&steps);
    document["not_shipped"] = report.unshipped(&steps);
    verdicts.extend(steps.iter().flat_map(Step::doubts));
    verdicts.extend(
        steps.last().iter().flat_map(|last| &last.properties).map(|one| one.judged.verdict),
    );
    Ok((Verdict::of_all(verdicts), document))
}

//! A plan as lines and as JSON.

use quorate_checker::Verdict;
use quorate_core::Reach;
use quorate_harness::{Instance, Property};
use serde_json::{Value, json};

use super::{
    bench::Bench,
    cure::{Cure, proof_needs},
    evidence::Judgement,
    minimal::Mends,
    rollout::{Rollout, can_mix},
    steps::{Outcome, Step},
    trial::label,
};
use crate::{model_flags::partly_read, output::Printer, traces::settings_line};

/// Prints each part as it is found, and gives its JSON.
pub struct Report<'a> {
    pub bench: &'a mut Bench,
    pub printer: Printer,
}

impl Report<'_> {
    fn line(&self, line: String) {
        self.bench.bar.suspend(|| self.printer.line(line));
    }

    /// Most mends turn a switch on.
    fn list(&self, mends: &Mends) -> String {
        let is_on = |mend: &str| self.bench.models[0].switches[mend];
        let spelled = |mend: &&str| format!("{mend}{}", if is_on(mend) { "=off" } else { "" });
        Vec::from_iter(mends.iter().map(spelled)).join(", ")
    }

    /// The chain that the plan is for.
    pub fn opening(&self) -> Value {
        let Bench { protocol, models, left_out, beyond_the_proofs, read_by, .. } = &*self.bench;
        let Instance { protocol: name, rules, switches, .. } = &models[0];
        self.line(format!("{name} ({})", models[0].rules_label(protocol.about())));
        for model in models {
            self.line(format!("  {}: {}", label(model), settings_line(*protocol, model)));
        }
        for model in left_out {
            self.line(format!("  {}: too large to search", label(model)));
        }
        partly_read(read_by).for_each(|line| self.line(format!("  {line}")));
        beyond_the_proofs.iter().for_each(|why| self.line(format!("  no proof is used, as {why}")));
        self.line(String::new());
        json!({
            "protocol": name,
            "rules": rules,
            "switches": switches,
            "models": models,
            "too_large": left_out,
            "read_by": read_by,
        })
    }

    /// The verdict on a property under these mends.
    pub fn verdict(
        &mut self,
        lead: &str,
        property: &Property,
        mends: &Mends,
        judged: &Judgement,
    ) -> Value {
        let mut document = json!({
            "name": property.name,
            "verdict": judged.word(),
            "evidence": judged.evidence,
        });
        self.line(format!("{lead}: {judged}"));
        if judged.verdict == Verdict::Holds
            && let Some(more) = proof_needs(self.bench, property, mends)
        {
            let indent = &lead[..lead.len() - lead.trim_start().len()];
            self.line(format!("{indent}  not proved: the proof also needs {}", self.list(&more)));
            document["proof_needs"] = json!(more);
        }
        document
    }

    pub fn cure(&mut self, fault: &Judgement, cure: &Cure) -> Value {
        let Cure { property, sets, fully_mended, doubt } = cure;
        let mut document = self.verdict(property.name, property, &Mends::new(), fault);
        document["mends"] = sets.iter().map(|(mends, _)| json!(mends)).collect();
        let all = self.bench.all_mends();
        let mut under = |lead: &str, mends: &Mends, judged| {
            let lead = lead.replace("MENDS", &self.list(mends));
            let mut document = self.verdict(&lead, property, mends, judged);
            document["mends"] = json!(mends);
            document
        };
        document["mended"] =
            sets.iter().map(|(mends, judged)| under("  with MENDS", mends, judged)).collect();
        if let Some(judged) = fully_mended {
            document["fully_mended"] = under("  even with every mend", &all, judged);
        }
        if let Some((mends, judged)) = doubt.as_ref().filter(|_| fully_mended.is_none()) {
            document["doubt"] = under("  other sets may do too, as with MENDS", mends, judged);
        }
        document
    }

    pub fn steps(&mut self, steps: &[Step]) -> Value {
        let (mut documents, mut shipped) = (Vec::new(), Mends::new());
        for (Step { reach, mends, properties }, number) in steps.iter().zip(1..) {
            let how = match reach {
                Some(Reach::Local) if can_mix(self.bench) => "local, so one node at a time",
                Some(Reach::Local) => "local; with --switch, no mixed network is judged",
                Some(Reach::Fork) => "a fork, so all nodes at once",
                None => "untested on mixed networks, so all nodes at once",
            };
            self.line(format!("\nstep {number} ({how}): {}", self.list(mends)));
            shipped.extend(mends);
            let applying =
                properties.iter().filter(|one| one.judged.verdict != Verdict::NotApplicable);
            let outcomes = Vec::from_iter(applying.map(|one| self.outcome(one, &shipped)));
            documents.push(json!({"reach": reach, "mends": mends, "properties": outcomes}));
        }
        documents.into()
    }

    /// The mends that no step ships.
    pub fn unshipped(&self, steps: &[Step]) -> Value {
        let rest = steps.iter().fold(self.bench.all_mends(), |rest, step| &rest - &step.mends);
        if !rest.is_empty() {
            let why = "the default rules have them for faults that these models did not show";
            self.line(format!("\nnot shipped, though {why}: {}", self.list(&rest)));
        }
        json!(rest)
    }

    fn outcome(&mut self, outcome: &Outcome, shipped: &Mends) -> Value {
        let Outcome { property, judged, is_restored, rollouts } = outcome;
        let lead = format!("  {}{}", property.name, if *is_restored { ", restored" } else { "" });
        let mut document = self.verdict(&lead, property, shipped, judged);
        let rollout = |Rollout { nodes, honest, upgraded, judged, short_of_it }: &Rollout| {
            self.line(format!(
                "    from {upgraded} upgraded of {honest} honest among {nodes} validators: {judged}"
            ));
            self.line(match short_of_it {
                Some(judged) => format!("      with {} upgraded: {judged}", upgraded - 1),
                None => "      with fewer: not known, as no search shows the fault".into(),
            });
            let fewer = |one: &Judgement| json!({"verdict": one.word(), "evidence": one.evidence});
            json!({
                "nodes": nodes,
                "honest": honest,
                "upgraded": upgraded,
                "evidence": judged.evidence,
                "with_one_fewer": short_of_it.as_ref().map(fewer),
            })
        };
        document["holds_from"] = rollouts.iter().map(rollout).collect();
        document["restored"] = json!(is_restored);
        document
    }
}

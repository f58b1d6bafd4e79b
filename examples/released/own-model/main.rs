//! Checks two-phase commit, and writes report.html. The arguments, if any, name the workers.

mod claims;
mod model;

use quorate_checker::{Limits, Report, Section, check};

use model::TwoPhaseCommit;

fn sections(workers: &[String]) -> Vec<Section> {
    let cases = [
        ("a sound coordinator", workers, false),
        ("a coordinator that may crash", workers, true),
        // Nothing goes wrong here, but only because nobody is there to disagree.
        ("one worker", &workers[..1], false),
    ];
    let section = |(title, workers, coordinator_may_crash): (_, &[String], _)| {
        let model = TwoPhaseCommit { workers: workers.into(), coordinator_may_crash };
        Section::of(title, &model, &check(&model, |_| true, &Limits::default()), claims::meaning)
    };
    cases.map(section).into()
}

fn main() -> std::io::Result<()> {
    let mut workers: Vec<_> = std::env::args().skip(1).collect();
    if workers.is_empty() {
        workers = ["Ada", "Ben", "Cy"].map(String::from).into();
    }
    let sections = sections(&workers);
    for section in &sections {
        println!("{}", section.title);
        section
            .rows
            .iter()
            .for_each(|row| println!("  {} {}: {}", row.name, row.verdict, row.note));
    }
    let report = Report { title: "Two-phase commit".into(), summary: Vec::new(), sections };
    std::fs::write("report.html", report.to_html())
}

#[test]
fn a_crash_blocks_the_workers_and_one_worker_shows_too_little() {
    let rows = sections(&["A".into(), "B".into()]).into_iter().flat_map(|section| section.rows);
    let verdicts: Vec<_> = rows.map(|row| row.verdict).collect();
    assert_eq!(verdicts, ["holds", "holds", "holds", "violated", "incomplete", "holds"]);
}

//! Measures Quorate beside its peers, in one run: `cargo bench -p quorate [-- PART...]`.
//! The part `tlc` needs Java, and the jar in `TLA2TOOLS_JAR`.

mod nodes;
mod proofs;
mod searches;

use std::{hint::black_box, process::ExitCode, time::Instant};

const PARTS: [(&str, fn()); 5] = [
    ("proofs", proofs::run),
    ("nodes", nodes::run),
    ("threads", searches::threads),
    ("memory", searches::memory),
    ("tlc", searches::beside_tlc),
];

fn main() -> ExitCode {
    let asked: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let Some(unknown) = asked.iter().find(|word| PARTS.iter().all(|(name, _)| name != word)) {
        eprintln!("there is no part `{unknown}`; the parts are {:?}", PARTS.map(|(name, _)| name));
        return ExitCode::FAILURE;
    }
    for (name, run) in PARTS {
        if asked.is_empty() || asked.iter().any(|word| word == name) {
            run();
        }
    }
    ExitCode::SUCCESS
}

fn report(work: &str, figures: String, target: &str, is_met: bool) {
    println!("{work}: {figures} [target: {target}; {}]", if is_met { "met" } else { "MISSED" });
}

/// The least seconds of each piece of work. They take turns, so that noise hits all alike.
fn best_of<const N: usize>(turns: u32, mut works: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut best = [f64::INFINITY; N];
    for turn in 0..turns {
        for (work, best) in works.iter_mut().zip(&mut best) {
            let started = Instant::now();
            deeper(turn % 50, work);
            *best = best.min(started.elapsed().as_secs_f64());
        }
    }
    best
}

/// Curve arithmetic is up to a quarter slower at some stack addresses, and each process draws its own.
#[inline(never)]
fn deeper(frames: u32, work: &mut dyn FnMut()) {
    let padding = [0_u8; 256];
    if frames == 0 {
        work()
    } else {
        deeper(frames - 1, work)
    }
    black_box(&padding);
}

//! The vectors of snapshots and fast sync.

use std::num::NonZeroUsize;

use quorate_adapter::fast_sync::{Answer, Function, NodeConfig};
use quorate_core::{
    bytes::Bytes,
    fast_sync::{Input, Output, Params, Rules, State, Table},
};
use quorate_harness::{
    RealKeys, ReplayError, SetupError, Trace,
    fast_sync::{FastSync, Life, Machines, Rig, Snapshot, scripts::SCRIPTS, simulated_lives},
};
use quorate_spec::fast_sync::{Settings, System};

use crate::{
    Basis::{OwnChoice, Source, UnconfirmedBytes},
    Case, File, Recipe, Retelling, Suite,
    authoring::{self, Call, group},
    parts::variants,
    retelling::{other_outcome, refusal},
};

type Test = crate::Test<Function, Answer, NodeConfig, Input, Output>;

pub(crate) const SUITE: Suite = Suite {
    protocol: "fast-sync",
    generate,
    settings: &[],
    random_settings: None,
    from_trace,
    standard: &[
        include_str!("../vectors/fast-sync/functions.json"),
        include_str!("../vectors/fast-sync/steps.json"),
    ],
    referee: None,
    fuzzed: None,
};

const PREFIX: &str = "FS";

fn calls(seed: u64) -> Vec<Call<Function>> {
    let (registered, params) =
        (Rig::new(RealKeys(seed), Rules::HARDENED).forge.network.signers, Params::DEVNET);
    let (key, state) = (registered[0], Snapshot::new(8, 1));
    let turn = (480..540).find(|&tip| params.snapshot_due(&key, tip) == Some(400)).unwrap_or(540);
    let tips = [
        ("before-the-first", 239),
        ("before-its-turn", turn - 1),
        ("at-its-turn", turn),
        ("long-after", 719),
    ];
    let held = [("three", vec![400, 160, 640]), ("five", vec![1_120, 400, 160, 640, 880])];
    let chunk_size = NonZeroUsize::new(8).expect("it is not 0");
    let files = [0, 7, 16, 17].map(|length| {
        (length, Function::Chunk { chunk_size, file: Bytes(state.0[..length].into()) })
    });
    let holders = [3, 11].map(|count| {
        (
            count,
            Function::Holders {
                chunk_hash: state.hash(),
                registered: registered[..count].into(),
                count: 5,
            },
        )
    });
    let brief = Params { interval: 10, block_time: 1, lifetime: 0, ..params };
    let lifetimes = Params::PRESETS.into_iter().chain([("brief", brief)]);
    let rows = [Table::Accounts, Table::Nodes]
        .into_iter()
        .flat_map(|table| state.keys(table).map(move |key| (table, key)));
    let rows = rows.map(|(table, key)| state.row(table, key)).collect();
    let first = [(0, 0), (1, 0), (2, 0), (0, 1), (1, 2), (2, 1)].map(|answers| (false, answers));
    let wide = [(0, 1), (1, 1), (2, 1), (3, 2), (4, 2), (4, 3)].map(|answers| (true, answers));
    let tallies = first.into_iter().chain(wide).map(|(widened, (agreeing, contradicting))| {
        let name = format!("{}-{agreeing}-{contradicting}", if widened { "wide" } else { "first" });
        (name, Function::Tally { widened, agreeing, contradicting })
    });
    let groups = [
        group(
            OwnChoice,
            &[1],
            "A network's figures.",
            Params::PRESETS.map(|(name, _)| (name, Function::Preset { name: name.into() })),
        ),
        group(
            OwnChoice,
            &[2],
            "A node writes a snapshot in its turn.",
            tips.map(|(name, tip)| (name, Function::SnapshotDue { params, key, tip })),
        ),
        group(
            Source,
            &[3],
            "Three generations are kept.",
            held.map(|(name, held)| (name, Function::ToDelete { params, held })),
        ),
        group(Source, &[4], "The last chunk may be short, and is never empty.", files),
        group(
            Source,
            &[4],
            "Three intervals, or 30 days.",
            lifetimes.map(|(name, params)| (name, Function::Lifetime { params })),
        ),
        group(UnconfirmedBytes, &[5], "The lot of holders.", holders),
        group(
            UnconfirmedBytes,
            &[11],
            "Eight of twelve accounts, and all four nodes.",
            [("sixteen-rows", Function::Sample { rows, file_hash: state.hash(), size: 8 })],
        ),
        group(OwnChoice, &[13], "The poll's table.", tallies),
    ];
    groups.into_iter().flatten().collect()
}

/// Who is asked for what is the project's own choice, so no part has the source as its basis.
fn part(rig: &Rig<RealKeys>, life: Life, covers: &[u8]) -> Case<Test> {
    let node = NodeConfig { config: rig.config(), now: rig.now() };
    Case::of_inputs(node, life, authoring::rule_ids(PREFIX, covers.iter().copied()))
}

/// A joiner keeps nothing across a crash, so each of its lives is a case.
fn from_trace(retelling: &Retelling) -> Result<String, ReplayError> {
    let (trace, keys) = (retelling.trace, RealKeys(retelling.seed));
    if trace.model.typed_settings::<Settings>()?.archive {
        return Err(refusal("a trace with `archive` is not made into vectors"));
    }
    retelling.file(|rules, is_own| {
        // Under other rules the joiner asks for other things.
        if !is_own {
            return Ok(Vec::new());
        }
        let system = System::new(trace.model.typed_settings()?, rules).map_err(SetupError::from)?;
        let machines = Machines::with_keys(system, keys);
        let lives = if trace.version == Trace::OF_THE_NETWORK {
            simulated_lives(trace, keys)?
        } else {
            let violation = trace.tell_on(&machines).ok().and_then(|story| story.violation);
            let actions = trace.typed_actions()?;
            violation.map(|_| machines.lives(&actions))
        };
        let named = |(life, number)| (format!("joiner {number}"), part(machines.rig(), life, &[]));
        Ok(lives.ok_or_else(other_outcome)?.into_iter().zip(1..).map(named).collect())
    })
}

fn generate(recipe: &Recipe) -> Result<Vec<File>, SetupError> {
    let chosen = authoring::instances(recipe, &FastSync)?[0].typed_rules()?;
    let (rule_sets, mut steps) = (authoring::rule_sets(recipe, chosen), Vec::new());
    for script in SCRIPTS {
        steps.extend(variants((script.id, script.purpose), &rule_sets, |rules| {
            let stage = script.play(rules, recipe.seed);
            Some(part(&stage.rig, stage.steps, script.covers))
        }));
    }
    let test = |call, expect| Test::Function { call, expect };
    let functions =
        authoring::call_cases(calls(recipe.seed), &rule_sets, PREFIX, Function::call, test);
    Ok(authoring::files(
        SUITE.protocol,
        &rule_sets,
        [("functions.json", functions), ("steps.json", steps)],
    ))
}

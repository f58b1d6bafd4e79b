//! A real node with its disk, its signer and its monitor.

use std::collections::{BTreeMap, VecDeque};

use quorate_checker::{Block, Marks, Standing};
use quorate_core::{
    Machine,
    bytes::Hash,
    ed25519::PublicKey,
    spine::{self, Input, Message, Output, Phase, Record, Seconds},
};
use quorate_spec::{
    Node, names,
    spine::property::{AGREEMENT, FULL_BAR},
};
use serde_json::{Value, json};

use super::{
    Fixture,
    monitor::{Monitor, RESTARTED, Sight},
};
use crate::{Spelling, SymbolicKeys};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Station {
    pub(super) id: Node,
    pub(super) node: spine::Node<SymbolicKeys>,
    pub(super) monitor: Monitor,
    disk: Record,
    main_tip: u32,
    has_snapshot: bool,
}

/// What a station did.
#[derive(Default)]
pub(super) struct Deeds {
    pub(super) outputs: Vec<Output>,
    pub(super) marks: Marks,
}

impl Station {
    pub(super) fn new(fixture: &Fixture, id: Node, has_snapshot: bool) -> Self {
        let (forge, disk) = (&fixture.forge, Record::default());
        let node = spine::Node::new(
            forge.network.clone(),
            fixture.node_rules,
            forge.key(id),
            forge.keys,
            disk.clone(),
        );
        let monitor = Monitor::new(forge.genesis());
        let mut station =
            Self { id, node, monitor, disk, main_tip: forge.main_tip(1), has_snapshot };
        station.restart(fixture, forge.network.genesis_time);
        station
    }

    fn step(&mut self, now: Seconds, input: Input) -> Vec<Output> {
        self.node.step(now.cast_unsigned() * 1_000, input)
    }

    /// Starts afresh from the disk and the host.
    pub(super) fn restart(&mut self, fixture: &Fixture, now: Seconds) -> Marks {
        let forge = &fixture.forge;
        let blocks = self.node.chain().stored().iter().map(|stored| stored.block.clone()).collect();
        self.node = spine::Node::new(
            forge.network.clone(),
            fixture.node_rules,
            forge.key(self.id),
            forge.keys,
            self.disk.clone(),
        );
        let main = (0..=self.main_tip).map(|height| Input::MainBlock(forge.main_block(height)));
        let snapshot = self.has_snapshot.then(|| Input::Snapshot(forge.snapshot()));
        for input in main.chain(snapshot).chain([Input::Blocks(blocks)]) {
            self.step(now, input);
        }
        if self.node.chain().tip() != self.monitor.tip() {
            self.monitor
                .fault
                .get_or_insert("It does not take back its own blocks after a restart.");
        }
        RESTARTED.when(self.monitor.has_voted())
    }

    /// The main chain grows until the spine block of this height can be made.
    pub(super) fn grow_main(&mut self, fixture: &Fixture, now: Seconds, height: u32) {
        while self.main_tip < fixture.forge.main_tip(height) {
            self.main_tip += 1;
            self.step(now, Input::MainBlock(fixture.forge.main_block(self.main_tip)));
        }
    }

    /// Gives it a message, or else its timer, and runs it until it is idle. If the disk fails,
    /// the host restarts the node.
    pub(super) fn give(
        &mut self,
        fixture: &Fixture,
        now: Seconds,
        received: Option<(PublicKey, Message)>,
        disk_works: bool,
    ) -> Deeds {
        let first = received
            .clone()
            .map_or(Input::Timer, |(from, message)| Input::Message { from, message });
        let (mut inputs, mut outputs) = (VecDeque::from([first]), Vec::new());
        let (mut writing, mut failed) = (None, false);
        while let Some(input) = inputs.pop_front() {
            if let (Input::Persisted { durable }, Some(record)) = (&input, writing.clone()) {
                writing = None;
                failed |= !durable;
                self.disk = if *durable { record } else { self.disk.clone() };
            }
            for output in self.step(now, input) {
                match &output {
                    Output::Persist(record) => {
                        writing = Some(record.clone());
                        inputs.push_back(Input::Persisted { durable: disk_works });
                    }
                    Output::Sign { request, message } => {
                        if (writing.is_some() || failed)
                            && request.ballot.phase != Phase::Provisional
                        {
                            self.monitor
                                .fault
                                .get_or_insert("It signs before its record is written (SP-16).");
                        }
                        let signature = fixture.forge.sign(self.id, message, Spelling::Plain);
                        inputs.push_back(Input::Signed { request: *request, signature });
                    }
                    _ => {}
                }
                outputs.push(output);
            }
        }
        let sight = Sight {
            fixture,
            now,
            main_tip: self.main_tip,
            received: received.as_ref(),
            outputs: &outputs,
        };
        let marks = self.monitor.watch(&sight);
        let restarted = if failed { self.restart(fixture, now) } else { 0 };
        Deeds { outputs, marks: marks | restarted }
    }
}

/// What is wrong with a safety property among these honest stations, if anything is.
pub(super) fn violation<'a>(
    mut stations: impl Iterator<Item = &'a Station> + Clone,
    property: &str,
) -> Option<String> {
    let name = |station: &Station| names::node(station.id);
    match property {
        AGREEMENT => {
            let accepted = |station: &'a Station| {
                station.monitor.accepted.iter().map(move |block| (*block, station))
            };
            let mut all: Vec<_> = stations.flat_map(accepted).collect();
            all.sort_by_key(|(block, _)| *block);
            let pair =
                all.windows(2).find(|pair| pair[0].0.0 == pair[1].0.0 && pair[0].0 != pair[1].0)?;
            let (height, one, other) = (pair[0].0.0, name(pair[0].1), name(pair[1].1));
            let who =
                if one == other { format!("{one} has") } else { format!("{one} and {other} have") };
            Some(format!("{who} taken different blocks as valid at height {height}."))
        }
        FULL_BAR => stations.find(|station| station.monitor.stored_thin).map(|station| {
            format!("{} has stored a block with fewer signatures than the full bar.", name(station))
        }),
        _ => stations.find_map(|one| Some(format!("{} strays. {}", name(one), one.monitor.fault?))),
    }
}

/// Names a block by its height and its header's hash.
pub(super) type Namer<'a> = &'a dyn Fn(u32, Hash) -> String;

pub(super) fn by_hash(height: u32, digest: Hash) -> String {
    format!("{height}: {digest:.6}")
}

/// What each station has stored, and taken as validly co-signed.
pub(super) fn show<'a>(stations: impl Iterator<Item = &'a Station>, block_name: Namer) -> Value {
    let show = |station: &Station| {
        let valid =
            station.monitor.accepted.iter().map(|&(height, digest)| block_name(height, digest));
        let shown = json!({"tip": station.monitor.tip().height, "valid": names::all(valid)});
        (names::node(station.id), shown)
    };
    json!({"nodes": stations.map(show).collect::<Value>()})
}

/// Every block that a station has taken as validly co-signed.
pub(super) fn blocks<'a>(
    stations: impl Iterator<Item = &'a Station>,
    block_name: Namer,
) -> Vec<Block> {
    let mut parents = BTreeMap::from([((0, "genesis".to_owned()), None)]);
    for station in stations {
        let stored =
            |height: u32| station.node.chain().stored().get(height.checked_sub(1)? as usize);
        for &(height, digest) in &station.monitor.accepted {
            let parent = stored(height - 1).map_or("genesis".into(), |parent| {
                block_name(height - 1, parent.block.candidate.header.digest())
            });
            parents.entry((height, block_name(height, digest))).or_insert(Some(parent));
        }
    }
    parents
        .into_iter()
        .map(|((_, name), parent)| Block { name, parent, standing: Standing::Final })
        .collect()
}

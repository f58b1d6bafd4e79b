//! Fast sync from outside. A joiner's own inputs and outputs are those of the vectors.

use alloc::{string::String, vec::Vec};
use core::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::*;
use crate::{
    bytes::{Bytes, Hash},
    ed25519::{Dalek, PublicKey},
    fast_sync::{
        Chunker, Config, Digests, Input, Joiner, Output, Params, Row, Rules, State, Table, Tally,
        holders, sample, tally,
    },
    spine::plain_data,
};

pub const FACADE: Facade = Facade {
    protocol: "fast-sync",
    call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
    start: start::<Virtual<_>>,
};

pub fn start<E>(rules: Value, node: Value, record: Option<&str>) -> Started
where
    E: Engine<Joiner<Dalek>> + Send + 'static,
{
    refuse_record(record)?;
    let NodeConfig { config, now } = read(node)?;
    let joiner = Joiner::new(config, read_rules(rules)?, Dalek);
    Wired::new(Joining, E::start(joiner, (), u64::from(now) * 1_000)).serve(())
}

plain_data! {
    /// The joiner under test.
    pub struct NodeConfig {
        /// Its network.
        pub config: Config,
        /// The Unix time, at which its clock stands still.
        pub now: u32,
    }
}

struct Joining;

impl Wiring for Joining {
    type Machine = Joiner<Dalek>;
    type Input = Input;
    type Output = Output;

    fn take(&mut self, input: Input, cx: &mut Context<Self>) -> Taken {
        cx.give(input);
        Ok(None)
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Self>) {
        cx.seen.push(output);
    }
}

plain_data! {
    /// A pure function with its arguments.
    #[serde(tag = "function", content = "input", rename_all = "snake_case")]
    pub enum Function {
        /// FS-1. Gives `params`.
        Preset { name: String },
        /// FS-2. Gives `heights`, of which there is at most one.
        SnapshotDue { params: Params, key: PublicKey, tip: u32 },
        /// FS-3. Gives `heights`.
        ToDelete { params: Params, held: Vec<u32> },
        /// FS-4. Gives `file_hash` and `chunk_hashes`.
        Chunk { chunk_size: NonZeroUsize, file: Bytes },
        /// FS-4. Gives `seconds`.
        Lifetime { params: Params },
        /// FS-5. Gives `holders`.
        Holders { chunk_hash: Hash, registered: Vec<PublicKey>, count: u32 },
        /// FS-11. Gives `rows`.
        Sample { rows: Vec<Row>, file_hash: Hash, size: u32 },
        /// FS-13. Gives `tally`.
        Tally { widened: bool, agreeing: u32, contradicting: u32 },
    }
}

/// What a function gives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Answer {
    Params { params: Option<Params> },
    Heights { heights: Vec<u32> },
    Digests(Digests),
    Seconds { seconds: i64 },
    Holders { holders: Vec<PublicKey> },
    Rows { rows: Vec<Row> },
    Tally { tally: Tally },
}

impl State for Vec<Row> {
    fn keys(&self, table: Table) -> impl Iterator<Item = Bytes> {
        self.iter().filter(move |row| row.table == table).map(|row| row.key.clone())
    }

    fn value(&self, table: Table, key: &Bytes) -> Bytes {
        let row = self.iter().find(|row| (row.table, &row.key) == (table, key));
        row.map(|row| row.value.clone()).unwrap_or_default()
    }
}

impl Function {
    /// Calls it.
    pub fn call(&self, rules: Rules) -> Answer {
        match self.clone() {
            Self::Preset { name } => {
                let preset = Params::PRESETS.into_iter().find(|(known, _)| *known == name);
                Answer::Params { params: preset.map(|(_, params)| params) }
            }
            Self::SnapshotDue { params, key, tip } => {
                Answer::Heights { heights: Vec::from_iter(params.snapshot_due(&key, tip)) }
            }
            Self::ToDelete { params, held } => Answer::Heights { heights: params.to_delete(held) },
            Self::Chunk { chunk_size, file } => {
                let mut chunker = Chunker::new(chunk_size);
                chunker.update(&file.0);
                Answer::Digests(chunker.finish())
            }
            Self::Lifetime { params } => Answer::Seconds { seconds: params.expiry(0) },
            Self::Holders { chunk_hash, registered, count } => {
                Answer::Holders { holders: holders(chunk_hash, &registered, count) }
            }
            Self::Sample { rows, file_hash, size } => {
                Answer::Rows { rows: sample(&rows, file_hash, size) }
            }
            Self::Tally { widened, agreeing, contradicting } => {
                Answer::Tally { tally: tally(rules, widened, agreeing, contradicting) }
            }
        }
    }
}

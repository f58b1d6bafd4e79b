//! The rows that a joiner asks its peers about.

use alloc::{collections::BTreeMap, vec::Vec};

use crate::{
    bytes::{Bytes, Hash},
    spine::{plain_data, sha3},
};

plain_data! {
    /// The tables that are sampled. The discriminant goes into the lot.
    #[derive(Copy, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum Table {
        /// A row's value is the balance.
        Accounts = 0,
        /// A row's value is the node's key and status.
        Nodes = 1,
    }
}

plain_data! {
    /// One row of a state. A peer that has no such row answers with an empty value.
    pub struct Row {
        /// Where it is.
        pub table: Table,
        /// What it is looked up by.
        pub key: Bytes,
        /// What it holds.
        pub value: Bytes,
    }
}

/// A state in any format.
pub trait State {
    /// Every key of a table, in any order.
    fn keys(&self, table: Table) -> impl Iterator<Item = Bytes>;

    /// The row's value, in the same bytes on every node, or none if there is no such row.
    fn value(&self, table: Table, key: &Bytes) -> Bytes;

    /// The row with this key.
    fn row(&self, table: Table, key: Bytes) -> Row {
        Row { table, value: self.value(table, &key), key }
    }
}

/// FS-11: up to `size` rows of each table. It never holds more keys than that.
pub fn sample(state: &impl State, file_hash: Hash, size: u32) -> Vec<Row> {
    let of_table = |table: Table| {
        let mut lowest = BTreeMap::new();
        for key in state.keys(table) {
            lowest.insert(sha3([&b"attest"[..], &file_hash.0, &[table as u8], &key.0]), key);
            if lowest.len() > size as usize {
                lowest.pop_last();
            }
        }
        lowest.into_values().map(move |key| state.row(table, key))
    };
    [Table::Accounts, Table::Nodes].into_iter().flat_map(of_table).collect()
}

//! The spine, and the snapshots that joiners adopt from it.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    iter::repeat_n,
    rc::Rc,
};

use quorate_core::{
    bytes::Hash,
    ed25519::{Dalek, PublicKey, Signature, Strictness, Verifier},
    spine::{Ballot, Block, Judge, Link, Network, Phase, Rules, sha3},
};
use serde::Deserialize;
use serde_json::Value;

use crate::{Ledger, NAMED_STATE, Reader, read};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Entry {
    Signed { key: PublicKey, ballot: Ballot, signature: Signature },
    Final { block: Block },
    Adopted { height: u32, file_hash: Hash },
}

pub(crate) struct Log {
    rules: Rules,
    network: Network,
    /// Each distinct copy, by height. A block is judged by its parent, which a later log may give.
    blocks: BTreeMap<(u32, Hash), (Block, Rc<str>)>,
    /// Where each snapshot was first adopted, and how many times.
    adopted: BTreeMap<(u32, Hash), (Rc<str>, usize)>,
    /// Where each key first signed. Only the blocks say which keys ever had a seat.
    signers: BTreeMap<PublicKey, Rc<str>>,
}

impl Log {
    pub(crate) fn new(rules: Rules, network: Network) -> Self {
        Self {
            rules,
            network,
            blocks: BTreeMap::new(),
            adopted: BTreeMap::new(),
            signers: BTreeMap::new(),
        }
    }
}

fn note(verifies: bool, key: &PublicKey, ballot: &Ballot, ledger: &mut Ledger) {
    let Ballot { phase, height, round, header } = ballot;
    let occasion = match phase {
        // A co-signature covers the parent, and not the height.
        Phase::Cosign => format!("child of {}", header.previous),
        Phase::Prepare => format!("prepare in round {round} of height {height}"),
        Phase::Commit => format!("commit in round {round} of height {height}"),
        Phase::Provisional | Phase::Refuse => {
            return ledger.skip("provisional votes and refusals, of which no two conflict");
        }
    };
    ledger.signed(verifies, key, occasion, header.digest());
}

impl Reader for Log {
    fn take(&mut self, entry: Value, ledger: &mut Ledger) -> Result<(), String> {
        let place = Rc::clone(&ledger.place);
        match read("the entry", entry)? {
            Entry::Signed { key, ballot, signature } => {
                self.signers.entry(key).or_insert(place);
                let message = ballot.message(self.network.main_genesis);
                note(
                    Dalek.verify(Strictness::Strict, &key, &message, &signature),
                    &key,
                    &ballot,
                    ledger,
                );
            }
            Entry::Final { block } => {
                let height = block.candidate.height;
                ledger.finalised(height.into(), block.candidate.header.digest(), false);
                let copy = sha3([serde_json::json!(block).to_string().as_bytes()]);
                self.blocks.entry((height, copy)).or_insert((block, place));
            }
            Entry::Adopted { height, file_hash } => {
                self.adopted.entry((height, file_hash)).or_insert((place, 0)).1 += 1
            }
        }
        Ok(())
    }

    fn finish(&mut self, ledger: &mut Ledger) {
        let Self { rules, ref network, .. } = *self;
        let mut links = HashMap::from([(network.genesis, Link::genesis(network))]);
        let (mut published, mut valid_heights) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        for (block, place) in self.blocks.values() {
            let (candidate, header) = (&block.candidate, &block.candidate.header);
            ledger.place = Rc::clone(place);
            let Some(parent) = links.get(&header.previous) else {
                // Without `header_identity`, the parent may be another copy of the known block.
                if rules.header_identity
                    && valid_heights.contains(&candidate.height.wrapping_sub(1))
                {
                    ledger.proof(Err("it is not a child of the final block below it"));
                } else {
                    ledger.miss("final blocks that the logs do not link to the genesis");
                }
                continue;
            };
            let judge = Judge { network, rules, parent };
            let ballot = judge.ballot(Phase::Cosign, 0, header);
            let verdict = judge
                .check_form(candidate)
                .and_then(|()| judge.check_signatures(&ballot, &block.signatures, &Dalek));
            ledger.proof(verdict);
            if verdict.is_ok() {
                ledger.finalised(candidate.height.into(), header.digest(), true);
                block.signatures.0.iter().for_each(|(key, _)| note(true, key, &ballot, ledger));
                for manifest in &candidate.payload.manifests {
                    published.entry(manifest.height).or_default().push(manifest.file_hash);
                }
                valid_heights.insert(candidate.height);
                links.insert(block.hash(rules), parent.after(rules, block));
            }
        }
        for (key, place) in &self.signers {
            if links.values().all(|link| !link.seats(key)) {
                ledger.place = Rc::clone(place);
                ledger.miss("signatures of keys that never have a seat");
            }
        }
        let adoptions = self
            .adopted
            .iter()
            .flat_map(|(snapshot, (place, times))| repeat_n((snapshot, place), *times));
        for ((height, file_hash), place) in adoptions {
            ledger.place = Rc::clone(place);
            match published.get(height) {
                Some(named) => {
                    let other = || {
                        format!(
                            "the final blocks name another snapshot than the one adopted at {place}"
                        )
                    };
                    ledger.judge(NAMED_STATE, (!named.contains(file_hash)).then(other));
                }
                // A block after the end of the logs may publish it.
                None => {
                    ledger.miss("adopted snapshots of heights for which no block has a manifest")
                }
            }
        }
    }

    fn blind_spots(&self) -> &'static [&'static str] {
        &[
            "the locks, which depend on the order of signing",
            "whether the blocks' content is true of the main chain",
        ]
    }
}

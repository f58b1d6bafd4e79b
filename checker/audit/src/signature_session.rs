use std::{collections::BTreeMap, rc::Rc};

use quorate_core::{
    ed25519::{Dalek, PublicKey, Signature, Verifier},
    signature_session::{
        BlockId, Rules, Shard,
        proof::{ProofSignatures, Subset},
        wire::signing_buffer,
    },
};
use serde::Deserialize;
use serde_json::Value;

use crate::{Ledger, Reader, ledger::UNVERIFIED, read};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Entry {
    Signed { key: PublicKey, block: BlockId, signature: Signature },
    Final { block: BlockId, proof: Option<ProofSignatures> },
}

pub(crate) struct Log {
    rules: Rules,
    subset: Subset,
    /// By a block's hashes, and then by the seqno that the logs give it. No signature covers that,
    /// so a block with two seqnos must accuse nobody.
    blocks: BTreeMap<String, BTreeMap<u32, Vec<Claim>>>,
}

struct Claim {
    fact: Fact,
    place: Rc<str>,
    log: usize,
}

#[derive(PartialEq)]
enum Fact {
    SignedBy(PublicKey),
    Final { is_proven: bool },
}

impl Log {
    pub(crate) fn new(rules: Rules, subset: Subset) -> Result<Self, String> {
        if subset.validators.is_empty() {
            return Err("network.validators: the list is empty".into());
        }
        Ok(Self { rules, subset, blocks: BTreeMap::new() })
    }
}

impl Reader for Log {
    fn take(&mut self, entry: Value, ledger: &mut Ledger) -> Result<(), String> {
        let entry = read("the entry", entry)?;
        let (Entry::Signed { block, .. } | Entry::Final { block, .. }) = entry;
        if block.shard != Shard::MASTERCHAIN {
            ledger.skip("entries of shards other than the masterchain");
            return Ok(());
        }
        let mut facts = Vec::new();
        match entry {
            Entry::Signed { key, signature, .. } => {
                let verifies = self.subset.validators.iter().any(|one| one.public_key == key)
                    && Dalek.verify(
                        self.rules.strictness(),
                        &key,
                        &signing_buffer(&block),
                        &signature,
                    );
                if verifies { facts.push(Fact::SignedBy(key)) } else { ledger.miss(UNVERIFIED) }
            }
            Entry::Final { proof: None, .. } => {
                ledger.no_proof();
                facts.push(Fact::Final { is_proven: false });
            }
            Entry::Final { proof: Some(proof), .. } => {
                let signers = proof.check(&block, &self.subset, self.rules, &Dalek);
                facts.extend(
                    signers.iter().flatten().map(|signer| Fact::SignedBy(signer.public_key)),
                );
                facts.push(Fact::Final { is_proven: signers.is_ok() });
                ledger.proof(signers.map(drop));
            }
        }
        for fact in facts {
            let hashes = format!("{}:{}", block.root_hash, block.file_hash);
            let claims = self.blocks.entry(hashes).or_default().entry(block.seqno).or_default();
            // A signature counts once, and a finalisation once for each log.
            let (log, is_signature) = (ledger.log, matches!(fact, Fact::SignedBy(_)));
            if !claims.iter().any(|known| known.fact == fact && (is_signature || known.log == log))
            {
                claims.push(Claim { fact, place: Rc::clone(&ledger.place), log });
            }
        }
        Ok(())
    }

    fn finish(&mut self, ledger: &mut Ledger) {
        for (hashes, by_seqno) in &self.blocks {
            for (&seqno, claims) in by_seqno {
                for Claim { fact, place, log } in claims {
                    (ledger.place, ledger.log) = (Rc::clone(place), *log);
                    match *fact {
                        _ if by_seqno.len() > 1 => {
                            ledger.miss("entries that give one block different seqnos")
                        }
                        Fact::SignedBy(key) => {
                            ledger.signed(
                                true,
                                key,
                                format!("candidate for what the logs call seqno {seqno}"),
                                hashes,
                            );
                        }
                        Fact::Final { is_proven } => {
                            ledger.finalised(seqno.into(), hashes, is_proven)
                        }
                    }
                }
            }
        }
    }

    fn blind_spots(&self) -> &'static [&'static str] {
        &["each block's seqno, which no signature covers"]
    }
}

use std::collections::BTreeMap;

use quorate_core::{
    bytes::{Bytes, Hash},
    json::two_chain::SchemeName,
    two_chain::{
        Block, BlockId, Chain, FinalityError, Judge, Message, Name, ProofFile, Qc, Rules, Scheme,
        Statement,
    },
};
use serde::Deserialize;
use serde_json::Value;

use crate::{Ledger, Reader, preset, read};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Network {
    chain: Chain,
    scheme: SchemeName,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Entry {
    Signed { message_type: u32, bytes: Bytes },
    Final { block: BlockId, proof: Option<ProofFile> },
}

pub(crate) struct Log {
    rules: Rules,
    /// The first epoch, and each whose opening block has been proved final.
    epochs: BTreeMap<Option<BlockId>, Chain>,
    scheme: SchemeName,
}

fn note_vote(verifies: bool, voter: Name, round: u32, block: BlockId, ledger: &mut Ledger) {
    ledger.signed(verifies, format!("{voter:?}"), format!("vote in round {round}"), block);
}

impl Log {
    pub(crate) fn new(rules: Rules, Network { chain, scheme }: Network) -> Result<Self, String> {
        chain.check().map_err(|cause| format!("network.chain: {cause}"))?;
        Ok(Self { rules, epochs: [(chain.epoch, chain)].into(), scheme })
    }

    /// The block's epoch. If that is not known, no signature in the block will verify.
    fn epoch_of(&self, block: &Block) -> &Chain {
        let first = || self.epochs.values().next().expect("the first epoch is known");
        self.epochs.get(&block.header().epoch()).unwrap_or_else(first)
    }

    fn verifies(&self, chain: &Chain, signer: Name, digest: &Hash, signature: &Bytes) -> bool {
        chain.key(signer).is_some_and(|key| self.scheme.verify(&key.0, digest, &signature.0))
    }

    fn vote(
        &self,
        voter: Name,
        round: u32,
        block: BlockId,
        signature: &Bytes,
        ledger: &mut Ledger,
    ) {
        // A vote does not name its epoch. The set before may still be finalising its closing block.
        let mut begun = self.epochs.range(..Some(block)).rev().map(|(_, chain)| chain);
        let verifies = begun.any(|chain| {
            self.verifies(chain, voter, &Statement::Vote { round, block }.digest(chain), signature)
        });
        note_vote(verifies, voter, round, block, ledger);
    }

    fn qc(&self, qc: &Qc, ledger: &mut Ledger) {
        for (voter, signature) in &qc.signatures {
            self.vote(*voter, qc.round, qc.block, signature, ledger);
        }
    }

    fn block(&self, block: &Block, ledger: &mut Ledger) {
        self.header(block, ledger);
        block.header().qc().inspect(|qc| self.qc(qc, ledger));
    }

    /// Headers are compared without their signatures, which a relay may respell.
    fn header(&self, block: &Block, ledger: &mut Ledger) {
        let (header, digest) = (block.header(), block.header().digest());
        let chain = self.epoch_of(block);
        let occasion = format!("block of round {}", chain.round_of(header.timestamp));
        let verifies = self.verifies(chain, header.producer, &digest, block.signature());
        ledger.signed(verifies, format!("{:?}", header.producer), occasion, digest);
    }

    fn finalisation(
        &mut self,
        id: BlockId,
        file: &ProofFile,
        ledger: &mut Ledger,
    ) -> Result<(), String> {
        let proof = file.decode(&self.scheme).map_err(|cause| format!("proof.{cause}"))?;
        let Some(last) = proof.blocks.last() else {
            ledger.proof(Err(FinalityError::TooShort));
            return Ok(());
        };
        let chain = self.epoch_of(last);
        let judge = Judge { chain, rules: self.rules, scheme: &self.scheme };
        match proof.verify(&judge) {
            Err(cause) => ledger.proof(Err(cause)),
            Ok(finals) => {
                let is_covered = finals.iter().any(|block| block.id() == id);
                ledger.proof(is_covered.then_some(()).ok_or("the proof is of other blocks"));
                for block in finals {
                    let parent = block.header().previous;
                    ledger.finalised(block.id().height().into(), block.id(), true);
                    ledger.finalised(parent.height().into(), parent, true);
                }
                self.header(last, ledger);
                // The proof's check has verified every signature of these two.
                for qc in last.header().qc().into_iter().chain([&proof.qc]) {
                    for (voter, _) in &qc.signatures {
                        note_vote(true, *voter, qc.round, qc.block, ledger);
                    }
                }
                let next = finals.last().and_then(|last| chain.after(last));
                self.epochs.extend(next.map(|next| (next.epoch, next)));
            }
        }
        Ok(())
    }
}

impl Reader for Log {
    fn take(&mut self, entry: Value, ledger: &mut Ledger) -> Result<(), String> {
        match read("the entry", entry)? {
            Entry::Signed { message_type, bytes } => {
                let message =
                    Message::decode(message_type, &bytes.0, self.scheme.signature_length());
                match message.ok_or("bytes: they are not one message of that type")? {
                    Message::Vote(vote) => {
                        self.vote(vote.voter, vote.round, vote.block, &vote.signature, ledger)
                    }
                    Message::Qc(qc) => self.qc(&qc, ledger),
                    Message::Blocks(blocks) => {
                        blocks.iter().for_each(|block| self.block(block, ledger))
                    }
                    Message::Timeout(_) => ledger.skip("timeouts, of which no two conflict"),
                    Message::Request { .. } => ledger.skip("requests, which are not signed"),
                }
            }
            Entry::Final { block, proof } => {
                ledger.finalised(block.height().into(), block, false);
                match proof {
                    Some(proof) => self.finalisation(block, &proof, ledger)?,
                    None => ledger.no_proof(),
                }
            }
        }
        Ok(())
    }

    fn finish(&mut self, ledger: &mut Ledger) {
        ledger.set_changes = self.epochs.len() - 1;
    }

    fn begin_log(&mut self, rules: &str) -> Result<(), String> {
        preset(rules).map(|rules| self.rules = rules)
    }

    fn blind_spots(&self) -> &'static [&'static str] {
        &["the lock, and voting after a timeout, which depend on the order of signing"]
    }
}

mod history;

use std::collections::BTreeMap;

use quorate_core::{
    bytes::{Bytes, Hash},
    json::two_chain::SchemeName,
    two_chain::{
        Block, BlockId, Chain, FinalityError, Judge, Message, Name, ProofFile, Qc, Rules, Scheme,
        Statement, Tc, Timeout, Vote,
    },
};
use serde::Deserialize;
use serde_json::Value;

use crate::{Ledger, Reader, ledger::UNVERIFIED, preset, read};
use history::History;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Network {
    chain: Chain,
    scheme: SchemeName,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Entry {
    Signed {
        message_type: u32,
        bytes: Bytes,
        /// The node has just signed it.
        #[serde(default)]
        own: bool,
    },
    Final {
        block: BlockId,
        proof: Option<ProofFile>,
    },
}

pub(crate) struct Log {
    rules: Rules,
    /// The first epoch, and each whose opening block has been proved final.
    epochs: BTreeMap<Option<BlockId>, Chain>,
    scheme: SchemeName,
    history: History,
}

fn note_vote(verifies: bool, voter: Name, round: u32, block: BlockId, ledger: &mut Ledger) {
    ledger.signed(verifies, format!("{voter:?}"), format!("vote in round {round}"), block);
}

impl Log {
    pub(crate) fn new(rules: Rules, Network { chain, scheme }: Network) -> Result<Self, String> {
        chain.check().map_err(|cause| format!("network.chain: {cause}"))?;
        let mut history = History::default();
        history.is_lock_optional = !rules.durable_lock;
        Ok(Self { rules, epochs: [(chain.epoch, chain)].into(), scheme, history })
    }

    /// The block's epoch. If that is not known, no signature in the block will verify.
    fn epoch_of(&self, block: &Block) -> &Chain {
        let first = || self.epochs.values().next().expect("the first epoch is known");
        self.epochs.get(&block.header().epoch()).unwrap_or_else(first)
    }

    fn verifies(&self, chain: &Chain, signer: Name, digest: &Hash, signature: &Bytes) -> bool {
        chain.key(signer).is_some_and(|key| self.scheme.verify(&key.0, digest, &signature.0))
    }

    /// Adds a vote or a timeout to its signer's history, and says whether it verifies.
    fn statement(
        &mut self,
        signer: Name,
        statement: Statement,
        signature: &Bytes,
        ledger: &Ledger,
    ) -> bool {
        // Neither names its epoch. The set before may still be finalising its closing block.
        let mut epochs = self.epochs.values().rev().filter(|chain| match statement {
            Statement::Vote { block, .. } => chain.epoch < Some(block),
            Statement::Timeout { round, .. } => {
                chain.anchor_round <= round || chain.epoch.is_none()
            }
        });
        let own =
            epochs.find(|chain| self.verifies(chain, signer, &statement.digest(chain), signature));
        own.map(|chain| chain.epoch)
            .map(|epoch| self.history.add(signer, statement, epoch, ledger))
            .is_some()
    }

    fn vote(
        &mut self,
        voter: Name,
        round: u32,
        block: BlockId,
        signature: &Bytes,
        ledger: &mut Ledger,
    ) -> bool {
        let verifies = self.statement(voter, Statement::Vote { round, block }, signature, ledger);
        note_vote(verifies, voter, round, block, ledger);
        verifies
    }

    fn qc(&mut self, qc: &Qc, ledger: &mut Ledger) {
        for (voter, signature) in &qc.signatures {
            self.vote(*voter, qc.round, qc.block, signature, ledger);
        }
    }

    fn block(&mut self, block: &Block, ledger: &mut Ledger) {
        self.header(block, ledger);
        block.header().qc().inspect(|qc| self.qc(qc, ledger));
        for &Tc { round, bound, ref votes } in block.header().tcs() {
            for &(voter, claim, ref signature) in votes {
                self.statement(
                    voter,
                    Statement::Timeout { round, claim, bound },
                    signature,
                    ledger,
                );
            }
        }
    }

    /// Headers are compared without their signatures, which a relay may respell.
    fn header(&mut self, block: &Block, ledger: &mut Ledger) {
        self.history.add_block(block);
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
                let (epoch, next) = (chain.epoch, finals.last().and_then(|last| chain.after(last)));
                finals.iter().for_each(|block| self.history.add_block(block));
                self.header(last, ledger);
                // The proof's check has verified every signature of these two.
                for qc in last.header().qc().into_iter().chain([&proof.qc]) {
                    for (voter, _) in &qc.signatures {
                        note_vote(true, *voter, qc.round, qc.block, ledger);
                        self.history.add(
                            *voter,
                            Statement::Vote { round: qc.round, block: qc.block },
                            epoch,
                            ledger,
                        );
                    }
                }
                self.epochs.extend(next.map(|next| (next.epoch, next)));
            }
        }
        Ok(())
    }
}

impl Reader for Log {
    fn take(&mut self, entry: Value, ledger: &mut Ledger) -> Result<(), String> {
        match read("the entry", entry)? {
            Entry::Signed { message_type, bytes, own } => {
                let message =
                    Message::decode(message_type, &bytes.0, self.scheme.signature_length());
                let signed = match message.ok_or("bytes: they are not one message of that type")? {
                    Message::Vote(Vote { voter, round, block, signature, .. }) => {
                        let verifies = self.vote(voter, round, block, &signature, ledger);
                        verifies.then_some((voter, Statement::Vote { round, block }))
                    }
                    // TO-22: a beacon promises nothing.
                    Message::Timeout(Timeout { round: 0, .. }) => None,
                    Message::Timeout(Timeout { round, bound, claim, voter, signature }) => {
                        let statement = Statement::Timeout { round, claim, bound };
                        let verifies = self.statement(voter, statement, &signature, ledger);
                        match (verifies, own) {
                            (false, true) => ledger.miss(UNVERIFIED),
                            (false, false) => ledger.skip("timeouts that do not verify"),
                            (true, _) => {}
                        }
                        verifies.then_some((voter, statement))
                    }
                    Message::Qc(qc) => {
                        self.qc(&qc, ledger);
                        None
                    }
                    Message::Blocks(blocks) => {
                        blocks.iter().for_each(|block| self.block(block, ledger));
                        None
                    }
                    Message::Request { .. } => {
                        ledger.skip("requests, which are not signed");
                        None
                    }
                };
                if let Some((signer, statement)) = signed.filter(|_| own) {
                    self.history.mark_own(signer, statement, self.rules, ledger);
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
        self.history.judge(ledger);
    }

    fn begin_log(&mut self, rules: &str) -> Result<(), String> {
        self.rules = preset(rules)?;
        self.history.is_lock_optional |= !self.rules.durable_lock;
        Ok(())
    }

    fn blind_spots(&self) -> &'static [&'static str] {
        &["voting after a timeout, except among the entries that one log marks as its node's `own`"]
    }
}

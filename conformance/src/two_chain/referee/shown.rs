//! The blocks and the valid votes that a node has been shown or has made.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use quorate_adapter::two_chain::SchemeName;
use quorate_core::{
    bytes::{Bytes, Hash},
    two_chain::{
        Block, BlockId, Chain, Claim, Judge, Name, Qc, Rejection, Rules, Scheme, Statement, accept,
    },
};
use quorate_spec::two_chain::guards;

pub(super) struct Known {
    pub(super) block: Arc<Block>,
    pub(super) round: u32,
    /// The step in which it first appeared.
    pub(super) since: usize,
    /// `None` until its parent is known and valid.
    pub(super) verdict: Option<Result<(), Rejection>>,
}

impl Known {
    pub(super) fn claim(&self) -> Claim {
        Claim { round: self.round, block: self.block.id() }
    }
}

pub(super) struct Shown {
    pub(super) chain: Chain,
    pub(super) rules: Rules,
    pub(super) scheme: Remembering,
    pub(super) blocks: HashMap<BlockId, Known>,
    children: HashMap<BlockId, Vec<BlockId>>,
    /// It has an entry for whatever any vote has named, valid or not.
    pub(super) voters: HashMap<Claim, BTreeSet<Name>>,
    /// By the spec's rule.
    threshold: u128,
}

/// A vote comes alone, in a QC and in a block, and is verified once.
pub(super) struct Remembering(SchemeName, RefCell<HashMap<Vec<u8>, bool>>);

impl Scheme for Remembering {
    fn signature_length(&self) -> usize {
        self.0.signature_length()
    }

    fn verify(&self, key: &[u8], digest: &Hash, signature: &[u8]) -> bool {
        let mut verdicts = self.1.borrow_mut();
        let verdict = verdicts.entry([key, &digest.0, signature].concat());
        *verdict.or_insert_with(|| self.0.verify(key, digest, signature))
    }

    fn is_as_signed(&self, signature: &[u8]) -> bool {
        self.0.is_as_signed(signature)
    }
}

fn weight(chain: &Chain, name: Name) -> u128 {
    chain.weights.get(&name).map_or(1, |weight| weight.0.into())
}

impl Shown {
    pub(super) fn new(chain: Chain, rules: Rules, scheme: SchemeName, root: &Arc<Block>) -> Self {
        let weights = chain.validators.iter().map(|one| weight(&chain, one.name));
        let threshold = chain.quorum.map_or_else(|| guards::threshold(weights), u128::from);
        let (verdicts, blocks, children, voters) = Default::default();
        let scheme = Remembering(scheme, verdicts);
        let mut shown = Self { chain, rules, scheme, blocks, children, voters, threshold };
        shown.add_block(root, 0);
        shown.blocks.values_mut().for_each(|root| root.verdict = Some(Ok(())));
        shown
    }

    pub(super) fn is_signed(&self, by: Name, digest: &Hash, signature: &Bytes) -> bool {
        let is_spelled = !self.rules.one_spelling || self.scheme.is_as_signed(&signature.0);
        let verifies = |key: &Bytes| self.scheme.verify(&key.0, digest, &signature.0);
        is_spelled && self.chain.key(by).is_some_and(verifies)
    }

    /// Says whether the vote is valid.
    pub(super) fn add_vote(&mut self, claim: Claim, voter: Name, signature: &Bytes) -> bool {
        let digest = Statement::Vote { round: claim.round, block: claim.block }.digest(&self.chain);
        let is_valid = self.is_signed(voter, &digest, signature);
        self.voters.entry(claim).or_default().extend(is_valid.then_some(voter));
        is_valid
    }

    pub(super) fn add_qc(&mut self, qc: &Qc) {
        qc.signatures.iter().for_each(|(voter, one)| _ = self.add_vote(qc.claim(), *voter, one));
    }

    /// Says whether the block is new.
    pub(super) fn add_block(&mut self, block: &Arc<Block>, since: usize) -> bool {
        let (id, header) = (block.id(), block.header());
        if self.blocks.contains_key(&id) {
            return false;
        }
        header.qc().into_iter().for_each(|qc| self.add_qc(qc));
        let round = self.chain.round_of(header.timestamp);
        self.blocks.insert(id, Known { block: Arc::clone(block), round, since, verdict: None });
        self.children.entry(header.previous).or_default().push(id);
        let mut linked = vec![id];
        while let Some(id) = linked.pop() {
            let (judge, block) = (self.judge(), &self.blocks[&id].block);
            let parent = self.valid(block.header().previous);
            let verdict = parent.map(|parent| accept(&judge, block, &parent.block).map(drop));
            self.blocks.entry(id).and_modify(|known| known.verdict = verdict);
            linked.extend(
                self.children.get(&id).into_iter().flatten().filter(|_| verdict == Some(Ok(()))),
            );
        }
        true
    }

    fn judge(&self) -> Judge<'_> {
        Judge { chain: &self.chain, rules: self.rules, scheme: &self.scheme }
    }

    fn valid(&self, id: BlockId) -> Option<&Known> {
        self.blocks.get(&id).filter(|known| known.verdict == Some(Ok(())))
    }

    pub(super) fn is_certified(&self, claim: Claim) -> bool {
        let voters = self.voters.get(&claim).into_iter().flatten();
        voters.map(|voter| weight(&self.chain, *voter)).sum::<u128>() >= self.threshold
    }

    /// The block, its parent and so on.
    pub(super) fn ancestry(&self, id: BlockId) -> impl Iterator<Item = &Known> {
        let parent = |known: &&Known| self.blocks.get(&known.block.header().previous);
        std::iter::successors(self.blocks.get(&id), parent)
    }

    /// The valid blocks that descend from this one.
    pub(super) fn descendants(&self, id: BlockId) -> Vec<&Known> {
        let (mut found, mut open) = (Vec::new(), vec![id]);
        while let Some(parent) = open.pop() {
            for child in self.children.get(&parent).into_iter().flatten() {
                open.extend(self.valid(*child).inspect(|known| found.push(*known)).map(|_| *child));
            }
        }
        found
    }
}

//! A block is offered: the real votes, tally, equivocation proofs and finality proof are judged.

use std::sync::Arc;

use quorate_core::two_chain::{
    Block, FinalityProof, KernelInput, Position, Statement, Tallied, Unsafe, Votes,
};
use quorate_spec::{NodeSet, two_chain::property::*};

use super::{State, candidates::Candidate};
use crate::{
    SymbolicKeys,
    two_chain::{
        Testnet,
        monitor::{CERTIFIED, FINALISED, LOCKED, NOT_FINAL, PROVEN, REFUSED},
    },
};

impl State {
    pub(super) fn offer(&mut self, candidate: &Candidate, to: NodeSet) {
        let (testnet, block) = (Arc::clone(&self.testnet.0), &candidate.block);
        let mut voters = NodeSet::EMPTY;
        for signer in
            self.signers.iter_mut().filter(|signer| to.contains(signer.node)).map(Arc::make_mut)
        {
            match signer.ask(
                KernelInput::Vote { ballot: candidate.ballot.clone(), certified: Vec::new() },
                true,
            ) {
                Ok(statement) => {
                    let right = statement
                        == Statement::Vote {
                            round: testnet.absolute(candidate.proposal.round),
                            block: block.id(),
                        };
                    signer.monitor.require(
                        right,
                        REFINEMENT,
                        "TC-14",
                        "signs something other than the vote",
                    );
                    let (terms, parent) = (testnet.judge(), &candidate.parent);
                    let certified = self.pool.newest_certified(&testnet, parent);
                    self.marks.0 |=
                        signer.monitor.judge_vote(&terms, &signer.disk, block, parent, certified);
                    voters = voters.with(signer.node);
                }
                Err(why) => self.marks.0 |= REFUSED.mark | LOCKED.when(why == Some(Unsafe::Locked)),
            }
        }
        let signers = voters | testnet.roles.byzantine;
        let tallied = tally(&testnet, &mut Votes::default(), block, signers);
        let certified = tallied
            .iter()
            .any(|one| matches!(one, Tallied::Certified(qc) if qc.is_valid(&testnet.judge())));
        self.shared.require(
            certified == testnet.is_quorum(signers),
            REFINEMENT,
            "TC-19",
            "counts a quorum wrongly",
        );
        if certified {
            self.marks.0 |= CERTIFIED.mark;
            self.certify(&testnet, candidate, signers);
        }
    }

    fn certify(
        &mut self,
        testnet: &Testnet<SymbolicKeys>,
        candidate: &Candidate,
        signers: NodeSet,
    ) {
        let Candidate { block, parent, .. } = candidate;
        let rival = self
            .pool
            .of_round(candidate.proposal.round)
            .find(|known| known.certified && known.block != *block);
        if let Some(rival) = rival {
            let mut votes = Votes::default();
            tally(testnet, &mut votes, &rival.block, self.first_signers);
            let accused =
                tally(testnet, &mut votes, block, signers).into_iter().filter_map(|tallied| {
                    match tallied {
                        Tallied::Equivocated(proof) if proof.is_valid(&testnet.judge()) => {
                            Some(testnet.node(proof.voter))
                        }
                        _ => None,
                    }
                });
            let accused: NodeSet = accused.collect();
            let enough = testnet.weight(accused) + testnet.weight(testnet.members())
                >= 2 * testnet.threshold;
            self.shared.require(
                enough && accused.is_subset(testnet.roles.byzantine),
                ACCOUNTABILITY,
                "TC-20",
                "proves too few guilty, or an honest node",
            );
            self.marks.0 |= PROVEN.mark;
        }
        let byzantine = testnet.roles.byzantine;
        let two_can_form = 2 * testnet.threshold
            <= testnet.weight(testnet.honest()) + 2 * testnet.weight(byzantine);
        self.first_signers = if two_can_form { signers } else { byzantine };
        let pool = Arc::make_mut(&mut self.pool);
        pool.add(testnet, parent);
        pool.add(testnet, block);
        // Who signed a QC changes its child's id and nothing else, so the pool credits everyone.
        pool.add_votes(testnet, block.id(), testnet.honest());
        let proof = FinalityProof {
            blocks: vec![Arc::clone(parent), Arc::clone(block)],
            qc: testnet.qc(block, signers),
        };
        let finalised = pool.finalised_by(block.id());
        self.shared.require(
            proof.verify(&testnet.judge()).is_ok() == finalised.is_some(),
            TWO_CHAINS_ONLY,
            "TC-25",
            "judges finality against the 2-chain rule",
        );
        self.marks.0 |= finalised.map_or(NOT_FINAL.mark, |label| FINALISED.when(label.round > 0));
    }
}

fn tally(
    testnet: &Testnet<SymbolicKeys>,
    votes: &mut Votes,
    block: &Block,
    voters: NodeSet,
) -> Vec<Tallied> {
    let round = testnet.absolute(testnet.round_of(block));
    let at = Position {
        clock_round: round,
        head_round: round,
        head_height: block.id().height(),
        final_height: 0,
    };
    voters
        .iter()
        .filter_map(|node| votes.add(&testnet.judge(), at, testnet.vote(node, block)).ok())
        .collect()
}

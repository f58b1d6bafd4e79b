//! Holds each validator's votes and timeouts against its earlier ones.
//!
//! A validator may sign only in the order of rounds, with a round's vote before its timeout. So the
//! lock can be judged from signatures in any order. Only a departure from that order needs the
//! signer's own word on what came first.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use quorate_core::two_chain::{Block, BlockId, Claim, Name, Rules, Statement};
use quorate_spec::two_chain::guards;

use crate::{KEEPS_LOCK, Ledger, SIGNING_ORDER};

/// What the guards read of a block.
#[derive(Clone, Copy)]
struct Carried {
    parent: BlockId,
    qc: Option<Claim>,
    tc: Option<u32>,
    is_quiet: bool,
}

struct Signature {
    statement: Statement,
    epoch: Option<BlockId>,
    place: Rc<str>,
    /// Its signer has marked it as its own, in a log whose rules have the lock.
    owes_lock: bool,
}

#[derive(Default)]
pub(super) struct History {
    blocks: HashMap<BlockId, Carried>,
    /// By signer, then by round and by whether it is a timeout.
    signed: BTreeMap<Name, BTreeMap<(u32, bool), Signature>>,
    /// By log and signer: the last that was marked as its own, and its place.
    last_own: HashMap<(usize, Name), (Statement, Rc<str>)>,
    /// Some log's rules have no lock, so not every validator owes one.
    pub(super) is_lock_optional: bool,
}

fn turn(statement: Statement) -> (u32, bool) {
    match statement {
        Statement::Vote { round, .. } => (round, false),
        Statement::Timeout { round, .. } => (round, true),
    }
}

fn deed(statement: Statement) -> String {
    match statement {
        Statement::Vote { round, block } => format!("voted for {block} in round {round}"),
        Statement::Timeout { round, claim, .. } => {
            format!("timed out round {round} with a claim of round {}", claim.round)
        }
    }
}

impl History {
    pub(super) fn add_block(&mut self, block: &Block) {
        let header = block.header();
        let (qc, tc) = (header.qc().map(|qc| qc.claim()), header.tcs().next().map(|tc| tc.round));
        self.blocks.insert(
            block.id(),
            Carried { parent: header.previous, qc, tc, is_quiet: header.is_quiet() },
        );
    }

    /// For a signature that verifies in that epoch.
    pub(super) fn add(
        &mut self,
        signer: Name,
        statement: Statement,
        epoch: Option<BlockId>,
        ledger: &Ledger,
    ) {
        let first =
            || Signature { statement, epoch, place: Rc::clone(&ledger.place), owes_lock: false };
        let kept =
            self.signed.entry(signer).or_default().entry(turn(statement)).or_insert_with(first);
        // TC-18 allows a second timeout after a restart. The lower claim is the one to judge.
        if let (Statement::Timeout { claim, .. }, Statement::Timeout { claim: held, .. }) =
            (statement, kept.statement)
            && claim.round < held.round
        {
            *kept = first();
        }
    }

    /// TC-14 and TC-18: the log's node says that it has just signed this, which has been added.
    pub(super) fn mark_own(
        &mut self,
        signer: Name,
        statement: Statement,
        rules: Rules,
        ledger: &mut Ledger,
    ) {
        let signature = self.signed.get_mut(&signer).and_then(|all| all.get_mut(&turn(statement)));
        signature.into_iter().for_each(|one| one.owes_lock |= rules.durable_lock);
        let earlier =
            self.last_own.insert((ledger.log, signer), (statement, Rc::clone(&ledger.place)));
        let passed = earlier.filter(|(earlier, _)| turn(*earlier) > turn(statement));
        let violation = passed.map(|(earlier, place)| {
            format!(
                "{signer:?} {} ({}) after it had {} ({place})",
                deed(statement),
                ledger.place,
                deed(earlier)
            )
        });
        ledger.judge(SIGNING_ORDER, violation);
    }

    pub(super) fn judge(&self, ledger: &mut Ledger) {
        for (signer, signatures) in &self.signed {
            let (mut lock, mut last) = (None::<Lock>, None::<&Signature>);
            for signature @ Signature { statement, epoch, place, owes_lock } in signatures.values()
            {
                let told = |what: String| {
                    format!("{signer:?} {} ({place}), though {what}", deed(*statement))
                };
                let earlier = last.replace(signature);
                lock.take_if(|lock| lock.set_by.epoch != *epoch);
                let carried = match statement {
                    Statement::Vote { block, .. } => {
                        self.blocks.get(block).map(|one| (*block, *one))
                    }
                    Statement::Timeout { .. } => None,
                };
                if let Some(((_, Carried { qc: Some(qc), is_quiet: true, .. }), earlier)) =
                    carried.zip(earlier)
                {
                    let since =
                        (!guards::is_quiet(turn(earlier.statement).0, qc.round)).then(|| {
                            told(format!(
                                "that is a quiet child, and it had {} ({})",
                                deed(earlier.statement),
                                earlier.place
                            ))
                        });
                    ledger.judge(SIGNING_ORDER, since);
                }
                if self.is_lock_optional && !owes_lock {
                    continue;
                }
                let keeps = match (statement, &mut lock) {
                    (Statement::Vote { .. }, _) if carried.is_none() => None,
                    (_, None) => Some(true),
                    (Statement::Timeout { claim, .. }, Some(lock)) => {
                        Some(guards::may_claim(lock.qc.round, claim.round))
                    }
                    (_, Some(lock)) => {
                        carried.and_then(|(block, carried)| self.respects(lock, block, carried))
                    }
                };
                let breach = lock.as_ref().filter(|_| keeps == Some(false)).map(
                    |Lock { qc, set_by, .. }| {
                        told(format!(
                            "it was locked on the QC of round {} since it had {} ({})",
                            qc.round,
                            deed(set_by.statement),
                            set_by.place
                        ))
                    },
                );
                match keeps {
                    Some(_) => ledger.judge(KEEPS_LOCK, breach),
                    None => ledger.skip(
                        "votes against the lock, where a block that they rest on is in no log",
                    ),
                }
                let higher = carried
                    .and_then(|(_, one)| one.qc)
                    .filter(|qc| lock.as_ref().is_none_or(|lock| lock.qc.round < qc.round));
                lock =
                    higher.map(|qc| Lock { qc, set_by: signature, descendant: qc.block }).or(lock);
            }
        }
    }

    /// TC-17. `None` if the logs lack an ancestor.
    fn respects(
        &self,
        lock: &mut Lock,
        block: BlockId,
        Carried { qc, tc, .. }: Carried,
    ) -> Option<bool> {
        if let Some(qc) = qc {
            return Some(guards::respects_lock(Rules::HARDENED, lock.qc.round, qc.round, tc));
        }
        let mut ancestor = block;
        while ancestor != lock.descendant && ancestor.height() > lock.qc.block.height() {
            ancestor = self.blocks.get(&ancestor)?.parent;
        }
        let descends = [lock.descendant, lock.qc.block].contains(&ancestor);
        lock.descendant = if descends { block } else { lock.descendant };
        Some(descends)
    }
}

struct Lock<'a> {
    qc: Claim,
    set_by: &'a Signature,
    /// The last block found to descend from it, so that a long stall is walked once.
    descendant: BlockId,
}

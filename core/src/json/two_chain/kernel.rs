//! The safety kernel's decisions, on rounds and on numbers that stand for blocks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::two_chain::{
    Rules, Unsafe,
    decisions::{Offer, Promises, may_propose},
};

/// What a validator's durable record holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KernelRecord {
    pub round: u32,
    pub block: Option<u8>,
    pub lock: Option<u32>,
    pub proposed: Option<u32>,
}

/// What the kernel is asked to sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum KernelRequest {
    Vote {
        round: u32,
        block: u8,
        qc: Option<u32>,
        tc: Option<u32>,
        quiet: bool,
        extends_lock: bool,
        opposed: bool,
    },
    Timeout {
        round: u32,
        claim: u32,
    },
    Propose {
        round: u32,
    },
}

impl KernelRecord {
    /// The record after signing, and for a timeout the round that it claims.
    pub(super) fn decide(
        self,
        rules: Rules,
        request: KernelRequest,
    ) -> Result<(Self, Option<u32>), Unsafe> {
        let promises = Promises { round: self.round, block: self.block, lock: self.lock };
        let keeping = |Promises { round, block, lock }| Self { round, block, lock, ..self };
        match request {
            KernelRequest::Vote { round, block, qc, tc, quiet, extends_lock, opposed } => {
                // No valid block has such certificates, and the kernel adds to their rounds.
                if qc.into_iter().chain(tc).any(|earlier| earlier >= round) {
                    return Err(Unsafe::Unjustified);
                }
                let offer = Offer {
                    round,
                    block,
                    qc,
                    tc,
                    is_quiet: quiet,
                    extends_lock,
                    is_opposed: opposed,
                };
                promises.vote(rules, offer).map(|after| (keeping(after), None))
            }
            KernelRequest::Timeout { round, claim } => {
                promises.time_out(round, claim).map(|(after, claim)| (keeping(after), Some(claim)))
            }
            KernelRequest::Propose { .. } if !rules.one_proposal => Ok((self, None)),
            KernelRequest::Propose { round } => may_propose(self.proposed, round)
                .map(|()| (Self { proposed: Some(round), ..self }, None)),
        }
    }
}

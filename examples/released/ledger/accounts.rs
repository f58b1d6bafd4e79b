//! The application. Transfers are unsigned for brevity; a real ledger must authenticate them.

use std::collections::BTreeMap;

use quorate_core::{bytes::Bytes, two_chain::Payload};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Transfer {
    pub from: String,
    pub to: String,
    pub amount: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Balances(pub BTreeMap<String, u64>);

impl Balances {
    pub fn genesis() -> Self {
        Self([("alice".into(), 100), ("bob".into(), 100)].into())
    }

    /// `None` if the payload is malformed or overdraws an account.
    pub fn after(mut self, payload: &Bytes) -> Option<Self> {
        for Transfer { from, to, amount } in serde_json::from_slice::<Vec<_>>(&payload.0).ok()? {
            let sender = self.0.get_mut(&from)?;
            *sender = sender.checked_sub(amount)?;
            // Cannot overflow, as transfers preserve the total.
            *self.0.entry(to).or_default() += amount;
        }
        Some(self)
    }
}

pub fn payload_of(transfers: &[Transfer]) -> Payload {
    Payload::new(serde_json::to_vec(transfers).expect("transfers serialize"))
}

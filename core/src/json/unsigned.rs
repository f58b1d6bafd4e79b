//! Signing by the caller, so that a program need not hand its key to the facade.

use alloc::{collections::VecDeque, format, vec::Vec};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Error, MachineInput, MachineOutput, Wiring, read};
use crate::{
    Driven, Duty,
    bytes::Bytes,
    ed25519::{Dalek, PublicKey, Signature, Strictness, Verifier},
};

/// Peers can make a node ask, so the requests that a caller never answers must not pile up.
const MOST_WAITING: usize = 4_096;

/// The requests that the caller has yet to sign.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unsigned<W: Wiring> {
    waiting: VecDeque<(Bytes, MachineOutput<W>)>,
    /// The `sign` outputs that the caller has yet to see.
    pub(super) announcements: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Answer {
    Signed {
        #[serde(alias = "digest")]
        message: Bytes,
        signature: Bytes,
    },
}

impl<W: Wiring> Default for Unsigned<W> {
    fn default() -> Self {
        Self { waiting: VecDeque::new(), announcements: Vec::new() }
    }
}

impl<W: Wiring> Unsigned<W> {
    /// Bytes that are waiting already are not announced again.
    pub(super) fn ask(&mut self, request: MachineOutput<W>) {
        let (Duty::Sign(bytes), Some(field)) = (W::Machine::duty(&request), W::SIGNED) else {
            return;
        };
        let request = (Bytes(bytes), request);
        if self.waiting.iter().all(|(waiting, _)| *waiting != request.0) {
            self.announcements.push(json!({"type": "sign", field: request.0}));
        }
        if !self.waiting.contains(&request) {
            self.waiting.push_back(request);
        }
        if self.waiting.len() > MOST_WAITING {
            self.waiting.pop_front();
        }
    }

    /// Takes a `signed`, and returns the machine's input for each request that it answers.
    pub(super) fn answer(
        &mut self,
        signed: Value,
        wiring: &W,
    ) -> Result<Vec<MachineInput<W>>, Error> {
        let Answer::Signed { message, signature } = read(signed)?;
        let field = W::SIGNED.unwrap_or_default();
        if self.waiting.iter().all(|(waiting, _)| *waiting != message) {
            return Err(Error(format!("no `sign` has that {field}")));
        } else if !wiring.is_own_signature(&message.0, &signature.0) {
            return Err(Error(format!("that is not this node's signature of the {field}'s bytes")));
        }
        let (answered, rest): (VecDeque<_>, _) =
            self.waiting.drain(..).partition(|(waiting, _)| *waiting == message);
        self.waiting = rest;
        let input = |(_, request)| W::Machine::answered(request, Some(&signature.0));
        Ok(answered.into_iter().filter_map(input).collect())
    }
}

pub(super) fn is_signed_by(key: &PublicKey, message: &[u8], signature: &[u8]) -> bool {
    let is_valid = |signature| Dalek.verify(Strictness::Strict, key, message, &signature);
    signature.try_into().map(Signature).is_ok_and(is_valid)
}

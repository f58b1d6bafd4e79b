//! Signing by the caller, so that a program need not hand its key to the facade.

use alloc::{collections::VecDeque, format, vec::Vec};

use ed25519_dalek::{Signer, SigningKey};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Error, read};
use crate::{
    bytes::{Bytes, Hash},
    ed25519::{Dalek, PublicKey, Signature, Strictness, Verifier},
};

/// Peers can make a node ask, so the requests that a caller never answers must not pile up.
const MOST_WAITING: usize = 4_096;

/// The requests that the caller has yet to sign. A ticket `T` is what the machine wants back.
#[derive(Clone, Debug)]
pub(super) struct Unsigned<T> {
    /// What the protocol calls the signed bytes: `message` or `digest`.
    field: &'static str,
    waiting: VecDeque<(Bytes, T)>,
    announcements: Vec<Value>,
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

impl<T: PartialEq> Unsigned<T> {
    pub(super) fn new(field: &'static str) -> Self {
        Self { field, waiting: VecDeque::new(), announcements: Vec::new() }
    }

    /// Bytes that are waiting already are not announced again.
    pub(super) fn ask(&mut self, bytes: &[u8], ticket: T) {
        let request = (Bytes(bytes.into()), ticket);
        if self.waiting.iter().all(|(waiting, _)| *waiting != request.0) {
            self.announcements.push(json!({"type": "sign", self.field: request.0}));
        }
        if !self.waiting.contains(&request) {
            self.waiting.push_back(request);
        }
        if self.waiting.len() > MOST_WAITING {
            self.waiting.pop_front();
        }
    }

    /// The `sign` outputs since the last call.
    pub(super) fn announcements(&mut self) -> Vec<Value> {
        core::mem::take(&mut self.announcements)
    }

    /// If the input is `signed`: the tickets that it answers, each with the signature.
    /// `is_valid` is given the signed bytes and the signature.
    pub(super) fn answered(
        &mut self,
        input: &Value,
        is_valid: impl FnOnce(&[u8], &[u8]) -> bool,
    ) -> Result<Option<Vec<(T, Bytes)>>, Error> {
        if input["type"] != "signed" {
            return Ok(None);
        }
        let (Answer::Signed { message, signature }, field) = (read(input.clone())?, self.field);
        if self.waiting.iter().all(|(waiting, _)| *waiting != message) {
            return Err(Error(format!("no `sign` has that {field}")));
        } else if !is_valid(&message.0, &signature.0) {
            return Err(Error(format!("that is not this node's signature of the {field}'s bytes")));
        }
        let (answered, rest): (VecDeque<_>, _) =
            self.waiting.drain(..).partition(|(waiting, _)| *waiting == message);
        self.waiting = rest;
        Ok(Some(answered.into_iter().map(|(_, ticket)| (ticket, signature.clone())).collect()))
    }

    /// A restart forgets what was asked.
    pub(super) fn clear(&mut self) {
        self.waiting.clear();
    }
}

/// An Ed25519 key whose secret is here, as in a vector, or else with the caller.
#[derive(Clone, Debug)]
pub(super) struct Key<T> {
    pub(super) public: PublicKey,
    secret: Option<SigningKey>,
    pub(super) unsigned: Unsigned<T>,
}

impl<T: PartialEq> Key<T> {
    pub(super) fn of_seed(seed: &Hash) -> Self {
        let secret = SigningKey::from_bytes(&seed.0);
        let public = PublicKey(secret.verifying_key().to_bytes());
        Self { secret: Some(secret), ..Self::of_caller(public) }
    }

    pub(super) fn of_caller(public: PublicKey) -> Self {
        Self { public, secret: None, unsigned: Unsigned::new("message") }
    }

    /// Signs at once, or else asks the caller.
    pub(super) fn sign(&mut self, message: &[u8], ticket: T) -> Option<(T, Signature)> {
        let Some(secret) = &self.secret else {
            self.unsigned.ask(message, ticket);
            return None;
        };
        Some((ticket, Signature(secret.sign(message).to_bytes())))
    }

    /// See [`Unsigned::answered`].
    pub(super) fn answered(&mut self, input: &Value) -> Result<Option<Vec<(T, Signature)>>, Error> {
        let typed = |bytes: &[u8]| bytes.try_into().ok().map(Signature);
        let answered = self.unsigned.answered(input, |message, signature| {
            let is_valid = |one| Dalek.verify(Strictness::Strict, &self.public, message, &one);
            typed(signature).is_some_and(is_valid)
        })?;
        let with_type = |(ticket, signature): (T, Bytes)| Some((ticket, typed(&signature.0)?));
        Ok(answered.map(|all| all.into_iter().filter_map(with_type).collect()))
    }
}

//! The decisions of a seat's record, on numbers that stand for headers.

use alloc::vec::Vec;

use crate::{
    bytes::Hash,
    ed25519::PublicKey,
    spine::{
        Candidate, Certificate, Certified, Checkpoint, Header, Payload, Record, Refusal, Seed,
        Signatures, Totals, plain_data,
    },
};

const NO_HASH: Hash = Hash([0; 32]);

plain_data! {
    /// What a seat's durable record holds. A lock is its round and its header.
    #[derive(Copy)]
    pub struct KernelRecord {
        pub height: u32,
        pub round: u32,
        pub prepared: Option<u8>,
        pub lock: Option<(u32, u8)>,
        pub promise: Option<u8>,
    }
}

plain_data! {
    /// What a seat is asked to sign.
    #[derive(Copy)]
    #[serde(rename_all = "snake_case")]
    pub enum KernelRequest {
        Prepare { height: u32, round: u32, header: u8, certified: Option<u32> },
        Commit { height: u32, round: u32, header: u8 },
        Cosign { height: u32, header: u8 },
    }
}

fn header(number: u8) -> Header {
    Header {
        version: number.into(),
        timestamp: 0,
        totals: Totals::ZERO,
        payload_length: 0,
        payload_hash: NO_HASH,
        producer: PublicKey(NO_HASH.0),
        seed: Seed([0; 64]),
        previous: NO_HASH,
    }
}

fn certified((round, number): (u32, u8)) -> Certified {
    let checkpoint = Checkpoint { height: 0, hash: NO_HASH, difficulty: 0, merkle_root: NO_HASH };
    let payload = Payload { checkpoint, key_changes: Vec::new(), manifests: Vec::new() };
    let candidate = Candidate { height: 0, header: header(number), difficulty: 0, payload };
    Certified { candidate, certificate: Certificate { round, signatures: Signatures::default() } }
}

impl KernelRecord {
    /// The record after signing.
    pub(super) fn decide(self, request: KernelRequest) -> Result<Self, Refusal> {
        let mut record = Record::default();
        (record.height, record.round) = (self.height, self.round);
        record.prepared = self.prepared.map(|number| header(number).digest());
        (record.lock, record.promise) = (self.lock.map(certified), self.promise.map(header));
        match request {
            KernelRequest::Prepare { height, round, header: number, certified } => {
                record.vote(height, |record| record.prepare(round, &header(number), certified))
            }
            KernelRequest::Commit { height, round, header: number } => {
                record.vote(height, |record| record.commit(certified((round, number))))
            }
            KernelRequest::Cosign { height, header: number } => {
                record.vote(height, |record| record.cosign(&header(number), false))
            }
        }?;
        let number = |header: Header| header.version as u8;
        let named = |digest| (0..=u8::MAX).find(|number| header(*number).digest() == digest);
        Ok(Self {
            height: record.height,
            round: record.round,
            prepared: record.prepared.and_then(named),
            lock: record.lock.map(|lock| (lock.certificate.round, number(lock.candidate.header))),
            promise: record.promise.map(number),
        })
    }
}

//! Cases for signatures and proofs, valid and not.

use quorate_adapter::signature_session::Function;
use quorate_core::{
    bytes::Bytes,
    ed25519::{PublicKey, Signature},
    signature_session::{
        Validator,
        proof::{ProofEntry, ProofSignatures, Subset, short_id},
        wire::signing_buffer,
    },
};
use quorate_harness::{Keys, RealKeys, Spelling, signature_session::fixture};
use quorate_spec::Node;

use super::{Call, Plan};

/// No point of the curve has y = 2.
pub(super) const NOT_A_POINT: [u8; 32] = {
    let mut key = [0; 32];
    key[0] = 2;
    key
};

/// The encoding of a small y with the field's prime added.
pub(super) fn unreduced(y: u8) -> [u8; 32] {
    let mut point = [0xff; 32];
    (point[0], point[31]) = (0xed + y, 0x7f);
    point
}

/// The order of Ed25519's group, as its low and high 128 bits.
const GROUP_ORDER: [u128; 2] = [0x14de_f9de_a2f7_9cd6_5812_631a_5cf5_d3ed, 1 << 124];

pub(super) fn calls(plan: &Plan) -> Vec<Call> {
    [signatures(plan.keys), quorums(plan), tampered(plan.keys), overflows(plan.keys)]
        .into_iter()
        .flatten()
        .collect()
}

fn with_s_plus_order(mut signature: Signature) -> Signature {
    let mut carry = false;
    for (half, order) in signature.0[32..].as_chunks_mut().0.iter_mut().zip(GROUP_ORDER) {
        let sum;
        (sum, carry) = u128::from_le_bytes(*half).carrying_add(order, carry);
        *half = sum.to_le_bytes();
    }
    signature
}

fn signatures(keys: RealKeys) -> Vec<Call> {
    let message = signing_buffer(&fixture::block(1, 1));
    let case = |name, purpose, key: [u8; 32], signature| {
        let function = Function::VerifySignature {
            public_key: PublicKey(key),
            message: Bytes(message.into()),
            signature,
        };
        Call::new(name, purpose, &[8], function)
    };
    let (key, sign) = (keys.public_key(0).0, |spelling| keys.sign(0, &message, spelling));
    let identity = RealKeys::identity();
    let with_r =
        |r: [u8; 32]| Signature(std::array::from_fn(|index| r.get(index).copied().unwrap_or(0)));
    vec![
        case("plain", "An RFC 8032 signature.", key, sign(Spelling::Plain)),
        case("other-nonce", "A signer need not be deterministic.", key, sign(Spelling::Other)),
        case("flipped-bit", "One bit of S is wrong.", key, sign(Spelling::Broken)),
        case(
            "other-key",
            "The signature of another key.",
            keys.public_key(1).0,
            sign(Spelling::Plain),
        ),
        case(
            "untagged",
            "A signature of the hashes without their tag.",
            key,
            keys.sign(0, &message[4..], Spelling::Plain),
        ),
        case("all-zero", "Sixty-four zero bytes.", key, Signature([0; 64])),
        case(
            "s-plus-order",
            "S must be below the group order.",
            key,
            with_s_plus_order(sign(Spelling::Plain)),
        ),
        case(
            "r-with-torsion",
            "Only a cofactored verifier (ZIP-215, most batch checks) accepts this.",
            key,
            keys.sign_with_torsion(0, &message),
        ),
        case("small-order-r", "A sound key, with the identity as R.", key, sign(Spelling::Weak)),
        case(
            "identity-key",
            "The identity as key and as R verifies any message.",
            identity,
            with_r(identity),
        ),
        case(
            "unreduced-key",
            "The identity as key, encoded with y above the prime.",
            unreduced(1),
            with_r(identity),
        ),
        case(
            "unreduced-r",
            "R is compared as bytes, so its unreduced encoding fails.",
            identity,
            with_r(unreduced(1)),
        ),
        case(
            "key-not-a-point",
            "A key that does not decompress.",
            NOT_A_POINT,
            sign(Spelling::Plain),
        ),
    ]
}

/// A subset, and an honest proof by some of its members.
#[derive(Clone)]
struct Proven {
    subset: Subset,
    proof: ProofSignatures,
}

fn entry(keys: RealKeys, signer: Node, candidate: u8, spelling: Spelling) -> ProofEntry {
    let signature = fixture::signature(&keys, signer, &fixture::block(1, candidate), spelling);
    ProofEntry { signer: short_id(&keys.public_key(signer)), signature }
}

impl Proven {
    fn new(keys: RealKeys, weights: &[u64], signers: usize) -> Self {
        let subset = Subset { validators: fixture::validators(&keys, weights), nonce: 3 };
        let proof = ProofSignatures {
            set_hash: subset.short_hash(),
            catchain_seqno: subset.nonce,
            count: signers as u32,
            weight: weights[..signers].iter().fold(0, |sum, weight| sum.saturating_add(*weight)),
            entries: (0..signers as Node)
                .rev()
                .map(|signer| entry(keys, signer, 1, Spelling::Plain))
                .collect(),
        };
        Self { subset, proof }
    }

    fn changed(&self, change: impl FnOnce(&mut ProofSignatures)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.proof);
        changed
    }

    fn with_member(mut self, member: Validator) -> Self {
        self.subset.validators.push(member);
        self.proof.set_hash = self.subset.short_hash();
        self
    }

    fn case(self, name: &str, purpose: &'static str) -> Call {
        let Self { subset, proof } = self;
        Call::new(
            name,
            purpose,
            &[35],
            Function::CheckProof { block: fixture::block(1, 1), subset, proof },
        )
    }
}

fn quorums(plan: &Plan) -> Vec<Call> {
    let (keys, weights) = (plan.keys, plan.weights());
    let sum = |weights: &[u64]| weights.iter().copied().map(u128::from).sum::<u128>();
    let enough = (1..weights.len())
        .find(|&count| 3 * sum(&weights[..count]) > 2 * sum(weights))
        .unwrap_or(weights.len());
    let first = fixture::validators(&keys, &[1])[0];
    vec![
        Proven::new(keys, weights, enough)
            .case("this-set", "The fewest leading members of the chosen set that suffice."),
        Proven::new(keys, weights, enough - 1).case("this-set-short", "One signer fewer."),
        Proven::new(keys, &[10; 4], 4).case("everyone", "More than the threshold."),
        Proven::new(keys, &[5; 3], 2)
            .case("exactly-two-thirds", "Exactly two thirds is not enough."),
        Proven::new(keys, &[11, 3, 2], 1)
            .case("one-heavy-signer", "Weight decides, not the number of signers."),
        Proven::new(keys, &[10; 4], 0).case("empty", "No signatures."),
        Proven::new(keys, &[1, 1], 2)
            .with_member(first)
            .with_member(first)
            .case("repeated-member", "A repeated key counts in the total each time."),
        (Proven::new(keys, &[1, 1], 1)
            .with_member(Validator { weight: 9, ..first })
            .changed(|proof| proof.weight = 9))
        .case("repeated-member-weight", "A repeated key signs with its last weight."),
    ]
}

fn tampered(keys: RealKeys) -> Vec<Call> {
    let sound = Proven::new(keys, &[10; 4], 3);
    let adding = |entry| {
        sound.changed(|proof| {
            proof.entries.push(entry);
            (proof.count, proof.weight) = (4, 40);
        })
    };
    let own = entry(keys, 0, 1, Spelling::Plain);
    vec![
        sound
            .changed(|proof| proof.set_hash ^= 1)
            .case("other-set", "The short hash is another set's."),
        sound
            .changed(|proof| (proof.set_hash, proof.count) = (0, 9))
            .case("order-of-checks", "The set hash is checked before the count."),
        sound
            .changed(|proof| proof.count = 2)
            .case("count-too-low", "The count is below the number of entries."),
        sound.changed(|proof| proof.count = 4).case("count-too-high", "The count is above it."),
        sound
            .changed(|proof| proof.weight = 3)
            .case("weight-is-count", "The count is stored as the weight."),
        sound
            .changed(|proof| proof.weight = 31)
            .case("weight-too-high", "The stored weight is above the signers'."),
        sound
            .changed(|proof| proof.entries = vec![own; 3])
            .case("one-signer-thrice", "One signer is counted once."),
        adding(entry(keys, 9, 1, Spelling::Plain))
            .case("quorum-and-stranger", "A stranger spoils a quorum."),
        adding(entry(keys, 0, 1, Spelling::Other))
            .case("quorum-and-second-signature", "So does a signer's second signature."),
        adding(entry(keys, 3, 2, Spelling::Plain))
            .case("quorum-and-other-block", "So does a signature of another candidate."),
        adding(entry(keys, 3, 1, Spelling::Weak)).case(
            "quorum-and-weak-signature",
            "A weak signature, which only lax verification takes.",
        ),
    ]
}

fn overflows(keys: RealKeys) -> Vec<Call> {
    let (third, half) = (u64::MAX / 3, u64::MAX / 2);
    vec![
        Proven::new(keys, &[third, 1], 1)
            .case("largest-signed-weight", "Three times the signed weight just fits 64 bits."),
        Proven::new(keys, &[third + 1, 1], 1).case("signed-weight-overflows", "It just does not."),
        Proven::new(keys, &[1, half - 1], 1).case("largest-total", "Twice the total just fits."),
        Proven::new(keys, &[1, half], 1).case("total-overflows", "It just does not."),
        (Proven::new(keys, &[u64::MAX, 1], 1).changed(|proof| proof.weight = 1)).case(
            "sum-overflows",
            "The total itself does not fit, which is checked before the stored weight.",
        ),
    ]
}

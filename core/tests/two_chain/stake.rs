//! Quorums by weight.

use quorate_core::two_chain::*;

use crate::kit::{self, ANCHOR, block, claim, judge, name, qc_by, validator};

fn weighted(weights: &[u64]) -> Chain {
    let validators = (0..weights.len() as u8).map(validator).collect();
    let weights = weights.iter().zip(0..).map(|(weight, index)| (name(index), Weight(*weight)));
    Chain { validators, weights: weights.collect(), ..kit::chain() }
}

#[test]
fn equal_weights_need_as_many_signatures_as_no_weights() {
    for nodes in 1..=24 {
        let plain = Chain { weights: [].into(), ..weighted(&vec![1; nodes]) };
        for weight in [1, 10, u64::MAX] {
            assert_eq!(
                weighted(&vec![weight; nodes]).quorum(),
                plain.quorum(),
                "{nodes} of {weight}"
            );
        }
    }
}

#[test]
fn a_certificate_needs_the_weight_and_not_the_heads() {
    let chain = weighted(&[6, 2, 1, 1]);
    assert_eq!((chain.set().threshold(), chain.quorum()), (7, 2));
    let (terms, parent) = (judge(&chain, Rules::HARDENED), block(kit::id(1), ANCHOR + 1, vec![]));
    let verdict = |signers: &[u8]| {
        let qc = Extension::Qc(qc_by(claim(&parent), signers));
        accept(&terms, &block(parent.id(), ANCHOR + 2, vec![qc]), &parent).err()
    };
    assert_eq!(verdict(&[0, 3]), None);
    assert_eq!(verdict(&[1, 2, 3]), Some(Rejection::QcSize));
    assert_eq!(verdict(&[0]), Some(Rejection::QcSize));
    assert_eq!(verdict(&[0, 0]), Some(Rejection::BadQcSignature));
}

#[test]
fn weights_that_make_no_set_are_refused() {
    let mut missing = weighted(&[1, 2, 3]);
    missing.weights.pop_last();
    assert_eq!(missing.check(), Err(ChainError::BadWeights));
    assert_eq!(weighted(&[0, 0]).check(), Err(ChainError::BadWeights));
    assert_eq!(
        Chain { quorum: Some(7), ..weighted(&[1, 2, 3]) }.check(),
        Err(ChainError::BadQuorum)
    );
    assert_eq!(Chain { quorum: Some(6), ..weighted(&[1, 2, 3]) }.check(), Ok(()));
}

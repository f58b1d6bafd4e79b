//! A change from validators 0 to 3 to validators 4 to 7.

use std::sync::Arc;

use quorate_core::{Machine, bytes::Bytes, two_chain::*};

use crate::kit::{self, ANCHOR, block, blocks, hear, judge, name, observer, qc, sign, validator};

fn chain() -> Chain {
    Chain { changes_set: true, ..kit::chain() }
}

fn set(indices: impl IntoIterator<Item = u8>) -> Extension {
    let member = |Validator { name, key }| Member { name, key, weight: Weight(1) };
    Extension::NextSet(indices.into_iter().map(validator).map(member).collect())
}

/// The root, the closing block, and its descendants in these later rounds.
fn handover(rounds: &[u32]) -> Vec<Arc<Block>> {
    let root = block(kit::id(1), ANCHOR + 1, vec![]);
    let closing = block(root.id(), ANCHOR + 2, vec![Extension::Qc(qc(&root)), set(4..8)]);
    let mark = Extension::Closing(closing.id());
    rounds.iter().fold(vec![root, closing], |mut branch, round| {
        let parent = &branch[branch.len() - 1];
        let child =
            block(parent.id(), ANCHOR + round, vec![Extension::Qc(qc(parent)), mark.clone()]);
        branch.push(child);
        branch
    })
}

fn finals(outputs: Vec<Output>) -> Vec<Arc<Block>> {
    let block = |output| if let Output::Final { block, .. } = output { Some(block) } else { None };
    outputs.into_iter().filter_map(block).collect()
}

/// A node that has seen the whole branch certified, and its sealed closing block.
fn crossed(branch: &[Arc<Block>]) -> (Node, Arc<Block>) {
    let mut node = observer(chain(), Rules::HARDENED, &branch[0]);
    let mut given = finals(hear(&mut node, ANCHOR + 20, Message::Blocks(branch[1..].into())));
    given.extend(finals(hear(&mut node, ANCHOR + 20, Message::Qc(qc(&branch[branch.len() - 1])))));
    assert_eq!(given.iter().map(|one| one.id()).collect::<Vec<_>>(), [branch[1].id()]);
    (node, given.remove(0))
}

fn first_of_next_epoch(closing: &Block, round: u32) -> Arc<Block> {
    let leader = 4 + (round % 4) as u8;
    let own = block(closing.id(), round, vec![Extension::Epoch(closing.id())]);
    let header = Header { producer: name(leader), ..own.header().clone() };
    Arc::new(Block::new(header.clone(), sign(leader, header.digest()), Bytes::default()))
}

#[test]
fn only_the_first_block_of_an_epoch_names_a_set_and_its_descendants_say_so() {
    let (chain, branch) = (chain(), handover(&[3]));
    let (root, closing) = (&branch[0], &branch[1]);
    let verdict = |chain: &Chain, parent: &Block, more: &[Extension]| {
        let extensions = [&[Extension::Qc(qc(parent))], more].concat();
        let child = block(parent.id(), parent.header().timestamp + 1, extensions);
        accept(&judge(chain, Rules::HARDENED), &child, parent).err()
    };
    let mark = Extension::Closing(closing.id());
    assert_eq!(verdict(&chain, root, &[set(4..8)]), None);
    assert_eq!(verdict(&kit::chain(), root, &[set(4..8)]), Some(Rejection::BadNextSet));
    assert_eq!(verdict(&chain, root, &[set([])]), Some(Rejection::BadNextSet));
    assert_eq!(verdict(&chain, root, &[set([4, 4])]), Some(Rejection::BadNextSet));
    assert_eq!(verdict(&chain, root, std::slice::from_ref(&mark)), Some(Rejection::WrongClosing));
    assert_eq!(verdict(&chain, root, &[Extension::Epoch(root.id())]), Some(Rejection::WrongEpoch));
    for parent in &branch[1..] {
        assert_eq!(verdict(&chain, parent, std::slice::from_ref(&mark)), None);
        assert_eq!(verdict(&chain, parent, &[]), Some(Rejection::WrongClosing));
        assert_eq!(
            verdict(&chain, parent, &[mark.clone(), set(0..4)]),
            Some(Rejection::BadNextSet)
        );
    }
}

#[test]
fn the_old_sets_finality_stops_at_the_closing_block() {
    let (chain, branch) = (chain(), handover(&[4, 6, 8, 9]));
    let (node, sealed) = crossed(&branch);
    assert_eq!(node.chain().epoch, Some(sealed.id()));

    let (terms, proof) = (judge(&chain, Rules::HARDENED), sealed.closing_proof().unwrap());
    assert_eq!((proof.blocks.len(), proof.verify(&terms).map(<[_]>::len)), (3, Ok(1)));
    let beyond = FinalityProof { blocks: proof.blocks[1..].into(), qc: proof.qc.clone() };
    assert_eq!(beyond.verify(&terms), Err(FinalityError::PastClosing));
    let other = block(branch[0].id(), ANCHOR + 3, vec![set(0..1)]);
    let swapped = FinalityProof { blocks: [&[other], &proof.blocks[1..]].concat(), qc: proof.qc };
    assert_eq!(swapped.verify(&terms), Err(FinalityError::BrokenChain));
}

#[test]
fn a_node_enters_the_next_epoch_only_on_a_seal() {
    let branch = handover(&[3]);
    let sealed = Arc::new(Block::from_bytes(&crossed(&branch).1.to_bytes(), &Ed25519).unwrap());
    let first = first_of_next_epoch(&sealed, ANCHOR + 6);
    let mut joiner = observer(chain(), Rules::HARDENED, &branch[0]);

    let mut forged = sealed.to_bytes();
    *forged.last_mut().unwrap() ^= 1;
    let forged = Arc::new(Block::from_bytes(&forged, &Ed25519).unwrap());
    for closing in [&branch[1], &forged] {
        assert_eq!(finals(hear(&mut joiner, ANCHOR + 6, blocks(&[closing, &first]))), []);
    }
    let asked = hear(&mut joiner, ANCHOR + 6, blocks(&[&first]));
    assert!(matches!(asked[0], Output::Send { message: Message::Request { .. }, .. }), "{asked:?}");

    assert_eq!(finals(hear(&mut joiner, ANCHOR + 6, blocks(&[&sealed, &first]))), [sealed]);
    assert_eq!(joiner.head().id(), first.id());
}

#[test]
fn a_node_starts_only_in_the_epoch_of_its_last_final_block() {
    let sealed = crossed(&handover(&[3])).1;
    let first = first_of_next_epoch(&sealed, ANCHOR + 6);
    for last_final in [&sealed, &first] {
        let start = |chain| {
            let setup = Setup::new(Arc::new(chain), Some(name(0)));
            Node::new(setup, Ed25519, Record::default(), Arc::clone(last_final)).err()
        };
        assert_eq!(start(chain()), Some(ChainError::WrongEpoch));
        assert_eq!(start(chain().resumed([&sealed, &first].into_iter())), None);
    }
}

#[test]
fn signatures_and_locks_belong_to_one_epoch() {
    let (chain, branch) = (chain(), handover(&[3]));
    let next = chain.after(&branch[1]).unwrap();
    let statement = Statement::Timeout { round: ANCHOR + 3, claim: Claim::NONE, bound: true };
    assert_ne!(statement.digest(&chain), statement.digest(&next));

    let vote = |chain: &Chain, block: &Arc<Block>| {
        let ballot = accept(&judge(chain, Rules::HARDENED), block, &branch[1]).unwrap();
        KernelInput::Vote { ballot, certified: Vec::new() }
    };
    let mut kernel = Kernel::new(name(0), Rules::HARDENED, Record::default());
    assert!(matches!(kernel.step(0, vote(&chain, &branch[2]))[..], [KernelOutput::Persist(_)]));
    kernel.enter(next.epoch);
    assert_eq!(kernel.step(0, KernelInput::Persisted { durable: true }), []);

    let again = kernel.step(0, vote(&next, &first_of_next_epoch(&branch[1], ANCHOR + 3)));
    assert_eq!(again, [KernelOutput::Refused(Unsafe::RoundPassed)]);
    let later = kernel.step(0, vote(&next, &first_of_next_epoch(&branch[1], ANCHOR + 4)));
    let [KernelOutput::Persist(record)] = &later[..] else { panic!("{later:?}") };
    assert_eq!((record.lock(), record.epoch()), (None, next.epoch));

    let mut behind = Kernel::new(name(0), Rules::HARDENED, record.clone());
    let timeout = KernelInput::Timeout { round: ANCHOR + 9, claim: Claim::NONE, bound: true };
    assert_eq!(behind.step(0, timeout), [KernelOutput::Refused(Unsafe::OtherEpoch)]);
}

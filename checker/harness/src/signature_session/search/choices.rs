//! Everything that can happen to one node next. The messages are enumerated from their types.

use quorate_spec::{
    Node,
    signature_session::{Committee, Height, Roles},
};

use super::{
    action::{Answer, Block, Signed, Step},
    stepping::Stepped,
};
use crate::{Keys, Spelling, SymbolicKeys, signature_session::fixture};

pub(super) struct Choices<'a> {
    pub(super) committee: &'a Committee,
    pub(super) roles: &'a Roles,
    /// Whether steps that can show nothing new are left out.
    pub(super) reduced: bool,
}

impl Choices<'_> {
    /// The steps, sorted. Those that deliver an honest signature still need it to exist.
    pub(super) fn steps(&self, stepped: &Stepped) -> Vec<Step> {
        let mut steps = self.host_steps(stepped);
        steps.extend(stepped.work());
        if stepped.observer {
            steps.extend(self.requests(stepped));
            steps.extend(self.responses(stepped));
        }
        steps.retain(|step| stepped.awaits(&self.committee.settings, step));
        steps.sort_unstable();
        steps.dedup();
        steps
    }

    fn blocks(&self) -> impl Iterator<Item = Block> {
        let settings = &self.committee.settings;
        let in_session =
            |session| settings.height_range().map(move |height| Block { session, height });
        settings.session_range().flat_map(in_session)
    }

    fn host_steps(&self, stepped: &Stepped) -> Vec<Step> {
        let settings = &self.committee.settings;
        let mut steps = Vec::new();
        for at in self.blocks() {
            steps.extend(
                settings.candidate_range().map(|candidate| Step::Validate { at, candidate }),
            );
        }
        // A cancellation only makes a node sign less and answer less, and only polls hear answers.
        let could_matter = stepped.observer || settings.polling || !self.reduced;
        if settings.cancels > 0 && could_matter {
            for session in settings.session_range().map(Some).chain([None]) {
                steps
                    .extend(settings.cancel_range().map(|height| Step::Cancel { session, height }));
            }
        }
        if settings.restarts > 0 {
            steps.extend([false, true].map(|write_lands| Step::Restart { write_lands }));
            steps.push(Step::Persist { durable: false });
        }
        steps
    }

    fn requests(&self, stepped: &Stepped) -> Vec<Step> {
        let settings = &self.committee.settings;
        let peers =
            (self.committee.everyone() - self.roles.crashed).without(stepped.application().node);
        let cache_is_full =
            stepped.member.host.machine.footprint().cached >= settings.cached.into();
        let mut steps = Vec::new();
        for (at, from) in self.blocks().flat_map(|at| peers.iter().map(move |from| (at, from))) {
            let (overlay, key) = (fixture::overlay(at.session), SymbolicKeys.public_key(from));
            let entry = stepped.application().monitor.cached(&overlay, at.height.into(), &key);
            if entry == Some(false) && cache_is_full {
                continue;
            }
            let mut signatures = self.signatures(from, at.height);
            if self.reduced && entry.is_some() {
                signatures.retain(|one| is_representative(one, from, at.height));
            }
            steps.extend(signatures.into_iter().map(|signature| Step::Request {
                from,
                at,
                signature,
            }));
        }

        let stranger = settings.nodes;
        let stray = |from, session, height| Step::Request {
            from,
            at: Block { session, height },
            signature: Signed::plain(from, 1, 1),
        };
        steps.extend([Step::Garbage { from: stranger }, stray(stranger, 1, 1)]);
        steps.push(stray(stranger, settings.sessions + 1, 1));
        steps.extend(self.roles.byzantine.iter().map(|from| stray(from, 1, Height::MAX)));
        steps
    }

    fn responses(&self, stepped: &Stepped) -> Vec<Step> {
        let polls = stepped.polls().filter(|_| self.committee.settings.polling);
        let mut steps = Vec::new();
        for (at, peer) in polls {
            let mut answers = vec![Answer::Nothing];
            if !self.roles.crashed.contains(peer) {
                answers.push(Answer::Cached);
                answers.extend(self.signatures(peer, at.height).into_iter().map(Answer::Complete));
            }
            if self.roles.byzantine.contains(peer) {
                answers.push(Answer::Garbage);
            }
            steps.extend(answers.into_iter().map(|answer| Step::Respond { at, peer, answer }));
            steps.push(Step::Timer { at, peer });
            if self.committee.honest(self.roles).contains(peer) {
                steps.push(Step::Deliver { at, peer });
            }
        }
        steps
    }

    /// What the sender can put in a message about this height. A Byzantine one has every spelling
    /// of every block under each Byzantine key, and every signature that an honest node releases.
    fn signatures(&self, sender: Node, height: Height) -> Vec<Signed> {
        let settings = &self.committee.settings;
        if !self.roles.byzantine.contains(sender) {
            return settings
                .candidate_range()
                .map(|one| Signed::plain(sender, height, one))
                .collect();
        }
        let mut signatures = Vec::new();
        for signer in (self.committee.everyone() - self.roles.crashed).iter() {
            let spellings: &[Spelling] = if self.roles.byzantine.contains(signer) {
                &Spelling::ALL
            } else {
                &[Spelling::Plain]
            };
            for height in settings.height_range() {
                for candidate in settings.candidate_range() {
                    signatures.extend(spellings.iter().map(|&spelling| Signed {
                        signer,
                        height,
                        candidate,
                        spelling,
                    }));
                }
            }
        }
        signatures
    }
}

/// A slot keeps its bytes unread until they are verified, so all that are valid for no candidate
/// behave alike, and so do the candidates. Records are still offered every signature.
fn is_representative(signature: &Signed, sender: Node, height: Height) -> bool {
    (signature.signer, signature.height) == (sender, height)
        && (signature.spelling == Spelling::Plain || signature.candidate == 1)
}

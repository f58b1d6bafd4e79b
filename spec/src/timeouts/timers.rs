//! The passing of a round: ages, timeouts and re-gossip.

use super::{
    Age, Head, Place, Private, State, System, Tcs, Timeouts,
    guards::{self, Ages},
};

/// How many honest nodes do something: surely, and at most.
#[derive(Clone, Copy, Default)]
struct Count {
    least: usize,
    most: usize,
}

impl System {
    /// `Horizon`: the age beyond which the model tells no ages apart.
    fn horizon(&self) -> Age {
        let Self { settings, rules, .. } = self;
        let gap = if rules.no_unstick { 0 } else { settings.unstick_gap.into() };
        let wait = if self.rules.steady_backoff { 0 } else { Age::from(settings.backoff_cap) + 1 };
        wait.max(gap).max(3)
    }

    /// `Steps`: how many waits the backoff has.
    fn steps(&self) -> u8 {
        self.settings.backoff_cap.ilog2() as u8 + 1
    }

    /// `Older`: the age of a QC one round on.
    fn older(&self, age: Age) -> Age {
        self.horizon().min(age + 1)
    }

    /// `Aged`: the state one round on, before any timer fires.
    pub(super) fn aged(&self, state: &State) -> State {
        let horizon = self.horizon();
        let ends_lap =
            self.rules.steady_backoff && state.schedule.leader + 1 == self.settings.nodes;
        let head = state.head.map(|head| match head.ahead {
            0 => Head { age: horizon.min(head.age + 1), ..head },
            ahead => Head { ahead: ahead - 1, ..head },
        });
        let age_tcs = |tcs: Tcs| {
            let older = tcs.newest().map(|age| match state.head.zip(head) {
                Some((before, after)) if age > before.age => 2.max(after.age + 1),
                _ => 2,
            });
            Tcs { fresh: false, older }
        };
        State {
            led: false,
            base: self.older(state.base),
            tcs: age_tcs(state.tcs),
            head,
            private: state.private.map(|private| Private {
                age: self.older(private.age),
                tcs: age_tcs(private.tcs),
                ..private
            }),
            lap: (state.lap + u8::from(ends_lap)) % self.steps(),
            finalised: false,
            ..*state
        }
    }

    /// `Reading`: an age as the two timers see it (TO-1).
    fn reading(&self, age: Age) -> u32 {
        if self.settings.rounds_in_blocks { age.min(1).into() } else { age.into() }
    }

    /// `Due`: the timeouts of this many nodes, with this highest QC and this head.
    fn due(&self, state: &State, count: usize, qc: Age, head: Option<Head>) -> Count {
        let (nodes, cap) = (self.settings.nodes.into(), self.settings.backoff_cap.into());
        let ages = |head: Option<Head>| {
            let age = self.reading(head.map_or(qc, |head| head.age));
            let carried_qc = head.filter(|it| it.lag > 0).map(|it| age + u32::from(it.lag));
            Ages { head: age, carried_qc, highest_qc: self.reading(qc) }
        };
        let cases = if self.rules.steady_backoff {
            // The two extremes: a QC that is still recent, and an old one under a new head.
            let (now, qc) = (u32::from(state.lap) * nodes, self.reading(qc));
            [qc.min(2), if qc > 2 { u32::MAX } else { qc }].map(|highest_qc| {
                guards::is_due_by_clock(
                    Ages { head: 0, carried_qc: None, highest_qc },
                    now,
                    nodes,
                    cap,
                )
            })
        } else {
            [head, head.filter(|head| !head.partial)].map(|head| guards::is_due(ages(head), cap))
        };
        Count {
            least: if cases[0] && cases[1] { count } else { 0 },
            most: if cases[0] || cases[1] { count } else { 0 },
        }
    }

    /// `OthersDue`: the timeouts of the nodes without the private QC. They claim the base.
    fn others_due(&self, state: &State) -> Count {
        let holders = state.held().map_or(0, |private| private.holders.len());
        self.due(state, usize::from(self.settings.honest()) - holders, state.base, state.head)
    }

    /// `HoldersDue`: the timeouts of the nodes with it.
    fn holders_due(&self, state: &State) -> Count {
        state.held().map_or(Count::default(), |private| {
            let head = state.head.filter(|_| private.place == Place::Below);
            self.due(state, private.holders.len(), private.age, head)
        })
    }

    /// `ClaimsIt`: whether the holders' timeouts claim the private QC (TO-4).
    fn claims_it(&self, private: Private) -> bool {
        let is_stuck =
            !self.rules.no_unstick && private.age >= Age::from(self.settings.unstick_gap);
        self.rules.backed_claims || private.place != Place::Below && !is_stuck
    }

    /// `Outcomes`: what the timeouts can come to, in a state that has just aged.
    pub(super) fn outcomes(&self, state: &State) -> impl Iterator<Item = Timeouts> + use<> {
        let (quorum, needed) = (self.settings.quorum().into(), self.settings.needed().into());
        let (others, holders) = (self.others_due(state), self.holders_due(state));
        let claim_it = state.held().is_some_and(|private| self.claims_it(private));
        let (high, low) = if claim_it { (holders.most, Count::default()) } else { (0, holders) };
        // One high claim among the first quorum spoils a frozen TC. A Byzantine node can claim any
        // round between the base and the round that it times out.
        let is_spoilt = |qc: Age, high: usize| {
            self.rules.frozen_timeouts && (high > 0 || self.settings.byzantine > 0 && qc > 2)
        };
        let is_sure = |count: usize, is_spoilt: bool| state.healed && count >= quorum && !is_spoilt;
        let must_be_usable = is_sure(others.least + low.least, is_spoilt(state.base, high));
        let above = state.private.filter(|private| private.age > 1);
        let must_form =
            above.is_some_and(|it| is_sure(others.least + holders.least, is_spoilt(it.age, 0)));
        [
            (Timeouts::Short, !must_be_usable && !must_form),
            (
                Timeouts::High,
                !must_be_usable && above.is_some() && others.most + holders.most >= needed,
            ),
            (Timeouts::Usable, state.base > 1 && others.most + low.most >= needed),
        ]
        .into_iter()
        .filter_map(|(outcome, is_possible)| is_possible.then_some(outcome))
    }

    /// `Gossips`: whether the holders send the private QC, and the others would take it.
    fn gossips(&self, state: &State, private: Private) -> bool {
        let regossips = private.place != Place::Below
            && guards::regossips(self.rules, self.reading(private.age));
        if self.rules.backed_claims {
            // TO-5: with their own timeout, or in answer to a lower claim.
            regossips || self.holders_due(state).least > 0 || self.others_due(state).least > 0
        } else {
            regossips && private.place == Place::Head && state.head.is_some_and(|it| !it.partial)
        }
    }

    /// `WithFresh`: an older TC is forgotten where nobody could gain by using it.
    fn with_fresh(&self, tcs: Tcs) -> Tcs {
        let is_useless = self.rules.patient_producer && self.rules.follow_highest_qc;
        Tcs { fresh: true, older: tcs.older.filter(|_| !is_useless) }
    }

    /// The effect of `Tick` on a state that has just aged.
    pub(super) fn fire(&self, state: &State, timeouts: Timeouts) -> State {
        let mut next = *state;
        if let Some(private) = &mut next.private {
            if timeouts != Timeouts::Short && private.age > 1 {
                private.tcs = self.with_fresh(private.tcs);
            }
            private.sent = !private.holders.is_empty() && self.gossips(state, *private);
        }
        if timeouts == Timeouts::Usable {
            next.tcs = self.with_fresh(next.tcs);
            if let Some(head) = next.head.as_mut().filter(|_| !self.rules.follow_highest_qc) {
                head.outranked = 2.min(head.outranked + 1);
            }
        }
        next
    }
}

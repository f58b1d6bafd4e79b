//! The slow pace, abstractly: the model of the setting `slow`. `Beats.tla` is its twin.
//!
//! Every honest node keeps the slow pace, and a message takes up to two rounds. So a block and its
//! votes arrive before the beat is given up, and timeouts before the next beat. Missing parents
//! are fetched in time. A run starts in any state, and a Byzantine leader may leave any state.
//! Beats fall on every place of the schedule, so each placement stands for some order of them.

use quorate_checker::{
    Checkable, Claim, Marks, Model, Narrated, Test, Witness, invariants, stateright::Property,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Role, Rules, Settings, Start, guards, property::FINALITY_ADVANCES};
use crate::{SettingError, names};

/// The model.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Beats {
    pub settings: Settings,
    pub rules: Rules,
    starts: Vec<Start>,
}

/// How many honest nodes have signed nothing since the round of the highest QC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Quiet {
    All,
    Quorum,
    Few,
}

/// What has been signed since the round of the highest QC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Since {
    /// Who has signed nothing.
    pub quiet: Quiet,
    /// Everyone has seen a timeout.
    pub timeout: bool,
    /// The next leader has a TC.
    pub tc: bool,
}

/// How far a beat has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Stage {
    Open,
    NoBlock,
    Uncertified,
    Certified,
    Finalised,
}

/// The variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Moment {
    /// Who is faulty, and who leads this beat.
    pub schedule: Start,
    /// With `silent_turns`: a validator that is down leads this beat instead.
    pub rests: bool,
    /// Of this beat.
    pub stage: Stage,
    /// As the highest QC that honest nodes hold has it.
    pub since: Since,
    /// The Byzantine nodes may hold a higher QC, and some honest node has not timed out since.
    pub secret: bool,
}

/// The steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Step {
    /// An honest leader builds, or one that is down does not.
    Lead,
    /// The faults before the run, or a Byzantine leader's whole beat, leave this behind.
    Upset { since: Since, leader: Role },
    /// The secret QC becomes the highest.
    Reveal { since: Since },
    /// The Byzantine nodes send timeouts.
    Shout,
    /// The nodes that are due time out, and the next beat begins.
    GiveUp { leader: Role },
}

impl Since {
    const NOTHING: Self = Self { quiet: Quiet::All, timeout: false, tc: false };

    /// `AnySince`. A TC leaves no quorum quiet.
    fn any() -> impl Iterator<Item = Self> {
        let of = |quiet| [false, true].map(|timeout| Self { quiet, timeout, tc: false });
        let with_tc = Self { quiet: Quiet::Few, timeout: true, tc: true };
        [Quiet::All, Quiet::Quorum, Quiet::Few].into_iter().flat_map(of).chain([with_tc])
    }
}

impl Beats {
    /// With `start`, runs have only that placement, if it fits the settings.
    pub fn new(
        settings: Settings,
        rules: Rules,
        start: Option<Start>,
    ) -> Result<Self, SettingError> {
        settings.check()?;
        let given = |start: Start| Ok(Vec::from_iter(start.fits(&settings).then_some(start)));
        let starts = start.map_or_else(|| Start::all(&settings), given)?;
        let silent_turns = settings.silent_turns && settings.crashed > 0;
        Ok(Self { settings: Settings { silent_turns, ..settings }, rules, starts })
    }

    fn role(moment: &Moment) -> Role {
        if moment.rests { Role::Crashed } else { moment.schedule.role(moment.schedule.leader) }
    }

    /// The moments at which the next beat may open.
    fn next_beats(&self, moment: &Moment) -> Vec<Moment> {
        let rests = self.settings.silent_turns && !moment.rests;
        let schedules =
            if rests { vec![moment.schedule] } else { moment.schedule.next(&self.settings) };
        let open = |schedule| Moment { schedule, rests, stage: Stage::Open, ..*moment };
        schedules.into_iter().map(open).collect()
    }

    /// TO-20.
    fn led(&self, moment: &Moment) -> Moment {
        let Since { quiet, tc, .. } = moment.since;
        let stage = match Self::role(moment) {
            Role::Crashed => return Moment { stage: Stage::NoBlock, ..*moment },
            _ if tc => Stage::Certified,
            _ if self.rules.quiet_child && quiet != Quiet::Few => Stage::Finalised,
            _ => {
                let since = Since { quiet: Quiet::Few, ..moment.since };
                return Moment { stage: Stage::Uncertified, since, ..*moment };
            }
        };
        Moment { stage, since: Since::NOTHING, secret: false, ..*moment }
    }

    /// TO-21.
    fn given_up(moment: &Moment) -> Moment {
        let (since, has_block) = (moment.since, moment.stage != Stage::NoBlock);
        let is_certified = matches!(moment.stage, Stage::Certified | Stage::Finalised);
        let is_due =
            |is_quiet| guards::is_due_on_beat(is_certified, is_quiet, has_block || since.timeout);
        if is_due(true) {
            let since = Since { quiet: Quiet::Few, timeout: true, tc: true };
            return Moment { since, secret: false, ..*moment };
        }
        let timeout = since.timeout || since.quiet != Quiet::All && is_due(false);
        Moment { since: Since { timeout, ..since }, ..*moment }
    }
}

impl Model for Beats {
    type State = Moment;
    type Action = Step;

    /// The first step is the faults' `Upset`, from a moment that no other step leads to.
    fn init_states(&self) -> Vec<Moment> {
        let (stage, since) = (Stage::Uncertified, Since::NOTHING);
        let start = |&schedule| Moment { schedule, rests: true, stage, since, secret: false };
        self.starts.iter().map(start).collect()
    }

    fn actions(&self, moment: &Moment, steps: &mut Vec<Step>) {
        let leaders = || self.next_beats(moment).into_iter().map(|next| Self::role(&next));
        let is_first = moment.rests && moment.stage == Stage::Uncertified;
        if is_first || Self::role(moment) == Role::Byzantine {
            let upsets = |leader| Since::any().map(move |since| Step::Upset { since, leader });
            return steps.extend(leaders().flat_map(upsets));
        } else if moment.stage == Stage::Open {
            steps.push(Step::Lead);
        } else {
            steps.extend(leaders().map(|leader| Step::GiveUp { leader }));
        }
        steps.extend(Since::any().filter(|_| moment.secret).map(|since| Step::Reveal { since }));
        steps.extend((self.settings.byzantine > 0 && !moment.since.timeout).then_some(Step::Shout));
    }

    fn next_state(&self, moment: &Moment, step: Step) -> Option<Moment> {
        let next_beat = |moment: &Moment, leader| {
            self.next_beats(moment).into_iter().find(|next| Self::role(next) == leader)
        };
        match step {
            Step::Lead => Some(self.led(moment)),
            Step::Upset { since, leader } => {
                next_beat(&Moment { since, secret: self.settings.byzantine > 0, ..*moment }, leader)
            }
            Step::Reveal { since } => Some(Moment { since, secret: false, ..*moment }),
            Step::Shout => {
                Some(Moment { since: Since { timeout: true, ..moment.since }, ..*moment })
            }
            Step::GiveUp { leader } => next_beat(&Self::given_up(moment), leader),
        }
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}

const FINALISED: Witness = Witness::new(0, "a quiet child finalises its parent");
const SKIPPED: Witness = Witness::new(1, "a block with a TC is certified");

impl Checkable for Beats {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let test = Test::LeadsTo {
            premise: |_, moment: &Moment| moment.stage == Stage::Open,
            goal: |_, moment: &Moment| moment.stage == Stage::Finalised,
        };
        let (witnesses, excluded) =
            (vec![FINALISED, SKIPPED], self.settings.excludes(FINALITY_ADVANCES));
        vec![Claim { name: FINALITY_ADVANCES, test, witnesses, excluded }]
    }

    fn witnessed(&self, _: &Moment, _: &Step, to: &Moment) -> Marks {
        FINALISED.when(to.stage == Stage::Finalised) | SKIPPED.when(to.stage == Stage::Certified)
    }
}

impl Narrated for Beats {
    fn introduce(&self, Moment { schedule, .. }: &Moment) -> String {
        let [byzantine, down] = [schedule.byzantine, schedule.crashed].map(names::nodes);
        format!(
            "{} validators lead beats in turn. Byzantine: {byzantine}. Down: {down}. Messages take up to two rounds.",
            self.settings.nodes
        )
    }

    fn tell(&self, from: &Moment, step: &Step, to: &Moment) -> String {
        let leader = names::node(from.schedule.leader);
        match (step, to.stage) {
            (Step::Lead, Stage::NoBlock) => "The beat's leader is down.".into(),
            (Step::Lead, Stage::Certified) => format!("{leader} builds with a TC, and gets a QC."),
            (Step::Lead, Stage::Finalised) => {
                format!("{leader}'s quiet child makes its parent final.")
            }
            (Step::Lead, _) => format!("{leader} builds without a TC, and gets no QC."),
            (Step::Upset { .. }, _) => "Faults, or a Byzantine leader, waste a beat.".into(),
            (Step::Reveal { .. }, _) => "The Byzantine nodes show a higher QC.".into(),
            (Step::Shout, _) => "The Byzantine nodes send timeouts.".into(),
            (Step::GiveUp { .. }, _) if to.since.tc => "The beat ends with a TC.".into(),
            (Step::GiveUp { .. }, _) => "The beat ends.".into(),
        }
    }

    fn explain(&self, moment: &Moment, _: &str) -> Option<String> {
        (moment.stage != Stage::Finalised).then(|| "No new block is ever final.".into())
    }

    fn show(&self, Moment { schedule, rests, stage, since, secret }: &Moment) -> Value {
        let leader = names::node(schedule.leader);
        json!({"leader": leader, "rests": rests, "stage": stage, "since": since, "secret": secret})
    }
}

//! A run in the model's own words and pictures.

use std::collections::VecDeque;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Checkable, Run, RunError};

/// A model that can tell its runs. The defaults show what `Debug` does.
pub trait Narrated: Checkable {
    /// Who takes part.
    fn introduce(&self, _start: &Self::State) -> String {
        String::new()
    }

    /// One step, as a sentence.
    fn tell(&self, _from: &Self::State, action: &Self::Action, _to: &Self::State) -> String {
        format!("{action:?}")
    }

    /// What is wrong in a state, if it breaks the property or leaves its promise open.
    fn explain(&self, _state: &Self::State, _property: &str) -> Option<String> {
        None
    }

    /// A step's arrows and notes in the sequence diagram. A step with none is a band across it.
    fn moves(&self, _from: &Self::State, _action: &Self::Action, _to: &Self::State) -> Vec<Move> {
        Vec::new()
    }

    /// The state, as an object with the same keys in every state.
    fn show(&self, state: &Self::State) -> Value {
        json!({"state": format!("{state:?}")})
    }

    /// The blocks that exist, parents first.
    fn blocks(&self, _state: &Self::State) -> Vec<Block> {
        Vec::new()
    }
}

/// A run in the model's words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Story {
    /// Who takes part.
    pub opening: String,
    /// One for each action.
    pub steps: Vec<String>,
    /// As in [`Run::loop_from`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loop_from: Option<usize>,
    /// What is wrong in the end. `None` if the run does not violate the property.
    pub violation: Option<String>,
    /// The start, and then one for each step. Of a long run, only the last are kept.
    #[serde(skip)]
    pub frames: VecDeque<Frame>,
    /// The size of the frames as JSON.
    #[serde(skip)]
    pub frame_bytes: usize,
}

/// The picture of one step, and of the state after it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Frame {
    /// See [`Narrated::moves`].
    pub moves: Vec<Move>,
    /// See [`Narrated::show`].
    pub variables: Value,
    /// See [`Narrated::blocks`].
    pub blocks: Vec<Block>,
}

/// An arrow between two parties, or a note on one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Move {
    from: String,
    to: Option<String>,
    label: String,
}

/// A node of the block tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Block {
    /// Unique in its tree.
    pub name: String,
    /// The name of its parent, unless it is a root.
    pub parent: Option<String>,
    /// How far it has come.
    pub standing: Standing,
}

/// How far a block has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// It exists.
    Proposed,
    /// A quorum has signed it.
    Certified,
    /// It must never be undone.
    Final,
}

impl Move {
    /// Something that a party does, or that befalls it.
    pub fn note(party: impl ToString, label: impl ToString) -> Self {
        Self { from: party.to_string(), to: None, label: label.to_string() }
    }

    /// A message.
    pub fn arrow(from: impl ToString, to: impl ToString, label: impl ToString) -> Self {
        Self { to: Some(to.to_string()), ..Self::note(from, label) }
    }
}

impl Frame {
    fn bytes(&self) -> usize {
        serde_json::to_vec(self).expect("a frame is plain data").len()
    }
}

impl Story {
    /// How many steps keep their frames.
    pub const MOST_PICTURED: usize = 1_000;
    /// Fewer do if their frames would come to more JSON than this.
    pub const MOST_FRAME_BYTES: usize = 8 << 20;

    /// A story with no step yet.
    pub fn new(opening: String, start: Frame) -> Self {
        Self { opening, frame_bytes: start.bytes(), frames: [start].into(), ..Self::default() }
    }

    /// Adds a step. `remaining` more will follow, and a frame that would be dropped is not made.
    pub fn push(&mut self, step: String, remaining: usize, frame: impl FnOnce() -> Frame) {
        self.steps.push(step);
        if remaining > Self::MOST_PICTURED {
            self.frame_bytes = 0;
            return self.frames.clear();
        }
        let frame = frame();
        self.frame_bytes += frame.bytes();
        self.frames.push_back(frame);
        while self.frames.len() > Self::MOST_PICTURED + 1
            || self.frames.len() > 2 && self.frame_bytes > Self::MOST_FRAME_BYTES
        {
            self.frame_bytes -= self.frames.pop_front().map_or(0, |oldest| oldest.bytes());
        }
    }

    /// Re-executes a run, and tells whether and how it violates the claim of that name.
    pub fn of<M: Narrated>(model: &M, run: &Run<M>, property: &str) -> Result<Self, RunError> {
        let frame = |moves, state: &M::State| Frame {
            moves,
            variables: model.show(state),
            blocks: model.blocks(state),
        };
        let mut story = Self::new(model.introduce(&run.start), frame(Vec::new(), &run.start));
        let mut explained = model.explain(&run.start, property);
        run.walk(model, |from, action, to| {
            let remaining = run.actions.len() - story.steps.len() - 1;
            story.push(model.tell(from, action, to), remaining, || {
                frame(model.moves(from, action, to), to)
            });
            explained = model.explain(to, property).or(explained.take());
        })?;
        let claim = model.claims().into_iter().find(|claim| claim.name == property);
        if claim.map_or(Ok(false), |claim| run.violates(model, &claim.test))? {
            story.violation = explained.or_else(|| Some(format!("This violates {property}.")));
        }
        Ok(Self { loop_from: run.loop_from, ..story })
    }
}

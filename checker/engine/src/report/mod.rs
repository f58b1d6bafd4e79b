//! One HTML page of verdicts and counterexamples, which needs no other file.

use serde::{Serialize, Serializer, ser::SerializeMap};

use crate::{Narrated, Outcome, Story, Verdict};

/// What was checked, and what came of it. Every string is shown as plain text.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// The page's heading.
    pub title: String,
    /// The outcome of it all, in a line or a few.
    pub summary: Vec<String>,
    /// One for each model that was checked.
    pub sections: Vec<Section>,
}

/// The verdicts on one model.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Section {
    /// The model's name.
    pub title: String,
    /// The verdict on all its rows.
    pub verdict: String,
    /// Its bounds, and how it was checked.
    pub notes: Vec<String>,
    /// One for each property.
    pub rows: Vec<Row>,
}

/// The verdict on one property.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    /// The property's name.
    pub name: String,
    /// Such as `holds`.
    pub verdict: String,
    /// What the property means, or why it has no verdict.
    pub note: String,
    /// The run that breaks it.
    pub counterexample: Option<Counterexample>,
}

/// A run, with what it breaks.
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// The run.
    pub story: Story,
    /// The property, and then any rules that bear on it.
    pub rules: Vec<RuleText>,
    /// Such as the command that replays it.
    pub note: String,
}

/// The words of a rule or a property.
#[derive(Clone, Debug, Serialize)]
pub struct RuleText {
    /// Its number or name.
    pub title: String,
    /// What it says.
    pub text: String,
}

impl Serialize for Counterexample {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { story, rules, note } = self;
        let left_out = story.steps.len().saturating_sub(story.frames.len().saturating_sub(1));
        let mut map = to.serialize_map(None)?;
        map.serialize_entry("opening", &story.opening)?;
        map.serialize_entry("leftOut", &left_out)?;
        map.serialize_entry("steps", &story.steps[left_out..])?;
        map.serialize_entry("frames", &story.frames)?;
        map.serialize_entry("loopFrom", &story.loop_from)?;
        map.serialize_entry("violation", &story.violation)?;
        map.serialize_entry("rules", rules)?;
        map.serialize_entry("note", note)?;
        map.end()
    }
}

impl Section {
    /// The outcome of [`check`](crate::check). `meaning` gives the text of a claim by its name.
    pub fn of<M: Narrated>(
        title: &str,
        model: &M,
        outcome: &Outcome<M>,
        meaning: impl Fn(&str) -> String,
    ) -> Self {
        let row = |judgement: &crate::Judgement<M>| {
            let name = judgement.name;
            let counterexample = judgement.counterexample.as_ref().map(|run| Counterexample {
                story: Story::of(model, run, name).expect("the search has replayed it"),
                rules: vec![RuleText { title: name.into(), text: meaning(name) }],
                note: String::new(),
            });
            let note = judgement.reason.clone().unwrap_or_else(|| meaning(name));
            Row { name: name.into(), verdict: judgement.verdict.to_string(), note, counterexample }
        };
        let verdict = Verdict::of_all(outcome.judgements.iter().map(|one| one.verdict));
        Self {
            title: title.into(),
            verdict: verdict.to_string(),
            notes: vec![format!("{} states", outcome.states)],
            rows: outcome.judgements.iter().map(row).collect(),
        }
    }
}

impl Report {
    /// The page.
    pub fn to_html(&self) -> String {
        let page = include_str!("page.html")
            .replacen("/* style */", include_str!("page.css"), 1)
            .replacen("/* script */", include_str!("page.js"), 1);
        let (before, after) = page.split_once("\"data\"</script>").expect("the page has its slot");
        // Without a `<`, no text can end the element that holds it.
        let data = serde_json::to_string(self).expect("it is plain data").replace('<', "\\u003c");
        [before, &data, "</script>", after].concat()
    }
}

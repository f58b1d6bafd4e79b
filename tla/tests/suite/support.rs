use quorate_checker::Verdict;
use quorate_core::RuleSet;
use quorate_spec::signature_session::{Rules, System};
use quorate_tla::{
    Bound, Checked, Engine, Error, Files, Graph, Mirror, Mirrored, Module, Query, Tlc, mirror,
};

pub const PROTOCOL: &str = "signature-session";

pub fn tlc() -> Tlc {
    Tlc::from_env().unwrap_or_else(|error| panic!("{error}"))
}

pub fn bound(rules: &str, name: &str) -> Bound<System> {
    let bounds = System::bounds(Rules::preset(rules).unwrap()).unwrap();
    bounds.into_iter().find(|bound| bound.name == name).unwrap()
}

/// The protocol's mirror, which must pass.
pub fn mirrored(protocol: &str, engine: &dyn Engine) -> Mirror {
    let mut heard = Vec::new();
    let report = mirror(protocol, engine, |comparison| {
        println!("{comparison}");
        heard.push(comparison.clone());
    });
    let report = report.unwrap();
    assert_eq!(report.verdict(), Verdict::Holds, "{:?}", report.gaps);
    assert_eq!(report.comparisons, heard);
    report
}

/// Whether the TLA+ side finds the property violated.
pub fn is_violated(report: &Mirror, rules: &str, bound: &str, property: &str) -> bool {
    let comparison = report.comparisons.iter().find(|one| (one.rules, one.bound) == (rules, bound));
    let verdicts = comparison.unwrap().properties.iter().find(|one| one.name == property);
    verdicts.unwrap().tla == Verdict::Violated
}

/// A module with the cfg that is shipped beside it.
pub fn shipped<M: Mirrored>(cfg: &str) -> Files {
    let Module { name, text } = M::MODULE;
    vec![
        ("MC.tla".into(), format!("---- MODULE MC ----\nEXTENDS {name}\n====\n")),
        ("MC.cfg".into(), cfg.into()),
        (format!("{name}.tla"), text.into()),
    ]
}

pub fn file<'a>(files: &'a Files, name: &str) -> &'a str {
    &files.iter().find(|(known, _)| known == name).unwrap().1
}

/// An engine that sees the module with one piece of text replaced.
pub struct Edited<'a> {
    pub engine: &'a dyn Engine,
    pub old: &'a str,
    pub new: &'a str,
}

impl Edited<'_> {
    fn edit(&self, files: &Files) -> Files {
        let mut files = files.clone();
        let (_, text) = files.iter_mut().find(|(name, _)| !name.starts_with("MC.")).unwrap();
        assert_eq!(text.matches(self.old).count(), 1, "`{}` must occur once", self.old);
        *text = text.replace(self.old, self.new);
        files
    }
}

impl Engine for Edited<'_> {
    fn name(&self) -> &'static str {
        self.engine.name()
    }

    fn explore(&self, query: &Query<'_>) -> Result<Graph, Error> {
        self.engine.explore(&Query { files: &self.edit(query.files), ..*query })
    }

    fn check(&self, files: &Files) -> Result<Checked, Error> {
        self.engine.check(&self.edit(files))
    }
}

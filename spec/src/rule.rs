/// A numbered rule, read from a protocol's `rules.md`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// Such as `SS-5`.
    pub id: &'static str,
    /// A few words.
    pub title: &'static str,
    /// The rule, in Markdown.
    pub text: &'static str,
    /// What would fail without it.
    pub evidence: Vec<Evidence>,
}

/// Something that would fail without a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evidence {
    /// `property`, `test`, `finding` or `vector`.
    pub kind: &'static str,
    /// Its name.
    pub name: &'static str,
}

impl Rule {
    /// Reads the rules of a page. Each is a heading `### ID Title`, its text, and a last line
    /// such as ``Evidence: property `agreement`, test `some_test` ``.
    pub(crate) fn read_all(page: &'static str) -> Vec<Self> {
        let read = |section: &'static str| {
            let (heading, body) = section.split_once('\n')?;
            let (id, title) = heading.trim().split_once(' ')?;
            let (text, rest) = body.split_once("\nEvidence: ")?;
            let item = |item: &'static str| {
                let (kind, name) = item.split_once(' ')?;
                Some(Evidence { kind, name: name.trim_matches(['`', '.']) })
            };
            let evidence = rest.lines().next()?.split(", ").map(item).collect::<Option<_>>()?;
            Some(Self { id, title, text: text.trim(), evidence })
        };
        let sections = page.split("\n### ").skip(1);
        sections.map(|section| read(section).expect("every rule has its evidence")).collect()
    }
}

//! Keeps true what each rule says would fail without it.

use std::fs;

use quorate_harness::PROTOCOLS;

#[test]
fn every_rule_names_evidence_that_exists() {
    let folders = ["core/tests", "spec/tests", "checker/harness/tests", "cli/tests"]
        .map(|one| crate::repository().join(one));
    let files =
        folders.iter().flat_map(walkdir::WalkDir::new).map(|entry| entry.unwrap().into_path());
    let sources = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    let tests: String = sources.map(|path| fs::read_to_string(path).unwrap()).collect();

    let findings: Vec<_> = PROTOCOLS.iter().flat_map(|protocol| protocol.findings()).collect();
    for protocol in PROTOCOLS {
        let about = protocol.about();
        assert!(about.rules.len() > 1);
        for (rule, number) in about.rules.iter().zip(1..) {
            assert!(
                rule.id.ends_with(&format!("-{number}")) && !rule.evidence.is_empty(),
                "{rule:?}"
            );
            for evidence in &rule.evidence {
                let exists = match evidence.kind {
                    "property" => {
                        about.properties.iter().any(|property| property.name == evidence.name)
                    }
                    "finding" => findings.iter().any(|finding| finding.id == evidence.name),
                    "test" => {
                        tests.contains(&format!("]\nfn {}(", evidence.name))
                            || tests.contains(&format!("]\n    fn {}(", evidence.name))
                    }
                    _ => false,
                };
                assert!(exists, "{}: {evidence:?}", rule.id);
            }
        }
    }
}

//! A tool that is missing or fails is an error: neither a pass nor a difference.

use std::path::Path;

use quorate_tla::{Engine, Error, Tlc, compare, export_model};
use tempfile::{NamedTempFile, TempDir};

use crate::support::{Edited, bound};

on_both_engines!(a_module_that_cannot_be_checked_is_an_error);

#[test]
fn a_missing_jar_or_java_comes_with_the_way_to_get_it() {
    let folder = TempDir::new().unwrap();
    let absent = folder.path().join("absent");
    let error = Tlc::new(&absent, Path::new("java")).unwrap_err();
    assert!(matches!(error, Error::MissingJar(_)), "{error}");
    assert!(error.to_string().contains("set TLA2TOOLS_JAR"), "{error}");

    let error = Tlc::new(NamedTempFile::new().unwrap().path(), &absent).unwrap_err();
    assert!(matches!(error, Error::MissingJava(_)), "{error}");
    assert!(error.to_string().contains("install OpenJDK"), "{error}");
}

#[test]
#[ignore = "needs Java"]
fn a_file_that_is_not_the_jar_is_an_error() {
    let empty = NamedTempFile::new().unwrap();
    let tlc = Tlc::new(empty.path(), Path::new("java")).unwrap();
    let result = compare("hardened", &bound("hardened", "weights"), &tlc);
    assert!(matches!(result, Err(Error::MissingJar(_))), "{result:?}");
}

fn a_module_that_cannot_be_checked_is_an_error(engine: &dyn Engine) {
    let bound = bound("hardened", "weights");
    let files = export_model(&bound.model, None).unwrap();
    let (syntax, evaluation) = (("\nHeal ==", "\nHeal == )"), (r#".status # "late""#, ".absent"));
    for (old, new) in [syntax, evaluation] {
        let engine = Edited { engine, old, new };
        let compared = compare("hardened", &bound, &engine);
        assert!(matches!(compared, Err(Error::Engine { .. })), "{compared:?}");
        let checked = engine.check(&files);
        assert!(matches!(checked, Err(Error::Engine { .. })), "{checked:?}");
    }
}

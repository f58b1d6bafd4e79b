//! `MC.tla` and `MC.cfg`: a module with its constants filled in.

use std::{fs, io, path::Path};

use quorate_checker::{Claim, Kind};

use crate::{Error, Mirrored, Value};

/// File names with their contents.
pub type Files = Vec<(String, String)>;

/// What checks an export, in the folder that holds it.
pub const TLC_COMMAND: &str = "java -cp tla2tools.jar tlc2.TLC MC";

/// A self-contained model for TLC, without symmetry. It checks the named property, or else every
/// safety property, or if there is none, every liveness property.
pub fn export_model<M: Mirrored>(model: &M, property: Option<&str>) -> Result<Files, Error> {
    let mut claims = model.claims();
    let known = claims.iter().map(|claim| claim.name).collect();
    let has_safety = claims.iter().any(|claim| claim.kind() == Kind::Safety);
    let kind = if has_safety { Kind::Safety } else { Kind::Liveness };
    claims.retain(|claim| property.map_or(claim.kind() == kind, |one| one == claim.name));
    if let (Some(name), []) = (property, &claims[..]) {
        return Err(Error::UnknownProperty { name: name.into(), known });
    }
    files(model, "", "SPECIFICATION Spec", &claims.iter().map(directive).collect::<String>())
}

/// The module's `Init` and `Next`, with nothing to check.
pub(crate) fn unchecked<M: Mirrored>(model: &M) -> Result<Files, Error> {
    files(model, "", "INIT Init\nNEXT Next", "")
}

/// A model that starts in any of these states, and goes on by the action named `next`.
pub(crate) fn starting_in<M: Mirrored>(
    model: &M,
    variables: &[String],
    states: &[&Value],
    next: &str,
) -> Result<Files, Error> {
    let states: Vec<_> = states.iter().map(|state| format!("    {state}")).collect();
    let mut init = format!("MCStates == {{\n{}}}\n", states.join(",\n"));
    init += "MCInit == \\E given \\in MCStates :\n";
    init.extend(variables.iter().map(|name| format!("    /\\ {name} = given.{name}\n")));
    files(model, &init, &format!("INIT MCInit\nNEXT {next}"), "")
}

fn directive<M: Mirrored>(claim: &Claim<M>) -> String {
    let keyword = if claim.kind() == Kind::Safety { "INVARIANT" } else { "PROPERTY" };
    // TLC would report a plain pass.
    let caveat = |why| format!("\\* These settings leave the next one nothing to check: {why}.\n");
    format!("{}{keyword} {}\n", claim.excluded.map(caveat).unwrap_or_default(), claim.name)
}

fn files<M: Mirrored>(
    model: &M,
    extra: &str,
    behaviour: &str,
    checks: &str,
) -> Result<Files, Error> {
    let (mut definitions, mut constants) = (String::new(), String::new());
    for (name, value) in model.constants()? {
        // A cfg cannot spell a function, so those are defined in the module.
        if matches!(value, Value::Bool(_) | Value::Int(0..)) {
            constants += &format!("    {name} = {value}\n");
        } else {
            definitions += &format!("MC{name} == {value}\n");
            constants += &format!("    {name} <- MC{name}\n");
        }
    }
    let module = M::MODULE.name;
    let tla = format!(
        "---- MODULE MC ----\n\
         \\* Written by `quorate tla export`. To check it: {TLC_COMMAND}\n\
         EXTENDS {module}\n\n\
         {definitions}{extra}\
         ====\n"
    );
    let cfg = format!("{behaviour}\n\nCONSTANTS\n{constants}\n{checks}");
    Ok(vec![
        ("MC.tla".into(), tla),
        ("MC.cfg".into(), cfg),
        (format!("{module}.tla"), M::MODULE.text.into()),
    ])
}

/// Writes the files into a folder that exists.
pub fn write_files(files: &Files, folder: &Path) -> io::Result<()> {
    files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}

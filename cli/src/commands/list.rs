use miette::Result;
use quorate_core::Reach;
use quorate_harness::{About, Choice, PROTOCOLS, Protocol, SetupError};
use quorate_spec::Rule;
use serde_json::{Value, json};

use crate::{
    output::{Exit, Printer, plain},
    traces::settings_line,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The protocol to describe [default: list them all]
    protocol: Option<String>,
    /// Print the text of one numbered rule, such as SS-5
    #[arg(long, value_name = "ID", requires = "protocol")]
    rule: Option<String>,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let Some(name) = &arguments.protocol else {
        let abouts = || PROTOCOLS.iter().map(|protocol| protocol.about());
        abouts().for_each(|about| printer.line(format!("{:<20}{}", about.name, about.summary)));
        let protocols: Vec<_> =
            abouts().map(|one| json!({"name": one.name, "summary": one.summary})).collect();
        printer.document(json!({"protocols": protocols}));
        return Ok(Exit::Holds);
    };
    let protocol = quorate_harness::protocol(name).map_err(plain)?;
    let rules = &protocol.about().rules;
    match &arguments.rule {
        Some(id) => {
            let rule = rules.iter().find(|rule| rule.id.eq_ignore_ascii_case(id));
            let rule = rule.ok_or_else(|| {
                plain(SetupError::unknown("rule", id, rules.iter().map(|one| one.id)))
            })?;
            printer.line(format!("{} {}\n\n{}", rule.id, rule.title, rule.text));
            printer.document(rule_json(rule));
        }
        None => describe(protocol, printer)?,
    }
    Ok(Exit::Holds)
}

fn rule_json(rule: &Rule) -> Value {
    json!({"id": rule.id, "title": rule.title, "text": rule.text})
}

fn describe(protocol: &dyn Protocol, printer: Printer) -> Result<()> {
    let About {
        name, summary, settings, switches, rule_sets, properties, scenarios, rules, ..
    } = protocol.about();
    let row = |name: &str, text: &str| printer.line(format!("  {name:<27}{text}"));
    let on_in = |switch: &str| -> Vec<_> {
        rule_sets.iter().filter(|(_, switches)| switches[switch]).map(|(name, _)| *name).collect()
    };
    let rule_set_names: Vec<_> = rule_sets.iter().map(|(name, _)| *name).collect();
    printer.line(format!(
        "{name}: {summary}\n\nRule sets, the default first: {}",
        rule_set_names.join(", ")
    ));

    printer.line("\nSwitches (--switch NAME=on|off)");
    for (name, meaning) in switches {
        let reach = protocol.reach(name).map_or("", |reach| match reach {
            Reach::Local => " It is local.",
            Reach::Fork => " It needs a fork.",
        });
        row(name, &format!("{meaning}{reach} [{}]", on_in(name).join(", ")));
    }
    printer.line("\nSettings (--set KEY=VALUE)");
    for setting in settings {
        row(
            setting.name,
            &format!("{}{}", setting.meaning, if setting.core_only { " [core]" } else { "" }),
        );
    }
    printer.line("\nProperties (--property NAME)");
    for property in properties {
        let levels: Vec<_> = property.levels.iter().map(ToString::to_string).collect();
        row(property.name, &format!("{} [{}]", property.meaning, levels.join(", ")));
    }
    printer.line("\nDefault scenarios (--only NAME)");
    let mut defaults = Vec::new();
    for one in scenarios {
        let instance = Choice::default()
            .instance(protocol, one.stage, one.name, &one.settings)
            .map_err(plain)?;
        row(&format!("{} {}", one.stage, one.name), one.meaning);
        printer.line(format!("    {}", settings_line(protocol, &instance)));
        defaults.push(json!({"name": one.name, "level": one.stage, "meaning": one.meaning, "settings": instance.settings}));
    }
    printer.line("\nRules (--rule ID)");
    rules.iter().for_each(|rule| printer.line(format!("  {:<7}{}", rule.id, rule.title)));

    let switch = |&(name, meaning): &(&str, &str)| json!({"name": name, "meaning": meaning, "on_in": on_in(name), "reach": protocol.reach(name)});
    printer.document(json!({
        "name": name,
        "summary": summary,
        "rule_sets": rule_set_names,
        "switches": switches.iter().map(switch).collect::<Value>(),
        "settings": settings.iter().map(|one| json!({"name": one.name, "meaning": one.meaning, "core_only": one.core_only})).collect::<Value>(),
        "properties": properties,
        "scenarios": defaults,
        "rules": rules.iter().map(rule_json).collect::<Value>(),
    }));
    Ok(())
}

use quorate_core::json::{self, Error, Machine};
use serde_json::json;

fn draw(secret: &str, record: Option<&str>) -> Result<Option<String>, Error> {
    let node = json!({"session": "07".repeat(32), "role": "user", "timeout_ms": 5000});
    let config = json!({"protocol": "commit-reveal", "node": node});
    let mut machine = Machine::new(&config.to_string(), record)?;
    let step = machine.take(json!({"type": "begin", "draw": "1", "secret": secret}))?;
    // A real host syncs step.record to disk here, and only then sends.
    println!("{}", json!(step.outputs));
    Ok(step.record)
}

fn main() -> Result<(), Error> {
    let request = r#"{"protocol": "two-chain", "function": "quorum", "input": {"validators": 21}}"#;
    println!("{}", json::call(request)?);
    let record = draw(&"aa".repeat(32), None)?;
    draw(&"bb".repeat(32), record.as_deref())?;
    Ok(())
}

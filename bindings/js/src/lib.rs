//! The JSON facade as text. `package/index.js` turns that into JavaScript's values.

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn call(request: &str) -> Result<String, JsError> {
    Ok(quorate_adapter::call(request)?.to_string())
}

#[wasm_bindgen]
pub struct Machine(quorate_adapter::Machine);

#[wasm_bindgen]
impl Machine {
    #[wasm_bindgen(constructor)]
    pub fn new(config: &str, record: Option<String>) -> Result<Self, JsError> {
        Ok(Self(quorate_adapter::Machine::new(config, record.as_deref())?))
    }

    pub fn step(&mut self, input: &str) -> Result<String, JsError> {
        Ok(serde_json::to_string(&self.0.step(input)?)?)
    }
}

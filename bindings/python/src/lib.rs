//! The JSON facade as text. `quorate/__init__.py` turns that into Python's values.

use pyo3::{create_exception, exceptions::PyValueError, prelude::*};

create_exception!(quorate, Error, PyValueError, "A request that is not well formed.");

fn raised(cause: impl ToString) -> PyErr {
    Error::new_err(cause.to_string())
}

#[pymodule]
mod _native {
    use std::sync::Mutex;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::Error;
    use super::raised;

    #[pyfunction]
    fn call(python: Python<'_>, request: &str) -> PyResult<String> {
        python.detach(|| {
            quorate_adapter::call(request).map(|result| result.to_string()).map_err(raised)
        })
    }

    #[pyclass(frozen)]
    struct Machine(Mutex<quorate_adapter::Machine>);

    #[pymethods]
    impl Machine {
        #[new]
        fn new(config: &str, record: Option<&str>) -> PyResult<Self> {
            Ok(Self(Mutex::new(quorate_adapter::Machine::new(config, record).map_err(raised)?)))
        }

        fn step(&self, python: Python<'_>, input: &str) -> PyResult<String> {
            python.detach(|| {
                let lost = |_| raised("an internal error has ended this machine");
                let step = self.0.lock().map_err(lost)?.step(input).map_err(raised)?;
                serde_json::to_string(&step).map_err(raised)
            })
        }
    }
}

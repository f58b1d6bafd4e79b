//! The JSON facade as a C library. `cbindgen.toml` states who owns what.

use std::{
    ffi::{CStr, CString, c_char},
    panic::{AssertUnwindSafe, catch_unwind},
    ptr::null_mut,
};

use quorate_adapter::{Error, Machine};

/// One node of any protocol.
pub struct QuorateMachine(
    /// Empty after a panic, which may have left it half changed.
    Option<Machine>,
);

/// All that follows from one input.
#[repr(C)]
pub struct QuorateStep {
    /// The durable record, or NULL if it has not changed. Store it so that it would survive a
    /// crash before you act on any output. If that fails, free the machine.
    pub record: *mut c_char,
    /// A list of what the node does, in order.
    pub outputs: *mut c_char,
    /// How long it is until the next timer, or -1 if none is set.
    pub wake_in_ms: i64,
}

const NO_STEP: QuorateStep =
    QuorateStep { record: null_mut(), outputs: null_mut(), wake_in_ms: -1 };

/// Calls a pure function. `request` has `protocol`, `function` and `input`, and perhaps `rules`.
///
/// # Safety
///
/// Each pointer is NULL or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quorate_call(
    request: *const c_char,
    result: *mut *mut c_char,
) -> *mut c_char {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        deliver("result", result, null_mut(), || {
            Ok(owned(quorate_adapter::call(borrowed("request", request)?)?.to_string()))
        })
    }
}

/// Makes a machine. `config` has `protocol` and `node`, and perhaps `rules`. `record` is the last
/// one stored, or NULL at the first start.
///
/// # Safety
///
/// Each pointer is NULL or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quorate_machine_new(
    config: *const c_char,
    record: *const c_char,
    machine: *mut *mut QuorateMachine,
) -> *mut c_char {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        deliver("machine", machine, null_mut(), || {
            let record = (!record.is_null()).then(|| borrowed("record", record)).transpose()?;
            let machine = Machine::new(borrowed("config", config)?, record)?;
            Ok(Box::into_raw(Box::new(QuorateMachine(Some(machine)))))
        })
    }
}

/// Takes one input, and runs until the node is idle. Bad input leaves the machine as it was.
///
/// # Safety
///
/// Each pointer is NULL or valid, and no other thread is using the machine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quorate_machine_step(
    machine: *mut QuorateMachine,
    input: *const c_char,
    step: *mut QuorateStep,
) -> *mut c_char {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        deliver("step", step, NO_STEP, || {
            let input = borrowed("input", input)?;
            let machine = machine.as_mut().ok_or_else(|| is_null("machine"))?;
            let step = machine.with(|machine| machine.step(input))?;
            Ok(QuorateStep {
                record: step.record.map_or(null_mut(), owned),
                outputs: owned(serde_json::Value::from(step.outputs).to_string()),
                wake_in_ms: step.wake_in_ms.map_or(-1, i64::from),
            })
        })
    }
}

/// Frees a machine.
///
/// # Safety
///
/// It is NULL, or came from `quorate_machine_new` and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quorate_machine_free(machine: *mut QuorateMachine) {
    if !machine.is_null() {
        // SAFETY: it came from `Box::into_raw`.
        drop(unsafe { Box::from_raw(machine) });
    }
}

/// Frees a step's strings, and empties it. To keep one, copy its pointer and set the field to NULL.
///
/// # Safety
///
/// It is NULL, or was filled by `quorate_machine_step`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quorate_step_free(step: *mut QuorateStep) {
    // SAFETY: the caller vouches for the step, whose strings are this library's.
    unsafe {
        if let Some(step) = step.as_mut() {
            quorate_string_free(step.record);
            quorate_string_free(step.outputs);
            *step = NO_STEP;
        }
    }
}

/// Frees a result, a record or a message.
///
/// # Safety
///
/// It is NULL, or came from this library, is as long as it was, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quorate_string_free(string: *mut c_char) {
    if !string.is_null() {
        // SAFETY: it came from `CString::into_raw`.
        drop(unsafe { CString::from_raw(string) });
    }
}

impl QuorateMachine {
    fn with<T>(&mut self, work: impl FnOnce(&mut Machine) -> Result<T, Error>) -> Result<T, Error> {
        let lost = || Error("an internal error has ended this machine".into());
        let mut machine = self.0.take().ok_or_else(lost)?;
        let result = work(&mut machine);
        self.0 = Some(machine);
        result
    }
}

/// Does the work, unless there is nowhere to put its result. Returns NULL or a message.
///
/// # Safety
///
/// `to` is NULL or can be written.
unsafe fn deliver<T>(
    name: &str,
    to: *mut T,
    empty: T,
    work: impl FnOnce() -> Result<T, Error>,
) -> *mut c_char {
    if to.is_null() {
        return owned(is_null(name).0);
    }
    let (result, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(result)) => (result, null_mut()),
        Ok(Err(error)) => (empty, owned(error.0)),
        Err(_) => (empty, owned("internal error: Quorate has panicked".into())),
    };
    // SAFETY: it is not NULL.
    unsafe { to.write(result) };
    message
}

/// # Safety
///
/// `text` is NULL, or a C string that outlives the result.
unsafe fn borrowed<'a>(name: &str, text: *const c_char) -> Result<&'a str, Error> {
    if text.is_null() {
        return Err(is_null(name));
    }
    // SAFETY: it is not NULL.
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|_| Error(format!("`{name}` is not UTF-8")))
}

fn owned(text: String) -> *mut c_char {
    // A message may quote a name with a zero byte in it.
    CString::new(text.replace('\0', "\\0")).unwrap_or_default().into_raw()
}

fn is_null(name: &str) -> Error {
    Error(format!("`{name}` is NULL"))
}

#[test]
fn a_panic_becomes_a_message_and_ends_the_machine() {
    let node = serde_json::json!({"session": "07".repeat(32), "role": "user", "timeout_ms": 1});
    let config = serde_json::json!({"protocol": "commit-reveal", "node": node}).to_string();
    let (mut machine, mut result) = (QuorateMachine(Machine::new(&config, None).ok()), 1);
    assert_eq!(machine.with(|_| Ok(())), Ok(()));
    // SAFETY: `result` can be written, and the message is this library's.
    let message = unsafe {
        CString::from_raw(deliver("result", &mut result, 0, || machine.with(|_| panic!("a bug"))))
    };
    assert_eq!((message.to_str(), result), (Ok("internal error: Quorate has panicked"), 0));
    assert!(machine.with(|_| Ok(())).is_err());
}

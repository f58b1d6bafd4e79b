/// Why nothing was exported or compared. A difference between the two sides is not an error: it
/// is in the [`Mirror`](crate::Mirror).
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No module has that name.
    #[error("no TLA+ module for the protocol `{name}`; there is one for: {}", known.join(", "))]
    UnknownProtocol {
        /// What was asked for.
        name: String,
        /// What there is.
        known: Vec<&'static str>,
    },
    /// The abstract model has no such property, though the `core` level may.
    #[error("`{name}` is not a property of the abstract model, which has: {}", known.join(", "))]
    UnknownProperty {
        /// What was asked for.
        name: String,
        /// What there is.
        known: Vec<&'static str>,
    },
    /// The switches or settings make no model, or none that TLC can check.
    #[error("{0}")]
    Settings(String),
    /// TLC's jar is not where it should be.
    #[error(
        "{0}. Download the official tla2tools.jar from the TLA+ project's releases \
         (tlaplus/tlaplus on GitHub), and set TLA2TOOLS_JAR to its path"
    )]
    MissingJar(String),
    /// Java does not run.
    #[error(
        "cannot run `java`: {0}. TLC needs Java 11 or later on the PATH: install OpenJDK with \
         your system's package manager"
    )]
    MissingJava(String),
    /// The engine ran, but gave no usable answer.
    #[error("{engine} failed: {message}")]
    Engine {
        /// Its name.
        engine: &'static str,
        /// What went wrong, with what it printed.
        message: String,
    },
    /// The engine's working files could not be written or read.
    #[error("cannot use a temporary folder: {0}")]
    Io(#[from] std::io::Error),
}

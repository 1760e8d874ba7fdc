//! The whole `idbench` command, with generators of your own in it.

use std::process::ExitCode;

use crate::generator::{CustomGenerator, Scheme};

/// The `idbench` command line as a library, so that your own binary can measure your own generators.
///
/// Each generator joins the default schemes, and every command and scenario accepts its name.
/// `examples/own_generator.rs` is a whole program.
#[derive(Debug, Default)]
#[must_use]
pub struct Suite {
    schemes: Vec<Scheme>,
}

impl Suite {
    /// A suite with the built-in schemes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a generator as a scheme.
    pub fn with<G: CustomGenerator>(mut self) -> Self {
        self.schemes.push(Scheme::custom::<G>());
        self
    }

    /// Runs the command that the process was started with. Call it once, from `main`.
    #[must_use]
    pub fn main(self) -> ExitCode {
        match self.schemes.into_iter().try_for_each(Scheme::register) {
            Ok(()) => crate::cli::main(),
            Err(error) => crate::cli::exit_status(Err(error.into())),
        }
    }
}

//! How the binary and the benches enter the crate. Not part of the public interface.

use std::env;
use std::process::ExitCode;

pub use super::main;
use super::{exit_status, print_text, run};
use crate::support::files::ScratchDir;

/// The median of `samples`, then the ends of its confidence interval.
#[must_use]
pub fn median_with_interval(samples: &[f64]) -> Option<[f64; 3]> {
    let interval = crate::support::stats::median_interval(samples)?;
    Some([crate::support::stats::median(samples)?, interval.low, interval.high])
}

/// Criterion's and libtest's flags whose value may follow as a word of its own.
const FLAGS_WITH_VALUES: &[&str] = &[
    "-b",
    "-c",
    "-s",
    "-Z",
    "--baseline",
    "--baseline-lenient",
    "--color",
    "--colour",
    "--confidence-level",
    "--format",
    "--load-baseline",
    "--logfile",
    "--measurement-time",
    "--noise-threshold",
    "--nresamples",
    "--output-format",
    "--plotting-backend",
    "--profile-time",
    "--sample-size",
    "--save-baseline",
    "--significance-level",
    "--skip",
    "--test-threads",
    "--warm-up-time",
];

#[derive(Debug, PartialEq)]
enum Request {
    Nothing,
    List,
    /// `cargo test --benches` wants to know that it works, not how fast it is.
    Smoke,
    Measure {
        quick: bool,
    },
}

impl Request {
    fn for_bench(name: &str, args: &[String]) -> Self {
        let has = |flag: &str| args.iter().any(|arg| arg == flag);
        let mut filters = Vec::new();
        let mut words = args.iter();
        while let Some(word) = words.next() {
            if FLAGS_WITH_VALUES.contains(&word.as_str()) {
                words.next();
            } else if !word.starts_with('-') {
                filters.push(word.as_str());
            }
        }
        let matches = |filter: &&str| if has("--exact") { name == *filter } else { name.contains(filter) };
        if !(filters.is_empty() || filters.iter().any(matches)) || has("--ignored") || has("--help") || has("-h") {
            Self::Nothing
        } else if has("--list") {
            Self::List
        } else if has("--test") || !has("--bench") {
            Self::Smoke
        } else {
            Self::Measure { quick: has("--quick") }
        }
    }
}

/// The `report` bench target. Cargo gives every bench target the same flags, so it has to live with criterion's.
#[must_use]
pub fn bench_report() -> ExitCode {
    let args: Vec<String> = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    let run = |quick, out| {
        let scenario = env::var_os("IDBENCH_SCENARIO").filter(|name| !name.is_empty());
        run::run(&run::Args::for_bench(scenario.unwrap_or_else(|| "default".into()).into(), quick, out)?)
    };
    exit_status(match Request::for_bench("report", &args) {
        Request::Nothing => Ok(ExitCode::SUCCESS),
        Request::List => print_text("report: benchmark\n"),
        Request::Smoke => ScratchDir::new().and_then(|scratch| run(true, scratch.path().to_owned())),
        Request::Measure { quick } => run(quick, run::DEFAULT_OUT.into()),
    })
}

#[cfg(test)]
mod tests {
    use super::Request;

    #[test]
    fn follows_cargo_and_tolerates_criterion() {
        for (args, request) in [
            ("--bench", Request::Measure { quick: false }),
            ("--save-baseline main --noplot --bench", Request::Measure { quick: false }),
            ("report --quick --bench", Request::Measure { quick: true }),
            ("", Request::Smoke),
            ("--test --bench", Request::Smoke),
            ("--list --format terse", Request::List),
            ("--list --format terse --ignored", Request::Nothing),
            ("uuid --bench", Request::Nothing),
        ] {
            let words: Vec<String> = args.split_whitespace().map(String::from).collect();
            assert_eq!(Request::for_bench("report", &words), request, "{args}");
        }
    }
}

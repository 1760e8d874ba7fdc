//! What is true of a scheme in any engine: the needs that it meets, its odds, and what it takes and gives away.

use super::brief::Brief;
use super::layouts::{self, YEAR_MS, day};
use crate::experiment::scenario::decision::Need;
use crate::generator::Scheme;
use crate::id::KeyWidth;
use crate::results::advice::Reveals;
use crate::support::units::{format_count, format_duration};
use crate::support::wording::Unit;

const JS_SAFE_BITS: u32 = 53;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nature {
    /// Assigned by the database.
    Counter,
    Random,
    /// A millisecond, and this many bits that tell two writers' keys apart within it.
    Timed(i32),
    Snowflake,
    /// A user's scheme.
    Unknown,
}

impl Nature {
    pub(super) fn of(scheme: Scheme) -> Self {
        match scheme.name() {
            _ if scheme.uses_layout() => Self::Snowflake,
            "auto-increment" | "sequential-128" => Self::Counter,
            "uuid-v4" => Self::Random,
            // The counter starts in the lower half of its range, which costs a bit.
            "uuid-v7" => Self::Timed(73),
            "uuid-v7-random" => Self::Timed(74),
            "uuid-v7-subms" => Self::Timed(66),
            "ulid" => Self::Timed(80),
            _ => Self::Unknown,
        }
    }

    /// A rank, from the least, and the same in words.
    pub(super) fn to_operate(self) -> (u8, &'static str) {
        match self {
            Self::Counter => (0, "nothing, as the database assigns it"),
            Self::Random | Self::Timed(_) => (1, "a library in each writer"),
            Self::Snowflake => (2, "machine numbers, clocks and a rollback policy"),
            Self::Unknown => (3, "not known"),
        }
    }

    pub(super) fn lifetime(self, brief: &Brief) -> String {
        match self {
            Self::Counter => {
                let years = i64::MAX as f64 / brief.peak_rate() as f64 / (YEAR_MS / 1e3);
                format!("at least {} years at the peak rate", Unit::Number.short(years))
            }
            Self::Random => "no limit".to_owned(),
            Self::Timed(_) => "until the year 10889".to_owned(),
            Self::Snowflake => {
                let (signed, ends) = (brief.layout.signed_until_unix_ms(), brief.layout.ends_unix_ms());
                let negative =
                    if signed < ends { format!("; can be negative from {}", day(signed)) } else { String::new() };
                format!("until {}{negative}", day(ends))
            }
            Self::Unknown => "not known".to_owned(),
        }
    }

    /// The chance that any two of the table's keys are equal, by the birthday bound.
    pub(super) fn collisions(self, brief: &Brief) -> String {
        let rows = brief.decision.rows as f64;
        let odds = |pairs: f64, bits: i32| format!("under 1 in 10^{}", (2_f64.powi(bits) / pairs).log10().floor());
        match self {
            Self::Counter => "none, while one counter serves every writer".to_owned(),
            Self::Random => odds(rows * rows / 2.0, 122),
            Self::Timed(bits) => odds(rows * (brief.peak_rate() as f64 / 1e3).min(rows) / 2.0, bits),
            Self::Snowflake => "none, while machine numbers are unique and no tick is used twice".to_owned(),
            Self::Unknown => "not known".to_owned(),
        }
    }
}

/// Why `scheme` does not meet `need`, to follow its name.
pub(super) fn falls_short(scheme: Scheme, need: Need, brief: &Brief) -> Option<String> {
    use Nature::{Counter, Random, Snowflake, Timed, Unknown};
    let (layout, narrow) = (&brief.layout, scheme.width() == KeyWidth::Bits64);
    let words = match (need, Nature::of(scheme)) {
        (Need::Bits64, _) if !narrow => "is 128 bits wide",
        (Need::Bits64, Snowflake)
            if layout.signed_until_unix_ms() < brief.until_unix_ms().min(layout.ends_unix_ms()) =>
        {
            return Some(format!("can be negative as a BIGINT from {}", day(layout.signed_until_unix_ms())));
        }
        (Need::Bits64, _) => return None,
        (Need::JsSafe, _) if !narrow => return None,
        (_, Unknown) => "is not known to meet it",
        (Need::NoRoundTrip, Counter) => "is assigned by the database",
        (Need::NoCoordination, Counter) => "needs one central counter",
        (Need::NoCoordination, Snowflake) => "needs a machine number for each writer",
        (Need::TimeOrdered, Random) => "is random",
        (Need::TimeOrdered, Snowflake) if layouts::disorder(layout, &brief.fleet).is_none() => {
            "does not have time in its top bits, in this layout"
        }
        (Need::HideTime, Snowflake | Timed(_)) => "holds its creation time",
        (Need::Unguessable, Counter) => "counts up by one",
        (Need::Unguessable, Snowflake) => "has no random bits",
        (Need::Unguessable, Timed(_)) => "starts with a time that can be guessed",
        (Need::JsSafe, Snowflake) if layout.bits() > JS_SAFE_BITS => {
            return Some(format!("has {} bits in this layout, and a JavaScript number holds 53", layout.bits()));
        }
        _ => return None,
    };
    Some(words.to_owned())
}

pub(super) fn reveals(scheme: Scheme, brief: &Brief) -> Reveals {
    let tick = format_duration(brief.layout.tick());
    let (to_tick, in_tick) = (format!("yes, to {tick}"), format!("an estimate, from the count within each {tick}"));
    let [creation_time, machine, business_volume] = match (Nature::of(scheme), scheme.name()) {
        (Nature::Counter, _) => ["only the order", "no", "yes: the row count, and growth from any two IDs"],
        (Nature::Random, _) => ["no", "no", "no"],
        (_, "uuid-v7-random") => ["yes, to 1ms", "no", "no"],
        (_, "uuid-v7-subms") => ["yes, to 244ns", "no", "no"],
        (Nature::Timed(_), _) => ["yes, to 1ms", "no", "only from two IDs of one writer within 1ms"],
        (Nature::Snowflake, _) if brief.layout.machine_bits() == 0 => [&*to_tick, "no", &in_tick],
        (Nature::Snowflake, _) => [&*to_tick, "yes, and so the fleet's size", &in_tick],
        (Nature::Unknown, _) => ["not known"; 3],
    }
    .map(str::to_owned);
    Reveals { creation_time, machine, business_volume }
}

/// What to settle before adopting `scheme`.
pub(super) fn cautions(scheme: Scheme, brief: &Brief) -> Vec<String> {
    let mut cautions: Vec<String> = match Nature::of(scheme) {
        Nature::Counter => vec![
            "A writer learns a key only from the database, and two databases' keys clash when they are merged.".into(),
            "Rolled-back inserts leave gaps, and rows can commit out of key order, so polling for keys above the \
             last one seen can miss rows."
                .into(),
        ],
        Nature::Random => {
            vec!["Keys say nothing of age, so listing the newest rows needs an index on a time column.".into()]
        }
        Nature::Timed(_) => vec![
            "Keys from different writers sort only as well as their clocks agree, so they cannot order events \
             across machines."
                .into(),
        ],
        Nature::Snowflake => snowflake_cautions(brief),
        Nature::Unknown => {
            vec!["Only its width and its pages are known, so check its other properties yourself.".into()]
        }
    };
    if scheme.width() == KeyWidth::Bits128 {
        cautions.push("The costs are for 16 bytes in a uuid or binary column. As text, the key is far wider.".into());
    }
    cautions
}

fn snowflake_cautions(brief: &Brief) -> Vec<String> {
    let layout = &brief.layout;
    let order = match layouts::disorder(layout, &brief.fleet) {
        _ if brief.fleet.writers == 1 => "that starts to matter with a second writer".to_owned(),
        Some(span) => {
            format!("an ID can sort before one made up to {} earlier (calculated)", layouts::span(Some(span)))
        }
        None => "this layout does not sort by time at all".to_owned(),
    };
    let mut cautions = vec![
        "Rollback policy: when a clock steps back, wait for it to catch up (--on-rollback wait, up to a second) and \
         fail beyond that, or fail at once (--on-rollback refuse). Never issue from a tick that was already used. \
         Keep the last tick across restarts (--state FILE), since a clock can also step back while a writer is down."
            .to_owned(),
        format!(
            "Machine numbers: {} writers share out {}. Assign or lease them (--machine, --lease); never pick them at \
             random or from a hash of the host. A number may be reused only once its last holder has stopped, and the \
             new holder's clock has passed the last tick that the old one could have used.",
            format_count(brief.fleet.writers),
            format_count(layout.machines())
        ),
        format!("Snowflake IDs cannot order events across machines: {order}."),
        format!(
            "A writer can make {} IDs a second (calculated) and then waits for the next tick. At the peak, each needs \
             {} if the load is even.",
            format_count(layout.ids_per_second() as u64),
            format_count(brief.peak_rate().div_ceil(brief.fleet.writers))
        ),
    ];
    if layout.bits() > JS_SAFE_BITS {
        cautions.push("JavaScript rounds numbers of more than 53 bits, so send these IDs as strings.".to_owned());
    }
    cautions
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::scenario::Scenario;

    #[test]
    fn every_built_in_scheme_is_known() {
        assert!(Scheme::ALL.iter().all(|&scheme| Nature::of(scheme) != Nature::Unknown));
    }

    #[test]
    fn each_need_is_met_by_the_documented_schemes() {
        let brief = Brief::new(&Scenario::default()).unwrap();
        let meeting = |need| {
            let schemes = Scheme::ALL[..4].iter().filter(|&&scheme| falls_short(scheme, need, &brief).is_none());
            schemes.map(|scheme| scheme.name()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(meeting(Need::Bits64), "auto-increment snowflake");
        assert_eq!(meeting(Need::NoRoundTrip), "snowflake uuid-v7 uuid-v4");
        assert_eq!(meeting(Need::NoCoordination), "uuid-v7 uuid-v4");
        assert_eq!(meeting(Need::TimeOrdered), "auto-increment snowflake uuid-v7");
        assert_eq!(meeting(Need::HideTime), "auto-increment uuid-v4");
        assert_eq!(meeting(Need::Unguessable), "uuid-v4");
        assert_eq!(meeting(Need::JsSafe), "auto-increment uuid-v7 uuid-v4");
    }

    #[test]
    fn random_keys_follow_the_birthday_bound() {
        let mut brief = Brief::new(&Scenario::default()).unwrap();
        // 103 trillion UUIDs are known to give one chance in a billion.
        brief.decision.rows = 103_000_000_000_000;
        assert_eq!(Nature::Random.collisions(&brief), "under 1 in 10^9");
    }
}

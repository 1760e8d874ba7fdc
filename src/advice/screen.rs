//! What rules a scheme out before any cost is counted.

use super::layouts::day;
use super::{AdviceRequest, properties};
use crate::generator::Scheme;
use crate::support::units::format_count;

/// Limits of a layout, which hold whatever is required.
const LIMITS: [&str; 4] = ["machines", "peak-rate", "lifetime", "usable-layout"];

/// A requirement or limit that a scheme fails.
#[derive(Clone, Debug)]
pub(super) struct Unmet {
    pub name: &'static str,
    /// To follow the scheme's name.
    pub why: String,
}

pub(super) fn unmet(scheme: Scheme, request: &AdviceRequest) -> Vec<Unmet> {
    let needs = request.needs.iter().map(|&need| (need.name(), properties::falls_short(scheme, need, request)));
    let limits = LIMITS.into_iter().zip(limits(request)).filter(|_| scheme.uses_layout());
    needs.chain(limits).filter_map(|(name, why)| Some(Unmet { name, why: why? })).collect()
}

/// In the order of [`LIMITS`].
fn limits(request: &AdviceRequest) -> [Option<String>; 4] {
    let (layout, fleet) = (request.layout(), &request.trial.fleet);
    let (ceiling, ends) = (fleet.ceiling(layout), layout.ends_unix_ms());
    let early = layout.epoch_unix_ms() > request.today_unix_ms;
    [
        (layout.machines() < fleet.writers).then(|| {
            let [machines, writers] = [layout.machines(), fleet.writers].map(format_count);
            format!("has {machines} machine numbers for {writers} writers")
        }),
        (ceiling < request.peak_rate() as f64).then(|| {
            let [ceiling, peak] = [ceiling as u64, request.peak_rate()].map(format_count);
            format!("lets these writers make {ceiling} IDs a second (calculated), below the peak rate of {peak}")
        }),
        (ends < request.until_unix_ms()).then(|| {
            let [ends, until] = [ends, request.until_unix_ms()].map(day);
            format!("runs out on {ends} (calculated), and the table takes rows until {until}")
        }),
        (layout.decode_only().map(|reason| format!("cannot be generated in this layout: {reason}")))
            .or_else(|| early.then(|| format!("can make no ID before its epoch, {}", day(layout.epoch_unix_ms())))),
    ]
}

/// The smallest set of names of which every scheme fails at least one. Of equal sets, it prefers requirements to limits.
pub(super) fn conflict(request: &AdviceRequest) -> Vec<&'static str> {
    let failed: Vec<Vec<Unmet>> = request.schemes.iter().map(|&scheme| unmet(scheme, request)).collect();
    let names: Vec<&str> = request.needs.iter().map(|need| need.name()).chain(LIMITS).collect();
    let sets = (0..1_u32 << names.len()).map(|mask| {
        let members = names.iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1);
        members.map(|(_, &name)| name).collect::<Vec<_>>()
    });
    let rules_all_out = |set: &Vec<&str>| failed.iter().all(|unmet| unmet.iter().any(|it| set.contains(&it.name)));
    sets.filter(rules_all_out).min_by_key(Vec::len).unwrap_or_default()
}

pub(super) fn breaks_a_limit(scheme: Scheme, request: &AdviceRequest) -> bool {
    unmet(scheme, request).iter().any(|unmet| LIMITS.contains(&unmet.name))
}

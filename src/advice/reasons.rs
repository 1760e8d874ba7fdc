//! The outcome in sentences.

use super::rank::{self, Loss, Outcome};
use super::screen::{self, Unmet};
use super::{AdviceRequest, costs, properties, trivial};
use crate::id::Key;
use crate::model::Prediction;
use crate::support::wording::{list, relative};
use crate::trial::{DesignName, Metric, Source};

pub(super) fn ruled_out(design: DesignName, request: &AdviceRequest) -> String {
    let unmet = screen::unmet(design, request);
    let parts: Vec<String> = unmet.iter().map(|Unmet { name, why }| format!("{name} (it {why})")).collect();
    format!("Fails {}.", list(parts))
}

/// How `costs` compare with `base`, as in "87% fewer cache misses and about as many bytes on disk".
pub(super) fn differences(
    costs: &Prediction,
    base: &Prediction,
    metrics: &[Metric],
    request: &AdviceRequest,
) -> String {
    let part = |&metric: &Metric| {
        let (own, other) = (costs.value(metric)?, base.value(metric)?);
        let noun = match metric {
            Metric::FinalReadsPerRow => "cache misses",
            Metric::FinalDiskReadsPerRow => "disk reads",
            Metric::FinalPagesTouched => "pages touched",
            Metric::FinalBytesPerRow => "bytes written",
            Metric::TotalBytes => "bytes on disk",
            _ => "leaf pages",
        };
        let negligible = rank::negligible(metric, request);
        Some(match own - other {
            gap if gap.abs() <= negligible.max(other / 100.0) => format!("about as many {noun}"),
            // A ratio to almost nothing says little.
            gap if gap > 0.0 && other <= negligible => format!("far more {noun}"),
            _ => format!("{} {noun}", relative(own, other, ["more", "fewer", "as many"])),
        })
    };
    list(metrics.iter().filter_map(part))
}

/// The headline and its grounds, where every design is ruled out.
pub(super) fn no_scheme(conflict: &[&str], request: &AdviceRequest) -> (String, String) {
    let together = if conflict.len() > 1 { " together" } else { "" };
    let headline = format!("No scheme of those considered meets {}{together}.", list(conflict));
    let grounds = request.options().into_iter().filter_map(|design| {
        let unmet = screen::unmet(design, request).into_iter().find(|unmet| conflict.contains(&unmet.name))?;
        Some(format!("{} {} ({}).", design.title(), unmet.why, unmet.name))
    });
    (headline, grounds.collect::<Vec<_>>().join(" "))
}

impl Outcome<'_> {
    pub(super) fn headline(&self) -> String {
        let DesignName { key, public } = self.winner;
        let is_bigint = key.scheme.facts().key_bytes == Key::INTEGER_BYTES && key.encoding.is_none();
        let answer = match public {
            _ if !(is_bigint && key.scheme.assigned_by_database()) => format!("Use {}", self.winner.title()),
            Some(public) => format!("Use a plain bigint ({key}) with a public {} column", public.title()),
            None => format!("Use a plain bigint ({key})"),
        };
        match self.tied().as_slice() {
            [] => format!("{answer}."),
            tied if self.any_will_do => {
                let all = [&[self.winner], tied].concat();
                format!("{answer}; at this size any of these will do: {}.", titles(&all))
            }
            tied => format!("{answer}; on cost it is too close to call against {}.", titles(tied)),
        }
    }

    /// Why the winner won, and what leaves that in doubt.
    pub(super) fn grounds(&self, ranked: &[Metric]) -> String {
        let sentences = if self.any_will_do {
            let thresholds = trivial::thresholds(self.candidates);
            vec![format!("They differ by under {thresholds}, so cost does not choose."), self.because()]
        } else {
            [vec![self.because()], self.doubts(ranked)].concat()
        };
        sentences.into_iter().chain(self.uncompared()).collect::<Vec<_>>().join(" ")
    }

    fn because(&self) -> String {
        if self.losses.is_empty() {
            return "Of the schemes considered, only it meets the requirements and limits.".to_owned();
        }
        let (winner, mut sentences) = (self.winner.title(), Vec::new());
        for metric in rank::criteria(self.candidates, self.request) {
            let title = costs::title(metric, self.request);
            let dearer = self.losses.iter().filter(|(_, loss)| matches!(loss, Loss::Dearer(on, _) if *on == metric));
            let dearer: Vec<DesignName> = dearer.map(|&(design, _)| design).collect();
            if !dearer.is_empty() {
                let verb = if dearer.len() == 1 { "loses" } else { "lose" };
                sentences.push(format!("{} {verb} on {}.", titles(&dearer), title.to_lowercase()));
            }
        }
        for (loss, grounds) in [
            (Loss::MoreToOperate, "it has less to operate"),
            (Loss::SecondColumn, "it adds no column"),
            (Loss::Unordered, "an ordered key stays cheap if the table outgrows the cache"),
            (Loss::Larger, "its estimated size is no larger"),
        ] {
            let tied: Vec<DesignName> = self.losses.iter().filter(|lost| lost.1 == loss).map(|lost| lost.0).collect();
            if !tied.is_empty() {
                sentences.push(format!("{winner} takes the tie with {} because {grounds}.", titles(&tied)));
            }
        }
        sentences.join(" ")
    }

    /// A tie can hide a real saving where the bounds are wide, so the record says when the estimates show one.
    fn doubts(&self, ranked: &[Metric]) -> Vec<String> {
        let request = self.request;
        let doubt = |design: DesignName| {
            let (own, winners) = (self.costs(design)?, self.costs(self.winner)?);
            let savings =
                ranked.iter().filter(|&&metric| rank::is_lower(own, winners, metric, request)).map(|&metric| {
                    let [own, winners] = [design, self.winner].map(|design| self.figure(design, metric));
                    format!("{}: {own} against {winners}", costs::title(metric, request).to_lowercase())
                });
            let savings = savings.collect::<Vec<_>>().join("; and on ");
            (!savings.is_empty())
                .then(|| format!("By the estimates alone, {} does better on {savings}.", design.title()))
        };
        let mut doubts: Vec<String> = self.tied().into_iter().filter_map(doubt).collect();
        if !doubts.is_empty() {
            let measure = if request.trial.schema.is_declared { "--verify" } else { "--results" };
            let remedy = format_args!("{measure} or a larger --sample may settle it");
            doubts.push(format!("The bounds and the model's error leave that unproven; {remedy}."));
        }
        doubts
    }

    fn uncompared(&self) -> Option<String> {
        let reason = self.candidates.iter().find_map(|it| it.costs.figure(Metric::FinalBytesPerRow).value().err())?;
        (self.candidates.len() > 1 && self.request.engine.facts().has_checkpoints)
            .then(|| format!("Bytes written are not compared, since {reason}; check --rate, or give --checkpoint."))
    }

    pub(super) fn reason(&self, design: DesignName) -> String {
        let close = if self.any_will_do { "As good as" } else { "Too close to call against" };
        let tie = format!("{close} {} on cost", self.winner.title());
        match self.losses.iter().find(|(loser, _)| *loser == design).map(|&(_, loss)| loss) {
            None => self.because(),
            Some(Loss::Dearer(metric, other)) => format!(
                "{}: {}, against {} for {}.",
                costs::title(metric, self.request),
                self.figure(design, metric),
                self.figure(other, metric),
                other.title()
            ),
            Some(Loss::MoreToOperate) => format!("{tie}, and more to operate: {}.", properties::to_operate(design)),
            Some(Loss::SecondColumn) => format!("{tie}, and it adds a column."),
            Some(Loss::Unordered) => format!("{tie}, but random keys turn dear if the table outgrows the cache."),
            Some(Loss::Larger) => format!("{tie}, with as much to operate, and its estimated size is no smaller."),
        }
    }

    fn costs(&self, design: DesignName) -> Option<&Prediction> {
        self.candidates.iter().find(|candidate| candidate.design == design).map(|candidate| &candidate.costs)
    }

    fn cost(&self, design: DesignName, metric: Metric) -> Option<(f64, Source)> {
        let figure = self.costs(design)?.figure(metric);
        Some((figure.known()?.value, figure.source))
    }

    fn figure(&self, design: DesignName, metric: Metric) -> String {
        let text = |(value, source)| format!("{} ({source})", metric.format().short(value));
        self.cost(design, metric).map(text).unwrap_or_default()
    }
}

fn titles(designs: &[DesignName]) -> String {
    list(designs.iter().map(|design| design.title()))
}

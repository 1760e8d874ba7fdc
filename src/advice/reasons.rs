//! The outcome in sentences.

use super::rank::{self, Loss, Outcome};
use super::screen::{self, Unmet};
use super::{AdviceRequest, costs, properties};
use crate::generator::Scheme;
use crate::id::Key;
use crate::support::wording::list;
use crate::trial::{Metric, Source};

pub(super) fn ruled_out(unmet: &[Unmet]) -> String {
    let parts: Vec<String> = unmet.iter().map(|Unmet { name, why }| format!("{name} (it {why})")).collect();
    format!("Fails {}.", list(parts))
}

/// The headline and its grounds, where every scheme is ruled out.
pub(super) fn no_scheme(conflict: &[&str], request: &AdviceRequest) -> (String, String) {
    let together = if conflict.len() > 1 { " together" } else { "" };
    let headline = format!("No scheme of those considered meets {}{together}.", list(conflict));
    let grounds = request.schemes.iter().filter_map(|&scheme| {
        let unmet = screen::unmet(scheme, request).into_iter().find(|unmet| conflict.contains(&unmet.name))?;
        Some(format!("{} {} ({}).", scheme.title(), unmet.why, unmet.name))
    });
    (headline, grounds.collect::<Vec<_>>().join(" "))
}

impl Outcome<'_> {
    pub(super) fn headline(&self) -> String {
        let answer = if self.winner.assigned_by_database() && self.winner.facts().key_bytes == Key::INTEGER_BYTES {
            format!("Use a plain bigint ({})", self.winner)
        } else {
            format!("Use {}", self.winner.title())
        };
        match self.tied().as_slice() {
            [] => format!("{answer}."),
            tied => format!("{answer}; on cost it is too close to call against {}.", titles(tied)),
        }
    }

    /// Why the winner won, and what leaves that in doubt.
    pub(super) fn grounds(&self, ranked: &[Metric], request: &AdviceRequest) -> String {
        [vec![self.because()], self.doubts(ranked, request)].concat().join(" ")
    }

    fn because(&self) -> String {
        if self.losses.is_empty() {
            return "Of the schemes considered, only it meets the requirements and limits.".to_owned();
        }
        let (winner, mut sentences) = (self.winner.title(), Vec::new());
        for (metric, title) in costs::SHOWN {
            let dearer = self.losses.iter().filter(|(_, loss)| matches!(loss, Loss::Dearer(on, _) if *on == metric));
            let dearer: Vec<Scheme> = dearer.map(|&(scheme, _)| scheme).collect();
            if !dearer.is_empty() {
                let verb = if dearer.len() == 1 { "loses" } else { "lose" };
                sentences.push(format!("{} {verb} on {}.", titles(&dearer), title.to_lowercase()));
            }
        }
        for (loss, grounds) in [
            (Loss::MoreToOperate, "it has less to operate"),
            (Loss::Unordered, "an ordered key stays cheap if the table outgrows the cache"),
            (Loss::Larger, "its estimated size is no larger"),
        ] {
            let tied: Vec<Scheme> = self.losses.iter().filter(|lost| lost.1 == loss).map(|lost| lost.0).collect();
            if !tied.is_empty() {
                sentences.push(format!("{winner} takes the tie with {} because {grounds}.", titles(&tied)));
            }
        }
        sentences.join(" ")
    }

    /// A tie can hide a real saving where the bounds are wide, so the record says when the estimates show one.
    fn doubts(&self, ranked: &[Metric], request: &AdviceRequest) -> Vec<String> {
        let doubt = |(scheme, metric): (Scheme, Metric)| {
            let (own, other) = (self.cost(self.winner, metric)?.0, self.cost(scheme, metric)?.0);
            let margin = request.margin.max(1) as f64 / 100.0;
            (own > other * (1.0 + margin) + rank::negligible(metric, request)).then(|| {
                format!(
                    "By the estimates alone, {} does better on {}: {} against {}.",
                    scheme.title(),
                    costs::title(metric).to_lowercase(),
                    self.figure(scheme, metric),
                    self.figure(self.winner, metric)
                )
            })
        };
        let pairs = self.tied().into_iter().flat_map(|scheme| ranked.iter().map(move |&metric| (scheme, metric)));
        let mut doubts: Vec<String> = pairs.filter_map(doubt).collect();
        if !doubts.is_empty() {
            let remedy = "--results or a larger --sample may settle it";
            doubts.push(format!("The bounds and the model's error leave that unproven; {remedy}."));
        }
        let unwritten = self.candidates.iter().find_map(|it| it.costs.figure(Metric::FinalBytesPerRow).value().err());
        if let Some(reason) = unwritten.filter(|_| self.candidates.len() > 1 && request.engine.facts().has_checkpoints)
        {
            doubts.push(format!("Bytes written are not compared, since {reason}; check --rate, or give --checkpoint."));
        }
        doubts
    }

    pub(super) fn reason(&self, scheme: Scheme) -> String {
        let tie = format!("Too close to call against {} on cost", self.winner.title());
        match self.losses.iter().find(|(loser, _)| *loser == scheme).map(|&(_, loss)| loss) {
            None => self.because(),
            Some(Loss::Dearer(metric, other)) => format!(
                "{}: {}, against {} for {}.",
                costs::title(metric),
                self.figure(scheme, metric),
                self.figure(other, metric),
                other.title()
            ),
            Some(Loss::MoreToOperate) => format!("{tie}, and more to operate: {}.", properties::to_operate(scheme)),
            Some(Loss::Unordered) => format!("{tie}, but random keys turn dear if the table outgrows the cache."),
            Some(Loss::Larger) => format!("{tie}, with as much to operate, and its estimated size is no smaller."),
        }
    }

    fn cost(&self, scheme: Scheme, metric: Metric) -> Option<(f64, Source)> {
        let figure = self.candidates.iter().find(|candidate| candidate.scheme == scheme)?.costs.figure(metric);
        Some((figure.known()?.value, figure.source))
    }

    fn figure(&self, scheme: Scheme, metric: Metric) -> String {
        let text = |(value, source)| format!("{} ({source})", metric.format().short(value));
        self.cost(scheme, metric).map(text).unwrap_or_default()
    }
}

fn titles(schemes: &[Scheme]) -> String {
    list(schemes.iter().map(|scheme| scheme.title()))
}

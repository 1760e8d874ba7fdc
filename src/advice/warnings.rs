//! What limits an answer so much that a reader must see it first.

use super::{AdviceRequest, time_order};
use crate::support::units::format_size;
use crate::support::wording::list;
use crate::trial::{DesignName, KeyEncoding, Trial};

impl AdviceRequest {
    pub(super) fn warnings(&self, winner: Option<DesignName>) -> Vec<String> {
        let schema = &self.trial.schema;
        let worst_case = (!schema.is_declared && schema.index_count() > 0).then(|| {
            "These indexes are the worst case. Each is taken to hold random values, so it costs as much as a random \
             key does, whatever the key. Real indexes on a time, or that contain an ordered key, cost far less, and \
             the keys then differ far more than here. Give --schema FILE --table NAME to cost your own."
                .to_owned()
        });
        let unfit = winner.into_iter().flat_map(|design| {
            time_order::cautions(design, self).into_iter().map(move |caution| format!("{}: {caution}", design.title()))
        });
        unfit
            .chain(
                [worst_case, self.other_form_warning(), self.contradiction(), self.defaults_warning()]
                    .into_iter()
                    .flatten(),
            )
            .collect()
    }

    /// Where today's design is not what the schema's key column holds, every saving is against something else.
    fn other_form_warning(&self) -> Option<String> {
        let (key, today) = (&self.declared.as_ref()?.current_key, self.from?);
        let in_bytes = |form| match form {
            KeyEncoding::Native | KeyEncoding::Swapped => KeyEncoding::Binary,
            other => other,
        };
        let costed = in_bytes(today.in_layout(self.layout()).encoding_or(KeyEncoding::Binary));
        (!key.fits_encoding || key.encoding.map(in_bytes) != Some(costed)).then(|| {
            format!(
                "The schema declares {} as {}, and today's key is costed as {}, which has another width. The savings \
                 are against that design. Check --from.",
                key.column,
                key.declared_type,
                today.key.title()
            )
        })
    }

    /// The defaults that are unlike most real tables.
    fn defaults_warning(&self) -> Option<String> {
        let Trial { schema, activity, settings, .. } = &self.trial;
        let has_activity = self.engine.has_growth();
        let defaults = [
            (!schema.is_declared && schema.payload_bytes() == 0, "no payload".to_owned(), "--payload"),
            (has_activity && activity.updates == 0.0, "no updates".to_owned(), "--updates"),
            (has_activity && activity.reads == 0.0, "no reads".to_owned(), "--reads"),
            (!self.is_cache_stated, format!("a {} cache", format_size(settings.cache_bytes)), "--cache"),
        ];
        let (words, flags): (Vec<_>, Vec<_>) = defaults.into_iter().filter(|it| it.0).map(|it| (it.1, it.2)).unzip();
        let (words, flags) = (list(words), list(flags));
        (!words.is_empty()).then(|| format!("The answer rests on defaults: {words}. If yours differ, give {flags}."))
    }
}

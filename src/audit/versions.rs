//! Which UUID versions a file really has. A hash or a byte-swapped UUID shows some version by luck.

use super::stats::sample;

const SAMPLE: usize = 50_000;

/// The version, if the variant bits are the standard's.
#[inline]
pub(super) fn version(key: u128) -> Option<usize> {
    ((key >> 62) & 3 == 2).then_some((key >> 76) as usize & 15)
}

/// A set of UUID version numbers, with one bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct UuidVersions(u16);

impl UuidVersions {
    pub(super) fn in_use(keys: &[u128]) -> Self {
        let (mut counts, mut other_variants) = ([0.0; 16], 0.0);
        for key in sample(keys.len(), SAMPLE).map(|index| keys[index]).filter(|&key| key != 0 && key != u128::MAX) {
            *version(key).map_or(&mut other_variants, |version| &mut counts[version]) += 1.0;
        }
        // Eight of the 16 version numbers are undefined, so their counts show how often any number comes up by chance.
        let unnamed: f64 = counts[0] + counts[9..].iter().sum::<f64>();
        let noise = (unnamed / 8.0).max(other_variants / 48.0);
        let is_used = |&version: &usize| noise < 0.2 || counts[version] > 2.0 * noise + 4.0 * noise.sqrt() + 1.0;
        Self((1..=8).filter(is_used).fold(0, |set, version| set | 1 << version))
    }

    #[inline]
    pub(super) fn of(self, key: u128) -> Option<usize> {
        version(key).filter(|version| self.0 >> version & 1 == 1)
    }
}

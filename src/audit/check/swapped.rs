//! UUIDs that were stored in another byte order, and exported without being converted back.

use uuid::Uuid;

use crate::audit::AuditContext;
use crate::audit::context::version;
use crate::audit::findings::counted;
use crate::audit::ids::Form;
use crate::audit::stats::{CERTAIN, sample, sorted_distinct, surprise};
use crate::results::audit::{Audit, Finding};

struct Swap {
    /// Where each byte of the true UUID lies.
    places: [usize; 16],
    how: &'static str,
    remedy: &'static str,
}

const SWAPS: [Swap; 4] = [
    Swap {
        places: [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15],
        how: "the first three groups are little-endian, as .NET and SQL Server store a GUID",
        remedy: "Convert with the byte order that stored them, such as Python's UUID(bytes_le=...). In .NET, write \
                 with ToByteArray(bigEndian: true), or time-ordered UUIDs lose their order.",
    },
    Swap {
        places: [4, 5, 6, 7, 2, 3, 0, 1, 8, 9, 10, 11, 12, 13, 14, 15],
        how: "the first and third groups have changed places, as MySQL's UUID_TO_BIN(id, 1) stores them",
        remedy: "Export with BIN_TO_UUID(id, 1). The swap puts version 1 in time order, and takes version 7 out of it.",
    },
    Swap {
        places: [7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8],
        how: "each half is reversed, as MongoDB's legacy Java encoding stores them",
        remedy: "Read them with the representation that wrote them, and store new ones in the standard order.",
    },
    Swap {
        places: [15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0],
        how: "all 16 bytes are reversed, as in a little-endian 128-bit integer",
        remedy: "Write and read UUIDs as big-endian bytes.",
    },
];

impl Swap {
    fn undo(&self, key: u128) -> u128 {
        let bytes = key.to_be_bytes();
        u128::from_be_bytes(self.places.map(|place| bytes[place]))
    }
}

pub(super) fn check(context: &AuditContext, audit: &mut Audit) {
    let Some((group, _)) = context.group(Form::Uuid) else { return };
    if !audit.schemes.iter().any(|scheme| scheme.name == "128-bit") {
        return;
    }
    let unversioned = || (0..group.keys.len()).filter(|&index| context.versions.of(group.keys[index]).is_none());
    let mut wanted = sample(unversioned().count(), 10_000).peekable();
    let some = unversioned().enumerate().filter(|(place, _)| wanted.next_if_eq(place).is_some());
    let some = sorted_distinct(some.map(|(_, index)| group.keys[index]));
    let readings = SWAPS.iter().flat_map(|swap| [1, 3, 4, 5, 6, 7].map(|number| (swap, number)));
    let scored = readings.map(|(swap, number)| {
        (some.iter().filter(|&&key| version(swap.undo(key)) == Some(number)).count(), swap, number)
    });
    let Some((hits, swap, number)) = scored.rev().max_by_key(|(hits, ..)| *hits) else { return };
    if hits * 5 < some.len() * 2 || surprise(hits as u64, some.len() as u64, 1.0 / 16.0) < CERTAIN {
        return;
    }
    let swapped = || unversioned().filter(|&index| version(swap.undo(group.keys[index])) == Some(number));
    let (count, Some(first)) = (swapped().count() as u64, swapped().next()) else { return };
    let message = format!("{} look byte-swapped: {}.", counted(count, "UUID"), swap.how);
    let evidence = format!(
        "They have no version as written, and version {number} once swapped back. Line {} would be {}.",
        group.lines.of(first),
        Uuid::from_u128(swap.undo(group.keys[first]))
    );
    let finding = Finding::advice("byte-swapped", count, message, swap.remedy).because(evidence);
    audit.findings.push(finding.at(swapped().map(|index| group.lines.of(index))));
}

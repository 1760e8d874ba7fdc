//! Where a full leaf splits. See `nbtsplitloc.c` in PostgreSQL's source.

use super::super::model::{INDEX_ROOM, LINE_POINTER, TIE_BREAKER};
use super::posting::{SINGLE_VALUE_FILL, Tuple};
use crate::model::tables::{Node, SortKey};

/// A cut may move by this share of the leaf to part two different values.
const LEEWAY: f64 = 0.05;
/// The longest tuple, with its line pointer, after which a leaf may be cut at once: two 64-bit columns.
const LONGEST_APPENDED: u64 = 28;

/// A leaf that has taken one tuple too many.
pub(super) struct Overfull<'a, S> {
    pub leaf: &'a Node<S>,
    pub tuples: &'a [Tuple],
    /// The new one's position among them.
    pub new: usize,
    pub key: &'a SortKey,
    /// How many columns the index sorts by.
    pub columns: usize,
    /// The room of the leaf's high key, which the right page inherits.
    pub high_key_room: u64,
    pub is_rightmost: bool,
    /// Whether the new tuple's value goes on in the next leaf.
    pub value_continues: bool,
    pub fill_factor: f64,
}

#[derive(Clone, Copy)]
struct Cut {
    /// How many tuples go left.
    keep: usize,
    left_free: f64,
    right_free: f64,
}

impl<S> Overfull<'_, S> {
    /// How many tuples stay in the leaf.
    pub(super) fn tuples_kept(&self) -> usize {
        let mut cuts = self.possible_cuts();
        let Some((first, last)) = cuts.first().copied().zip(cuts.last().copied()) else { return self.tuples.len() / 2 };
        let mut left_share = if self.is_rightmost { self.fill_factor } else { 0.5 };
        if !self.is_rightmost && self.ends_a_run() {
            if (self.new + 2) as f64 / (self.tuples.len() + 1) as f64 > self.fill_factor {
                left_share = self.fill_factor;
            } else if cuts.iter().any(|cut| cut.keep == self.new + 1) {
                return self.new + 1;
            }
        }
        sort_by_balance(&mut cuts, left_share);

        let (best, leeway) = (cuts[0], (self.leaf.used - self.tuples[self.new].room()) as f64 * LEEWAY);
        let is_near =
            |cut: &&Cut| (cut.left_free - best.left_free).abs().max((cut.right_free - best.right_free).abs()) <= leeway;
        let near = &cuts[..cuts.iter().take_while(is_near).count()];
        // The cut with the fewest equal columns across it gives the shortest separator.
        let fewest = near.iter().min_by_key(|cut| self.equal_columns(cut.keep - 1, cut.keep)).unwrap_or(&best);
        if self.equal_columns(fewest.keep - 1, fewest.keep) < self.columns {
            return fewest.keep;
        }
        if self.equal_columns(first.keep - 1, last.keep) < self.columns {
            let edge =
                cuts.iter().find(|cut| self.equal_columns(cut.keep - 1, cut.keep) < self.columns).unwrap_or(&best);
            // A cut just before the new tuple suggests descending inserts, which would leave each right page nearly empty.
            let is_descending = !self.is_rightmost && edge.keep == self.new;
            return if is_descending { best.keep } else { edge.keep };
        }
        if !self.value_continues {
            sort_by_balance(&mut cuts, SINGLE_VALUE_FILL);
        }
        cuts[0].keep
    }

    /// Those that leave room on the left for a high key, which is the first key on the right with an address.
    fn possible_cuts(&self) -> Vec<Cut> {
        let mut left = 0;
        let cut = |keep: usize| {
            left += self.tuples[keep - 1].room();
            let first_right = self.tuples[keep];
            let key_room =
                if first_right.room() > 64 { first_right.key_bytes + LINE_POINTER } else { first_right.room() };
            let left_free = INDEX_ROOM.checked_sub(left + key_room + TIE_BREAKER)? as f64;
            let right_free = INDEX_ROOM.checked_sub(self.leaf.used - left + self.high_key_room)? as f64;
            Some(Cut { keep, left_free, right_free })
        };
        (1..self.tuples.len()).filter_map(cut).collect()
    }

    fn equal_columns(&self, a: usize, b: usize) -> usize {
        self.key.equal_columns(self.leaf.entry(self.tuples[a].start), self.leaf.entry(self.tuples[b].start))
    }

    /// Whether the new tuple looks like the latest of one owner's ascending keys, in an index of narrow tuples.
    fn ends_a_run(&self) -> bool {
        let room = self.tuples[self.new].room();
        if self.new == 0 || room > LONGEST_APPENDED || self.tuples.iter().any(|tuple| tuple.room() != room) {
            return false;
        }
        let address = |tuple: usize| self.leaf.entry(self.tuples[tuple].start)[self.key.word_count() - 1];
        let (before, new) = (address(self.new - 1), address(self.new));
        let follows_in_heap = before >> 32 == new >> 32 || ((before >> 32) + 1) << 32 | 1 == new;
        (self.new + 1 == self.tuples.len() || follows_in_heap)
            && (1..self.columns).contains(&self.equal_columns(self.new - 1, self.new))
    }
}

/// Nearest first to leaving `left_share` of the tuples' room on the left.
fn sort_by_balance(cuts: &mut [Cut], left_share: f64) {
    cuts.sort_by_key(|cut| ((left_share * cut.left_free - (1.0 - left_share) * cut.right_free).abs() as u64, cut.keep));
}

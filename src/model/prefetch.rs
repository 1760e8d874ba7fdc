//! Finds the leaves of several keys at once, ahead of their inserts. It changes no result.
//!
//! With random keys, each step of a search waits for memory. Searches that advance together wait together.

use std::hint::{black_box, select_unpredictable};
use std::{array, mem};

use super::pool::BufferPool;
use super::tree::{Entry, Node, NodeId, Rules};

pub(super) const LANES: usize = 16;

/// The child to take in each of the top branches.
pub(super) type Route = [u16; 4];

#[derive(Default)]
pub(super) struct LeafPrefetcher {
    /// The coming keys with their routes, in reverse order, so that the next is popped from the end.
    routes: Vec<(u128, Route)>,
    asked: usize,
}

impl LeafPrefetcher {
    /// The route that was found for `key`. A split may have come since, so the caller must check it.
    pub(super) fn route(&mut self, key: u128) -> Route {
        self.asked += 1;
        while let Some((expected, route)) = self.routes.pop() {
            if expected == key {
                return route;
            }
        }
        Route::default()
    }

    pub(super) fn prefetch<R: Rules>(&mut self, nodes: &[Node<R>], root: NodeId, keys: &[u128], pool: &BufferPool) {
        self.routes.clear();
        let Ok(keys) = <[u128; LANES]>::try_from(keys) else { return };
        // Few routes were asked for in the last batch, so the keys mostly stay in one leaf and need no search.
        if mem::take(&mut self.asked) < LANES * 3 / 4 {
            return;
        }
        // Half of a key is enough for a guess, and takes one instruction to compare.
        let is_wide = keys[0] >> 64 != 0;
        let half = |key: u128| if is_wide { (key >> 64) as u64 } else { key as u64 };
        let halves = keys.map(half);
        let mut reached = [&nodes[root as usize]; LANES];
        let mut routes = [Route::default(); LANES];
        for depth in 0..Route::default().len() {
            let separators: [&[R::Entry]; LANES] = array::from_fn(|lane| &reached[lane].entries[..]);
            if reached.iter().any(|node| node.children.len() < 2) {
                break;
            }
            let mut children = [0; LANES];
            let longest = separators.iter().map(|separators| separators.len()).max().unwrap_or(1);
            for bit in (0..=longest.ilog2()).rev() {
                for lane in 0..LANES {
                    let further = (children[lane] + (1 << bit)).min(separators[lane].len());
                    let is_left = half(separators[lane][further - 1].key()) <= halves[lane];
                    children[lane] = select_unpredictable(is_left, further, children[lane]);
                }
            }
            for ((route, node), child) in routes.iter_mut().zip(&mut reached).zip(children) {
                route[depth] = child as u16;
                *node = &nodes[node.children[child] as usize];
            }
        }
        // Reading what the inserts will change brings it into the processor's cache.
        black_box(reached.map(|leaf| (leaf.entries.last().map(|entry| entry.key() as u64), pool.holds(leaf.page))));
        self.routes.extend(keys.into_iter().zip(routes).rev());
    }
}

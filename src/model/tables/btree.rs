//! A B+tree of entries of any width and size, which leaves every decision to an engine's rules.
//!
//! An entry is a run of words: a [`SortKey`](super::SortKey), then a note. The note's low half is the room that the
//! entry takes in the engine's page, and its high half is the rules' own.

use std::ops::Range;

use crate::model::index::TreeSize;
use crate::model::pool::{BufferPool, PageId};
use crate::model::tree::{NodeId, Step};

/// The room that an entry takes.
pub(crate) fn room(entry: &[u64]) -> u64 {
    entry[entry.len() - 1] & u64::from(u32::MAX)
}

/// A leaf, or a branch. A branch's entries are separators: a key that is not below one belongs to its right.
pub(crate) struct Node<S> {
    /// The entries, in order.
    pub words: Vec<u64>,
    /// The words in each.
    width: usize,
    pub children: Vec<NodeId>,
    pub page: PageId,
    /// The room that the entries take together.
    pub used: u64,
    pub state: S,
}

impl<S> Node<S> {
    pub(crate) fn len(&self) -> usize {
        self.words.len() / self.width
    }

    pub(crate) fn entry(&self, position: usize) -> &[u64] {
        &self.words[position * self.width..][..self.width]
    }

    pub(crate) fn entries(&self) -> impl DoubleEndedIterator<Item = &[u64]> + Clone {
        self.words.chunks_exact(self.width)
    }

    pub(crate) fn note(&mut self, position: usize) -> &mut u64 {
        &mut self.words[(position + 1) * self.width - 1]
    }

    pub(crate) fn insert(&mut self, position: usize, entry: &[u64]) {
        self.used += room(entry);
        let (at, end) = (position * self.width, self.words.len());
        self.words.extend_from_slice(entry);
        self.words.copy_within(at..end, at + self.width);
        self.words[at..at + self.width].copy_from_slice(entry);
    }

    pub(crate) fn remove(&mut self, position: usize) {
        self.used -= room(self.entry(position));
        self.words.drain(position * self.width..(position + 1) * self.width);
    }

    /// Whether the entry before `position` has the sort key of `entry`.
    pub(crate) fn has_before(&self, position: usize, entry: &[u64]) -> bool {
        position > 0 && self.entry(position - 1)[..self.width - 1] == entry[..self.width - 1]
    }

    /// Puts `entries` in the place of those at `positions`.
    pub(crate) fn replace(&mut self, positions: Range<usize>, entries: &[u64]) {
        self.words.splice(positions.start * self.width..positions.end * self.width, entries.iter().copied());
        self.used = self.entries().map(room).sum();
    }

    /// How many entries sort before `entry`, or equal to it.
    fn position(&self, entry: &[u64]) -> usize {
        let key = &entry[..self.width - 1];
        let is_before = |position: usize| self.words[position * self.width..][..key.len()] <= *key;
        let (mut low, mut high) = (0, self.len());
        if high == 0 || is_before(high - 1) {
            return high;
        }
        while low < high {
            let middle = low.midpoint(high);
            if is_before(middle) { low = middle + 1 } else { high = middle }
        }
        low
    }
}

/// `S` is what the engine remembers about a page.
pub(crate) struct BTree<S> {
    nodes: Vec<Node<S>>,
    pub root: NodeId,
    /// From the root to the parent of `leaf`, which the last seek found.
    pub path: Vec<Step>,
    pub leaf: NodeId,
    /// Empty nodes that have left the tree, whose pages are used again first.
    pub spare: Vec<NodeId>,
    width: usize,
}

impl<S: Default> BTree<S> {
    pub(crate) fn new(key_words: usize, pool: &mut BufferPool) -> Self {
        let mut tree =
            Self { nodes: Vec::new(), root: 0, path: Vec::new(), leaf: 0, spare: Vec::new(), width: key_words + 1 };
        tree.add_node(Vec::new(), Vec::new(), pool);
        tree
    }

    pub(crate) fn node(&mut self, id: NodeId) -> &mut Node<S> {
        &mut self.nodes[id as usize]
    }

    pub(crate) fn leaf(&mut self) -> &mut Node<S> {
        self.node(self.leaf)
    }

    /// Finds the leaf for `entry`, visits each page on the way, and gives the entry's position in the leaf.
    pub(crate) fn seek(&mut self, entry: &[u64], pool: &mut BufferPool) -> usize {
        let position = self.locate(entry);
        for id in self.path.iter().map(|step| step.branch).chain([self.leaf]) {
            pool.visit(self.nodes[id as usize].page);
        }
        position
    }

    /// The same without any visit, for what the model must know and the engine does not read.
    pub(crate) fn locate(&mut self, entry: &[u64]) -> usize {
        self.path.clear();
        self.leaf = self.root;
        loop {
            let node = &self.nodes[self.leaf as usize];
            let position = node.position(entry);
            let Some(&child) = node.children.get(position) else { return position };
            self.path.push(Step { branch: self.leaf, child: position });
            self.leaf = child;
        }
    }

    /// Changes a node that has been visited.
    pub(crate) fn change(&self, id: NodeId, pool: &mut BufferPool) {
        let node = &self.nodes[id as usize];
        pool.change_holding(node.page, node.used);
        pool.traffic.leaf_changes += f64::from(node.children.is_empty());
    }

    pub(crate) fn visit_and_change(&self, id: NodeId, pool: &mut BufferPool) {
        pool.visit(self.nodes[id as usize].page);
        self.change(id, pool);
    }

    /// Whether the node at the end of `path` is the last on its level.
    fn is_rightmost(&self) -> bool {
        self.path.iter().all(|step| step.child + 1 == self.nodes[step.branch as usize].children.len())
    }

    /// The leaf after the one found, and the step whose separator parts them.
    pub(crate) fn next_leaf(&self) -> Option<(NodeId, Step)> {
        let children = |id: NodeId| &self.nodes[id as usize].children;
        let fork = *self.path.iter().rfind(|step| step.child + 1 < children(step.branch).len())?;
        let down =
            std::iter::successors(Some(children(fork.branch)[fork.child + 1]), |&id| children(id).first().copied());
        Some((down.last()?, fork))
    }

    pub(crate) fn previous_leaf(&self) -> Option<NodeId> {
        let children = |id: NodeId| &self.nodes[id as usize].children;
        let fork = self.path.iter().rfind(|step| step.child > 0)?;
        std::iter::successors(Some(children(fork.branch)[fork.child - 1]), |&id| children(id).last().copied()).last()
    }

    pub(crate) fn add_node(&mut self, words: Vec<u64>, children: Vec<NodeId>, pool: &mut BufferPool) -> NodeId {
        let used = words.chunks_exact(self.width).map(room).sum();
        let mut node = Node { words, width: self.width, children, page: 0, used, state: S::default() };
        if let Some(id) = self.spare.pop() {
            node.page = self.node(id).page;
            pool.visit(node.page);
            pool.change_holding(node.page, 0);
            *self.node(id) = node;
            return id;
        }
        self.nodes.push(Node { page: pool.create(), ..node });
        (self.nodes.len() - 1) as NodeId
    }

    /// Moves all but the first `keep` entries of a node to a new one, with the children that are to their right.
    fn split_off(&mut self, id: NodeId, keep: usize, pool: &mut BufferPool) -> NodeId {
        let (at, node) = (keep * self.width, self.node(id));
        let words = node.words.split_off(at);
        node.words.shrink_to_fit();
        let children = if node.children.is_empty() { Vec::new() } else { node.children.split_off(keep) };
        let right = self.add_node(words, children, pool);
        self.node(id).used -= self.node(right).used;
        right
    }

    /// Moves all but the first `keep` entries of the leaf to a new one, and links that in under `separator`.
    ///
    /// A branch with more than `branch_room` in it splits in turn. `keep_children` says how many of its children stay,
    /// given the new separator's position and whether the branch is the last of its level.
    pub(crate) fn split_leaf(
        &mut self,
        keep: usize,
        mut separator: Vec<u64>,
        branch_room: u64,
        keep_children: impl Fn(&Node<S>, usize, bool) -> usize,
        pool: &mut BufferPool,
    ) -> NodeId {
        let new_leaf = self.split_off(self.leaf, keep, pool);
        pool.traffic.parent_changes += 1.0;
        let mut right = new_leaf;
        while let Some(Step { branch, child }) = self.path.pop() {
            let is_rightmost = self.is_rightmost();
            self.change(branch, pool);
            let node = self.node(branch);
            node.insert(child, &separator);
            node.children.insert(child + 1, right);
            if node.used <= branch_room || node.children.len() < 4 {
                return new_leaf;
            }
            let keep = keep_children(node, child, is_rightmost).clamp(2, node.children.len() - 1);
            right = self.split_off(branch, keep, pool);
            separator = self.node(branch).entry(keep - 1).to_vec();
            self.node(branch).replace(keep - 1..keep, &[]);
        }
        self.root = self.add_node(separator, vec![self.root, right], pool);
        new_leaf
    }

    /// Takes the leaf that was found out of the tree, with any branch that has no other child. Its range of keys goes to
    /// the leaf on its left or on its right, as far as its parent has one there.
    pub(crate) fn unlink_leaf(&mut self, to_left: bool, pool: &mut BufferPool) {
        let mut id = self.leaf;
        self.leaf().words = Vec::new();
        self.leaf().used = 0;
        while let Some(Step { branch, child }) = self.path.pop() {
            self.spare.push(id);
            self.visit_and_change(branch, pool);
            let node = self.node(branch);
            node.children.remove(child);
            if !node.children.is_empty() {
                return node.remove(child - usize::from(child > 0 && (to_left || child == node.len())));
            }
            id = branch;
        }
    }

    /// The leaves in key order.
    pub(crate) fn leaves(&self) -> Vec<NodeId> {
        let below = |level: &Vec<NodeId>| {
            Some(level.iter().flat_map(|&id| &self.nodes[id as usize].children).copied().collect())
        };
        std::iter::successors(Some(vec![self.root]), below)
            .take_while(|level: &Vec<NodeId>| !level.is_empty())
            .last()
            .unwrap_or_default()
    }

    /// The nodes of each level in key order, from the leaves up.
    pub(crate) fn levels(&self) -> Vec<Vec<&Node<S>>> {
        let (mut levels, mut level) = (Vec::new(), vec![&self.nodes[self.root as usize]]);
        while !level.is_empty() {
            let below = level.iter().flat_map(|node| &node.children).map(|&id| &self.nodes[id as usize]).collect();
            levels.insert(0, std::mem::replace(&mut level, below));
        }
        levels
    }

    /// `overhead` gives the room that a leaf spends beside its entries.
    pub(crate) fn size(&self, leaf_room: u64, overhead: impl Fn(&Node<S>) -> u64) -> TreeSize {
        let levels = self.levels();
        TreeSize {
            levels: levels.iter().map(|level| level.len() as f64).collect(),
            room_used: levels[0].iter().map(|leaf| leaf.used + overhead(leaf)).sum::<u64>() as f64,
            leaf_room: leaf_room as f64,
            pages_per_leaf: 1.0,
            overflow_pages: 0.0,
            reserved_pages: 0.0,
        }
    }

    /// How many children a branch of `branch_room` can have, with separators like those so far.
    pub(crate) fn fanout(&self, branch_room: u64) -> f64 {
        let levels = self.levels();
        let nodes = &levels[usize::from(levels.len() > 1)];
        let (used, count) = nodes.iter().fold((1, 0), |(used, count), node| (used + node.used, count + node.len()));
        (branch_room as f64 * count as f64 / used as f64).max(2.0)
    }
}

/// How many pages of `page_room` it takes to hold entries of these sizes in order. The last counts only in part.
pub(crate) fn packed_pages(sizes: impl Iterator<Item = f64>, page_room: f64) -> f64 {
    let add = |(pages, used): (f64, f64), size| {
        if used > 0.0 && used + size > page_room { (pages + 1.0, size) } else { (pages, used + size) }
    };
    let (pages, used) = sizes.fold((0.0, 0.0), add);
    (pages + used / page_room).max(1.0)
}

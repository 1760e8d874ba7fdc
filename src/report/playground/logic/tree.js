// A B+tree that is small enough for one root to hold every leaf.

import { RULES } from "./splits.js";

/** @import { Engine, Leaf } from "./splits.js" */

export class Tree {
  /** @param {Engine} engine @param {number} keyBytes @param {bigint[]} keys In order of arrival. */
  constructor(engine, keyBytes, keys) {
    this.rule = RULES[engine](keyBytes);
    this.keys = keys;
    this.rows = 0;
    /** @type {Leaf[]} */
    this.leaves = [];
    this.clear();
  }

  clear() {
    this.rows = 0;
    this.leaves = [{ from: 0n, keys: [], lastInsert: null, holes: 0 }];
  }

  /** Makes this the tree of the first `rows` keys. @param {number} rows */
  growTo(rows) {
    if (rows < this.rows) this.clear();
    const { leaves } = this;
    while (this.rows < rows) {
      const key = this.keys[this.rows++];
      const { leaf, split } = this.rule.insert(
        leaves,
        leaves.findLastIndex(({ from }) => from <= key),
        key,
      );
      leaves[leaf].touchedAt = this.rows;
      for (const half of split === null ? [] : leaves.slice(split, split + 2))
        half.splitAt = half.touchedAt = this.rows;
    }
  }

  /** The share of the leaves' room that is taken. */
  fill() {
    return this.rows / (this.leaves.length * this.rule.capacity);
  }
}

// Where PostgreSQL and InnoDB put a key, and how they cut a full leaf. These follow `src/model/engines`.

/**
 * @typedef {object} Leaf
 * @property {bigint} from The least key that belongs here.
 * @property {bigint[]} keys In order.
 * @property {bigint | null} lastInsert The last key inserted, which InnoDB keeps in the page's header.
 * @property {number} holes Records that an InnoDB split moved away.
 * @property {number} [touchedAt] The last row that changed it.
 * @property {number} [splitAt] The last row that split it, or made it by a split.
 */

/**
 * @typedef {object} Change
 * @property {number} leaf The position of the leaf that took the key.
 * @property {number | null} split The position of the left half, if a leaf was cut in two.
 */

/**
 * @typedef {object} Rule
 * @property {number} capacity Keys in a full leaf.
 * @property {(leaves: Leaf[], at: number, key: bigint) => Change} insert Adds a key that belongs to `leaves[at]`.
 */

/** @typedef {"mysql" | "postgres"} Engine */

/** How many of the ordered `keys` are below `key`. @param {bigint[]} keys @param {bigint} key */
function rank(keys, key) {
  let [low, high] = [0, keys.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (keys[middle] < key) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {Leaf} leaf @param {bigint} key */
function add(leaf, key) {
  leaf.keys.splice(rank(leaf.keys, key), 0, key);
}

/**
 * Moves all but the `keep` least keys of a leaf to a new one on its right.
 * @param {Leaf[]} leaves @param {number} at @param {number} keep @param {bigint} key The key just added.
 * @returns {Change}
 */
function cut(leaves, at, keep, key) {
  const keys = leaves[at].keys.splice(keep);
  leaves.splice(at + 1, 0, { from: keys[0], keys, lastInsert: null, holes: 0 });
  return { leaf: key < keys[0] ? at : at + 1, split: at };
}

/** The last leaf stays 90% full when it splits, and any other is halved. @param {number} keyBytes @returns {Rule} */
function postgresRule(keyBytes) {
  const [room, entry, tieBreaker] = [8152, keyBytes + 12, 8];
  const capacity = Math.floor(room / entry);
  /** @param {number} entries @param {number} highKey @param {number} leftShare */
  const bestCut = (entries, highKey, leftShare) => {
    let [best, leastMiss] = [1, Infinity];
    for (let keep = 1; keep < entries; keep += 1) {
      const leftFree = room - (keep + 1) * entry - tieBreaker;
      const rightFree = room - (entries - keep + highKey) * entry;
      const miss = Math.trunc(Math.abs(leftShare * leftFree - (1 - leftShare) * rightFree));
      if (leftFree >= 0 && rightFree >= 0 && miss < leastMiss) [best, leastMiss] = [keep, miss];
    }
    return best;
  };
  const [keep, keepLast] = [bestCut(capacity, 1, 0.5), bestCut(capacity + 1, 0, 0.9)];

  /** @type {Rule["insert"]} */
  const insert = (leaves, at, key) => {
    add(leaves[at], key);
    const isLast = at === leaves.length - 1;
    // Every leaf but the last spends one entry on its high key.
    if (leaves[at].keys.length < capacity + Number(isLast)) return { leaf: at, split: null };
    return cut(leaves, at, isLast ? keepLast : keep, key);
  };
  return { capacity, insert };
}

/**
 * Whether `key` lands right beside the leaf's last insert, and on which side.
 * @param {Leaf} leaf @param {bigint} key
 */
function direction(leaf, key) {
  const position = rank(leaf.keys, key);
  if (leaf.keys[position - 1] === leaf.lastInsert) return "ascending";
  return leaf.keys[position] === leaf.lastInsert ? "descending" : null;
}

/** @param {Leaf} leaf @param {bigint} key */
function remember(leaf, key) {
  leaf.lastInsert = key;
  leaf.holes = Math.max(0, leaf.holes - 1);
}

/**
 * How many of a leaf's old records go left, and whether the new one does.
 * @param {ReturnType<typeof direction>} run @param {number} position @param {number} records
 * @returns {[number, boolean]}
 */
function innodbCut(run, position, records) {
  if (run === "ascending") return position + 1 < records ? [position + 1, true] : [position, false];
  if (run === "descending") return position < 2 ? [position, true] : [position - 1, false];
  const half = Math.floor(records / 2);
  return [half, position <= half];
}

/**
 * A run of adjacent keys splits a leaf at the point of insertion. Any other insert splits it in half.
 * @param {number} keyBytes @returns {Rule}
 */
function innodbRule(keyBytes) {
  const [room, record, reserve, worthCompacting] = [16252, keyBytes + 18, 1024, 512];
  const directory = (/** @type {number} */ records) => Math.ceil(records / 2);
  const free = (/** @type {number} */ records) => Math.max(0, room - records * record - directory(records + 1));

  /** @param {Leaf[]} leaves @param {number} at @param {bigint} key @returns {Change} */
  const put = (leaves, at, key) => {
    add(leaves[at], key);
    remember(leaves[at], key);
    return { leaf: at, split: null };
  };

  /** @type {Rule["insert"]} */
  const insert = (leaves, at, key) => {
    const [leaf, next] = [leaves[at], leaves[at + 1]];
    const records = leaf.keys.length;
    const cramped = records > 1 && free(records) < worthCompacting && free(records + leaf.holes) < record;
    const full = free(records) < record || cramped;
    const inReserve = records >= 2 && free(records) < reserve + record;
    if (!full && !(inReserve && direction(leaf, key))) return put(leaves, at, key);

    // The root's records first move to a fresh page, so the first split is always in the middle.
    if (leaves.length === 1) leaf.lastInsert = null;
    const run = direction(leaf, key);
    const { lastInsert, holes } = leaf;
    const without = (/** @type {number} */ moved) => ({
      lastInsert: moved === 0 ? lastInsert : null,
      holes: holes + moved,
    });
    const position = rank(leaf.keys, key);
    if (next && position === records && free(next.keys.length) >= record) {
      next.from = key;
      return put(leaves, at + 1, key);
    }
    const [oldLeft, goesLeft] = innodbCut(run, position, records);
    add(leaf, key);
    const change = cut(leaves, at, oldLeft + Number(goesLeft), key);
    if (run === "descending") {
      // The new page is the left one, and copying records to it counts as inserting them.
      Object.assign(leaf, { lastInsert: leaf.keys[leaf.keys.length - 1], holes: 0 });
      Object.assign(leaves[at + 1], without(oldLeft));
    } else {
      Object.assign(leaf, without(records - oldLeft));
    }
    remember(leaves[goesLeft ? at : at + 1], key);
    return change;
  };
  return { capacity: Math.floor(room / (record + 0.5)), insert };
}

/** Each engine's rule for pages of their real size, and keys of so many bytes. */
export const RULES = { mysql: innodbRule, postgres: postgresRule };

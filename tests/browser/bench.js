// Times the page's heaviest changes, from the input event to the frame after it. Run with `npm run bench`.

import { launch } from "./harness.js";

const ROUNDS = 21;
/** A name, where to start, and the slider to move between two values. Without a slider, the arrow key is pressed. */
const CHANGES = [
  ["draw steady traffic", "", "rate", [4, 3]],
  ["draw a burst of 10,000", "", "burst", [10_000, 9999]],
  ["next ID in steady traffic", ""],
  ["next ID in the burst", "burst=10000"],
  ["change writers", "at=trees", "writers", [40, 39]],
];

async function time({ name, values, rounds }) {
  const frame = () => new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  const times = [];
  for (let round = 0; round < rounds; round += 1) {
    await frame();
    const start = performance.now();
    if (name) {
      const slider = Object.assign(document.querySelector(`[name=${name}]`), { value: values[round % 2] });
      slider.dispatchEvent(new Event("input", { bubbles: true }));
    } else {
      document.getElementById("lanes").dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
    }
    await frame();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}

const { visit, close } = await launch();
for (const [title, fragment, name, values] of CHANGES) {
  await visit(fragment, async (page) => {
    const times = await page.evaluate(time, { name, values, rounds: ROUNDS });
    console.log(
      `${title.padEnd(26)} median ${times[ROUNDS >> 1].toFixed(0)} ms, slowest ${times.at(-1).toFixed(0)} ms`,
    );
  });
}
await close();

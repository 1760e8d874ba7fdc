// Rewrites docs/playground.png. Run with `npm run screenshot`.

import { fileURLToPath } from "node:url";

import { launch } from "./harness.js";

const path = fileURLToPath(new URL("../../docs/playground.png", import.meta.url));
const { visit, close } = await launch();
await visit("jump=3", async (page) => {
  const { x, y, width, height } = await page.locator("#ids").boundingBox();
  await page.screenshot({ path, clip: { x: x - 16, y: y - 16, width: width + 32, height: height + 32 } });
});
await close();

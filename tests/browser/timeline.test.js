import assert from "node:assert/strict";
import { after, test } from "node:test";

import { figure, idbench, launch, press, text } from "./harness.js";

const { visit, close } = await launch();
after(close);

/** The chosen ID's time, machine and sequence as the page shows them, which must be as the binary decodes them. */
async function chosen(page) {
  const id = await text(page, "#chosen-id");
  const [time, machine, sequence] = await page.locator("#chosen .group:not(.unused) b").allTextContents();
  const decoded = JSON.parse(idbench("decode", id, "--layout", "default", "--json"));
  assert.deepEqual(
    [Date.parse(time), Number(machine), Number(sequence)],
    [decoded.unix_ms, decoded.machine, decoded.sequence],
  );
  assert.equal(
    (await page.locator("#chosen .group code").allTextContents()).join(""),
    BigInt(id).toString(2).padStart(64, "0"),
  );
  return [decoded.unix_ms % 1000, decoded.machine, decoded.sequence];
}

function tally(page) {
  return Promise.all(["made", "repeat", "waited", "refused"].map((name) => figure(page, `#tally-${name}`)));
}

test("a click shows an ID's 64 bits and what they mean", () =>
  visit("", async (page) => {
    assert.equal(await page.locator(".chip").count(), 90);
    await press(page, "Machine C, 7 ms, sequence 2");
    assert.deepEqual(await chosen(page), [7, 3, 2]);
  }));

test("the timeline is one tab stop, and keys reach every ID", () =>
  visit("", async (page) => {
    await page.getByRole("button", { name: "Clock jumps back" }).focus();
    const walk = { Tab: [4, 2, 1], ArrowRight: [4, 2, 2], ArrowUp: [4, 1, 2], PageDown: [5, 1, 0], Enter: [5, 1, 0] };
    const back = {
      ArrowDown: [5, 2, 0],
      PageUp: [4, 2, 2],
      End: [9, 2, 2],
      ArrowUp: [9, 1, 2],
      Home: [0, 1, 0],
      ArrowLeft: [0, 1, 0],
    };
    for (const [key, expected] of [walk, back].flatMap(Object.entries)) {
      await page.keyboard.press(key);
      assert.deepEqual(await chosen(page), expected, key);
      assert.equal(await page.locator(".chip:focus").getAttribute("aria-pressed"), "true", key);
    }
    const seen = new Set();
    for (let step = 0; step < 90; step += 1) {
      seen.add(await text(page, "#chosen-id"));
      await page.keyboard.press("ArrowRight");
    }
    assert.equal(seen.size, 90);
    await page.keyboard.press("Tab");
    assert.equal(await page.locator(":focus").getAttribute("name"), "machines");
  }));

test("a trusted clock repeats 9 IDs, and waiting or refusing repeats none", () =>
  visit("", async (page) => {
    await press(page, "Clock jumps back");
    assert.deepEqual(await tally(page), [90, 9, 0, 0]);
    assert.equal(await page.locator(".chip.repeat").count(), 9);
    const repeat = await text(page, "#chosen-id");
    await page.locator(".chip.partner").click();
    assert.match(await text(page, "#chosen"), new RegExp(`^${repeat} Made by B at 2 ms. Made again by B at 5 ms.`));

    await page.getByRole("radio", { name: "Wait" }).check();
    assert.deepEqual(await tally(page), [90, 0, 6, 0]);
    assert.equal(await page.locator(".stall").count(), 2);
    assert.match(await text(page, "#story"), /stalls for 1\.8 ms/);

    await page.keyboard.press("ArrowRight");
    assert.deepEqual(await tally(page), [84, 0, 0, 6]);
    assert.equal(await page.locator(".chip.refused").count(), 6);
    assert.match(await text(page, "#chosen"), /^No ID Refused by B at 5 ms/);
  }));

test("the counts follow the sliders", () =>
  visit("jump=3", async (page) => {
    for (const [name, value] of Object.entries({ machines: "5", rate: "7", jump: "4" }))
      await page.fill(`[name=${name}]`, value);
    assert.deepEqual(await tally(page), [350, 28, 0, 0]);
    assert.equal(await page.locator("#cases [aria-pressed=true]").count(), 0);
    await page.fill("[name=jump]", "1");
    assert.deepEqual(await tally(page), [350, 0, 0, 0]);
  }));

test("a fast clock sorts late, and a shared number repeats", () =>
  visit("", async (page) => {
    assert.equal(await page.isVisible("#order"), false);
    await press(page, "A fast clock");
    assert.equal(await page.isVisible("#order"), true);
    assert.equal(await text(page, "#order-true"), "ABC".repeat(10));
    assert.equal(await text(page, "#order-sorted"), `ACAC${"ABC".repeat(8)}BB`);
    assert.equal(await figure(page, "#tally-misplaced"), 18);
    assert.match(await text(page, "#chosen"), /at 4 ms, when its clock read 6 ms/);
    await press(page, "Same number twice");
    assert.deepEqual(await tally(page), [90, 30, 0, 0]);
    await page.getByRole("checkbox").uncheck();
    assert.equal(await text(page, "#cases [aria-pressed=true]"), "Steady traffic");
  }));

test("a burst spills over, and each of 10,000 IDs can be reached without being drawn", () =>
  visit("", async (page) => {
    await press(page, "A burst");
    assert.match(await text(page, "#story"), /5,003 IDs.*4,096, so 907 /);
    assert.deepEqual(await chosen(page), [3, 1, 0]);

    await page.fill("[name=burst]", "10000");
    assert.equal(await figure(page, "#tally-made"), 10_090);
    const blocks = ["4,096 IDs", "4,096 IDs", "1,817 IDs1,814 waited"];
    assert.deepEqual(await page.locator(".chip.block").allTextContents(), blocks);
    assert.match(await text(page, "#story"), /5,907 must wait.* 3 later requests/);
    assert.equal(await figure(page, "#tally-waited"), 5907 + 3);
    assert.ok((await page.locator("#ids *").count()) < 500);
    await page.locator(".chip.block").first().click();
    const [ms, , sequence] = await chosen(page);
    assert.ok(ms === 2 && Math.abs(sequence - 2048) < 100, `the middle of the block is ${sequence}`);
    await page.press("#within", "End");
    assert.deepEqual(await chosen(page), [2, 1, 4095]);
    await page.press(".chip[aria-pressed=true]", "ArrowRight");
    assert.deepEqual(await chosen(page), [3, 1, 0]);
  }));

// The dashboard's main paths in Firefox, for TestFirefox.

const assert = require("node:assert/strict");
const puppeteer = require("puppeteer-core");

const [firefox, url, token, file] = process.argv.slice(2);
const confirm = "dialog [name=confirm]";

/** @param {import("puppeteer-core").Page} page */
async function walk(page) {
  /** @type {(selector: string) => Promise<void>} */
  const click = (selector) => page.locator(selector).click();
  /** @type {(selector: string, text: string) => Promise<void>} */
  const fill = (selector, text) => page.locator(selector).fill(text);
  /** @type {(selector: string, text: string) => Promise<unknown>} */
  const sees = (selector, text) =>
    page
      .waitForFunction((s, want) => [...document.querySelectorAll(s)].some((e) => e.checkVisibility() && e.textContent?.includes(want)), { polling: 50 }, selector, text)
      .catch((cause) => Promise.reject(new Error(`${selector} does not show "${text}"`, { cause })));

  await page.goto(`${url}/ui`);
  await fill("#token", token);
  await page.keyboard.press("Enter");
  await sees("#verdict", "Nothing needs you");
  await sees(".bizs", "demo");

  await click("#add");
  await fill("[name=biz_code]", "order");
  await click(confirm);
  await sees(".bizs", "order");

  await click("#import");
  await (await page.locator("dialog input[type=file]").waitHandle()).uploadFile(file);
  await sees("#outcome", "11000");
  const previewed = await fetch(`${url}/admin/biz/user`, { headers: { Authorization: `Bearer ${token}` } });
  assert.equal(previewed.status, 404, "a preview imports nothing");
  await click(confirm);
  await sees("#outcome", "The file is imported");
  await click("dialog [name=cancel]");
  await sees(".bizs", "user");

  await click(".bizs [data-key=order] button");
  await click("dialog [name=lift]");
  await fill("[name=max_id]", "9000");
  await page.locator(confirm).click({ count: 2 });
  await sees("dialog", "cannot be undone");
  // However late the second half of a double click comes, it confirms nothing.
  const red = await page.locator("dialog button.danger:enabled").waitHandle();
  await red.evaluate((button) => {
    const form = /** @type {HTMLFormElement} */ (button.form);
    form.addEventListener("submit", () => form.setAttribute("data-submitted", ""));
    window.addEventListener("click", (event) => event.detail === 1 && event.preventDefault(), { capture: true, once: true });
  });
  await red.click({ count: 2 });
  assert.equal(await red.evaluate((button) => button.form?.hasAttribute("data-submitted")), false, "a double click lifts nothing");
  await page.mouse.move(0, 0);
  await click(confirm);
  await sees("#toast", "Lifted");

  await fill("#decode-id", String.raw`{"msg":"failed\n507f1f77bcf86cd799439011"}`);
  await page.keyboard.press("Enter");
  await sees("#decoded", "2012-10-17T21:13:27.000Z");
}

async function main() {
  // With no name resolved, it reaches only the node.
  const browser = await puppeteer.launch({ browser: "firefox", executablePath: firefox, timeout: 120_000, extraPrefsFirefox: { "network.dns.disabled": true } });
  try {
    const page = await browser.newPage();
    /** @type {unknown[]} */
    const thrown = [];
    page.on("pageerror", (error) => thrown.push(error));
    page.setDefaultTimeout(60_000);
    await page.setViewport({ width: 1280, height: 800 });
    await walk(page).finally(() => assert.deepEqual(thrown, []));
  } finally {
    await browser.close();
  }
}

main();

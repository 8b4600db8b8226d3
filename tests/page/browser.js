import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import process from "node:process";
import { setTimeout as pause } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";
import { gpulink, outputOf, run, temporaryFolder } from "../support/programs.js";

const downloads = temporaryFolder();

/** Neither browser can look up a name, so its updates and other background requests go nowhere. */
const browsers = {
  chromium: {
    variable: "GPULINK_CHROMIUM",
    find: "command -v chromium",
    launch: (executablePath) =>
      chromium.launch({
        executablePath,
        args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
      }),
  },
  firefox: {
    variable: "GPULINK_FIREFOX",
    find: "command -v firefox-esr || command -v firefox",
    // This channel drives an unmodified Firefox through WebDriver BiDi.
    launch: (executablePath, dark) =>
      firefox.launch({
        executablePath,
        channel: "moz-firefox",
        firefoxUserPrefs: {
          "browser.download.folderList": 2,
          "browser.download.dir": downloads,
          "browser.download.alwaysOpenPanel": false,
          "browser.download.viewableInternally.enabledTypes": "",
          "network.dns.disabled": true,
          "network.trr.mode": 5,
          "network.captive-portal-service.enabled": false,
          "dom.push.connection.enabled": false,
          "dom.ipc.processPrelaunch.enabled": false,
          "fission.autostart": false,
          "layout.css.prefers-color-scheme.content-override": dark ? 0 : 1,
        },
      }),
  },
};

export const browserNames = Object.keys(browsers);
export const laptop = { viewport: { width: 1300, height: 900 } };
export const phone = { viewport: { width: 390, height: 800 } };

function programOf(name) {
  const { variable, find } = browsers[name];
  return process.env[variable] ?? run(["sh", "-c", find]).stdout.trim();
}

/** Why this browser cannot be used here, or false. */
export function missing(name) {
  return programOf(name) === "" && `${name} is not on the PATH, and ${browsers[name].variable} names none`;
}

/** Why no report can be opened in this browser, or false. */
export function obstacleTo(name) {
  const built = /^Report +built in/m.test(outputOf(gpulink(["--version"])));
  return built ? missing(name) : "gpulink was built without the report";
}

/** Firefox takes its colour scheme from `dark`, and Chromium from the `colorScheme` of each page. */
export function launch(name = "chromium", { dark = false } = {}) {
  return browsers[name].launch(programOf(name), dark);
}

export function reportOf(...input) {
  const file = path.join(temporaryFolder(), "report.html");
  outputOf(gpulink(["report", ...input, "-o", file]));
  return file;
}

/** Opens a file in a tab. Fails if the page has an error, or asks for anything but itself. */
export async function visit(page, file, use, hash = "") {
  const address = pathToFileURL(file).href;
  const problems = [];
  const isOwn = (url) => url.split("#")[0] === address || /^(blob|data|about):/.test(url);
  const listeners = Object.entries({
    pageerror: (error) => problems.push(error.stack || error.message),
    console: (message) => problems.push(message.text()),
    request: (request) => isOwn(request.url()) || problems.push(request.url()),
  });
  page.setDefaultTimeout(60_000);
  for (const [event, listener] of listeners) page.on(event, listener);
  try {
    await page.goto(address + hash);
    assert.deepEqual(problems, []);
    await use(page);
    assert.deepEqual(problems, []);
  } finally {
    for (const [event, listener] of listeners) page.off(event, listener);
  }
}

/** The same in a new window, which takes a browser about a second. `hash` opens a linked view. */
export async function withPage(browser, file, use, { hash, ...options } = {}) {
  const page = await browser.newPage({ ...laptop, offline: true, ...options });
  try {
    await visit(page, file, use, hash);
  } finally {
    await page.close();
  }
}

/** Playwright has no event for Firefox's downloads, so this watches their folder. */
async function savedByFirefox(button) {
  await button.click();
  for (let waited = 0; waited < 60_000; waited += 50) {
    const [name, ...partial] = fs.readdirSync(downloads);
    // It makes an empty file first, and later moves a ".part" file over it.
    const file = name && !name.endsWith(".part") && partial.length === 0 && path.join(downloads, name);
    if (file && fs.statSync(file, { throwIfNoEntry: false })?.size > 0) return [name, file];
    await pause(50);
  }
  throw new Error("Firefox saved no file");
}

async function savedByChromium(button) {
  // Chromium silently drops the eleventh download within a second.
  await pause(110);
  const [download] = await Promise.all([button.page().waitForEvent("download"), button.click()]);
  return [download.suggestedFilename(), await download.path()];
}

/** Clicks a button, and returns the name and the bytes of the file that it saves. */
export async function downloaded(page, button) {
  const isFirefox = page.context().browser().browserType().name() === "firefox";
  const [name, file] = await (isFirefox ? savedByFirefox : savedByChromium)(button);
  const bytes = fs.readFileSync(file);
  fs.rmSync(file);
  return { name, bytes };
}

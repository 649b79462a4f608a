// Polls the server for the page that the address names, and decides when what it has is too old to trust.

import { alertsPage } from "./alerts.js";
import { explain, get, setClock } from "./api.js";
import { byId } from "./dom.js";
import { SECOND } from "./format.js";
import { groupPage } from "./group/page.js";
import { overviewPage } from "./overview.js";
import { drawShell } from "./shell.js";

/**
 * @typedef {object} World what every page knows
 * @property {ServerStatus} status
 * @property {Alert[]} alerts pending and firing
 * @property {boolean} stale the server has not answered lately, so nothing here is known to hold now
 *
 * @typedef {object} Page
 * @property {(status: ServerStatus) => Promise<void>} poll
 * @property {(world: World) => string} draw returns the title
 *
 * @typedef {object} Host
 * @property {HTMLElement} main
 * @property {() => void} draw
 * @property {() => void} poll
 */

const PATIENCE = 5 * SECOND;

const section = location.pathname.slice(location.pathname.lastIndexOf("/") + 1);
const page = (section === "group" ? groupPage : section === "alerts" ? alertsPage : overviewPage)({ main: byId("page"), draw, poll });

/** @type {{status: ServerStatus, alerts: Alert[], at: number} | null} */
let heard = null;
/** @type {string | null} */
let failure = null;
let polling = false, pollAgain = false, timer = 0, askedAt = 0, goodUntil = Infinity, drawnStale = false;

function period() {
  const sweep = Math.min(...(heard?.status.clusters ?? []).map((c) => c.interval_seconds));
  return document.hidden ? 15 * SECOND : heard ? Math.min(Math.max(sweep / 2, 1), 5) * SECOND : SECOND;
}

/** A request that hangs fails nothing for a while, so its age counts too. */
function trouble() {
  return failure ?? (polling && Date.now() - askedAt > PATIENCE ? "the server is slow to answer" : null);
}

/** A page that slept, as with its laptop or behind Back, is out of date through no fault of the server. */
function isStale() {
  return trouble() !== null || Date.now() > goodUntil;
}

async function poll() {
  if (polling) {
    pollAgain = true;
    return;
  }
  clearTimeout(timer);
  [polling, pollAgain, askedAt] = [true, false, Date.now()];
  try {
    const status = await get("status");
    setClock(status);
    const [{ alerts }] = await Promise.all([get("alerts"), page.poll(status)]);
    [heard, failure] = [{ status, alerts, at: askedAt }, null];
    goodUntil = askedAt + period() + 2 * PATIENCE;
  } catch (error) {
    failure = explain(error);
  }
  polling = false;
  timer = setTimeout(poll, pollAgain ? 0 : period());
  draw();
}

function draw() {
  const problem = trouble();
  drawnStale = isStale();
  const world = heard && { status: heard.status, alerts: heard.alerts, stale: drawnStale };
  drawShell(section, world, problem, heard?.at ?? null);
  let title = "";
  try {
    if (world) title = page.draw(world);
  } catch (error) {
    // What is left on the page must not pass for live.
    drawShell(section, world, "its answer could not be shown, so reload the page", heard?.at ?? null);
    reportError(error);
  }
  document.title = [drawnStale && "Stale", title, "Keepup"].filter(Boolean).join(" · ");
}

addEventListener("popstate", () => {
  draw();
  poll();
});
addEventListener("resize", draw);
document.addEventListener("visibilitychange", () => {
  if (document.hidden) return;
  draw();
  poll();
});
setInterval(() => {
  if (drawnStale || isStale()) draw();
}, SECOND);
draw();
poll();

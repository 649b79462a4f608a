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
 * @property {boolean} stale the server is not answering, so nothing here is known to hold now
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

const section = location.pathname.slice(location.pathname.lastIndexOf("/") + 1);
const page = (section === "group" ? groupPage : section === "alerts" ? alertsPage : overviewPage)({ main: byId("page"), draw, poll });

/** @type {{status: ServerStatus, alerts: Alert[], at: number} | null} */
let heard = null;
/** @type {string | null} */
let failure = null;
let polling = false, pollAgain = false, timer = 0, drawnStale = false;

function period() {
  const sweep = Math.min(...(heard?.status.clusters ?? []).map((c) => c.interval_seconds));
  return document.hidden ? 15 * SECOND : heard ? Math.min(Math.max(sweep / 2, 1), 5) * SECOND : SECOND;
}

/** A request that hangs, or a laptop that slept, fails nothing for a while. So age counts too. */
function trouble() {
  return failure ?? (heard && Date.now() - heard.at > period() + 5 * SECOND ? "the server is slow to answer" : null);
}

async function poll() {
  if (polling) {
    pollAgain = true;
    return;
  }
  clearTimeout(timer);
  [polling, pollAgain] = [true, false];
  try {
    const at = Date.now(), status = await get("status");
    setClock(status);
    const [{ alerts }] = await Promise.all([get("alerts"), page.poll(status)]);
    [heard, failure] = [{ status, alerts, at }, null];
  } catch (error) {
    failure = explain(error);
  }
  polling = false;
  timer = setTimeout(poll, pollAgain ? 0 : period());
  draw();
}

function draw() {
  const problem = trouble();
  drawnStale = problem !== null;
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
  if (drawnStale || trouble()) draw();
}, SECOND);
draw();
poll();

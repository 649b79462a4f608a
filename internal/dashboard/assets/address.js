// The address bar holds all that a page shows, so that a link shows the same to someone else.

/** @typedef {Record<string, string | null>} Changes a null removes the parameter */

/** @param {string} name */
export function parameter(name) {
  return new URLSearchParams(location.search).get(name);
}

/** @param {Changes} changes */
export function addressWith(changes) {
  const address = new URL(location.href);
  address.hash = "";
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) address.searchParams.delete(name);
    else address.searchParams.set(name, value);
  }
  address.search = address.search.replaceAll("%3A", ":");
  return address.href;
}

/**
 * @param {Changes} changes
 * @param {"pushState" | "replaceState"} [how] push when Back should undo it
 */
export function go(changes, how = "pushState") {
  history[how](null, "", addressWith(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * @param {string} cluster
 * @param {string} group
 * @param {Record<string, string>} [more]
 */
export function groupLink(cluster, group, more = {}) {
  return `group?${new URLSearchParams({ cluster, group, ...more })}`;
}

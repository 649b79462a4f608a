// Not a module, so that it runs before the first paint and the wrong theme never flashes.
{
  const root = document.documentElement;

  addEventListener("click", (event) => {
    if (!(event.target instanceof Element) || !event.target.closest("#theme")) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    // Choosing the system's theme goes back to following the system.
    root.dataset.theme = next === system ? "" : next;
    localStorage.setItem("keepup-theme", root.dataset.theme);
  });
  root.dataset.theme = localStorage.getItem("keepup-theme") ?? "";
}

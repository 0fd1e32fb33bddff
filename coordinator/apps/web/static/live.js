// Keeps a part of the page in step with the server.

import { fill } from "./dom.js";
import { failure } from "./widgets.js";

// Replacing an element between a press and its release would swallow the click.
let released = Promise.resolve();
addEventListener("pointerdown", () => {
  released = new Promise((done) => {
    addEventListener("pointerup", () => setTimeout(done, 50), { once: true });
    setTimeout(done, 1000); // a menu or a scroll can take the release
  });
});

/**
 * Shows `draw(await load())` in `parent` now, after changes, and every `every` ms, until `signal`
 * aborts. A flood of changes costs one load at a time, with rests between. Returns a way to reload.
 */
export function follow(
  parent,
  signal,
  load,
  draw,
  { every = 30000, rest = 250, onChange = true } = {},
) {
  let latest = 0,
    shown = null,
    busy = false,
    stale = false;

  async function reload() {
    const turn = ++latest;
    parent.setAttribute("aria-busy", "true");
    const [result, error] = await load().then(
      (value) => [value],
      (fault) => [null, fault],
    );
    await released;
    if (turn !== latest || signal.aborted) return;
    parent.removeAttribute("aria-busy");
    const text = error ? error.message : JSON.stringify(result);
    if (text !== shown) fill(parent, error ? failure(error, reload) : draw(result));
    shown = text;
  }

  async function refresh() {
    stale = true;
    if (busy) return;
    busy = true;
    while (stale && !signal.aborted && !document.hidden) {
      const started = performance.now();
      stale = false;
      await reload();
      await new Promise((done) =>
        setTimeout(done, Math.max(rest, 2 * (performance.now() - started))),
      );
    }
    busy = false;
  }

  if (onChange) {
    const timer = setInterval(refresh, every);
    signal.addEventListener("abort", () => clearInterval(timer));
    addEventListener("changed", refresh, { signal });
    document.addEventListener("visibilitychange", refresh, { signal });
  }
  reload();
  return reload;
}

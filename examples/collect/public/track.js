// Sends a view of the page to the collector that served this script, and defines `track(name)`.
(() => {
  const collector = new URL("events", /** @type {HTMLScriptElement} */ (document.currentScript).src);
  const random = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

  /** Where storage is blocked, the collector tells visitors apart by itself. */
  const visitor = () => {
    try {
      return (localStorage["collect-visitor"] ??= random());
    } catch {
      return undefined;
    }
  };

  /** @param {string} [name] */
  const track = (name) => {
    const page = (location.pathname + location.search).slice(0, 2048);
    const referrer = document.referrer.slice(0, 2048);
    navigator.sendBeacon(collector, JSON.stringify({ id: random(), visitor: visitor(), name, page, referrer }));
  };

  Object.assign(window, { track });
  track();
})();

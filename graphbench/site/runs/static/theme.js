// Follows and sets the reader's theme where Material keeps it. Runs before the page is drawn.
(() => {
  const body = document.body;
  const palettes = JSON.parse(body.dataset.palettes);
  const key = new URL(body.dataset.scope, location).pathname.replace(/\/?$/, "/") + ".__palette";
  const follows = (palette) => palette.media === "(prefers-color-scheme)";
  const matches = (palette) => palette.media && matchMedia(palette.media).matches;
  let current;

  function show(index) {
    current = Math.max(0, Math.min(index, palettes.length - 1));
    let palette = palettes[current];
    if (follows(palette)) palette = palettes.find((other) => !follows(other) && matches(other)) ?? palette;
    for (const name of ["scheme", "primary", "accent"]) body.setAttribute(`data-md-color-${name}`, palette[name]);
  }

  function restore() {
    let stored;
    try {
      stored = JSON.parse(localStorage.getItem(key))?.index;
    } catch {} // Storage may be forbidden.
    show(Number.isInteger(stored) ? stored : palettes.findIndex(matches));
  }

  restore();
  body.classList.add("has-script");
  addEventListener("pageshow", restore);
  addEventListener("click", (event) => {
    if (!event.target.closest("button.theme")) return;
    show((current + 1) % palettes.length);
    try {
      localStorage.setItem(key, JSON.stringify({ index: current, color: palettes[current] }));
    } catch {}
  });
})();

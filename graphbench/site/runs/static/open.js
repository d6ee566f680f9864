// Shows one page of a site built with `--run-pages packed`.
(async () => {
  const status = document.getElementById("status");
  const { packs, spread } = status.dataset;
  const path = new URLSearchParams(location.search).get("page") ?? "";

  function crc32(text) {
    let crc = -1;
    for (const byte of new TextEncoder().encode(text)) {
      crc ^= byte;
      for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc >>> 0;
  }

  // As Packs.number in packing.py.
  const stem = path.replace(/\.\w+$/, "");
  const parts = stem.split("/");
  const task = parts[parts[0] === "runs" ? 3 : 1] ?? "";
  const number = (crc32(task) + (crc32(stem) % spread)) % packs;

  let pack;
  try {
    pack = await graphbench.unpack(`packed/${number}.js`);
  } catch (error) {
    status.textContent = `This page cannot be shown: ${error.message}.`;
    return;
  }
  if (!Object.hasOwn(pack.pages, path)) {
    status.textContent = `This round has no page “${path}”.`;
    return;
  }
  let line = 0;
  const content = pack.pages[path].map((step) => pack.lines[(line += step)]).join("\n");
  if (path.endsWith(".json")) {
    const href = URL.createObjectURL(new Blob([content], { type: "application/json" }));
    const download = `${parts.at(-1)}.json`;
    document.querySelector("h1").textContent = `The record of ${parts.slice(1).join("/")}`;
    status.replaceChildren(Object.assign(document.createElement("a"), { href, download, textContent: "Download it" }));
    status.after(Object.assign(document.createElement("pre"), { className: "card", textContent: content }));
  } else {
    const place = history.state;
    document.open();
    // The browser looked for the anchor, or for where the reader was, before the page was there.
    const folds = () => [...document.querySelectorAll("details")];
    addEventListener("load", () => {
      if (!place) return location.hash && location.replace(location.hash);
      folds().forEach((fold, number) => (fold.open = place.open[number]));
      scrollTo(0, place.top);
    });
    const remember = () => history.replaceState({ top: scrollY, open: folds().map((fold) => fold.open) }, "");
    for (const event of ["click", "scrollend"]) addEventListener(event, remember);
    document.write(content);
    document.close();
  }
})();

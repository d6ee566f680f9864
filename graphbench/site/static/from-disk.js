// From disk, a link to a folder opens the browser's list of its files. This leads it to the folder's page.
if (location.protocol === "file:") {
  const fix = (link) => {
    const href = link?.getAttribute("href");
    const url = href && URL.canParse(href, document.baseURI) && new URL(href, document.baseURI);
    if (url && url.protocol === "file:" && url.pathname.endsWith("/")) {
      url.pathname += "index.html";
      link.setAttribute("href", url);
    }
  };
  // Whatever way a link is followed, one of these comes first. So links that scripts add later are covered.
  for (const type of ["click", "pointerdown", "focusin"]) {
    addEventListener(type, (event) => fix(event.target.closest?.("a[href]")), true);
  }
  addEventListener("DOMContentLoaded", () => document.querySelectorAll("a[href]").forEach(fix));
}

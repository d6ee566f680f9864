// Conveniences on run and task pages, which read well without them.
(() => {
  const folds = () => document.querySelectorAll("details.fold");

  function openLinkedStep() {
    const step = document.getElementById(location.hash.slice(1));
    if (step?.matches(".steps > li")) for (const fold of step.querySelectorAll("details")) fold.open = true;
  }

  // Adds white space only. Parsing and writing the JSON again could change its numbers.
  function indented(json) {
    let depth = 0;
    const line = () => "\n" + "  ".repeat(depth);
    return json.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]\s*/g, (token) => {
      const first = token[0];
      if (first === '"' || token === "{}" || token === "[]") return token;
      if (first === ":") return ": ";
      if ("{[".includes(first)) depth++;
      if ("}]".includes(first)) return depth--, line() + first;
      return first + line();
    });
  }

  function isOneLineOfJson(text) {
    if (!/^[{[].*[}\]]$/.test(text)) return false;
    try {
      return Boolean(JSON.parse(text));
    } catch {
      return false;
    }
  }

  function indentOnOpening({ target: fold }) {
    const pre = fold.matches("details.result[open]") && fold.querySelector("pre");
    if (!pre || pre.querySelector(".cut") || !isOneLineOfJson(pre.textContent)) return;
    pre.textContent = indented(pre.textContent);
    fold.querySelector(".more").textContent = "result, with its JSON indented";
  }

  document.addEventListener("toggle", indentOnOpening, true);
  addEventListener("hashchange", openLinkedStep);
  openLinkedStep();

  const unfold = document.querySelector("button.unfold");
  if (unfold) unfold.hidden = !folds().length;
  unfold?.addEventListener("click", () => {
    const open = unfold.classList.toggle("opened");
    for (const fold of folds()) fold.open = open;
    unfold.textContent = open ? "Fold all" : "Unfold all";
  });

  // The keys that Material uses for the previous and the next page.
  addEventListener("keydown", (event) => {
    if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
    const direction = { p: "prev", ",": "prev", n: "next", ".": "next" }[event.key];
    if (direction) document.querySelector(`a[rel=${direction}]`)?.click();
  });
})();

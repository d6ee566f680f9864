// Conveniences on run and task pages, which read well without them.
(() => {
  const folds = () => document.querySelectorAll("details.fold");

  function openLinkedStep() {
    const step = document.getElementById(location.hash.slice(1));
    if (step?.matches(".steps > li")) for (const fold of step.querySelectorAll("details")) fold.open = true;
    if (step?.matches("details.diff")) step.open = true;
  }

  // Adds white space only: parsing the JSON could change its numbers, and fails on a result that was cut.
  function indent(pre) {
    let [depth, inString] = [0, false];
    const line = (extra = 0) => "\n" + "  ".repeat(Math.min(Math.max(depth, 0) + extra, 20));
    function spaced(token) {
      if (token === '"') inString = !inString;
      if (inString && token === "\\n") return token + line(1);
      if (inString || /^["\\]|^\{\}|^\[\]/.test(token)) return token;
      if (token[0] === ":") return ": ";
      if ("{[".includes(token[0])) depth++;
      if ("}]".includes(token[0])) return depth--, line() + token[0];
      return token[0] + line();
    }
    for (const node of pre.childNodes) {
      if (node.nodeType !== Node.TEXT_NODE) continue;
      if (node.previousSibling?.className === "cut") {
        // The cut may have ended inside a string. The next key is outside one, so count the quotes up to it.
        const [before] = node.data.split(/[,{] ?"[\w-]+":/, 1);
        inString = before === node.data || before.replace(/\\./g, "").split('"').length % 2 === 0;
      }
      node.data = node.data.replace(/\\.|"|\{\}|\[\]|[{}[\],:] */g, spaced);
    }
  }

  function indentOnOpening({ target: fold }) {
    const pre = fold.matches("details.result[open]") && fold.querySelector("pre");
    if (!pre || !/^(\[ ?)*(\{ ?"|\[ ?")[^\n]{200}/.test(pre.textContent)) return;
    indent(pre);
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
    if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    const direction = { p: "prev", ",": "prev", n: "next", ".": "next" }[event.key];
    if (direction) document.querySelector(`a[rel=${direction}]`)?.click();
  });
})();

// Puts literal matches before the results of Material's search, which works on stemmed words and so misses
// `.gitignore`, `--flag` and phrases. From disk, where browsers start no worker, they are the only results.
(() => {
  const [SETUP, READY, QUERY, RESULT] = [0, 1, 2, 3];
  const CONTEXT = 140;
  const escaped = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  // Phones and editors curl quotes, in the query or in the text.
  const pattern = (words) => words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replace(/['‘’]/g, "['‘’]").replace(/["“”]/g, '["“”]'));

  function plain(html) {
    const template = document.createElement("template"); // Nothing in one loads or runs.
    template.innerHTML = html.replace(/<\/(p|li|pre)>/g, "$& ");
    return template.content.textContent.replace(/\s+/g, " ");
  }

  function marked(text, found) {
    return text.split(new RegExp(`(${found.source})`, "i"))
      .map((part, index) => (index % 2 ? `<mark>${escaped(part)}</mark>` : escaped(part))).join("");
  }

  function teaser(text, found) {
    const at = Math.max(0, text.search(found));
    const start = at < CONTEXT ? 0 : text.indexOf(" ", at - CONTEXT) + 1 || at;
    const [from, to] = [Math.min(start, at), at + 2 * CONTEXT];
    return `<p>${from ? "…" : ""}${marked(text.slice(from, to), found)}${to < text.length ? "…" : ""}</p>`;
  }

  // Sections that hold the query as typed, or with `loosely` all of its words. Best first, by page.
  function literalMatches(sections, query, loosely) {
    const phrase = query.trim().replace(/^["“`](.*)["”`]$/, "$1");
    const words = phrase.split(/\s+/).filter(Boolean);
    if (!words.length) return new Map();
    const whole = new RegExp(pattern(words).join(" "), "i");
    const each = pattern(words).map((word) => new RegExp(word, "i"));
    const any = new RegExp(pattern(words).join("|"), "i");
    const terms = Object.fromEntries(words.map((word) => [word, true]));
    const hits = sections.flatMap(({ location, title, text }) => {
      const score = whole.test(title) ? 3 : whole.test(text) ? 2
        : Number(loosely && each.every((word) => word.test(title) || word.test(text)));
      const found = score > 1 ? whole : any;
      return score ? [{ location, title: marked(title, found), text: teaser(text, found), score, terms }] : [];
    });
    const pages = new Map();
    for (const hit of hits.sort((a, b) => b.score - a.score)) {
      const page = hit.location.split("#")[0];
      pages.set(page, [...(pages.get(page) ?? []), hit]);
    }
    for (const { location, title } of sections) {
      const group = pages.get(location); // Material wants the page itself in each group.
      if (group && !group.some((hit) => hit.location === location)) {
        group.push({ location, title: escaped(title), text: "", score: 0, terms: {} });
      }
    }
    return pages;
  }

  class Search extends EventTarget {
    #worker;
    #documents = [];
    #sections;
    #queries = [];

    constructor(worker) {
      super();
      this.#worker = worker;
      worker?.addEventListener("message", ({ data }) => this.#answer(data));
    }

    postMessage(message) {
      if (message.type === SETUP) this.#documents = message.data.docs;
      if (message.type === QUERY) this.#queries.push(message.data);
      if (this.#worker) this.#worker.postMessage(message);
      else setTimeout(() => this.#answer({ type: message.type === SETUP ? READY : RESULT, data: { items: [] } }));
    }

    #answer(message) {
      const query = message.type === RESULT ? this.#queries.shift() : "";
      if (query) {
        this.#sections ??= this.#documents.map((one) => ({ ...one, title: plain(one.title), text: plain(one.text) }));
        const theirs = message.data.items;
        const pages = literalMatches(this.#sections, query, !this.#worker);
        const pageOf = (group) => group[0].location.split("#")[0];
        // On one plain word, Material's own ranking is the better one.
        if (/^[\p{L}\p{N}]+$/u.test(query.trim())) {
          for (const group of theirs) pages.delete(pageOf(group));
          message.data.items = [...theirs, ...pages.values()];
        } else if (pages.size && /(^|\s)-/.test(query)) {
          message.data.items = [...pages.values()]; // To Material, `--flag` asks for every page without it.
        } else {
          message.data.items = [...pages.values(), ...theirs.filter((group) => !pages.has(pageOf(group)))];
        }
        // Enter opens the result with the highest score, wherever it is listed.
        const best = Math.max(0, ...theirs.map((group) => Math.max(...group.map((hit) => hit.score))));
        if (!theirs.includes(message.data.items[0])) {
          for (const hit of [...pages.values()].flat()) hit.score &&= hit.score + best;
        }
      }
      this.dispatchEvent(new MessageEvent("message", { data: message }));
    }
  }

  window.Worker = new Proxy(Worker, {
    construct(Real, parameters) {
      if (!/\/workers\/search\.\w+\.min\.js$/.test(parameters[0])) return new Real(...parameters);
      return new Search(location.protocol === "file:" ? null : new Real(...parameters));
    },
  });
})();

// The explorer's table and filters. The address holds the whole state.
(async () => {
  if (!graphbench.runs) return;
  const { settings, label, labels, format, element, counted, swatch, ...runs } = graphbench.runs;
  const [table, words, more, sorter, count, inTexts] = ["runs", "words", "more", "sort", "count", "texts"].map((id) => document.getElementById(id));
  const ROWS = 200; // Laying out thousands of rows is what takes time, so the rest wait for a click.
  const BLOCKS = 15; // So do rows that are scattered over a very large round.
  const [MORE_ROWS, MENU_ITEMS] = [1000, 100];
  const CLICKED = ["value", "what", "of", "against"];
  const headers = [...table.tHead.rows[0].cells];
  const titles = new Map(settings.titles);
  const headlines = new Map(settings.findings);
  const menus = [];
  let query = new URLSearchParams(location.search);
  let latest = 0;

  const shownAs = (key, value) => (key === "finding" && headlines.get(value)) || value;

  function cell(header, run) {
    const { sort: name, unit } = header.dataset;
    const made = element("td", { className: header.className });
    if (unit || name === "finding") made.dataset.label = header.textContent;
    if (unit) {
      made.append(format(runs.value(name, run), unit));
      made.classList.toggle("unknown", isNaN(runs.value(name, run)));
    } else if (name === "task") {
      made.append(element("a", { href: runs.address(run) }, `${label("task", run)}, seed\u00a0${label("seed", run)}`));
      if (runs.reasons[run]) made.append(element("small", {}, runs.reasons[run]));
    } else if (name === "outcome") {
      made.append(element("span", { className: `outcome ${label(name, run)}` }, label(name, run)));
    } else if (name === "finding") {
      made.append(labels(name, run).length);
      made.title = labels(name, run).map((code) => shownAs(name, code)).join("\n");
    } else {
      made.append(name === "arm" ? swatch(label(name, run)) : "", label(name, run));
    }
    return made;
  }

  function row(run, excerpt) {
    const made = element("tr", {}, ...headers.map((header) => cell(header, run)));
    if (excerpt) made.cells[0].append(element("small", { className: "found" }, `…${excerpt[0]}`, element("mark", {}, excerpt[1]), `${excerpt[2]}…`));
    made.dataset.run = runs.name(run);
    return made;
  }

  function chips() {
    const made = settings.filters.filter((key) => query.has(key)).map((key) => {
      const values = query.getAll(key).map((value) => shownAs(key, value));
      const text = `${titles.get(key)}: ${values.length > 3 ? `${values.length} chosen` : values.join(", ") || "none"}`;
      const onclick = () => {
        filter(() => query.delete(key));
        count.focus(); // The button is about to go.
      };
      return element("button", { type: "button", className: "chip", ariaLabel: `Remove ${text}`, onclick }, text);
    });
    const onclick = () => {
      filter(() => [...settings.filters, "q", "texts"].forEach((key) => query.delete(key)));
      count.focus();
    };
    return made.length ? [...made, element("button", { type: "button", onclick }, "Clear all")] : [];
  }

  // The order in the address, if this round has such a column.
  function sortOrder() {
    const [, sign, name] = (query.get("sort") ?? "").match(/^(-?)(.*)$/s);
    return headers.some((header) => header.dataset.sort === name) ? sign + name : "";
  }

  function unknownLast(by, shown) {
    const header = headers.find((one) => one.dataset.unit && one.dataset.sort === by.replace(/^-/, ""));
    const unknown = header ? shown.filter((run) => isNaN(runs.value(header.dataset.sort, run))).length : 0;
    return unknown ? `${header.textContent}: not known for ${counted(unknown, "run")}, listed last.` : "";
  }

  async function draw() {
    const [turn, asked, by] = [++latest, new URLSearchParams(query), sortOrder()];
    table.ariaBusy = "true";
    await runs.loadTexts(asked);
    const shown = runs.select(asked, await runs.order(by));
    const limit = Math.max(0, Number(asked.get("rows")) || Math.min(ROWS, runs.within(shown.slice(0, ROWS), BLOCKS)));
    const visible = shown.slice(0, limit);
    await runs.loadNumbers(visible);
    if (turn !== latest) return;

    const excerptOf = runs.excerpts(asked);
    table.tBodies[0].replaceChildren(...visible.map((run) => row(run, excerptOf(run))));
    document.getElementById("remark").textContent = unknownLast(by, shown);
    inTexts.checked = asked.has("texts");
    for (const header of headers) {
      header.ariaSort = { [header.dataset.sort]: "ascending", [`-${header.dataset.sort}`]: "descending" }[by] ?? null;
    }
    sorter.value = by;
    more.hidden = shown.length <= limit;
    more.textContent = shown.length > limit + MORE_ROWS ? `Show ${counted(MORE_ROWS, "more run")}` : `Show all ${counted(shown.length, "run")}`;
    more.onclick = async () => {
      await change(() => query.set("rows", Math.min(shown.length, limit + MORE_ROWS)), "replaceState");
      table.tBodies[0].rows[limit]?.querySelector("a").focus({ preventScroll: true });
    };
    const all = counted(settings.size, "run");
    count.textContent = shown.length < settings.size ? `${format(shown.length, "count")} of ${all}` : all;
    document.getElementById("chosen").replaceChildren(...chips());
    document.getElementById("none").hidden = shown.length > 0;
    for (const update of menus) update();
    table.classList.add("ready");

    // After the rows, since it may have more to download.
    const summary = await graphbench.summary(asked, shown);
    if (turn !== latest) return;
    document.getElementById("landing").replaceChildren(asked.has("value") ? summary : "");
    document.getElementById("summary").replaceChildren(asked.has("value") ? "" : summary);
    table.ariaBusy = null;
  }

  function report(error) {
    count.textContent = `The runs cannot be shown: ${error.message}. Reload the page to try again.`;
  }

  function change(edit, record = "pushState") {
    edit();
    const search = query.toString().replaceAll("%2F", "/");
    history[record](null, "", location.pathname + (search && `?${search}`));
    return draw().catch(report);
  }

  // The clicked number belongs to the runs that its link chose.
  function filter(edit, record) {
    return change(() => (edit(), [...CLICKED, "rows"].forEach((key) => query.delete(key))), record);
  }

  function menu(key) {
    const values = runs.values(key);
    if (values.length < (["finding", "tool", "cause"].includes(key) ? 1 : 2)) return "";
    const find = element("input", { type: "search", placeholder: "Find", ariaLabel: `Find in ${titles.get(key)}`, oninput: list });
    const [items, rest] = [element("div", {}), element("small", {})];
    const made = element("details", { name: "filter" },
      element("summary", {}, titles.get(key)), element("div", {}, values.length > 15 ? find : "", items, rest));

    function item(value) {
      const box = element("input", { type: "checkbox", name: key, value });
      box.onchange = () => filter(() => (box.checked ? query.append(key, value) : query.delete(key, value)));
      const name = element("span", {}, key === "arm" ? swatch(value) : "", shownAs(key, value));
      return element("label", {}, box, name, element("small", {}));
    }

    function list() {
      if (key !== "arm") values.sort(runs.compareText);
      const found = values.filter((value) => shownAs(key, value).toLowerCase().includes(find.value.toLowerCase()));
      items.replaceChildren(...found.slice(0, MENU_ITEMS).map(item));
      rest.textContent = found.length > MENU_ITEMS ? `And ${format(found.length - MENU_ITEMS, "count")} more: type to find one.` : "";
      update();
    }

    async function update() {
      made.classList.toggle("active", query.has(key));
      if (!made.open) return;
      // Each value's count is of the runs that the other filters leave.
      const tallies = new Map();
      for (const run of runs.select(query, await runs.order(""), key)) {
        for (const value of labels(key, run)) tallies.set(value, (tallies.get(value) ?? 0) + 1);
      }
      for (const { firstChild: box, lastChild: tally } of items.children) {
        box.checked = query.has(key, box.value);
        tally.textContent = format(tallies.get(box.value) ?? 0, "count");
      }
    }

    made.ontoggle = () => made.open && list();
    menus.push(update);
    return made;
  }

  try {
    await runs.ready;
  } catch (error) {
    return report(error);
  }

  const sortBy = (order) => change(() => (order ? query.set("sort", order) : query.delete("sort")));
  for (const header of headers) {
    const [name, title, isNumber] = [header.dataset.sort, header.textContent, header.classList.contains("n")];
    const [first, second] = isNumber ? [`-${name}`, name] : [name, `-${name}`];
    const onclick = () => sortBy(sortOrder() === first ? second : first);
    header.replaceChildren(element("button", { type: "button", onclick }, title));
    sorter.append(
      new Option(`${title}, ${isNumber ? "highest first" : "A to Z"}`, first),
      new Option(`${title}, ${isNumber ? "lowest first" : "Z to A"}`, second));
  }
  sorter.onchange = () => sortBy(sorter.value);
  words.before(...[...titles.keys()].filter((key) => !["run", "used_model", "without_task", "use"].includes(key)).map(menu));
  words.oninput = () => {
    const typed = words.value.trim();
    return filter(() => (typed ? query.set("q", typed) : query.delete("q")), "replaceState");
  };

  inTexts.onchange = () => filter(() => (inTexts.checked ? query.set("texts", "1") : query.delete("texts")), "replaceState");

  const openMenu = () => document.querySelector("#filters details[open]");
  for (const event of ["click", "focusin"]) {
    addEventListener(event, ({ target }) => openMenu()?.contains(target) || openMenu()?.removeAttribute("open"));
  }
  addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    openMenu()?.querySelector("summary").focus();
    openMenu()?.removeAttribute("open");
  });

  // The rows come too late for the browser to put the reader back where they were.
  table.addEventListener("click", () => history.replaceState({ top: scrollY }, ""));
  async function restore() {
    query = new URLSearchParams(location.search);
    words.value = query.get("q") ?? "";
    await draw().catch(report);
    if (history.state?.top) scrollTo(0, history.state.top);
  }
  addEventListener("popstate", restore);
  // The box is there before this script is, and may already hold what the reader typed.
  if (words.value && words.value !== query.get("q")) words.oninput();
  else restore();
})();

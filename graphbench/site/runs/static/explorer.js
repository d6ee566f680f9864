// Filters and sorts the table of runs. The address holds the whole state.
(() => {
  const table = document.getElementById("runs");
  if (!table) return;

  const PAGE = 200; // Laying out thousands of rows is what takes time, so the rest wait for a click.
  const TITLES = {
    provider: "Provider", arm: "Arm", task: "Task", task_class: "Class", outcome: "Outcome",
    finding: "Finding", tool: "Graph tool", model: "Model", used_model: "Used the model", seed: "Seed", run: "Run",
  };
  const settings = JSON.parse(table.dataset.settings);
  const colours = new Map(settings.arms);
  const headlines = new Map(settings.findings);
  const headers = [...table.tHead.rows[0].cells];
  const [words, more] = ["words", "more"].map((id) => document.getElementById(id));
  const compareText = new Intl.Collator("en", { numeric: true }).compare;
  const runs = [...table.tBodies[0].rows].map((row) => ({
    row,
    values: {},
    labels: Object.fromEntries(JSON.parse(row.dataset.labels).map((values, i) => [settings.filters[i], values])),
  }));
  const options = [];
  let query = new URLSearchParams(location.search);

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }
  const grouped = new Intl.NumberFormat("en-US").format;
  const count = (number) => grouped(Math.trunc(number));
  const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
  const swatch = (arm) => element("span", { className: `gb-swatch ${colours.get(arm)}` });
  const column = (name) => headers.findIndex((header) => header.dataset.sort === name);

  function valueOf(run, index) {
    if (!(index in run.values)) {
      const cell = run.row.cells[index];
      const number = cell.getAttribute("data-value");
      if (cell.className === "n") run.values[index] = number === null ? undefined : Number(number);
      else run.values[index] = cell.textContent.trim() || undefined;
    }
    return run.values[index];
  }

  function selected(except) {
    const filters = settings.filters
      .filter((key) => key !== except && query.has(key))
      .map((key) => [key, new Set(query.getAll(key))]);
    const typed = (query.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    return runs.filter(
      (run) =>
        filters.every(([key, wanted]) => run.labels[key].some((value) => wanted.has(value))) &&
        typed.every((word) => (run.text ??= Object.values(run.labels).join(" ").toLowerCase()).includes(word)),
    );
  }

  function sorted(shown) {
    const order = query.get("sort") ?? "";
    const [index, sign] = [column(order.replace(/^-/, "")), order.startsWith("-") ? -1 : 1];
    headers.forEach((header, i) => (header.ariaSort = i !== index ? null : sign > 0 ? "ascending" : "descending"));
    if (index < 0) return shown;
    const compare = (a, b) => {
      // What is unknown goes last in both directions.
      if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
      return sign * (typeof a === "number" ? a - b : compareText(a, b));
    };
    const pairs = shown.map((run) => [valueOf(run, index), run]);
    return pairs.sort(([a], [b]) => compare(a, b)).map(([, run]) => run);
  }

  function median(values) {
    const known = values.filter((value) => value !== undefined).sort((a, b) => a - b);
    const middle = (known.length - 1) / 2;
    return known.length ? (known[Math.floor(middle)] + known[Math.ceil(middle)]) / 2 : undefined;
  }

  // Enough to check a pass rate, a median or a ratio against the rows below it.
  function summary(shown) {
    const tokens = column("total_tokens");
    const counting = shown.filter((run) => run.labels.outcome[0] !== "error");
    const providers = [...new Set(counting.map((run) => run.labels.provider[0]))].sort(compareText);
    return providers.flatMap((provider) => {
      const inArm = (arm) => counting.filter(({ labels }) => labels.provider[0] === provider && labels.arm[0] === arm);
      const middle = (arm) => median(inArm(arm).map((run) => valueOf(run, tokens)));
      const baseline = middle(settings.baseline);
      return [...colours.keys()].filter((arm) => inArm(arm).length).map((arm) => {
        const [own, value] = [inArm(arm), middle(arm)];
        const passes = own.filter((run) => run.labels.outcome[0] === "pass").length;
        const compared = value !== undefined && baseline && arm !== settings.baseline;
        return element("div", {},
          element("span", {}, swatch(arm), `${provider} · ${arm}`),
          element("span", { className: "muted" }, `${passes}/${own.length} passed`),
          element("span", { className: "muted" }, `median ${value === undefined ? "n/a" : count(value)} tokens `,
            compared ? element("b", {}, `${(value / baseline).toFixed(2)}×`) : ""));
      });
    });
  }

  function chips() {
    const made = settings.filters.filter((key) => query.has(key)).map((key) => {
      const values = query.getAll(key);
      const text = `${TITLES[key]}: ${values.length > 3 ? `${values.length} chosen` : values.join(", ") || "none"}`;
      const onclick = () => change(() => query.delete(key));
      return element("button", { type: "button", className: "chip", ariaLabel: `Remove ${text}`, onclick }, text);
    });
    const onclick = () => change(() => [...settings.filters, "q"].forEach((key) => query.delete(key)));
    if (made.length) made.push(element("button", { type: "button", onclick }, "Clear all"));
    return made;
  }

  function draw(limit = PAGE) {
    const shown = sorted(selected());
    const rows = document.createDocumentFragment();
    for (const run of shown.slice(0, limit)) rows.append(run.row);
    table.tBodies[0].replaceChildren(rows);
    table.classList.add("ready");
    more.hidden = shown.length <= limit;
    more.textContent = `Show all ${counted(shown.length, "run")}`;
    const all = counted(runs.length, "run");
    document.getElementById("count").textContent = shown.length < runs.length ? `${count(shown.length)} of ${all}` : all;
    document.getElementById("chosen").replaceChildren(...chips());
    document.getElementById("summary").replaceChildren(...summary(shown));
    if (words.value.trim() !== (query.get("q") ?? "")) words.value = query.get("q") ?? "";
    for (const update of options) update();
  }

  function change(edit, record = "pushState") {
    edit();
    const search = query.toString().replaceAll("%2F", "/");
    history[record](null, "", location.pathname + (search && `?${search}`));
    draw();
  }

  function menu(key) {
    const values = [...new Set(runs.flatMap((run) => run.labels[key]))].sort(compareText);
    if (!values.length) return "";
    const items = values.map((value) => {
      const box = element("input", { type: "checkbox", name: key, value });
      box.onchange = () => change(() => (box.checked ? query.append(key, value) : query.delete(key, value)));
      const tally = element("small", {});
      const name = element("span", {}, key === "arm" ? swatch(value) : "", value);
      const title = (key === "finding" && headlines.get(value)) || "";
      return { value, box, tally, label: element("label", { title }, box, name, tally) };
    });
    const made = element("details", { name: "filter" },
      element("summary", {}, TITLES[key]), element("div", {}, ...items.map((item) => item.label)));
    function update() {
      made.classList.toggle("active", query.has(key));
      for (const { value, box } of items) box.checked = query.getAll(key).includes(value);
      if (!made.open) return;
      // Each value's count is of the runs that the other filters leave.
      const tallies = new Map(values.map((value) => [value, 0]));
      for (const run of selected(key)) for (const value of run.labels[key]) tallies.set(value, tallies.get(value) + 1);
      for (const { value, tally } of items) tally.textContent = count(tallies.get(value));
    }
    made.ontoggle = update;
    options.push(update);
    return made;
  }

  for (const header of headers) {
    const name = header.dataset.sort;
    const [first, second] = header.classList.contains("n") ? [`-${name}`, name] : [name, `-${name}`];
    const onclick = () => change(() => query.set("sort", query.get("sort") === first ? second : first));
    header.replaceChildren(element("button", { type: "button", onclick }, header.textContent));
  }
  words.before(...Object.keys(TITLES).filter((key) => !["run", "used_model"].includes(key)).map(menu));
  words.oninput = () => {
    const typed = words.value.trim();
    change(() => (typed ? query.set("q", typed) : query.delete("q")), "replaceState");
  };
  more.onclick = () => draw(Infinity);

  const openMenu = () => document.querySelector("#filters details[open]");
  addEventListener("click", ({ target }) => openMenu()?.contains(target) || openMenu()?.removeAttribute("open"));
  addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    openMenu()?.querySelector("summary").focus();
    openMenu()?.removeAttribute("open");
  });
  addEventListener("popstate", () => {
    query = new URLSearchParams(location.search);
    draw();
  });
  // The box is there before this script is, and may already hold what the reader typed.
  if (words.value) words.oninput();
  else draw();
})();

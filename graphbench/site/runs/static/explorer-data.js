// The explorer's runs, as explorer.py stores them. A run is its index.
// Every run's labels come at once. Its numbers come in blocks, when a row or a sum needs them.
(() => {
  const table = document.getElementById("runs");
  if (!table) return;
  const settings = JSON.parse(table.dataset.settings);
  const load = (name) => graphbench.unpack(`${settings.folder}${name}.js?v=${settings.version}`);
  const compareText = new Intl.Collator("en", { numeric: true }).compare;
  const [blocks, names, numbers, reasons, orders] = [[], [], {}, {}, {}];
  const BLOCKS_UNASKED = 20; // More than this is a download that the reader should ask for.
  let index, texts, loadingTexts;

  const labels = (key, run) => index.filters[key].sets[index.filters[key].of[run]];
  const label = (key, run) => labels(key, run)[0];
  const name = (run) =>
    (names[run] ??= index.hidden[run] ?? ["provider", "arm", "task", "seed"].map((key) => label(key, run)).join("/"));
  const segment = (key, run) => index.segments[key][index.filters[key].of[run]] ?? label(key, run);
  const address = (run) =>
    `${settings.pages}/${["provider", "arm", "task"].map((key) => segment(key, run)).join("/")}/${label("seed", run)}.html`;

  const never = () => false;

  // A test of runs, worked out once for each distinct set of labels.
  function having(key, accepts) {
    if (key === "run") return (run) => accepts(name(run));
    if (key === "without_task") return having("task", (task) => !accepts(task));
    const { sets, of } = index.filters[key];
    const accepted = sets.map((set) => set.some(accepts));
    return accepted.includes(true) ? (run) => accepted[of[run]] : never;
  }

  // A phrase in quotes is one word.
  const wordsOf = (query) => [...(query.get("q") ?? "").toLowerCase().matchAll(/["“”]([^"“”]+)["“”]|\S+/g)].map((found) => found[1] ?? found[0]);
  const patternOf = (word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/['’]/g, "['’]"), "i");

  function named(word) {
    const keys = [...Object.keys(index.filters).filter((key) => !["cause", "use"].includes(key)), ...(word.includes("/") ? ["run"] : [])];
    const anywhere = keys.map((key) => having(key, (value) => value.toLowerCase().includes(word)));
    const found = anywhere.filter((test) => test !== never && orders[""].some(test));
    return found.reduce((a, b) => (run) => b(run) || a(run), never);
  }

  // A word that is in no name must be meant for the texts.
  const isSmall = settings.size <= BLOCKS_UNASKED * settings.block;
  const readsTexts = (query, word) => query.has("texts") || (isSmall && named(word) === never);

  async function loadTexts(query) {
    if (!wordsOf(query).some((word) => readsTexts(query, word))) return;
    loadingTexts ??= Promise.all(blocksOf(orders[""]).map((block) => load(`texts-${block}`)));
    texts ??= (await loadingTexts.catch((error) => ((loadingTexts = null), Promise.reject(error)))).flat();
  }

  // For a run, the first match in its texts, with what stands before and after it on its line.
  function excerpts(query) {
    const patterns = texts ? wordsOf(query).filter((word) => readsTexts(query, word)).map(patternOf) : [];
    return (run) => {
      const found = patterns.map((pattern) => pattern.exec(texts[run])).find(Boolean);
      if (!found) return null;
      const [start, end] = [found.index, found.index + found[0].length];
      const [before, after] = [texts[run].slice(Math.max(0, start - 50), start), texts[run].slice(end, end + 70)];
      return [before.split("\n").at(-1), found[0], after.split("\n")[0]];
    };
  }

  function select(query, order, except) {
    const tests = settings.filters.filter((key) => key !== except && query.has(key)).map((key) => {
      const wanted = new Set(query.getAll(key));
      return having(key, (value) => wanted.has(value));
    });
    for (const word of wordsOf(query)) {
      const [isNamed, pattern] = [named(word), patternOf(word)];
      tests.push(texts && readsTexts(query, word) ? (run) => isNamed(run) || pattern.test(texts[run]) : isNamed);
    }
    return tests.reduce((runs, test) => runs.filter(test), order);
  }

  async function loadBlock(block) {
    const { columns, reasons: own } = await load(block);
    for (const [column, values] of Object.entries(columns)) {
      numbers[column] ??= new Float64Array(settings.size);
      numbers[column].set(values.map((value) => value ?? NaN), block * settings.block);
    }
    Object.assign(reasons, own);
  }

  function blocksOf(runs) {
    const isNeeded = [];
    for (const run of runs) isNeeded[Math.floor(run / settings.block)] = true;
    return Object.keys(isNeeded).map(Number);
  }

  // How many of the first runs have their numbers within so many more blocks.
  function within(runs, most) {
    const toLoad = new Set();
    const isTooMany = (block) => !blocks[block] && toLoad.add(block).size > most;
    const end = runs.findIndex((run) => isTooMany(Math.floor(run / settings.block)));
    return end < 0 ? Infinity : end;
  }

  function loadNumbers(runs) {
    const retried = (block) => (error) => {
      delete blocks[block];
      throw error;
    };
    return Promise.all(blocksOf(runs).map((block) => (blocks[block] ??= loadBlock(block).catch(retried(block)))));
  }

  // For sorting: each run's number, or the rank of its label.
  async function sortKeys(column) {
    if (!Object.hasOwn(index.filters, column)) return await loadNumbers(orders[""]), numbers[column];
    const { sets, of } = index.filters[column];
    if (column === "finding") return of.map((set) => sets[set].length);
    const ranks = [];
    [...sets.keys()].sort((a, b) => compareText(sets[a][0], sets[b][0])).forEach((set, rank) => (ranks[set] = rank));
    return of.map((set) => ranks[set]);
  }

  // Every run, sorted by a column; `-column` is descending. What is unknown goes last in both directions.
  async function order(by) {
    if (!orders[by]) {
      const [keys, sign] = [await sortKeys(by.replace(/^-/, "")), by.startsWith("-") ? -1 : 1];
      orders[by] = [...orders[""]].sort((a, b) => isNaN(keys[a]) - isNaN(keys[b]) || sign * (keys[a] - keys[b]) || 0);
    }
    return orders[by];
  }

  function value(column, run) {
    return column === "passed" ? Number(label("outcome", run) === "pass") : numbers[column][run];
  }

  function groupBy(runs, keys) {
    const groups = new Map();
    const columns = keys.map((key) => index.filters[key]);
    for (const run of runs) {
      let id = 0;
      for (const column of columns) id = id * column.sets.length + column.of[run];
      (groups.get(id) ?? groups.set(id, []).get(id)).push(run);
    }
    return [...groups.values()];
  }

  const sum = (values) => values.reduce((a, b) => a + b, 0);

  // As analysis/metrics.py has them. NaN is unknown.
  function statistic(kind, column, runs) {
    const known = new Float64Array(runs.map((run) => value(column, run)).filter((one) => !isNaN(one))).sort();
    if (!known.length) return NaN;
    if (kind === "median") return (known[(known.length - 1) >> 1] + known[known.length >> 1]) / 2;
    if (kind === "mean") return sum(known) / known.length;
    const total = known.length === runs.length ? sum(known) : NaN;
    return kind === "sum" ? total : total / (statistic("sum", "passed", runs) || NaN);
  }

  // Python rounds a tie to the even digit, and the same run must read the same on its own page.
  function fixed(number, digits) {
    const exact = number.toFixed(digits + 40);
    const isEvenTie = /[02468]\.?50{39}$/.test(exact);
    const [whole, part] = (isEvenTie ? exact.slice(0, -40) : number.toFixed(digits)).split(".");
    return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (part ? `.${part}` : "");
  }

  // As analysis/units.py writes them.
  function format(number, unit) {
    if (isNaN(number)) return "n/a";
    const decimals = (usual) => (number > 1e-12 && number < 0.5 / 10 ** usual ? 1 - Math.floor(Math.log10(number)) : usual);
    const written = {
      usd: () => `$${fixed(number, decimals(4))}`,
      seconds: () => `${fixed(number, decimals(1))} s`,
      ratio: () => `${number > 0 && number < 0.005 ? number.toPrecision(2) : fixed(number, 2)}×`,
      points: () => `${number > 0 ? "+" : ""}${fixed(number * 100, 1)} pp`,
      rate: () => `${fixed(number * 100, 1).replace(/\.0$/, "")}%`,
      share: () => written.rate(),
      count: () => fixed(Math.trunc(number), 0),
      quantile: () => written.count(),
      tokens: () => fixed(number, 0),
      decimal: () => (Number.isInteger(number) || Math.abs(number) >= 1000 ? fixed(number, 0)
        : fixed(number, Math.min(20, Math.max(1, 2 - Math.floor(Math.log10(Math.abs(number))))))),
      number: () => fixed(number, 1).replace(/\.0$/, ""),
    };
    return written[unit]?.() ?? fixed(number, 2);
  }

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  const colours = new Map(settings.arms);
  graphbench.runs = {
    ready: load("labels").then((loaded) => {
      index = loaded;
      orders[""] = Array.from({ length: settings.size }, (_, run) => run);
    }),
    formula: (name) => (Object.hasOwn(index.formulas, name) ? index.formulas[name] : null),
    values: (key) => [...new Set(index.filters[key].sets.flat())],
    passes: (runs) => runs.filter(having("outcome", (outcome) => outcome === "pass")).length,
    counting: (runs) => runs.filter(having("outcome", (outcome) => settings.counted.includes(outcome))),
    blocksToLoad: (runs) => blocksOf(runs).filter((block) => !blocks[block]).length,
    swatch: (arm) => element("span", { className: `gb-swatch ${colours.get(arm)}` }),
    counted: (number, noun) => `${format(number, "count")} ${noun}${number === 1 ? "" : "s"}`,
    BLOCKS_UNASKED, loadTexts, excerpts, settings, reasons, labels, label, name, address, select, order, within, loadNumbers, value, groupBy, sum, statistic,
    format, element, compareText,
  };
})();

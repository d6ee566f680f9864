// What stands above the explorer's table: the number that the reader clicked, or else each arm in brief.
(() => {
  if (!graphbench.runs) return;
  const { BLOCKS_UNASKED, settings, label, groupBy, statistic, sum, format, element, counted, swatch, ...runs } = graphbench.runs;
  const [MOST_GROUPS, MOST_TASKS] = [12, 50];
  const armPlace = (run) => settings.arms.findIndex(([arm]) => arm === label("arm", run));
  const muted = (...children) => element("span", { className: "muted" }, ...children);

  // Fills `place` with what `make` gives, once the runs' numbers are there.
  async function withNumbers(place, shown, question, make) {
    const fill = async () => {
      await runs.loadNumbers(shown);
      place.replaceChildren(...make());
    };
    if (runs.blocksToLoad(shown) <= BLOCKS_UNASKED) return fill();
    const onclick = ({ target }) => {
      target.textContent = "Loading…";
      fill().catch((error) => (target.textContent = `${error.message}. Try again`));
    };
    place.append(element("button", { type: "button", onclick }, question));
  }

  function armsInBrief(counting, withMedians) {
    const groups = groupBy(counting, ["provider", "arm"]).sort(([a], [b]) =>
      runs.compareText(label("provider", a), label("provider", b)) || armPlace(a) - armPlace(b));
    const cards = groups.slice(0, MOST_GROUPS).map((own) => {
      const medians = (withMedians ? settings.summary : [])
        .map((column) => ({ ...column, median: statistic("median", column.name, own) }))
        .filter(({ median }) => !isNaN(median))
        .map(({ median, unit, noun }) => `${format(median, unit)} ${noun}`.trim().replace(" ", "\u00a0"));
      const passes = runs.passes(own);
      const arm = label("arm", own[0]);
      const score = withMedians && settings.scored ? `, mean score ${format(statistic("mean", "score", own), "decimal")}` : "";
      return element("div", {},
        element("span", {}, swatch(arm), `${label("provider", own[0])} · ${arm}`),
        muted(`${format(passes, "count")}/${format(own.length, "count")} passed${score}`),
        medians.length ? muted(`Median ${medians.join(", ")}`) : "");
    });
    const rest = groups.length - cards.length;
    return rest ? [...cards, element("p", { className: "muted" }, `And ${rest} more. Filter to see them.`)] : cards;
  }

  function grid(headings, rows) {
    const cells = (tag, texts) =>
      element("tr", {}, ...texts.map((text, i) => element(tag, { className: i ? "n" : "" }, text)));
    return element("table", {},
      element("thead", {}, cells("th", headings)), element("tbody", {}, ...rows.map((row) => cells("td", row))));
  }

  // Each of these gives the number again from the runs, and the steps to it.
  function alone({ statistic: kind, column, unit }, counting) {
    const result = statistic(kind, column, counting);
    const below = `the ${counted(counting.length, "run")} below`;
    const said = column === "passed" ? `${format(runs.passes(counting), "count")} of ${below} passed, which is` : `Worked out again from ${below}, it is`;
    return [result, [element("p", {}, `${said} ${format(result, unit)}.`)]];
  }

  function pooled({ statistic: kind, column, unit }, sides, arms) {
    const [own, other] = sides.map((side) => statistic(kind, column, side));
    const said = (value, i) => `${format(value, unit)} in ${arms[i]} (${counted(sides[i].length, "run")})`;
    const result = own / (other || NaN);
    return [result, [element("p", {}, `${said(own, 0)} ÷ ${said(other, 1)} = ${format(result, "ratio")}.`)]];
  }

  // As `typical_median` in cell_values.py: the geometric mean of the medians of every subset of this size.
  function typicalMedian(sorted, size) {
    const half = (size - 1) >> 1;
    const below = [];
    sorted.forEach((_, n) => below.push(n < half ? -Infinity : n === half ? 0 : below[n - 1] + Math.log(n / (n - half))));
    const middles = sorted
      .flatMap((_, i) => (size % 2 ? [[i, i]] : sorted.slice(i + 1).map((_, j) => [i, i + 1 + j])))
      .map(([i, j]) => [(sorted[i] + sorted[j]) / 2, below[i] + below.at(-1 - j)]);
    const most = middles.reduce((top, [, ways]) => Math.max(top, ways), -Infinity);
    const kept = middles.filter(([median]) => median > 0).map(([median, ways]) => [median, Math.exp(ways - most)]);
    return Math.exp(sum(kept.map(([median, weight]) => weight * Math.log(median))) / sum(kept.map(([, weight]) => weight)));
  }

  // Each task's value in both arms, on as many runs as the arm with fewer has.
  function evened(kind, column, sides) {
    const known = (cell) => cell.map((run) => runs.value(column, run)).filter((one) => !isNaN(one)).sort((a, b) => a - b);
    const [own, other] = sides.map((side) => new Map(groupBy(side, ["task"]).map((cell) => [label("task", cell[0]), cell])));
    const tasks = [...own.keys()].filter((task) => other.has(task));
    const fewest = (task) => Math.min(known(own.get(task)).length, known(other.get(task)).length);
    const most = (task) => Math.max(known(own.get(task)).length, known(other.get(task)).length);
    const shared = tasks.filter(fewest);
    const isUneven = 10 * sum(shared.map(fewest)) < 9 * sum(shared.map(most));
    const onRuns = (cell, size) =>
      kind === "sum" ? statistic("mean", column, cell) * size
      : kind === "median" && isUneven && size < known(cell).length ? typicalMedian(known(cell), size)
      : statistic(kind, column, cell);
    return [own, other].map((side) => new Map(shared.map((task) => [task, onRuns(side.get(task), fewest(task))])));
  }

  function paired({ statistic: kind, column, unit, paired: how, paired_unit }, sides, arms) {
    const [own, other] = evened(kind, column, sides);
    if (how === "total") {
      const totals = [own, other].map((side) => sum([...side.values()]));
      const [top, bottom] = totals.map((total, i) => `${format(total, unit)} in ${arms[i]}`);
      return [totals[0] / totals[1], [element("p", {}, `${top} ÷ ${bottom} = ${format(totals[0] / totals[1], "ratio")}.`)]];
    }
    const isRatio = how === "ratio";
    const tasks = [...own]
      .map(([task, value]) => [task, value, other.get(task), isRatio ? value / other.get(task) : value - other.get(task)])
      .filter(([, , , effect]) => isFinite(effect) && (!isRatio || effect > 0))
      .sort((a, b) => b[3] - a[3]);
    const mean = sum(tasks.map(([, , , effect]) => (isRatio ? Math.log(effect) : effect))) / tasks.length;
    const result = isRatio ? Math.exp(mean) : mean;
    const rows = tasks.map(([task, a, b, effect]) => [task, format(a, unit), format(b, unit), format(effect, paired_unit)]);
    const left = rows.length - MOST_TASKS;
    if (left > 1) rows.splice(MOST_TASKS / 2, left, [`… ${counted(left, "task")} in between`, "", "", ""]);
    const effects = isRatio ? "ratio" : "difference";
    const total = `The ${isRatio ? "geometric " : ""}mean of ${counted(tasks.length, effects)}, one for each task, is`;
    return [result, [
      element("p", {}, `${total} ${format(result, paired_unit)}.`),
      element("details", { open: rows.length <= 12 }, element("summary", {}, "Task by task"),
        grid(["Task", ...arms, isRatio ? "Ratio" : "Difference"], rows)),
    ]];
  }

  // Whether some number in the text is the result, rounded to its digits. It may be a percentage or a fraction.
  function agrees(text, result) {
    const plain = text.replaceAll(",", "").replaceAll("−", "-").replace("$", "");
    const fraction = plain.match(/(\d+) ?(?:\/|of) ?(\d+)/);
    if (fraction && Math.abs(fraction[1] / fraction[2] - result) < 1e-9) return true;
    return [...plain.matchAll(/(-?\d+(?:\.(\d+))?)([kM]?)/g)].some(([, number, decimals = "", suffix]) =>
      [1, 100].some((scale) => {
        const scaled = (result * scale) / ({ k: 1e3, M: 1e6 }[suffix] ?? 1);
        return Math.abs(scaled - number) < 10 ** -decimals.length * (decimals ? 0.501 : 1);
      }));
  }

  // The steps to the clicked number, if the runs shown are all that they need.
  function working(formula, query, counting) {
    const against = query.get("against");
    if (!formula?.statistic || !counting.length) return null;
    if (!against) return formula.paired ? null : () => alone(formula, counting);
    const sides = [false, true].map((isOther) => counting.filter((run) => (label("arm", run) === against) === isOther));
    if (groupBy(sides[0], formula.paired ? ["provider", "arm"] : ["arm"]).length !== 1 || !sides[1].length) return null;
    return () => (formula.paired ? paired : pooled)(formula, sides, [label("arm", sides[0][0]), against]);
  }

  async function clicked(query, counting) {
    const [text, of] = [query.get("value"), query.get("of")];
    const formula = runs.formula(of);
    const [steps, work] = [element("div", { className: "working" }), working(formula, query, counting)];
    const card = element("section", { id: "clicked", ariaLabel: "The number that you clicked" },
      element("div", {},
        muted("You clicked"),
        element("strong", { id: "clicked-value" }, text),
        element("p", {}, query.get("what") ?? ""),
        element("p", { className: "muted" }, formula?.how ?? "It is computed from the runs below.")),
      steps);
    if (!work) return card;
    await withNumbers(steps, formula.column === "passed" ? [] : counting, "Work it out from the runs", () => {
      const [result, parts] = work();
      if (isNaN(result)) return [];
      // The link carries the number, so an old bookmark can carry one that is no longer true.
      if (agrees(text, result)) return parts;
      const note = "The runs on this site give another number. The link may be from an older version of it.";
      return [element("p", { className: "note bad" }, note), ...parts];
    });
    return card;
  }

  graphbench.summary = async (query, shown) => {
    const counting = runs.counting(shown);
    if (query.has("value")) return clicked(query, counting);
    const cards = element("div", { className: "cards" });
    if (runs.blocksToLoad(counting) > BLOCKS_UNASKED) cards.append(...armsInBrief(counting, false));
    await withNumbers(cards, counting, "Add the medians", () => armsInBrief(counting, true));
    return cards;
  };
})();

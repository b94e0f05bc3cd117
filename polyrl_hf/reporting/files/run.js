const $ = (selector) => document.querySelector(selector);
const bytes = Uint8Array.from(atob($("#data").textContent), (character) => character.charCodeAt(0));
const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
const records = ({ columns, data }) => data.map((row) => Object.fromEntries(columns.map((name, k) => [name, row[k]])));
const candidates = records(data.candidates).map((row, k) => ({ ...row, rank: k + 1 }));
const measured = records(data.measured);
const gases = data.bounds[0];

const power = (value) => (10 ** value).toLocaleString("en", { maximumSignificantDigits: 3 });
const fixed = (digits) => (value) => value.toFixed(digits);
const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });

function showTip(row, event) {
  const tip = $("#tip");
  tip.hidden = !row;
  if (!row) return;
  // Pictures are drawn by us from parsed structures. Everything that came from a file is set as text.
  tip.innerHTML = Object.hasOwn(data.pictures, row.psmiles) ? data.pictures[row.psmiles] : "";
  const kind = row.rank ? `Rank ${row.rank}, step ${row.step}, predicted` : "Measured";
  const values = row.y == null ? "" : `: ${power(row.x)} Barrer, selectivity ${power(row.y)}`;
  tip.append(element("div", kind + values), element("code", row.psmiles));
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  const below = event.clientY + 14;
  tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : Math.max(0, below - 28 - tip.offsetHeight)}px`;
}

const COLUMNS = [
  ["rank", "Rank", String],
  ["reward", "Reward", fixed(3)],
  ...(gases ? [["score", "Score", fixed(2)], ["std_score", "Std. error", fixed(2)], ["x", `P(${gases.fast})`, power], ["y", "Selectivity", power]] : []),
  ["sa", "SA", fixed(1)],
  ["pareto_rank", "Pareto", String],
  ["step", "Step", String],
  ["family", "Family", String],
  ["flags", "Flags", String],
  ["psmiles", "P-SMILES", String],
];
const view = { key: "rank", sign: 1, shown: 25, rows: candidates };

function drawTable() {
  const wanted = $("#filter").value.trim();
  const matches = (row) => row.psmiles.includes(wanted) || `${row.family ?? ""} ${row.flags}`.toLowerCase().includes(wanted.toLowerCase());
  const { key, sign } = view;
  view.rows = candidates
    .filter((row) => matches(row) && !($("#clean").checked && row.flags))
    .sort((a, b) => (a[key] == null) - (b[key] == null) || sign * ((a[key] > b[key]) - (a[key] < b[key])));
  $("#table tbody").replaceChildren(
    ...view.rows.slice(0, view.shown).map((row) => {
      const line = document.createElement("tr");
      line.append(...COLUMNS.map(([name, , format]) => element("td", row[name] == null ? "" : format(row[name]))));
      line.onpointermove = (event) => showTip(row, event);
      line.onpointerleave = () => showTip(null);
      return line;
    }),
  );
  $("#count").textContent = `${view.rows.length.toLocaleString("en")} polymers`;
  $("#more").hidden = view.shown >= view.rows.length;
}

const STOPS = [[253, 231, 37], [94, 201, 98], [33, 145, 140], [59, 82, 139], [68, 1, 84]];

function colour(share) {
  const place = share * 0.9999 * (STOPS.length - 1);
  const [from, to] = STOPS.slice(Math.floor(place));
  return `rgb(${from.map((part, k) => part + (to[k] - part) * (place % 1))})`;
}

function extent(rows, key, margin) {
  const values = rows.map((row) => row[key]).sort((a, b) => a - b);
  return [(values[0] ?? 0) - margin, (values.at(-1) ?? 2) + margin];
}

function drawPlot() {
  const canvas = $("#plot");
  if (!canvas) return;
  const { width, height } = canvas.getBoundingClientRect();
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  const placed = (rows) => rows.filter((row) => row.y != null);
  const everything = placed([...measured, ...candidates]);
  const [[x0, x1], [y0, y1]] = [extent(everything, "x", 0.2), extent(everything, "y", 0.1)];
  const [left, right, top, bottom] = [52, width - 8, 8, height - 42];
  const X = (x) => left + ((x - x0) / (x1 - x0)) * (right - left);
  const Y = (y) => bottom - ((y - y0) / (y1 - y0)) * (bottom - top);
  const line = (style, ...ends) => {
    pen.strokeStyle = style;
    pen.stroke(new Path2D(`M${ends[0]} ${ends[1]}L${ends[2]} ${ends[3]}`));
  };
  const label = (text, x, y, textAlign) => Object.assign(pen, { textAlign, fillStyle: "#1c2430" }).fillText(text, x, y);

  for (let x = Math.ceil(x0); x < x1; x += width < 500 ? 2 : 1) {
    line("#e4e8ee", X(x), top, X(x), bottom);
    label(power(x), X(x), bottom + 16, "center");
  }
  for (let decade = Math.floor(y0); decade < y1; decade++) {
    for (const y of [1, 2, 5].map((step) => decade + Math.log10(step)).filter((y) => y > y0 && y < y1)) {
      line("#e4e8ee", left, Y(y), right, Y(y));
      label(power(y), left - 6, Y(y) + 4, "right");
    }
  }
  label(`P(${gases.fast}) / Barrer`, (left + right) / 2, height - 6, "center");
  pen.rotate(-Math.PI / 2);
  label(`${gases.fast}/${gases.slow} selectivity`, -(top + bottom) / 2, 12, "center");
  pen.rotate(Math.PI / 2);
  pen.clip(new Path2D(`M${left} ${top}H${right}V${bottom}H${left}Z`));

  const lastStep = extent(candidates, "step", 0)[1];
  const points = placed([...measured, ...view.rows.toSorted((a, b) => a.step - b.step)]);
  for (const row of points) {
    pen.fillStyle = row.rank ? colour(row.step / lastStep) : "#b9bfc8";
    pen.beginPath();
    pen.arc(X(row.x), Y(row.y), row.rank ? 2.2 : 2.8, 0, 2 * Math.PI);
    pen.fill();
  }
  data.bounds.toReversed().forEach(({ year, intercept, slope }, k) => {
    pen.setLineDash([[], [6, 4], [2, 3]][k]);
    line("#1c2430", X(x0), Y(intercept - slope * x0), X(x1), Y(intercept - slope * x1));
    line("#1c2430", right - 116, top + 12 + 17 * k, right - 86, top + 12 + 17 * k);
    label(`${year} bound`, right - 80, top + 16 + 17 * k, "left");
  });

  canvas.onpointermove = canvas.onclick = (event) => {
    // A point with a picture wins over a slightly nearer one without.
    const away = (row) => Math.hypot(X(row.x) - event.offsetX, Y(row.y) - event.offsetY) + (row.psmiles in data.pictures ? 0 : 4);
    const nearest = points.reduce((best, row) => (away(row) < away(best) ? row : best), points[0]);
    showTip(nearest && away(nearest) < 16 ? nearest : null, event);
  };
  canvas.onpointerleave = () => showTip(null);
}

for (const [key, title] of COLUMNS) {
  const header = document.createElement("th");
  header.append(element("button", title));
  header.onclick = () => {
    Object.assign(view, { key, sign: view.key === key ? -view.sign : 1 });
    for (const other of header.parentNode.children) other.ariaSort = null;
    header.ariaSort = view.sign > 0 ? "ascending" : "descending";
    drawTable();
  };
  $("#table thead tr").append(header);
}
$("#more").onclick = () => {
  view.shown += 100;
  drawTable();
};
function drawAll() {
  drawTable();
  drawPlot();
}
$("#filter").oninput = $("#clean").onchange = drawAll;
addEventListener("resize", drawPlot);
drawAll();

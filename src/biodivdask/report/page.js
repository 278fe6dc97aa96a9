"use strict";

const BARS = 12;
const LAYOUT = { font: { family: "system-ui, sans-serif", size: 13 }, showlegend: false };
const CONFIG = { displayModeBar: false, responsive: true, showTips: false };

// Plotly reads tags, entities and $formulas$ in its labels.
const asText = (label) => label.replace(/[&<>"'$]/g, (letter) => `&#${letter.charCodeAt(0)};`);
const wrapped = (label) =>
  label.match(/\S.{0,23}(?=\s|$)|\S{1,24}/g)?.map(asText).join("<br>") ?? "";

function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  const key = (row, column) => {
    const text = row.cells[column].textContent;
    const number = text.replaceAll(",", "").match(/^(?:< )?([-+]?\d+(?:\.\d+)?)(?![-\d])/);
    return number ? Number(number[1]) : text;
  };
  const compare = (a, b) => {
    if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
    return typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true });
  };
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      const rows = [...table.tBodies[0].rows];
      rows.sort((a, b) => sign * compare(key(a, column), key(b, column)));
      table.tBodies[0].append(...rows);
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
    };
  });
}

function drawMembers(element, data, category) {
  const values = category.values.slice(0, BARS);
  const names = category.members.slice(0, BARS).map((at) => wrapped(data.species[at]));
  const rows = values.map((_, row) => row);
  const lines = Math.max(...names.map((name) => name.split("<br>").length));
  const bars = { type: "bar", orientation: "h", x: values, y: rows, hoverinfo: "x" };
  const layout = {
    height: 70 + rows.length * (8 + 16 * lines),
    margin: { l: 10, r: 10, t: 30, b: 30 },
    title: { text: asText(data.measure), font: { size: 13 } },
    xaxis: { fixedrange: true, automargin: true },
    yaxis: { tickvals: rows, ticktext: names, autorange: "reversed", automargin: true, fixedrange: true, zeroline: false, ticklabelstandoff: 4 },
  };
  Plotly.react(element, [{ ...bars, marker: { color: category.colour } }], { ...LAYOUT, ...layout }, CONFIG);
}

function drawMap(element, { places }, categories, category) {
  const describe = (label, plot) => {
    const leading = categories.filter((each) => each.percent[plot] >= 5);
    leading.sort((a, b) => b.percent[plot] - a.percent[plot]);
    const lines = leading.slice(0, 4).map((each) => `${each.percent[plot]}%: ${asText(each.label)}`);
    return [`Plot ${asText(label)}`, ...lines].join("<br>");
  };
  const [west, east, south, north] = places.frame;
  const outlines = { x: places.outlines[0], y: places.outlines[1], mode: "lines", hoverinfo: "skip", line: { color: "#666", width: 0.6 } };
  const dots = {
    x: places.x,
    y: places.y,
    mode: "markers",
    text: places.labels.map(describe),
    hoverinfo: "text",
    marker: {
      color: category.percent,
      colorscale: [[0, "#e4e4e4"], [1, category.colour]],
      cmin: 0,
      cmax: 100,
      size: places.x.length > 500 ? 5 : 9,
      colorbar: { title: { text: "%" }, thickness: 10 },
    },
  };
  const sample = places.among > places.x.length ? `, ${places.x.length} of ${places.among}` : "";
  const layout = {
    title: { text: `Its share of the plots${sample}`, font: { size: 13 } },
    height: Math.min(520, element.clientWidth),
    margin: { l: 0, r: 0, t: 30, b: 0 },
    uirevision: "kept",
    hoverlabel: { bgcolor: "white" },
    xaxis: { range: [west, east], visible: false },
    yaxis: { range: [south, north], visible: false, scaleanchor: "x", scaleratio: places.stretch },
  };
  Plotly.react(element, [dots, outlines], { ...LAYOUT, ...layout }, CONFIG);
}

function lookUp(data, categories, typed) {
  const wanted = typed.trim().toLowerCase();
  if (!wanted) return "";
  const names = data.species.map((name) => name.toLowerCase());
  const exact = names.indexOf(wanted);
  const species = exact >= 0 ? exact : names.findIndex((name) => name.includes(wanted));
  if (species < 0) return "No species has that name.";
  const found = categories
    .map((each) => [each.label, each.values[each.members.indexOf(species)]])
    .filter(([, value]) => value !== undefined)
    .sort((a, b) => b[1] - a[1])
    .map(([label, value]) => `${data.noun.toLowerCase()} ${label}: ${value}`);
  const answer = found.slice(0, 5).join("; ") || "too scarce to be listed";
  const others = names.filter((name) => name.includes(wanted)).length - 1;
  const more = exact < 0 && others > 0 ? ` Other species that match: ${others}.` : "";
  return `${data.species[species]} (${data.measure}) in ${answer}.${more}`;
}

function explore(box) {
  const data = JSON.parse(box.querySelector("script").textContent);
  const part = (name) => box.querySelector(`.${name}`);
  const options = (items) => items.map((item, place) => new Option(item.label, place));
  const categories = () => data.settings[part("setting").value].categories;
  const answer = () => (part("answer").textContent = lookUp(data, categories(), part("species").value));
  const draw = () => {
    const category = categories()[part("category").value];
    drawMembers(part("members"), data, category);
    if (data.places) drawMap(part("map"), data, categories(), category);
  };
  const move = () => {
    const place = Math.min(Math.max(part("category").selectedIndex, 0), categories().length - 1);
    part("category").replaceChildren(...options(categories()));
    part("category").selectedIndex = place;
    draw();
    answer();
  };
  box.hidden = false;
  for (const name of data.species.slice(0, 5000)) box.querySelector("datalist").append(new Option(name));
  part("setting").append(...options(data.settings));
  part("setting").selectedIndex = data.start;
  part("setting").oninput = move;
  part("category").oninput = draw;
  part("species").oninput = answer;
  setTimeout(move); // the text shows first
}

document.querySelectorAll("table").forEach(makeSortable);
document.querySelectorAll(".explorer").forEach(explore);

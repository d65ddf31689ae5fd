// Sorting and downloads. The page reads the same without them.
const download = (figure, name, label, address) => {
  const link = Object.assign(document.createElement("a"), { className: "download", download: name });
  Object.assign(link, { href: address, textContent: label });
  figure.append(" ", link);
};

for (const image of document.querySelectorAll("figure.plot img")) {
  const figure = image.closest("figure"), kind = image.src.match(/^data:image\/([a-z]+)/)[1];
  const name = `${figure.dataset.name || "figure"}.${kind}`;
  download(figure.querySelector("figcaption"), name, kind.toUpperCase(), image.src);
}

const numberIn = (cell) => parseFloat(cell.dataset.value ?? cell.textContent.replaceAll(",", "").replace("−", "-"));
const words = new Intl.Collator(undefined, { numeric: true });
// A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads it.
const guarded = (text) => (isNaN(text) ? text.replace(/(^|[;\t\n])(?=[\s'"]*[=+\-@])/g, "$1'") : text);
const quoted = (cell) => `"${guarded(cell.textContent.trim()).replaceAll('"', '""')}"`;

for (const table of document.querySelectorAll("main table:has(thead):has(tbody)")) {
  const figure = table.closest("figure");
  if (!figure?.querySelector(".download")) {
    const csv = [...table.rows].map((row) => [...row.cells].map(quoted).join(",")).join("\n");
    const place = figure?.querySelector("figcaption") ?? table.createCaption();
    // Without the byte-order mark, Excel garbles "×".
    download(place, "table.csv", "CSV", `data:text/csv;charset=utf-8,${encodeURIComponent(`\ufeff${csv}`)}`);
  }
  if (table.querySelector("[rowspan], [colspan]") || table.tBodies[0].rows.length < 3) continue;
  for (const head of table.tHead.rows[0].cells) {
    if (!head.textContent.trim()) continue;
    const button = document.createElement("button");
    button.append(...head.childNodes);
    head.append(button);
    button.onclick = () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1, body = table.tBodies[0];
      for (const other of head.parentNode.cells) other.ariaSort = null;
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      const cells = [...body.rows].map((row) => row.cells[head.cellIndex]);
      const isBlank = (cell) => ["", "–", "NaN"].includes(cell.textContent.trim());
      const areNumbers = cells.every((cell) => isBlank(cell) || !isNaN(numberIn(cell)));
      const order = (a, b) => (areNumbers ? numberIn(a) - numberIn(b) : words.compare(a.textContent, b.textContent));
      cells.sort((a, b) => isBlank(a) - isBlank(b) || sign * order(a, b));
      body.append(...cells.map((cell) => cell.parentNode));
    };
  }
}

// A file that has no name takes that of its section, and a number keeps each name distinct.
const taken = new Map();
let section = "";
for (const each of document.querySelectorAll("main :is(h2, h3, h4, a.download)")) {
  if (!each.download) {
    section = each.textContent.toLowerCase().match(/[a-z0-9]+/g)?.join("_");
    continue;
  }
  const name = each.download.replace(/^(table|figure)(?=\.)/, (word) => section || word);
  taken.set(name, (taken.get(name) ?? 0) + 1);
  each.download = taken.get(name) > 1 ? name.replace(/\.\w+$/, `_${taken.get(name)}$&`) : name;
}

/* exported makeSample, sampleTitle, knownRows, rowDiffers */
// Rows count from the first that the page holds.

const ARRAY_TYPES = {
  i1: Int8Array,
  u1: Uint8Array,
  i2: Int16Array,
  u2: Uint16Array,
  i4: Int32Array,
  u4: Uint32Array,
  i8: BigInt64Array,
  u8: BigUint64Array,
  f4: Float32Array,
  f8: Float64Array,
};

/** @param {Sheet} sheet @param {number} blob @returns {Promise<Values>} */
async function readValues(sheet, blob) {
  const bytes = await inflate(blob);
  let at = 0;
  return sheet.columns.map(({ code }) => {
    const values = new ARRAY_TYPES[code](bytes, at, sheet.shownRows);
    at += Math.ceil(values.byteLength / 8) * 8;
    return values;
  });
}

/** @param {Sheet} sheet @param {number} row */
function rowOffset(sheet, row) {
  return sheet.offset + (sheet.firstRow + row) * sheet.stride;
}

/** @param {Sheet} sheet @param {number} row */
function rowName({ firstRow, width, height, rows }, row) {
  const index = firstRow + row;
  if (!width) return `[${index}]`;
  const layer = rows > width * height ? `, ${Math.floor(index / width / height)}` : "";
  return `(${index % width}, ${Math.floor(index / width) % height}${layer})`;
}

/**
 * A transfer may start and end within a row.
 * @param {Shown} shown @param {number} row @param {Column} column
 */
function isKnown({ sample, sheet }, row, column) {
  const start = rowOffset(sheet, row) + column.offset;
  return start >= sample.start && start + column.size <= sample.start + sample.size;
}

/**
 * Those of which all is known.
 * @param {Shown} shown
 */
function knownRows(shown) {
  const { columns, shownRows } = shown.sheet;
  const lacksEnd = !isKnown(shown, shownRows - 1, columns[columns.length - 1]);
  return { start: isKnown(shown, 0, columns[0]) ? 0 : 1, end: shownRows - (lacksEnd ? 1 : 0) };
}

/** @param {Shown} shown @param {Values} run @param {number} row @param {number} index */
function cellText(shown, run, row, index) {
  const column = shown.sheet.columns[index];
  const value = run[index][row];
  if (!isKnown(shown, row, column)) return "";
  if (column.name === null) return value.toString(16).padStart(2 * column.size, "0");
  if (Object.is(value, -0)) return "-0";
  // The fewest digits that give the same float.
  for (let digits = 1; column.code === "f4" && digits <= 9; digits++) {
    const rounded = Number(Number(value).toPrecision(digits));
    if (Math.fround(rounded) === value) return String(rounded);
  }
  return String(value);
}

/** @param {Shown} shown @param {number} row @param {number} index */
function cellDiffers({ sheet, runs }, row, index) {
  const isData = runs[1] && sheet.columns[index].name !== null;
  return isData && !Object.is(runs[0][index][row], runs[1][index][row]);
}

/** @param {Shown} shown @param {number} row */
function rowDiffers(shown, row) {
  return shown.sheet.columns.some((_, index) => cellDiffers(shown, row, index));
}

/** @param {Shown} shown @param {Values} run @param {number} row @param {number} index */
function makeCell(shown, run, row, index) {
  const isPadding = shown.sheet.columns[index].name === null;
  const classes = isPadding ? "padding" : cellDiffers(shown, row, index) ? "differs" : "";
  const text = cellText(shown, run, row, index);
  return Object.assign(element("span", classes, text), { title: text });
}

/**
 * One element, drawn to scale.
 * @param {Sheet} sheet
 */
function makeStride({ columns, stride }) {
  const boxes = columns.map(({ name, type, offset, size, channel }) => {
    const box = element(
      "span",
      name === null ? "padding" : `series-${channel % SERIES}`,
      element("b", "", name === null ? "" : `${name} `),
      (name === null || columns.length <= 4) && type,
      element("small", "", String(offset))
    );
    box.style.flex = String(size);
    return box;
  });
  const next = element("span", "next", "next element", element("small", "", String(stride)));
  return element("div", "stride", ...boxes, next);
}

/**
 * The members of a block that are in no array, one to a line.
 * @param {Shown} shown
 */
function makeMembers(shown) {
  const lines = shown.sheet.columns.map(({ name, type, offset }, index) =>
    element(
      "div",
      "row",
      element("span", "", name),
      element("span", "quiet", String(rowOffset(shown.sheet, 0) + offset)),
      element("span", "quiet", type),
      ...shown.runs.map((run) => makeCell(shown, run, 0, index))
    )
  );
  const titles = ["member", "byte", "type", ...(shown.runs[1] ? ["this run", "other"] : ["value"])];
  const heading = element("div", "row heading", ...titles.map((t) => element("span", "", t)));
  const table = element("div", "table long-list", heading, ...lines);
  table.style.setProperty("--columns", `28ch 9ch 10ch repeat(${shown.runs.length}, 16ch)`);
  return table;
}

/**
 * Enough for its heading and most values.
 * @param {Shown} shown @param {number} index
 */
function columnWidth(shown, index) {
  const { name, type, offset } = shown.sheet.columns[index];
  const { shownRows } = shown.sheet;
  let width = name === null ? type.length : Math.max(name.length, `${type} +${offset}`.length);
  for (let row = 0; row < shownRows; row += row < 64 ? 1 : Math.ceil(shownRows / 257))
    for (const run of shown.runs) width = Math.max(width, cellText(shown, run, row, index).length);
  return `${Math.min(width, 28) + 2}ch`;
}

/** @param {Shown} shown */
function makeTable(shown) {
  const { sheet, runs } = shown;
  const last = sheet.shownRows - 1;
  let picked = -1;
  // A field in which the runs differ has a column for each.
  const places = sheet.columns.flatMap((_, index) => {
    let differs = false;
    for (let row = 0; runs[1] && row <= last && !differs; row++)
      differs = cellDiffers(shown, row, index);
    const titles = differs ? ["this run", "other"] : [""];
    return titles.map((title, which) => ({ run: runs[which], index, title }));
  });
  const heading = element(
    "div",
    "row heading",
    element("span", "", sheet.width ? "pixel" : "index"),
    element("span", "", "byte"),
    ...places.map(({ index, title }) => {
      const { name, type, offset } = sheet.columns[index];
      return element(
        "span",
        name === null ? "padding" : "",
        title && element("small", "run", title),
        name === null ? type : name,
        element("small", "", name === null ? `+${offset}` : `${type} +${offset}`)
      );
    })
  );
  const table = Object.assign(element("div", "table"), { tabIndex: 0 });
  const widths = places.map(({ index }) => columnWidth(shown, index)).join(" ");
  const first = [rowName(sheet, last), String(rowOffset(sheet, last))]
    .map((text) => `${Math.max(text.length, 5) + 2}ch`)
    .join(" ");
  table.style.setProperty("--columns", `${first} ${widths}`);
  const list = new LongList(
    table,
    (row) =>
      element(
        "div",
        row === picked ? "row picked" : "row",
        element("span", "quiet", rowName(sheet, row)),
        element("span", "quiet", String(rowOffset(sheet, row))),
        ...places.map(({ run, index }) => makeCell(shown, run, row, index))
      ),
    heading
  );
  list.setCount(sheet.shownRows);
  /** @param {number} row */
  const pick = (row) => list.reveal((picked = row));
  const pickDifference = () => {
    for (let i = 1; i <= sheet.shownRows; i++)
      if (rowDiffers(shown, (picked + i) % sheet.shownRows))
        return pick((picked + i) % sheet.shownRows);
    return undefined;
  };
  return { table, pick, pickDifference };
}

/** @param {Sample} sample @param {string} what */
function leftOut({ selector, asOf }, what) {
  const how = selector && command("show", `${selector} --call ${Math.max(asOf, 1)} -o out.npy`);
  return element("p", "left-out", what, how && " For all of it: ", how);
}

/** @param {Sample} sample @param {Sheet} sheet */
async function makeSheet(sample, sheet) {
  const origin = sheet.layout ? `by ${sheet.layout}` : "no shader gives a layout";
  const title = element(
    "div",
    "shape",
    element("b", "", sheet.shape),
    element("span", "quiet", origin)
  );
  if (sheet.blob < 0) return [title, leftOut(sample, "The values did not fit in this page.")];
  const blobs = [sheet.blob, sheet.otherBlob].filter((blob) => blob >= 0);
  const shown = { sample, sheet, runs: await Promise.all(blobs.map((b) => readValues(sheet, b))) };
  const range = `${rowName(sheet, 0)} to ${rowName(sheet, sheet.shownRows - 1)}`;
  const cut = sheet.cut && leftOut(sample, `Only part fits in this page: ${range}.`);
  if (!sheet.array) return [title, cut, element("div", "values", makeMembers(shown))];

  const { table, pick, pickDifference } = makeTable(shown);
  if (shown.runs[1]) {
    title.append(button("Next difference", pickDifference));
    requestAnimationFrame(pickDifference);
  }
  const count = sheet.columns.length;
  const isPicture = sheet.width && sheet.width * sheet.height < 2 ** 25 && sheet.height > 1;
  const figure = isPicture
    ? makePicture(shown, pick)
    : sheet.shownRows > 1 && makePlot(shown, pick);
  return [
    title,
    !sheet.width && sheet.layout !== null && count > 1 && count <= 16 && makeStride(sheet),
    cut,
    element("div", isPicture && shown.runs[1] ? "values stacked" : "values", table, figure),
  ];
}

/** @param {Sample} sample */
function isResult({ role }) {
  return role === "read back" || role === "replayed";
}

/** @param {Sample} sample */
function sampleTitle(sample) {
  return `${sample.role} at call ${isResult(sample) ? sample.asOf : sample.call}`;
}

/** @param {Sample} sample */
function makeComparison({ paired, differs, differing, firstDifference }) {
  if (!data.other) return null;
  if (!paired) return element("p", "quiet", "The other run has no such data at this call.");
  if (!differs) return element("p", "quiet", "Both runs have the same bytes.");
  if (differing === 0) return element("p", "quiet", "The runs differ only in padding.");
  const count = differing
    ? `${counted(differing, "value")} ${differing > 1 ? "differ" : "differs"}`
    : "";
  return element(
    "p",
    "differs",
    count
      ? `${count}: ${firstDifference}${differing === 1 ? "." : ", and so on."}`
      : "The runs differ."
  );
}

/** @param {Sample} sample */
async function makeSample(sample) {
  const { sheets } = sample;
  const body = element("div", "sheet");
  /** @param {Sheet} sheet */
  const show = async (sheet) => {
    parts.forEach((part, i) => part.setAttribute("aria-pressed", String(sheets[i] === sheet)));
    fill(body, ...(await makeSheet(sample, sheet)));
  };
  const parts = sheets.map((sheet) => button(sheet.name || "members", () => show(sheet)));
  /** @param {Sheet} sheet */
  const size = (sheet) => (sheet.layout ? sheet.rows * sheet.stride : 0);
  if (sheets.length) await show(sheets.reduce((a, b) => (size(b) > size(a) ? b : a)));
  else fill(body, leftOut(sample, "The values did not fit in this page."));
  return [makeComparison(sample), parts.length > 1 && element("div", "controls", ...parts), body];
}

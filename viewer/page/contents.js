/* exported makeContents, contentsTitle, knownRows, rowDiffers */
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

/** @param {TypedData} typed @param {number} blob @returns {Promise<Values>} */
async function readValues(typed, blob) {
  const bytes = await inflate(blob);
  let at = 0;
  return typed.columns.map(({ code }) => {
    const values = new ARRAY_TYPES[code](bytes, at, typed.shownRows);
    at += Math.ceil(values.byteLength / 8) * 8;
    return values;
  });
}

/** @param {TypedData} typed @param {number} row */
function rowOffset(typed, row) {
  return typed.offset + (typed.firstRow + row) * typed.stride;
}

/** @param {TypedData} typed @param {number} row */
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
function isKnown({ contents, typed }, row, column) {
  const start = rowOffset(typed, row) + column.offset;
  return start >= contents.start && start + column.size <= contents.start + contents.size;
}

/**
 * The rows whose bytes are all known.
 * @param {Shown} shown
 */
function knownRows(shown) {
  const { columns, shownRows } = shown.typed;
  const lacksEnd = !isKnown(shown, shownRows - 1, columns[columns.length - 1]);
  return { start: isKnown(shown, 0, columns[0]) ? 0 : 1, end: shownRows - (lacksEnd ? 1 : 0) };
}

/** @param {Shown} shown @param {Values} run @param {number} row @param {number} index */
function cellText(shown, run, row, index) {
  const column = shown.typed.columns[index];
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
function cellDiffers({ typed, runs }, row, index) {
  const isData = runs[1] && typed.columns[index].name !== null;
  return isData && !Object.is(runs[0][index][row], runs[1][index][row]);
}

/** @param {Shown} shown @param {number} row */
function rowDiffers(shown, row) {
  return shown.typed.columns.some((_, index) => cellDiffers(shown, row, index));
}

/** @param {Shown} shown @param {Values} run @param {number} row @param {number} index */
function makeCell(shown, run, row, index) {
  const isPadding = shown.typed.columns[index].name === null;
  const classes = isPadding ? "padding" : cellDiffers(shown, row, index) ? "differs" : "";
  const text = cellText(shown, run, row, index);
  return Object.assign(element("span", classes, text), { title: text });
}

/**
 * One element, drawn to scale.
 * @param {TypedData} typed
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
  const lines = shown.typed.columns.map(({ name, type, offset }, index) =>
    element(
      "div",
      "row",
      element("span", "", name),
      element("span", "quiet", String(rowOffset(shown.typed, 0) + offset)),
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
 * Enough for the column's heading and most values.
 * @param {Shown} shown @param {number} index
 */
function columnWidth(shown, index) {
  const { name, type, offset } = shown.typed.columns[index];
  const { shownRows } = shown.typed;
  let width = name === null ? type.length : Math.max(name.length, `${type} +${offset}`.length);
  for (let row = 0; row < shownRows; row += row < 64 ? 1 : Math.ceil(shownRows / 257))
    for (const run of shown.runs) width = Math.max(width, cellText(shown, run, row, index).length);
  return `${Math.min(width, 28) + 2}ch`;
}

/** @param {Shown} shown */
function makeTable(shown) {
  const { typed, runs } = shown;
  const last = typed.shownRows - 1;
  let picked = -1;
  // A field in which the runs differ has a column for each.
  const places = typed.columns.flatMap((_, index) => {
    let differs = false;
    for (let row = 0; runs[1] && row <= last && !differs; row++)
      differs = cellDiffers(shown, row, index);
    const titles = differs ? ["this run", "other"] : [""];
    return titles.map((title, which) => ({ run: runs[which], index, title }));
  });
  const heading = element(
    "div",
    "row heading",
    element("span", "", typed.width ? "pixel" : "index"),
    element("span", "", "byte"),
    ...places.map(({ index, title }) => {
      const { name, type, offset } = typed.columns[index];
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
  const first = [rowName(typed, last), String(rowOffset(typed, last))]
    .map((text) => `${Math.max(text.length, 5) + 2}ch`)
    .join(" ");
  table.style.setProperty("--columns", `${first} ${widths}`);
  const list = new LongList(
    table,
    (row) =>
      element(
        "div",
        row === picked ? "row picked" : "row",
        element("span", "quiet", rowName(typed, row)),
        element("span", "quiet", String(rowOffset(typed, row))),
        ...places.map(({ run, index }) => makeCell(shown, run, row, index))
      ),
    heading
  );
  list.setCount(typed.shownRows);
  /** @param {number} row */
  const pick = (row) => list.reveal((picked = row));
  const pickDifference = () => {
    for (let i = 1; i <= typed.shownRows; i++)
      if (rowDiffers(shown, (picked + i) % typed.shownRows))
        return pick((picked + i) % typed.shownRows);
    return undefined;
  };
  return { table, pick, pickDifference };
}

/** @param {Contents} contents @param {string} what */
function leftOut({ selector, asOf }, what) {
  const how = selector && command("show", `${selector} --call ${Math.max(asOf, 1)} -o out.npy`);
  return element("p", "left-out", what, how && " For all of it: ", how);
}

/** @param {Contents} contents @param {TypedData} typed */
async function makeTypedData(contents, typed) {
  const origin = typed.layout ? `by ${typed.layout}` : "no shader gives a layout";
  const title = element(
    "div",
    "shape",
    element("b", "", typed.shape),
    element("span", "quiet", origin)
  );
  if (typed.blob < 0) return [title, leftOut(contents, "The values did not fit in this page.")];
  const blobs = [typed.blob, typed.otherBlob].filter((blob) => blob >= 0);
  const runs = await Promise.all(blobs.map((blob) => readValues(typed, blob)));
  const shown = { contents, typed, runs };
  const range = `${rowName(typed, 0)} to ${rowName(typed, typed.shownRows - 1)}`;
  const cut = typed.cut && leftOut(contents, `Only part fits in this page: ${range}.`);
  if (!typed.array) return [title, cut, element("div", "values", makeMembers(shown))];

  const { table, pick, pickDifference } = makeTable(shown);
  if (shown.runs[1]) {
    title.append(button("Next difference", pickDifference));
    requestAnimationFrame(pickDifference);
  }
  const count = typed.columns.length;
  const isPicture = typed.width && typed.width * typed.height < 2 ** 25 && typed.height > 1;
  const figure = isPicture
    ? makePicture(shown, pick)
    : typed.shownRows > 1 && makePlot(shown, pick);
  return [
    title,
    !typed.width && typed.layout !== null && count > 1 && count <= 16 && makeStride(typed),
    cut,
    element("div", isPicture && shown.runs[1] ? "values stacked" : "values", table, figure),
  ];
}

/** @param {Contents} contents */
function isResult({ role }) {
  return role === "read back" || role === "replayed";
}

/** @param {Contents} contents */
function contentsTitle(contents) {
  return `${contents.role} at call ${isResult(contents) ? contents.asOf : contents.call}`;
}

/** @param {Contents} contents */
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

/** @param {Contents} contents */
async function makeContents(contents) {
  const { typedList } = contents;
  const body = element("div", "typed");
  /** @param {TypedData} typed */
  const show = async (typed) => {
    parts.forEach((part, i) => part.setAttribute("aria-pressed", String(typedList[i] === typed)));
    fill(body, ...(await makeTypedData(contents, typed)));
  };
  const parts = typedList.map((typed) => button(typed.name || "members", () => show(typed)));
  /** @param {TypedData} typed */
  const size = (typed) => (typed.layout ? typed.rows * typed.stride : 0);
  if (typedList.length) await show(typedList.reduce((a, b) => (size(b) > size(a) ? b : a)));
  else fill(body, leftOut(contents, "The values did not fit in this page."));
  return [makeComparison(contents), parts.length > 1 && element("div", "controls", ...parts), body];
}

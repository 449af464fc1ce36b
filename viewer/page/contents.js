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

/** @type {Map<string, Place>} By object and member, so that each of its contents opens there. */
const places = new Map();
/** @type {Map<string, string>} By object. */
const chosenMembers = new Map();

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
 * The row that "12", "cells[12].x" or "(3, 2)" names, or NaN.
 * @param {TypedData} typed @param {string} text
 */
function rowNamed({ firstRow, width, height }, text) {
  const inner = /[[(]([^\])]*)/.exec(text);
  const words = (inner ? inner[1] : text).trim();
  if (!width) return words ? Number(words.replace(/[,_ ]/g, "")) - firstRow : NaN;
  const [x, y, layer = 0] = words.split(/[\s,]+/).map(Number);
  const isInside = x >= 0 && x < width && y >= 0 && y < height;
  return isInside ? (layer * height + y) * width + x - firstRow : NaN;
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
function cellDiffers({ typed, marks }, row, index) {
  return Boolean(marks[index * typed.shownRows + row]);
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
  const titles = ["member", "byte", "type", ...(shown.runs[1] ? RUN_NAMES : ["value"])];
  const heading = element("div", "row heading", ...titles.map((t) => element("span", "", t)));
  const table = makeGrid([28, 9, 10, ...shown.runs.map(() => 16)]);
  fill(table, heading, ...lines).classList.add("long-list");
  return table;
}

/** @param {number[]} widths In characters. */
function makeGrid(widths) {
  const table = Object.assign(element("div", "table"), { tabIndex: 0 });
  table.style.setProperty("--columns", widths.map((width) => `${width}ch`).join(" "));
  table.style.setProperty("--width", `${widths.reduce((sum, width) => sum + width)}ch`);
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
  return Math.min(Math.max(width, shown.runs[1] ? RUN_NAMES[0].length : 0), 28) + 2;
}

/** @param {Shown} shown */
function makeTable(shown) {
  const { typed, runs, place } = shown;
  const last = typed.shownRows - 1;
  // A field in which the runs differ has a column for each.
  const cells = typed.columns.flatMap(({ name }, index) => {
    let differs = false;
    for (let row = 0; runs[1] && name !== null && row <= last && !differs; row++)
      differs = !Object.is(runs[0][index][row], runs[1][index][row]);
    const titles = differs ? RUN_NAMES : [""];
    return titles.map((title, which) => ({ run: runs[which], index, title }));
  });
  const heading = element(
    "div",
    "row heading",
    element("span", "", typed.width ? "pixel" : "index"),
    element("span", "", "byte"),
    ...cells.map(({ index, title }) => {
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
  const table = makeGrid([
    ...[rowName(typed, last), `${rowOffset(typed, last)}`].map((t) => Math.max(t.length, 5) + 2),
    ...cells.map(({ index }) => columnWidth(shown, index)),
  ]);
  const list = new LongList(
    table,
    (row) =>
      element(
        "div",
        row === pickedRow(shown) ? "row picked" : "row",
        element("span", "quiet", rowName(typed, row)),
        element("span", "quiet", String(rowOffset(typed, row))),
        ...cells.map(({ run, index }) => makeCell(shown, run, row, index))
      ),
    heading
  );
  list.setCount(typed.shownRows);
  const above = typed.firstRow * ROW_HEIGHT;
  whenLaidOut(table, () => {
    list.top = place.top - above;
    table.onscroll = () => (place.top = list.top + above);
  });
  return list;
}

/**
 * Calls back once, when the element first has a size.
 * @param {HTMLElement} target @param {() => void} action
 */
function whenLaidOut(target, action) {
  const observer = new ResizeObserver(() => {
    if (!target.clientHeight) return;
    observer.disconnect();
    requestAnimationFrame(action);
  });
  observer.observe(target);
}

/** @param {Shown} shown */
function pickedRow({ typed, place }) {
  return place.picked - typed.firstRow;
}

/**
 * The first row after the picked one that differs, going round, or NaN.
 * @param {Shown} shown
 */
function nextDifference(shown) {
  const { shownRows } = shown.typed;
  const from = clamp(pickedRow(shown), -1, shownRows - 1);
  for (let i = 1; i <= shownRows; i++)
    if (rowDiffers(shown, (from + i) % shownRows)) return (from + i) % shownRows;
  return NaN;
}

/**
 * @param {TypedData} typed @param {(row: number) => boolean} pick False if there is no such row.
 */
function makeRowInput(typed, pick) {
  const input = Object.assign(element("input", "go-to"), {
    placeholder: typed.width ? "Go to x, y" : "Go to index",
    spellcheck: false,
  });
  input.setAttribute("aria-label", input.placeholder);
  input.oninput = () => input.setCustomValidity("");
  input.onkeydown = ({ key }) => {
    if (key === "Escape" || (key === "Enter" && pick(rowNamed(typed, input.value)))) input.blur();
    else if (key === "Enter") {
      input.setCustomValidity(`This page has ${rowRange(typed)}.`);
      input.reportValidity();
    }
  };
  return input;
}

/** @param {TypedData} typed */
function rowRange(typed) {
  return `${rowName(typed, 0)} to ${rowName(typed, typed.shownRows - 1)}`;
}

/** @param {Contents} contents @param {TypedData} typed */
function placeIn({ name, frame }, typed) {
  const key = `${frame ? "frame" : name} ${typed.name} ${typed.stride} ${typed.width}`;
  const place = places.get(key) || { picked: -1, top: 0, zoom: 0, scroll: [0, 0] };
  places.set(key, place);
  return place;
}

/**
 * The table, with a plot or pictures, and the controls that go to a row.
 * @param {Shown} shown
 */
function makeArray(shown) {
  const { typed, runs, place } = shown;
  const list = makeTable(shown);
  /** @param {number} row */
  const pick = (row) => {
    if (!Number.isInteger(row) || row < 0 || row >= typed.shownRows) return false;
    place.picked = typed.firstRow + row;
    list.reveal(row);
    if (figure) figure.dispatchEvent(new Event("pick"));
    return true;
  };
  const isPicture = typed.width && typed.width * typed.height < 2 ** 25 && typed.height > 1;
  const figure = isPicture
    ? makePicture(shown, pick)
    : typed.shownRows > 1 && makePlot(shown, pick);
  const pickDifference = () => pick(nextDifference(shown));
  const differs = runs[1] && shown.marks.includes(1);
  if (differs && place.picked < 0) whenLaidOut(list.scroller, pickDifference);
  return {
    controls: [makeRowInput(typed, pick), differs && button("Next difference", pickDifference)],
    values: element("div", "values", list.scroller, figure),
  };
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
  const marks = new Uint8Array(runs[1] ? await inflate(typed.marksBlob) : new ArrayBuffer(0));
  const shown = { contents, typed, runs, marks, place: placeIn(contents, typed) };
  const cut = typed.cut && leftOut(contents, `Only part fits in this page: ${rowRange(typed)}.`);
  if (!typed.array) return [title, cut, element("div", "values", makeMembers(shown))];

  const { controls, values } = makeArray(shown);
  title.append(element("div", "controls", ...controls));
  const count = typed.columns.length;
  return [
    title,
    !typed.width && typed.layout !== null && count > 1 && count <= 16 && makeStride(typed),
    cut,
    values,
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

const OUTCOMES = {
  unpaired: "Not compared: the other run has no such data.",
  partial: "The other run has only some of these bytes. Those are the same.",
  equal: "Both runs have the same bytes.",
  undefined: "The runs differ only in padding, or in bytes that nothing wrote.",
  tolerated: "The runs are equal only within the tolerance.",
  different: "The runs differ.",
};

/** @param {Contents} contents */
function makeComparison({ call, partner, outcome, differing, firstDifference }) {
  if (!outcome) return null;
  const text =
    differing && firstDifference
      ? `${counted(differing, "value")} ${differing > 1 ? "differ" : "differs"}: ` +
        `${describeValues(firstDifference)}${differing > 1 ? ", and so on." : "."}`
      : OUTCOMES[outcome];
  const moved = partner > 0 && partner !== call && ` The other run has this at call ${partner}.`;
  const tone = outcome === "different" ? "differs" : outcome === "unpaired" ? "left-out" : "quiet";
  return element("p", tone, text, element("span", "quiet", moved));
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
  const parts = typedList.map((typed) =>
    button(typed.name || "members", () => {
      chosenMembers.set(contents.name, typed.name);
      show(typed);
    })
  );
  const chosen = typedList.find(({ name }) => name === chosenMembers.get(contents.name));
  /** @param {TypedData} typed */
  const size = (typed) => (typed.layout ? typed.rows * typed.stride : 0);
  if (chosen) await show(chosen);
  else if (typedList.length) await show(typedList.reduce((a, b) => (size(b) > size(a) ? b : a)));
  else fill(body, leftOut(contents, "The values did not fit in this page."));
  return [makeComparison(contents), parts.length > 1 && element("div", "controls", ...parts), body];
}

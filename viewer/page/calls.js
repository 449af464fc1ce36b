/* exported CallList, readCallSeries, frameOf, endsFrame, isRepeat */

/** @type {Float64Array} The call that ends each frame. */
let swaps;
/** @type {Map<Finding, Float64Array>} */
const repeats = new Map();

/**
 * Reads what page_add_calls() in blobs.c writes, in order.
 * @param {number} blob
 */
async function readCalls(blob) {
  const calls = new Float64Array(blob < 0 ? new ArrayBuffer(0) : await inflate(blob));
  for (let i = 1; i < calls.length; i++) calls[i] += calls[i - 1];
  return calls.sort();
}

async function readCallSeries() {
  swaps = await readCalls(data.swaps);
  for (const finding of data.findings) repeats.set(finding, await readCalls(finding.repeats));
}

/** @param {Float64Array} series @param {number} call */
function countBefore(series, call) {
  return firstWhere(series.length, (i) => series[i] >= call);
}

/**
 * From 1, or 0 in a trace without frames.
 * @param {number} call
 */
function frameOf(call) {
  return swaps.length && countBefore(swaps, call) + 1;
}

/** @param {number} call */
function endsFrame(call) {
  return swaps[countBefore(swaps, call)] === call;
}

/** @param {Finding} finding */
function repeatsOf(finding) {
  return /** @type {Float64Array} */ (repeats.get(finding));
}

/** @param {Finding} finding @param {number} call */
function isRepeat(finding, call) {
  const series = repeatsOf(finding);
  return series[countBefore(series, call)] === call;
}

/** The blocks in order, with a segment of one row for each gap. */
function listSegments() {
  /** @type {Segment[]} */
  const segments = [];
  let firstRow = 0;
  let next = 1;
  const end = { start: data.run.last_call + 1, end: 0, rows: 0, blob: -1 };
  for (const block of [...data.blocks, end]) {
    if (block.start > next)
      segments.push({ start: next, end: block.start, rows: 1, blob: -1, firstRow: firstRow++ });
    if (block.rows) segments.push({ ...block, firstRow });
    firstRow += block.rows;
    next = block.end;
  }
  return segments;
}

/**
 * Reads what put_row() in calls.c writes.
 * @param {Segment} segment @param {string} text
 */
function parseRows(segment, text) {
  let call = segment.start;
  return text.split("\x1e", segment.rows).map((record) => {
    const [advance, kind, track, place, code, values, accesses, lines] = record.split("\t");
    const lineEnd = lines.indexOf("\n");
    const nameEnd = lines.indexOf("(");
    const nameStart = lines.lastIndexOf(" ", nameEnd) + 1;
    const prefix = lines.slice(0, nameStart);
    const site = data.sites[Number(place) - 1] || { own: 0, stack: [] };
    call += Number(advance);
    return /** @type {Row} */ ({
      call,
      isEntry: !/[+.]/.test(prefix),
      kind: KINDS[Number(kind)] || "query",
      track: data.tracks[Number(track)],
      location: data.locations[site.own - 1] || "",
      stack: site.stack.map((frame) => data.locations[frame - 1]),
      code: data.codes[Number(code) - 1],
      values,
      accesses: accesses.split("\x1f").slice(0, -1).map(parseAccess),
      prefix,
      name: lines.slice(nameStart, nameEnd),
      rest: lines.slice(nameEnd, lineEnd),
      attachments: lines.slice(lineEnd + 1).replace(/^ {4}(\| )?/gm, ""),
    });
  });
}

/** @param {string} text */
function parseAccess(text) {
  const [storage, verb, name, place] = text.split("\x1d");
  return { storage: Number(storage), verb, name, place };
}

/**
 * Of the worst finding that a call has, repeats or led to.
 * @param {number} call
 */
function severityAt(call) {
  const worst = data.findings.find(
    (finding) =>
      [finding.at, finding.earlier].some((cited) => cited && cited.call === call) ||
      isRepeat(finding, call)
  );
  return worst ? worst.severity : "";
}

/**
 * The list shows arguments without their names.
 * @param {string} text
 */
function withoutNames(text) {
  return text.replace(/(\(|, )\w+ = /g, "$1");
}

class CallList {
  /** @param {(call: number) => void} onChoose */
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.segments = listSegments();
    this.total = this.segments.reduce((sum, segment) => sum + segment.rows, 0);
    /** @type {Map<Segment, Promise<Row[]>>} */
    this.loading = new Map();
    /** @type {Map<Segment, Row[]>} */
    this.loaded = new Map();
    /** @type {number[] | null} The rows that a search found. */
    this.matches = null;
    this.chosen = -1;
    this.search = { key: "", ended: Promise.resolve() };
    this.list = new LongList(byId("call-list"), (position) => this.makeRow(position));
    this.list.setCount(this.total);
  }

  /** Where the chosen row is listed, or else the one before it. */
  get position() {
    const { matches, chosen } = this;
    return matches ? firstWhere(matches.length, (i) => matches[i] > chosen) - 1 : chosen;
  }

  /** @param {number} index */
  segmentOfRow(index) {
    const { segments } = this;
    return segments[firstWhere(segments.length, (i) => segments[i].firstRow > index) - 1];
  }

  /** @param {Segment} segment */
  load(segment) {
    const MAX_KEPT = 16;
    let rows = this.loading.get(segment);
    if (rows) return rows;
    rows = inflateText(segment.blob).then((text) => {
      const parsed = parseRows(segment, text);
      this.loaded.set(segment, parsed);
      const [oldest] = this.loaded.keys();
      if (this.loaded.size > MAX_KEPT + this.list.rows.childElementCount) {
        this.loaded.delete(oldest);
        this.loading.delete(oldest);
      }
      this.list.draw();
      return parsed;
    });
    this.loading.set(segment, rows);
    return rows;
  }

  /** @param {number} position */
  makeRow(position) {
    const index = this.matches ? this.matches[position] : position;
    const segment = this.segmentOfRow(index);
    if (segment.blob < 0) {
      const range = `${segment.start}-${segment.end - 1}`;
      const gap = element("div", "row gap", "Left out: ", command("view", `--calls ${range}`));
      return Object.assign(gap, { onclick: () => this.onChoose(segment.start) });
    }
    const rows = this.loaded.get(segment);
    if (!rows) {
      this.load(segment);
      return element("div", "row");
    }
    const row = rows[index - segment.firstRow];
    const made = element(
      "div",
      `row ${severityAt(row.call)} ${row.isEntry ? "" : "quiet"}`,
      element("span", "number", row.prefix.includes("+") ? "" : String(row.call)),
      element("i", `swatch ${row.kind}`),
      element("span", "text", row.prefix, element("b", "", row.name), withoutNames(row.rest))
    );
    made.setAttribute("role", "option");
    made.setAttribute("aria-selected", String(index === this.chosen));
    made.onmousedown = () => this.onChoose(row.call);
    return made;
  }

  /**
   * Marks a call, and gives its row unless it is left out.
   * @param {number} call
   */
  async choose(call) {
    const segment = this.segments.find(({ end }) => call < end);
    if (!segment) return undefined;
    const rows = segment.blob < 0 ? [] : await this.load(segment);
    const at = rows.findIndex((row) => row.call === call && row.isEntry);
    this.chosen = segment.firstRow + Math.max(at, 0);
    this.list.reveal(this.position);
    if (at < 0) return undefined;
    // A return that came apart from its entry has the results.
    const end = rows.find((row) => row.call === call && row.prefix.includes("..."));
    const { rest, attachments } = end || { ...rows[at], attachments: "" };
    return { ...rows[at], rest, attachments: rows[at].attachments + attachments };
  }

  /**
   * The call at a position in the list, or failing that the nearest in the given direction.
   * @param {number} position @param {number} direction
   */
  async listedCall(position, direction) {
    const { matches } = this;
    for (let at = position; at >= 0 && at < this.list.count; at += direction) {
      const index = matches ? matches[at] : at;
      const segment = this.segmentOfRow(index);
      const row = segment.blob >= 0 && (await this.load(segment))[index - segment.firstRow];
      if (row && row.isEntry) return row.call;
    }
    return undefined;
  }

  /**
   * The call that is listed so many rows from the chosen one.
   * @param {number} distance
   */
  neighbour(distance) {
    const { matches, position } = this;
    const isPassed = distance < 0 && matches && matches[position] !== this.chosen;
    const wanted = position + distance + (isPassed ? 1 : 0);
    return this.listedCall(clamp(wanted, 0, this.list.count - 1), Math.sign(distance));
  }

  /**
   * Lists only the calls that mention the text, or without one those that are no queries.
   * @param {string} text @param {boolean} withQueries
   */
  filter(text, withQueries) {
    const wanted = text.trim().toLowerCase();
    const key = `${withQueries} ${wanted}`;
    if (key !== this.search.key) this.search = { key, ended: this.find(wanted, withQueries) };
    return this.search.ended;
  }

  /** @param {string} wanted @param {boolean} withQueries */
  async find(wanted, withQueries) {
    /** @type {number[]} */
    const matches = [];
    const own = (this.matches = wanted || !withQueries ? matches : null);
    if (own) this.list.setCount(0);
    /** @param {string} name */
    const has = (name) => name.toLowerCase().includes(wanted);
    const sites = [false, ...data.sites.map((site) => has(data.locations[site.own - 1]))];
    const codes = [false, ...data.codes.map((code) => has(code.name))];
    const asListed = /[(,]/.test(wanted) && wanted.replace(/,\s*(?=\S)/g, ", ");
    for (const { blob, rows, firstRow } of own ? this.segments : []) {
      const records = blob < 0 ? [] : (await inflateText(blob)).toLowerCase().split("\x1e", rows);
      if (this.matches !== own) return;
      if (blob < 0) matches.push(firstRow);
      records.forEach((record, i) => {
        const [, kind, , site, code] = record.split("\t", 5);
        const mentions = () =>
          record.includes(wanted) ||
          sites[+site] ||
          codes[+code] ||
          (asListed && withoutNames(record).includes(asListed));
        if (wanted ? mentions() : kind !== "-1") matches.push(firstRow + i);
      });
      byId("found").textContent = wanted && "Searching";
      this.list.setCount(matches.length);
    }
    const gaps = this.segments.filter(({ blob }) => blob < 0).length;
    byId("found").textContent = wanted && counted(matches.length - gaps, "call");
    this.list.setCount(own ? matches.length : this.total);
    this.list.reveal(this.position);
  }
}

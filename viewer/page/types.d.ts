// The data that the C files of this directory put in the page. A blob is a position in `blobs`,
// or -1 if it did not fit; other positions count from 1, and 0 is none.

interface PageData {
  run: Run;
  other: Run | null;
  comparison: Comparison | null;
  /** In a ticket, `run` has the expected results and `other` the actual ones. */
  ticket: { expectedFrom: string | null; failingDriver: string | null } | null;
  verdict: Verdict | null;
  findings: Finding[];
  moreFindings: number;
  damage: string | null;
  /** Runs of rows, for the calls from `start` up to `end`. */
  blocks: { start: number; end: number; rows: number; blob: number }[];
  locations: string[];
  /** Positions in `locations`: the user's own frame, and any stack, innermost first. */
  sites: { own: number; stack: number[] }[];
  /** A blob of the calls that end frames. */
  swaps: number;
  codes: Code[];
  tracks: string[];
  labels: string[];
  /** Blobs of `struct mark`, and the first call that they lack, or 0. */
  marks: number[];
  marksEnd: number;
  contents: Contents[];
  unlisted: number;
  /** Compressed with zlib, in base64. */
  blobs: string[];
}

/** As `gpusync info --json` prints it, with the file's name. */
interface Run {
  name: string;
  process: { command: string[] } | null;
  drivers: { api: string; device: string; platform: string; version: string }[];
  calls: number;
  last_call: number;
  ending: string;
  unsupported: { subject: string; reason: string; call: number }[];
  in_flight: Cited[];
  not_awaited: Cited[];
}

interface Code {
  name: string;
  /** The function that a launch starts in. */
  entry: string | null;
  files: { title: string; blob: number }[];
}

interface Difference {
  element: string;
  values: [string, string];
}

/** What `gpusync diff` finds. It counts results. */
interface Comparison {
  compared: number;
  comparedBytes: number;
  differing: number;
  tolerated: number;
  undefinedBytes: number;
  doubtfulBytes: number;
  aligned: boolean;
  /** For each run, with the first one's call in that run. */
  unpaired: { count: number; call: number }[];
  otherInput: number;
  isUnfinished: boolean;
  /** In an anonymous page, `differing` for the runs with all their data. */
  privateDiffering: number;
  first: (Difference & { call: number; object: string }) | null;
}

interface Verdict {
  verdict: string;
  message?: string;
  details?: string | null;
  workaround?: string | null;
  next_step?: string | null;
  location?: string | null;
  evidence?: { driver: string | null; experiment: string; result: string }[];
  call?: number | null;
  function?: string | null;
}

interface Cited {
  call: number;
  function: string;
  location?: string;
  kernel?: string | null;
}

interface Finding {
  severity: string;
  rule: string;
  summary: string;
  at: Cited | null;
  earlier: Cited | null;
  details: { heading: string; at: Cited | null; text: string }[];
  fix: string | null;
  object: string | null;
  count: number;
  /** A blob of the calls after the first. */
  repeats: number;
}

/** `size` bytes from `start`, which came with `call` and which call `origin` asked for. */
interface Contents {
  call: number;
  origin: number;
  asOf: number;
  role: string;
  name: string;
  selector: string | null;
  storage: number;
  start: number;
  size: number;
  /** Its number, if this is a capture of one. */
  frame: number;
  /** The other run's call that has the same data, or 0. */
  partner: number;
  outcome: "unpaired" | "partial" | "equal" | "undefined" | "tolerated" | "different" | null;
  differing?: number;
  firstDifference?: Difference;
  typedList: TypedData[];
}

/** Its blobs hold `shownRows` values for each column in turn, each padded to 8 bytes. */
interface TypedData {
  name: string;
  shape: string;
  layout: string | null;
  array: boolean;
  offset: number;
  stride: number;
  rows: number;
  width: number;
  height: number;
  columns: Column[];
  firstRow: number;
  shownRows: number;
  blob: number;
  otherBlob: number;
  /** With `otherBlob`: a byte for each cell, column after column, which is 1 if it differs. */
  marksBlob: number;
  cut: boolean;
}

interface Column {
  /** Null for padding. */
  name: string | null;
  type: string;
  offset: number;
  size: number;
  code: "i1" | "u1" | "i2" | "u2" | "i4" | "u4" | "i8" | "u8" | "f4" | "f8";
  /** The value that stands for 1.0, or 0. */
  scale: number;
  /** 0 to 3 for red, green, blue and alpha. */
  channel: number;
}

// What the scripts derive from the data.

/** What the top of the page says. `call` and `pane` are where a click leads. */
interface Notice {
  node: HTMLElement;
  call?: number;
  pane?: string;
  earlier?: number;
  object?: string | null;
  finding?: Finding;
}

/** The row is missing if the page does not hold the call. */
interface Choice {
  call: number;
  row: Row | undefined;
  notice: Notice | undefined;
}

interface Access {
  storage: number;
  verb: string;
  name: string;
  place: string;
}

interface Row {
  call: number;
  /** Whether it is the call itself, not its late return or something seen after it. */
  isEntry: boolean;
  kind: string;
  track: string;
  location: string;
  stack: string[];
  code: Code | undefined;
  values: string;
  accesses: Access[];
  /** Its line in a dump, cut around the function's name, and the lines after it. */
  prefix: string;
  name: string;
  rest: string;
  attachments: string;
}

/** Rows of the list of calls. Without a blob, one row that stands for the calls left out. */
interface Segment {
  start: number;
  end: number;
  rows: number;
  blob: number;
  firstRow: number;
}

/** For each column, the values of the rows that are shown. */
type Values = ArrayLike<number | bigint>[];

interface Shown {
  contents: Contents;
  typed: TypedData;
  /** Two if the second run differs. */
  runs: Values[];
  marks: Uint8Array;
  place: Place;
}

/** Where the reader is in an array. Rows count from the array's own first. */
interface Place {
  /** A row, or -1. */
  picked: number;
  /** How far the table is scrolled, in pixels. */
  top: number;
  /** Of the pictures; 0 fits them. */
  zoom: number;
  scroll: number[];
}

type Child = Node | string | false | null | undefined;

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: "deflate");
}

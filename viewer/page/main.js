// Joins the parts. The URL's fragment says which call is chosen, and everything else follows it.
// Each entry of the browser's history has the search as its state.

const search = /** @type {HTMLInputElement} */ (byId("search"));
const queries = /** @type {HTMLInputElement} */ (byId("queries"));
/** @type {Notice[]} */
let notices;
/** @type {CallList} */
let calls;
/** @type {Timeline} */
let timeline;
/** @type {Notice | undefined} */
let chosenNotice;
let chosenCall = 0;
let isStepping = false;

function searchState() {
  return { text: search.value, withQueries: queries.checked };
}

/**
 * Back undoes one jump, or a whole series of steps.
 * @param {number | undefined} call
 */
function goTo(call, isStep = false) {
  if (!call) return;
  if (call === chosenCall || (isStep && isStepping))
    history.replaceState(searchState(), "", `#call=${call}`);
  else history.pushState(searchState(), "", `#call=${call}`);
  isStepping = isStep && (isStepping || call !== chosenCall);
  showCall(call);
}

/** @param {number} call */
async function showCall(call) {
  chosenCall = call;
  const leadsHere = (/** @type {Notice} */ { call: own, earlier, finding }) =>
    own === call || earlier === call || (finding && isRepeat(finding, call));
  if (!chosenNotice || !leadsHere(chosenNotice))
    chosenNotice = notices.find((notice) => notice.call === call) || notices.find(leadsHere);
  for (const notice of notices) notice.node.classList.toggle("chosen", notice === chosenNotice);
  timeline.choose(call, chosenNotice && chosenNotice.call === call ? chosenNotice.earlier : call);
  const row = await calls.choose(call);
  if (call !== chosenCall) return;
  await showDetail({ call, row, notice: chosenNotice });
  if (call !== chosenCall) return;
  // The detail may have changed the list's height.
  calls.list.reveal(calls.position);
  document.body.dataset.call = String(call);
}

function applySearch() {
  history.replaceState(searchState(), "");
  return calls.filter(callNamedBy(search.value) === null ? search.value : "", queries.checked);
}

async function followHistory() {
  isStepping = false;
  const { text, withQueries } = history.state || searchState();
  [search.value, queries.checked] = [text, withQueries];
  applySearch();
  const named = /^#(?:call=)?(\d+)$/.exec(location.hash);
  const notice = notices.find(({ call }) => call);
  const { kinds, calls: marked } = timeline.marks;
  const firstWork = marked[kinds.indexOf(KINDS.indexOf("work"))];
  await showCall(named ? Number(named[1]) : (notice && notice.call) || firstWork || 1);
}

/**
 * The call that "#400,000", "12 glFinish()" or "frame 3" stands for; 0 for a frame that the trace
 * lacks, and null for other text.
 * @param {string} text
 */
function callNamedBy(text) {
  const parts = /^(frame|call)?[\s#:=]*(\d+(?:[,_ ]\d{3})*)(?:\s+\w+\(.*)?$/i.exec(text.trim());
  if (!parts) return null;
  const number = Number(parts[2].replace(/\D/g, ""));
  return /frame/i.test(parts[1]) ? swaps[number - 1] || 0 : number;
}

async function submitSearch() {
  const text = search.value;
  const named = callNamedBy(text);
  if (named === 0) byId("found").textContent = "Not in this trace";
  if (named !== null || !text.trim()) return goTo(named || undefined);
  await applySearch();
  const first = await calls.listedCall(0, 1);
  return goTo(search.value === text ? first : undefined);
}

/** @param {Notice | undefined} notice */
function chooseNotice(notice) {
  if (!notice || !notice.call) return;
  chosenNotice = notice;
  if (notice.pane) showPane(notice.pane);
  goTo(notice.call);
  notice.node.scrollIntoView({ block: "nearest" });
}

/** @param {1 | -1} direction */
function stepNotices(direction) {
  const leading = notices.filter(({ call }) => call);
  const at = chosenNotice ? leading.indexOf(chosenNotice) : -Math.max(direction, 0);
  chooseNotice(leading[(at + direction + leading.length) % leading.length]);
}

/** @param {number} distance */
async function stepCalls(distance) {
  goTo(await calls.neighbour(distance), true);
}

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  document
    .querySelectorAll("canvas")
    .forEach((canvas) => canvas.dispatchEvent(new Event("repaint")));
}

/**
 * The reader's own choice of theme, if any. A browser may refuse a page its storage.
 * @param {string} [chosen]
 */
function storedTheme(chosen) {
  try {
    if (chosen) localStorage.setItem("gpusync-theme", chosen);
    return localStorage.getItem("gpusync-theme");
  } catch {
    return chosen;
  }
}

function switchTheme() {
  const isDark = document.documentElement.classList.contains("dark");
  setTheme(storedTheme(isDark ? "light" : "dark") === "dark");
}

/** @type {Record<string, () => unknown>} */
const KEYS = {
  j: () => stepCalls(1),
  k: () => stepCalls(-1),
  ArrowDown: () => stepCalls(1),
  ArrowUp: () => stepCalls(-1),
  PageDown: () => stepCalls(20),
  PageUp: () => stepCalls(-20),
  Home: async () => goTo(await calls.listedCall(0, 1)),
  End: async () => goTo(await calls.listedCall(calls.list.count - 1, -1)),
  ArrowRight: () => goTo(timeline.neighbour(1), true),
  ArrowLeft: () => goTo(timeline.neighbour(-1), true),
  "]": () => goTo(swaps[frameOf(chosenCall + 1) - 1], true),
  "[": () => goTo(swaps[frameOf(chosenCall) - 2], true),
  n: () => stepNotices(1),
  p: () => stepNotices(-1),
  d: () => showPane("data"),
  s: () => showPane("source"),
  c: () => showPane("stack"),
  t: switchTheme,
  "+": () => timeline.zoom(2),
  "-": () => timeline.zoom(0.5),
  0: () => timeline.zoom(0),
  "/": () => search.select(),
  "?": () => /** @type {HTMLDialogElement} */ (byId("help")).showModal(),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target, ctrlKey, altKey, metaKey } = event;
  const takeText = "input:not([type=checkbox]), dialog";
  const owners = key.length > 1 ? `${takeText}, [tabindex]:not(#call-list)` : takeText;
  if (ctrlKey || altKey || metaKey || !KEYS[key] || /** @type {Element} */ (target).closest(owners))
    return;
  event.preventDefault();
  KEYS[key]();
}

function listen() {
  const buttons = {
    "show-help": "?",
    theme: "t",
    "zoom-in": "+",
    "zoom-out": "-",
    "zoom-fit": "0",
    "tab-data": "d",
    "tab-source": "s",
    "tab-stack": "c",
  };
  for (const [id, key] of Object.entries(buttons)) byId(id).onclick = KEYS[key];
  for (const notice of notices)
    notice.node.onclick = ({ target }) => {
      const control = /** @type {Element} */ (target).closest("a, button, details");
      if (!control && !String(getSelection())) chooseNotice(notice);
      if (!(control instanceof HTMLAnchorElement)) return;
      chosenNotice = notice;
      if (notice.pane) showPane(notice.pane);
    };
  search.oninput = queries.onchange = applySearch;
  search.onkeydown = ({ key }) => {
    if (key === "Enter") submitSearch();
    if (key === "Enter" || key === "Escape") byId("call-list").focus();
  };
  timeline.canvas.addEventListener("repaint", () => timeline.draw());
  addEventListener("popstate", followHistory);
  addEventListener("keydown", onKey);
}

function fillFrame() {
  const { run, marksEnd } = data;
  const [path, ...words] = run.process ? run.process.command : [];
  const program = (path || run.name).replace(/.*\//, "");
  document.title = `${program} \u00b7 gpusync`;
  fill(byId("program"), program, element("span", "quiet", ` ${words.join(" ")}`));
  const frames = swaps.length && counted(swaps.length, "frame");
  const facts = [...describeDrivers(), counted(run.calls, "call"), frames].filter(Boolean);
  fill(byId("facts"), facts.join(" \u00b7 "));
  fill(byId("notices"), ...foldNotices(notices));
  const legend = ["dispatch, draw", "transfer", "barrier", "wait", "event, flush"];
  fill(
    byId("legend"),
    ...legend.map((text, i) => element("span", "", element("i", `swatch ${KINDS[i + 1]}`), text))
  );
  if (marksEnd)
    fill(byId("timeline-note"), "For the rest: ", command("view", `--calls ${marksEnd}-`));
  document.body.style.setProperty("--digits", `${String(run.last_call).length}ch`);
}

async function start() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const followTheme = () =>
    setTheme(storedTheme() ? storedTheme() === "dark" : prefersDark.matches);
  prefersDark.onchange = followTheme;
  followTheme();
  const [marks] = await Promise.all([readMarks(), readCallSeries()]);
  byId("incomplete").remove();
  notices = listNotices();
  fillFrame();
  fillPicker();
  showPane("data");
  calls = new CallList(goTo);
  timeline = new Timeline(marks, goTo);
  // Leaving the queries out takes a look at every call.
  queries.checked = calls.total > 50000;
  await calls.filter("", queries.checked);
  listen();
  followHistory();
}

start();

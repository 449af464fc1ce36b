// Joins the parts. The URL's fragment says which call is chosen, and everything else follows it.

const notices = listNotices();
const calls = new CallList(goTo);
const picker = /** @type {HTMLSelectElement} */ (byId("contents"));
const search = /** @type {HTMLInputElement} */ (byId("search"));
const queries = /** @type {HTMLInputElement} */ (byId("queries"));
const allContents = [...data.contents].sort((a, b) => a.asOf - b.asOf);
/** @type {Timeline} */
let timeline;
/** @type {Notice | undefined} */
let chosenNotice;
let chosenCall = 0;

/**
 * Moves without adding to the browser's history, as links do.
 * @param {number | undefined} call
 */
function goTo(call) {
  if (call) location.replace(`#call=${call}`);
}

/** @param {"data" | "source"} name */
function showPane(name) {
  for (const pane of ["data", "source"]) {
    byId(`${pane}-pane`).hidden = pane !== name;
    byId(`tab-${pane}`).setAttribute("aria-pressed", String(pane === name));
  }
  picker.hidden = name !== "data" || !allContents.length;
}

/** @param {Contents | undefined} contents @param {Row} [row] */
async function showContents(contents, row) {
  const index = contents ? allContents.indexOf(contents) + 1 : 0;
  if (contents && index === picker.selectedIndex && row) return;
  picker.selectedIndex = index;
  const access = row && row.accesses[0];
  const name = access && access.name.replace(/ ".*/, "");
  const parts = contents
    ? await makeContents(contents)
    : [
        element(
          "p",
          "empty",
          ...(name
            ? [
                "This page holds no contents for it. ",
                command("show", `'${name}' --call ${chosenCall}`),
                " gets them, by a replay if need be.",
              ]
            : ["This call touches no buffer or image."])
        ),
      ];
  if (picker.selectedIndex === index) fill(byId("data-pane"), ...parts);
}

/** @param {Row | undefined} row */
async function showSource(row) {
  const code = row && row.code;
  const files = (code ? code.files : []).map(async ({ title, blob }) => {
    const name = code ? code.name : "";
    const heading = element("h3", "", name, element("span", "quiet", ` ${title}`));
    if (blob < 0) {
      const how = command("show", `--call ${chosenCall}`);
      return element(
        "div",
        "",
        heading,
        element("p", "left-out", "It did not fit in this page: ", how)
      );
    }
    const text = await inflateText(blob);
    const numbers = text
      .split("\n")
      .map((_, i) => i + 1)
      .slice(0, -1)
      .join("\n");
    const listing = element(
      "div",
      "listing",
      element("pre", "quiet", numbers),
      element("pre", "", text)
    );
    return element("div", "", heading, listing);
  });
  const parts = await Promise.all(files);
  const none = code ? "The trace has no source for it." : "This call runs no shader or kernel.";
  if (!row || row.call === chosenCall)
    fill(byId("source-pane"), ...parts, !parts.length && element("p", "empty", none));
}

/**
 * The nearest contents that the trace holds on each side of the chosen call.
 * @param {number} storage
 */
function contentsAround(storage) {
  const own = allContents.filter((contents) => contents.storage === storage);
  const [next] = own.filter(({ asOf }) => asOf >= chosenCall);
  const isReplaced = next && !isResult(next) && next.call > chosenCall;
  const before = own.filter(({ asOf }) => asOf < chosenCall).pop();
  return { before, after: isReplaced ? undefined : next };
}

/**
 * What a reader most likely wants to see.
 * @param {Row} row
 */
function likelyContents(row) {
  const own = allContents.filter(({ call, origin }) => call === row.call || origin === row.call);
  const object = (chosenNotice && chosenNotice.object) || "";
  const rank = (/** @type {Row["accesses"][0]} */ { name, verb }) =>
    `${object} `.startsWith(`${name} `) ? 0 : verb.includes("writes") ? 1 : 2;
  const near = [...row.accesses]
    .sort((a, b) => rank(a) - rank(b))
    .flatMap(({ storage, verb }) => {
      const { before, after } = contentsAround(storage);
      return verb.includes("writes") ? [after, before] : [before, after];
    });
  return own.find(({ differs }) => differs) || own[0] || near.find(Boolean);
}

/** @param {Row["accesses"][0]} access */
function makeAccess({ storage, verb, name, place }) {
  const { before, after } = contentsAround(storage);
  const links = [before, after].map(
    (contents) =>
      contents &&
      button(
        contentsTitle(contents),
        () => {
          showPane("data");
          showContents(contents);
        },
        "link"
      )
  );
  const text = element("span", "", element("b", "", name), element("span", "quiet", ` ${place}`));
  return [element("dt", "", verb), element("dd", "", text, ...links)];
}

/** @param {Row | undefined} row */
function describeCall(row) {
  if (!row) {
    const exists = chosenCall <= data.run.calls;
    const text = `Call ${chosenCall} is ${exists ? "left out here: " : "not in this trace."}`;
    return [element("p", "left-out", text, exists && command("view", `--calls ${chosenCall}-`))];
  }
  /** @param {string} term @param {string} text */
  const line = (term, text) => (text ? [element("dt", "", term), element("dd", "", text)] : []);
  const thread = /@(\d+)/.exec(row.prefix);
  const where = [row.track, thread && `thread ${thread[1]}`, row.location].filter(Boolean);
  return [
    element(
      "h2",
      "",
      callLink(row.call, String(row.call)),
      ` ${row.name}`,
      element("span", "quiet", where.join(" \u00b7 "))
    ),
    element("p", "signature", row.rest),
    element(
      "dl",
      "",
      ...line("runs", row.code ? row.code.name : ""),
      ...line("with", row.values),
      ...row.accesses.flatMap(makeAccess)
    ),
    row.attachments && element("pre", "attachments", row.attachments),
  ];
}

/** @param {number} call */
async function showCall(call) {
  chosenCall = call;
  const leadsHere = (/** @type {Notice} */ notice) =>
    notice.call === call || notice.earlier === call;
  if (!chosenNotice || !leadsHere(chosenNotice)) chosenNotice = notices.find(leadsHere);
  for (const notice of notices) notice.node.classList.toggle("chosen", notice === chosenNotice);
  timeline.choose(call, chosenNotice && chosenNotice.earlier);
  const row = await calls.choose(call);
  if (call !== chosenCall) return;
  fill(byId("call"), ...describeCall(row));
  await Promise.all([showContents(row && likelyContents(row), row), showSource(row)]);
  if (call === chosenCall) document.body.dataset.call = String(call);
}

function followFragment() {
  const named = /^#(?:call=)?(\d+)$/.exec(location.hash);
  const notice = notices.find(({ call }) => call);
  const { kinds, calls: marked } = timeline.marks;
  const firstWork = marked[kinds.indexOf(KINDS.indexOf("work"))];
  showCall(named ? Number(named[1]) : (notice && notice.call) || firstWork || 1);
}

/** @param {Notice | undefined} notice */
function chooseNotice(notice) {
  if (!notice || !notice.call) return;
  chosenNotice = notice;
  notice.node.scrollIntoView({ block: "nearest" });
  if (notice.call === chosenCall) showCall(chosenCall);
  goTo(notice.call);
}

/** @param {1 | -1} direction */
function stepNotices(direction) {
  const leading = notices.filter(({ call }) => call);
  const at = chosenNotice ? leading.indexOf(chosenNotice) : -Math.max(direction, 0);
  chooseNotice(leading[(at + direction + leading.length) % leading.length]);
}

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  document
    .querySelectorAll("canvas")
    .forEach((canvas) => canvas.dispatchEvent(new Event("repaint")));
}

/** @type {Record<string, () => unknown>} */
const KEYS = {
  j: () => calls.move(1),
  k: () => calls.move(-1),
  ArrowDown: () => calls.move(1),
  ArrowUp: () => calls.move(-1),
  PageDown: () => calls.move(20),
  PageUp: () => calls.move(-20),
  Home: () => goTo(1),
  End: () => goTo(data.run.calls),
  ArrowRight: () => goTo(timeline.neighbour(1)),
  ArrowLeft: () => goTo(timeline.neighbour(-1)),
  n: () => stepNotices(1),
  p: () => stepNotices(-1),
  d: () => showPane("data"),
  s: () => showPane("source"),
  t: () => setTheme(!document.documentElement.classList.contains("dark")),
  "+": () => timeline.zoom(2),
  "-": () => timeline.zoom(0.5),
  0: () => timeline.zoom(0),
  "/": () => search.select(),
  "?": () => /** @type {HTMLDialogElement} */ (byId("help")).showModal(),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target, ctrlKey, altKey, metaKey } = event;
  const owners =
    key.length > 1 ? "input, select, dialog, .table, #source-pane" : "input, select, dialog";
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
  };
  for (const [id, key] of Object.entries(buttons)) byId(id).onclick = KEYS[key];
  for (const notice of notices)
    notice.node.onclick = ({ target }) => {
      if (target instanceof HTMLAnchorElement) chosenNotice = notice;
      else if (!String(getSelection())) chooseNotice(notice);
    };
  picker.onchange = () => showContents(allContents[picker.selectedIndex - 1]);
  search.oninput = queries.onchange = () => calls.filter(search.value, queries.checked);
  search.onkeydown = ({ key }) => {
    if (key === "Enter" && /^\s*\d+\s*$/.test(search.value)) goTo(Number(search.value));
    else if (key === "Enter") calls.move(1);
    if (key === "Enter" || key === "Escape") byId("call-list").focus();
  };
  timeline.canvas.addEventListener("repaint", () => timeline.draw());
  addEventListener("hashchange", followFragment);
  addEventListener("keydown", onKey);
}

function fillFrame() {
  const { run, marksEnd, unlisted } = data;
  const [path, ...words] = run.process ? run.process.command : [];
  const program = (path || run.name).replace(/.*\//, "");
  document.title = `${program} \u00b7 gpusync`;
  fill(byId("program"), program, element("span", "quiet", ` ${words.join(" ")}`));
  byId("facts").textContent = [describeRun(run), counted(run.calls, "call")]
    .filter(Boolean)
    .join(" \u00b7 ");
  fill(byId("notices"), ...notices.map(({ node }) => node));
  const legend = ["dispatch, draw", "transfer", "barrier", "wait", "event, flush"];
  fill(
    byId("legend"),
    ...legend.map((text, i) => element("span", "", element("i", `swatch ${KINDS[i + 1]}`), text))
  );
  if (marksEnd)
    fill(byId("timeline-note"), "For the rest: ", command("view", `--calls ${marksEnd}-`));
  document.body.style.setProperty("--digits", `${String(run.calls).length}ch`);
  const titles = allContents.map(
    (contents) =>
      `${contents.name} ${contentsTitle(contents)}${contents.differs ? " (differs)" : ""}`
  );
  picker.append(...["All contents\u2026", ...titles].map((title) => new Option(title)));
  const more = new Option(
    `and ${unlisted.toLocaleString("en")} left out; see gpusync view --calls`
  );
  if (unlisted) picker.append(Object.assign(more, { disabled: true }));
}

async function start() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.onchange = () => setTheme(prefersDark.matches);
  setTheme(prefersDark.matches);
  fillFrame();
  showPane("data");
  timeline = new Timeline(await readMarks(), goTo);
  // Leaving the queries out takes a look at every call.
  queries.checked = calls.total > 50000;
  await calls.filter(search.value, queries.checked);
  listen();
  followFragment();
}

start();

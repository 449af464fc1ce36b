// The chosen call: what it does, and the panes with its data, source and stack.
/* exported showDetail, showPane, fillPicker */

const PANES = ["data", "source", "stack"];
const picker = /** @type {HTMLSelectElement} */ (byId("contents"));
const allContents = [...data.contents].sort((a, b) => a.asOf - b.asOf);
/** @type {Choice} */
let choice = { call: 0, row: undefined, notice: undefined };
/** @type {Row["code"] | null} */
let shownCode = null;

/** @param {string} name */
function showPane(name) {
  for (const pane of PANES) {
    byId(`${pane}-pane`).hidden = pane !== name;
    byId(`tab-${pane}`).setAttribute("aria-pressed", String(pane === name));
  }
  picker.hidden = name !== "data" || !allContents.length;
  revealEntry();
}

/** @returns {Child[]} */
function explainNoContents() {
  const { call, row } = choice;
  if (!row) return ["This page does not hold the call."];
  if (endsFrame(call))
    return [command("show", `frame:${frameOf(call)} -o frame.png`), " replays this frame."];
  const [access] = rankedAccesses(row);
  if (!access) return ["This call touches no buffer or image."];
  const how = command("show", `'${access.name.replace(/ ".*/, "")}' --call ${call}`);
  return ["This page holds no contents for it. ", how, " gets them, by a replay if need be."];
}

/** @param {Contents | undefined} contents */
async function showContents(contents = likelyContents()) {
  const index = contents ? allContents.indexOf(contents) + 1 : 0;
  const pane = byId("data-pane");
  picker.selectedIndex = index;
  if (index && pane.dataset.contents === String(index)) return;
  const parts = contents
    ? await makeContents(contents)
    : [element("p", "empty", ...explainNoContents())];
  if (picker.selectedIndex === index) fill(pane, ...parts).dataset.contents = String(index);
}

/**
 * The line, from 0, at which a function is defined, or -1.
 * @param {string} text @param {string} name
 */
function definitionLine(text, name) {
  const code = text.replace(/\/\/.*|\/\*[^]*?(\*\/|$)/g, (comment) => comment.replace(/./g, " "));
  const at = /^\w+$/.test(name) ? code.search(RegExp(`\\b${name}\\s*\\([^;{}]{0,4096}\\{`)) : -1;
  return at < 0 ? -1 : code.slice(0, at).split("\n").length - 1;
}

/** @param {Code} code @param {Code["files"][0]} file */
async function makeSource({ name, entry }, { title, blob }) {
  const heading = element("h3", "", name, element("span", "quiet", ` ${title}`));
  if (blob < 0) {
    const how = command("show", `--call ${choice.call}`);
    const why = element("p", "left-out", "It did not fit in this page: ", how);
    return element("div", "", heading, why);
  }
  const lines = (await inflateText(blob)).split(/(?<=\n)/);
  const at = definitionLine(lines.join(""), entry || "");
  const text =
    at < 0
      ? lines
      : [...lines.slice(0, at), element("mark", "entry", lines[at]), ...lines.slice(at + 1)];
  const source = element("pre", "");
  for (const line of text) source.append(line);
  const numbers = element("pre", "quiet", lines.map((_, i) => i + 1).join("\n"));
  return element("div", "", heading, element("div", "listing", numbers, source));
}

/** Once for each source, and only when the pane has a size. */
function revealEntry() {
  const pane = byId("source-pane");
  if (pane.hidden || pane.dataset.isPlaced) return;
  const entry = /** @type {HTMLElement | null} */ (pane.querySelector(".entry"));
  pane.scrollTop = entry ? entry.offsetTop - pane.clientHeight / 4 : 0;
  pane.dataset.isPlaced = "yes";
}

/** @param {Row["code"]} code */
async function showSource(code) {
  if (code === shownCode) return;
  shownCode = code;
  const parts = code ? await Promise.all(code.files.map((file) => makeSource(code, file))) : [];
  if (code !== shownCode) return;
  const none = code ? "The trace has no source for it." : "This call runs no shader or kernel.";
  const pane = fill(byId("source-pane"), ...parts, !parts.length && element("p", "empty", none));
  delete pane.dataset.isPlaced;
  revealEntry();
}

/** @param {Row | undefined} row */
function makeStack(row) {
  if (!row || !row.stack.length) {
    const where = row && row.location ? `The call is at ${row.location}. ` : "";
    return element("p", "empty", `${where}This page has no callers for it.`);
  }
  const own = row.stack.indexOf(row.location);
  const frames = row.stack.map((text, i) => element("li", i === own ? "own" : "quiet", text));
  return Object.assign(element("ol", "stack", ...frames), { start: 0 });
}

/**
 * The nearest contents that the trace holds on each side of the chosen call.
 * @param {number} storage
 */
function contentsAround(storage) {
  const own = allContents.filter((contents) => contents.storage === storage);
  const [next] = own.filter(({ asOf }) => asOf >= choice.call);
  const isReplaced = next && !isResult(next) && next.call > choice.call;
  const before = own.filter(({ asOf }) => asOf < choice.call).pop();
  return { before, after: isReplaced ? undefined : next };
}

/**
 * First the object of the chosen finding, then what is written.
 * @param {Row} row
 */
function rankedAccesses(row) {
  const object = (choice.notice && choice.notice.object) || "";
  const rank = (/** @type {Access} */ { name, verb }) =>
    `${object} `.startsWith(`${name} `) ? 0 : verb.includes("writes") ? 1 : 2;
  return [...row.accesses].sort((a, b) => rank(a) - rank(b));
}

/** What a reader most likely wants to see. */
function likelyContents() {
  const { row } = choice;
  if (!row) return undefined;
  const own = allContents.filter(({ call, origin }) => call === row.call || origin === row.call);
  const near = rankedAccesses(row).flatMap(({ storage, verb }) => {
    const { before, after } = contentsAround(storage);
    return verb.includes("writes") ? [after, before] : [before, after];
  });
  const ownWith = (/** @type {string} */ wanted) => own.find(({ outcome }) => outcome === wanted);
  return ownWith("different") || ownWith("unpaired") || own[0] || near.find(Boolean);
}

/** @param {Access} access */
function makeAccess({ storage, verb, name, place }) {
  const { before, after } = contentsAround(storage);
  /** @param {Contents} contents */
  const open = (contents) => {
    showPane("data");
    showContents(contents);
  };
  const links = [before, after].map(
    (contents) => contents && button(contentsTitle(contents), () => open(contents), "link")
  );
  const text = element("span", "", element("b", "", name), element("span", "quiet", ` ${place}`));
  return [element("dt", "", verb), element("dd", "", text, ...links)];
}

/** @param {Choice} chosen */
function describeCall({ call, row, notice }) {
  if (!row) {
    const exists = call <= data.run.last_call;
    const text = `Call ${call} is ${exists ? "left out here: " : "not in this trace."}`;
    return [element("p", "left-out", text, exists && command("view", `--calls ${call}-`))];
  }
  /** @param {string} term @param {Child} text */
  const line = (term, text) => (text ? [element("dt", "", term), element("dd", "", text)] : []);
  const thread = /@(\d+)/.exec(row.prefix);
  const frame = frameOf(call) && `${endsFrame(call) ? "ends " : ""}frame ${frameOf(call)}`;
  const where = [frame, row.track, thread && `thread ${thread[1]}`, row.location].filter(Boolean);
  const first = notice && notice.finding && isRepeat(notice.finding, call) && notice.call;
  return [
    element(
      "h2",
      "",
      element("span", "", callLink(call, String(call)), ` ${row.name}`),
      element("span", "quiet", where.join(" \u00b7 "))
    ),
    element(
      "dl",
      "",
      ...line("repeats", !!first && callLink(first, `the finding at call ${first}`)),
      ...line("runs", row.code && row.code.name),
      ...rankedAccesses(row).flatMap(makeAccess),
      ...line("with", row.values)
    ),
    element("details", "signature", element("summary", "", row.rest)),
    row.attachments && element("pre", "attachments", row.attachments),
  ];
}

/** @param {Choice} chosen */
function showDetail(chosen) {
  choice = chosen;
  fill(byId("call"), ...describeCall(chosen));
  fill(byId("stack-pane"), makeStack(chosen.row));
  return Promise.all([showContents(), showSource(chosen.row && chosen.row.code)]);
}

function fillPicker() {
  const titles = allContents.map((contents) => {
    const remark = contents.outcome === "different" ? " (differs)" : "";
    return `${contents.name} ${contentsTitle(contents)}${remark}`;
  });
  picker.append(...["All contents\u2026", ...titles].map((title) => new Option(title)));
  const more = `and ${data.unlisted.toLocaleString("en")} left out; see gpusync view --calls`;
  if (data.unlisted) picker.append(Object.assign(new Option(more), { disabled: true }));
  picker.onchange = () => showContents(allContents[picker.selectedIndex - 1]);
}

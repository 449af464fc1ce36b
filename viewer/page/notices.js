/* exported listNotices, foldNotices, describeDrivers, runTitles */

/** @param {Cited} cited */
function citation({ call, function: name, location, kernel }) {
  return element(
    "span",
    "",
    callLink(call, `call ${call} ${name || ""}`.trim()),
    kernel && ` running ${kernel}`,
    frameOf(call) > 0 && ` in frame ${frameOf(call)}`,
    location && element("span", "quiet", ` ${location}`)
  );
}

/** @param {string} tone @param {string} badge @param {Child[]} headline @param {Child[][]} lines */
function card(tone, badge, headline, lines = []) {
  const terms = lines.flatMap(([term, ...text]) => [
    element("dt", "", term),
    element("dd", "", ...text),
  ]);
  return element(
    "article",
    `notice ${tone}`,
    element("span", "badge", badge),
    element(
      "div",
      "",
      element("p", "", ...headline),
      terms.length > 0 && element("dl", "", ...terms)
    )
  );
}

/** @param {Finding} finding */
function describeRepeats(finding) {
  const marked = repeatsOf(finding);
  if (finding.count < 2) return [];
  const times = counted(finding.count - 1, "more time");
  const isPartial = marked.length < finding.count - 1;
  return [
    ", and ",
    marked.length ? callLink(marked[0], times) : times,
    isPartial && `, of which ${marked.length.toLocaleString("en")} are marked`,
  ];
}

/** @param {Finding} finding @returns {Notice} */
function findingNotice(finding) {
  const { severity, summary, rule, at, earlier, details, fix, object } = finding;
  /** @type {Child[][]} */
  const lines = details.map((line) => [line.heading, line.at && citation(line.at), line.text]);
  if (earlier && !details.some((line) => line.at && line.at.call === earlier.call))
    lines.unshift(["after", citation(earlier)]);
  if (at) lines.unshift(["at", citation(at), ...describeRepeats(finding)]);
  if (fix) lines.push(["fix", element("b", "", fix)]);
  return {
    node: card(severity, severity, [summary, " ", element("code", "quiet", rule)], lines),
    call: at ? at.call : undefined,
    earlier: earlier ? earlier.call : undefined,
    object,
    finding,
  };
}

/** @param {NonNullable<Verdict["evidence"]>} evidence */
function makeEvidence(evidence) {
  const lines = evidence.map(({ driver, experiment, result }) =>
    element("div", "", `${driver || "checker"}, ${experiment}: ${result}`)
  );
  const summary = element("summary", "", counted(lines.length, "experiment"));
  return element("details", "", summary, ...lines);
}

/** @param {Verdict} verdict @returns {Notice} */
function verdictNotice({ verdict, message, call, function: name, evidence = [], ...rest }) {
  const isFine = verdict === "consistent" || verdict === "precision";
  const tone = isFine ? "fine" : verdict === "inconclusive" ? "warning" : "error";
  /** @type {Child[][]} */
  const lines = [
    ["at", !!call && citation({ call, function: name || "", location: rest.location || "" })],
    ["details", rest.details],
    ["workaround", rest.workaround],
    ["next", rest.next_step],
    ["evidence", evidence.length > 0 && makeEvidence(evidence)],
  ].filter(([, text]) => text);
  const node = card(tone, "verdict", [element("b", "", message || verdict)], lines);
  return { node, call: call || undefined };
}

/** @param {Run} run */
function describeRun({ drivers }) {
  return drivers
    .map(({ device, platform }) => (platform ? `${platform}, ${device}` : device))
    .join("; ");
}

/** What gave each run's results. */
function runSources() {
  const { run, other, ticket } = data;
  return [(ticket && ticket.expectedFrom) || describeRun(run), other ? describeRun(other) : ""];
}

/** Such as "expected: llvmpipe", or only the runs' names if one driver gave both. */
function runTitles() {
  const sources = runSources();
  return sources[0] === sources[1] ? RUN_NAMES : sources.map((by, i) => `${RUN_NAMES[i]}: ${by}`);
}

function describeDrivers() {
  const { run, other, ticket } = data;
  if (other && runTitles() !== RUN_NAMES) return runTitles();
  const failing = ticket && ticket.failingDriver;
  return failing ? [`fails on ${failing}`, `recorded on ${describeRun(run)}`] : [describeRun(run)];
}

/**
 * What may hide a difference.
 * @param {Comparison} comparison
 */
function listUncompared({ unpaired: [own, others], doubtfulBytes, isUnfinished, ...counts }) {
  /** @type {Child[][]} */
  const gaps = [];
  const only = (/** @type {number} */ count) => `${counted(count, "result")} that only`;
  if (own.count) gaps.push([`${only(own.count)} this run has, from `, callLink(own.call)]);
  if (others.count)
    gaps.push([`${only(others.count)} the other has, from its call ${others.call}`]);
  if (doubtfulBytes) gaps.push([`${counted(doubtfulBytes, "byte")} that the replay never wrote`]);
  const hidden = counts.privateDiffering - counts.differing;
  if (hidden > 0)
    gaps.push([`data left out of this page, with a difference in ${counted(hidden, "result")}`]);
  if (isUnfinished) gaps.push(["the rest; `gpusync diff` says why it stopped"]);
  return gaps.map((gap) => ["not compared", ...gap]);
}

/** @param {Comparison} comparison @param {boolean} hasGaps */
function summariseComparison({ compared, comparedBytes, differing, tolerated }, hasGaps) {
  const total = counted(compared, "result");
  if (differing) return `The runs differ in ${differing.toLocaleString("en")} of ${total}.`;
  if (!comparedBytes) return "Nothing was compared: the runs have no defined result in common.";
  const close = tolerated ? `, ${tolerated.toLocaleString("en")} only within the tolerance` : "";
  return hasGaps
    ? `Only part of the runs was compared. It has no difference in ${total}${close}.`
    : `The runs agree in ${total}${close}.`;
}

/** @param {Run} other @param {Comparison} comparison @returns {Notice} */
function comparisonNotice(other, comparison) {
  const { first, aligned, otherInput, undefinedBytes, comparedBytes } = comparison;
  const gaps = listUncompared(comparison);
  const link = first && callLink(first.call, `${first.object} at call ${first.call}`);
  const left = `${counted(undefinedBytes, "byte")} of padding, or undefined`;
  /** @type {(Child[] | false | null)[]} */
  const lines = [
    first && ["first", link, `: ${describeValues(first)}`],
    ...gaps,
    undefinedBytes > 0 && ["left out", left],
    otherInput > 0 && ["input", callLink(otherInput), " was given other data or source"],
    aligned && ["calls", "differ and were aligned; the numbers here are this run's"],
    ...[data.run, other].map(({ name }, i) => [
      RUN_NAMES[i],
      runSources()[i],
      element("span", "quiet", ` ${name}`),
    ]),
  ];
  const tone = first ? "error" : gaps.length || !comparedBytes ? "warning" : "fine";
  const summary = summariseComparison(comparison, gaps.length > 0);
  const node = card(tone, "two runs", [summary], /** @type {Child[][]} */ (lines.filter(Boolean)));
  return { node, call: first ? first.call : undefined, pane: "data" };
}

/** @param {Run} run @returns {Notice} */
function endingNotice({ ending, in_flight: inFlight, not_awaited: pending }) {
  const text = new Map([
    ["killed", "The program was killed or crashed. All its calls are here."],
    ["stopped", "The recording stopped before the program did, so later calls are missing."],
    ["recording", "The program was still running, so later calls are missing."],
  ]).get(ending);
  const lines = [
    ...pending.map((work) => ["unfinished", citation(work)]),
    ...inFlight.map((call) => ["in flight", citation(call)]),
  ];
  const [first] = [...pending, ...inFlight];
  const node = card("warning", ending, [text || data.damage || "The file is damaged."], lines);
  return { node, call: first && first.call };
}

/** @param {Explanation} explanation @returns {Notice} */
function wrongValueNotice({ element: name, object, call, function: writer }) {
  const text = `${name} in ${object} has a value that the interpreter does not allow.`;
  const lines = [
    ["at", !!call && callLink(call, `call ${call} ${writer}`)],
    ["next", command("triage", ""), " says whether the driver is at fault"],
  ];
  return { node: card("warning", "result", [text], lines), call: call || undefined };
}

function listNotices() {
  const { run, other, comparison, verdict, findings, moreFindings, damage } = data;
  /** @type {Notice[]} */
  const notices = [];
  if (verdict) notices.push(explained(verdictNotice(verdict), verdictExplanation(verdict)));
  else if (data.wrongValue)
    notices.push(explained(wrongValueNotice(data.wrongValue), data.wrongValue));
  if (other && comparison) notices.push(comparisonNotice(other, comparison));
  if (damage) notices.push({ node: card("warning", "damaged", [damage]) });
  else if (run.ending !== "complete") notices.push(endingNotice(run));
  notices.push(...findings.map((each) => explained(findingNotice(each), each.explanation)));
  if (moreFindings) {
    const text = `${counted(moreFindings, "more finding")} did not fit: `;
    notices.push({ node: card("note", "more", [text, command("check", "")]) });
  }
  if (run.unsupported.length) {
    const lines = run.unsupported.map((gap) => [
      callLink(gap.call),
      `${gap.subject} ${gap.reason}`,
    ]);
    notices.push({ node: card("note", "gaps", ["Not everything could be recorded."], lines) });
  }
  if (!notices.length) {
    const advice = data.ticket ? [] : [" If a result is wrong, try ", command("triage", "")];
    const text = ["No missing barrier, event or wait.", ...advice];
    notices.push({ node: card("fine", "no findings", text) });
  }
  if (data.launchesLeftOut && !verdict) {
    const count = data.launchesLeftOut.toLocaleString("en");
    const text = `Faults inside launches may be missing, with ${count} not examined in full: `;
    notices.push({ node: card("note", "in part", [text, command("sanitize", "")]) });
  }
  const gap = listSegments().find(({ blob }) => blob < 0);
  if (gap) {
    const range = `${gap.start}-${gap.end - 1}`;
    const text = [
      `Calls ${range} are left out of this page: `,
      command("view", `--calls ${range}`),
    ];
    notices.push({ node: card("note", "in part", text) });
  }
  return notices;
}

/**
 * A notice is shown whole or not at all, so later findings wait for a click, or until chosen.
 * @param {Notice[]} notices
 */
function foldNotices(notices) {
  const SHOWN = 2;
  const nodes = notices.map(({ node }) => node);
  const folded = notices.filter(({ finding }) => finding).slice(SHOWN);
  if (!folded.length) return nodes;
  /** @param {boolean} isFolded */
  const setFolded = (isFolded) => {
    for (const { node } of folded) node.classList.toggle("folded", isFolded);
    const text = isFolded ? `Show ${counted(folded.length, "more finding")}` : "Show fewer";
    fill(toggle, text).onclick = () => setFolded(!isFolded);
  };
  const toggle = element("button", "link more");
  setFolded(true);
  return [...nodes, toggle];
}

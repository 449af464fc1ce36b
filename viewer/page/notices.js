/* exported listNotices, describeRun */

/**
 * What the top of the page says. `call` is where a click leads, and `earlier` its partner.
 * @typedef {{node: HTMLElement, call?: number, earlier?: number, object?: string | null}} Notice
 */

/** @param {Cited} cited */
function citation({ call, function: name, location, kernel }) {
  return element(
    "span",
    "",
    callLink(call, `call ${call} ${name || ""}`.trim()),
    kernel && ` running ${kernel}`,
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

/** @param {Finding} finding @returns {Notice} */
function findingNotice({ severity, summary, rule, count, at, earlier, details, fix, object }) {
  /** @type {Child[][]} */
  const lines = details.map((line) => [line.heading, line.at && citation(line.at), line.text]);
  if (earlier && !details.some((line) => line.at && line.at.call === earlier.call))
    lines.unshift(["after", citation(earlier)]);
  if (at)
    lines.unshift(["at", citation(at), count > 1 && `, and ${counted(count - 1, "more time")}`]);
  if (fix) lines.push(["fix", element("b", "", fix)]);
  return {
    node: card(severity, severity, [summary, " ", element("code", "quiet", rule)], lines),
    call: at ? at.call : undefined,
    earlier: earlier ? earlier.call : undefined,
    object,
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

/** @param {Run} other @returns {Notice} */
function comparisonNotice(other) {
  const first = data.contents.find(({ differs, differing }) => differs && differing !== 0);
  /** @type {Child[][]} */
  const lines = [
    ["this run", describeRun(data.run), element("span", "quiet", ` ${data.run.name}`)],
    ["the other", describeRun(other), element("span", "quiet", ` ${other.name}`)],
  ];
  const total = counted(data.compared, "transfer");
  if (!first) {
    const agree = data.differing ? "agree, apart from padding," : "agree";
    const text = data.compared
      ? `The runs ${agree} in ${total}.`
      : "The runs have no transfer in common.";
    return { node: card(data.compared ? "fine" : "warning", "two runs", [text], lines) };
  }
  const link = callLink(first.call, `${first.name} ${contentsTitle(first)}`);
  lines.unshift(["first", link, first.firstDifference && `: ${first.firstDifference}`]);
  const text = `The runs differ in ${data.differing.toLocaleString("en")} of ${total}.`;
  return { node: card("error", "two runs", [text], lines), call: first.call };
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

function listNotices() {
  const { run, other, verdict, findings, moreFindings, damage } = data;
  /** @type {Notice[]} */
  const notices = [];
  if (verdict) notices.push(verdictNotice(verdict));
  if (other) notices.push(comparisonNotice(other));
  if (damage) notices.push({ node: card("warning", "damaged", [damage]) });
  else if (run.ending !== "complete") notices.push(endingNotice(run));
  notices.push(...findings.map(findingNotice));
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
    const text = ["No missing barrier, event or wait. If a result is wrong, try "];
    notices.push({ node: card("fine", "no findings", [...text, command("triage", "")]) });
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

// How an invocation came to a fault or a wrong value: its source, with the values of each step.
/* exported explained, verdictExplanation */

/** @param {number[]} id */
function invocationName(id) {
  return `invocation (${id.join(", ")})`;
}

/** @param {Writer} writer @param {number | null} ownCall @returns {Child[]} */
function describeWriter(writer, ownCall) {
  const { call, function: name, invocation, shader_line: line } = writer;
  const hasCall = call !== ownCall || !invocation;
  return [
    writer.is_host && "the host, before ",
    hasCall && !!call && callLink(call, `call ${call} ${name}`),
    invocation && `${hasCall ? ", " : ""}${invocationName(invocation)}`,
    !!line && ` at line ${line}`,
  ];
}

/** @param {StepValue} value */
function stepValueText({ action, name, value, operand }) {
  if (!name) return value || action;
  if (action === "atomic") return `${name} was ${value}, atomic with ${operand}`;
  return `${name} ${action === "write" ? "\u2190" : "="} ${value}`;
}

/** @param {StepValue} value */
function makeStepValue(value) {
  const isBad = value.is_outside || /\bundefined\b/.test(value.value || "");
  const text = stepValueText(value) + (value.is_outside ? ", out of bounds" : "");
  return element("span", `value ${value.action}${isBad ? " bad" : ""}`, text);
}

/** One invocation's steps, over the source. */
class Stepper {
  /**
   * @param {Journal} journal
   * @param {number | null} call
   * @param {number | null} line Where to begin, if not at the last step.
   */
  constructor({ invocation, steps }, call, line) {
    this.steps = steps;
    this.call = call;
    const atLine = steps.map((step) => step.shader_line).lastIndexOf(line || -1);
    this.keyStep = atLine < 0 ? steps.length - 1 : atLine;
    this.at = this.keyStep;
    /** @type {Map<number, HTMLElement>} */
    this.rows = new Map();
    /** @type {number | undefined | null} */
    this.source = null;
    this.listing = element("div", "steps-listing");
    this.detail = element("div", "steps-detail");
    this.position = element("span", "quiet");
    this.slider = Object.assign(element("input", "grow"), { type: "range", min: "0" });
    this.slider.max = String(steps.length - 1);
    this.slider.setAttribute("aria-label", "Step");
    this.slider.oninput = () => this.show(Number(this.slider.value));
    const bar = element(
      "div",
      "bar",
      element("h3", "", invocation ? invocationName(invocation) : ""),
      button("\u2190 Back", () => this.show(this.at - 1), "step-back"),
      button("Forward \u2192", () => this.show(this.at + 1), "step-forward"),
      this.slider,
      this.position
    );
    this.node = element("section", "stepper", bar, this.listing, this.detail);
  }

  /**
   * Code without a source has only the lines that ran.
   * @param {number | undefined} source
   */
  async list(source) {
    const blob = source === undefined ? -1 : data.stepSources[source];
    const own = this.steps.filter((step) => step.source === source);
    /** @type {[number, string][]} */
    const lines =
      blob < 0
        ? own.map((step) => [step.shader_line, step.text])
        : (await inflateText(blob))
            .split("\n")
            .slice(0, -1)
            .map((text, i) => [i + 1, text]);
    this.source = source;
    this.rows.clear();
    for (const [number, text] of lines.sort(([a], [b]) => a - b)) {
      const cells = [element("span", "quiet", String(number || "")), element("code", "", text)];
      const row = element("div", "steps-line", ...cells, element("span", "margin"));
      row.onclick = () => {
        if (!String(getSelection())) this.showLine(number);
      };
      this.rows.set(number, row);
    }
    this.listing.replaceChildren();
    this.rows.forEach((row) => this.listing.append(row));
  }

  /**
   * Goes to the line's run before this step, or else to its last.
   * @param {number} line
   */
  showLine(line) {
    const lines = this.steps.map((step) => (step.source === this.source ? step.shader_line : -1));
    const before = this.at ? lines.lastIndexOf(line, this.at - 1) : -1;
    const index = before < 0 ? lines.lastIndexOf(line) : before;
    if (index >= 0) this.show(index);
  }

  /** @param {Step} step */
  describe(step) {
    const gap = step.folded_rounds
      ? `${counted(step.folded_rounds, "round")} of the loop before this are left out.`
      : step.follows_omission && "Some steps before this are left out.";
    const loads = step.values.map((value) => {
      const writer = value.written_by && describeWriter(value.written_by, this.call);
      return writer && element("div", "", makeStepValue(value), " from ", ...writer);
    });
    const place = `Line ${step.shader_line}${step.file ? ` of ${step.file}` : ""}`;
    const remark = gap && element("span", "quiet", ` ${gap}`);
    fill(this.detail, element("b", "", place), remark, ...loads);
  }

  /**
   * Each line's margin has the values of its latest run.
   * @param {number} index
   */
  async show(index) {
    const at = (this.at = clamp(index, 0, this.steps.length - 1));
    const step = this.steps[at];
    if (step.source !== this.source) await this.list(step.source);
    if (at !== this.at) return;
    const past = this.steps.slice(0, at + 1).filter(({ source }) => source === step.source);
    const latest = new Map(past.map((each) => [each.shader_line, each]));
    for (const [number, row] of this.rows) {
      const own = latest.get(number);
      row.classList.toggle("current", own === step);
      row.classList.toggle("key", own === this.steps[this.keyStep]);
      row.classList.toggle("ran", Boolean(own));
      const values = own ? own.values.filter(({ value }) => value) : [];
      fill(/** @type {HTMLElement} */ (row.lastChild), ...values.map(makeStepValue));
    }
    this.slider.value = String(at);
    this.position.textContent = `step ${at + 1} of ${this.steps.length}`;
    this.describe(step);
    const row = this.rows.get(step.shader_line);
    const { scrollTop, clientHeight } = this.listing;
    if (!row) return;
    const room = Math.max(0, clientHeight - row.offsetHeight);
    if (row.offsetTop < scrollTop || row.offsetTop > scrollTop + room)
      this.listing.scrollTop = row.offsetTop - room / 2;
  }
}

/** @param {string[]} headings @param {HTMLElement[]} rows */
function plainTable(headings, rows) {
  const head = element("tr", "", ...headings.map((text) => element("th", "", text)));
  return element("table", "", head, ...rows);
}

/** @param {string} classes @param {...Child[]} cells */
function plainRow(classes, ...cells) {
  return element("tr", classes, ...cells.map((cell) => element("td", "", ...cell)));
}

/** @param {string} value @param {number | null} bound */
function allowedText(value, bound) {
  return bound ? `${value} \u00b1 ${Number(bound.toPrecision(2))}` : value;
}

/** @param {Explanation} explanation */
function makeInputsAndOutputs({ bindings, neighbours = [], object }) {
  const bound = bindings.map(({ name, object: storage, reads, writes, written_by: writer }) =>
    plainRow(
      "",
      [name],
      [[reads && "input", writes && "output"].filter(Boolean).join(", ") || "unused"],
      [storage],
      writer ? describeWriter(writer, null) : []
    )
  );
  const outputs = neighbours.map((field) =>
    plainRow(
      field.is_wrong ? "bad" : "",
      [field.name],
      [allowedText(field.text || field.state, field.bound), field.state === "free" && " or others"],
      [field.actual_text || "not read back"]
    )
  );
  const hasActual = neighbours.some((field) => field.actual_text);
  if (!hasActual) outputs.forEach((row) => row.lastChild && row.lastChild.remove());
  const headings = [`in ${object}`, "allowed", ...(hasActual ? ["in this trace"] : [])];
  return element(
    "div",
    "inputs-outputs",
    bound.length > 0 && plainTable(["bound as", "use", "object", "written before by"], bound),
    outputs.length > 0 && plainTable(headings, outputs)
  );
}

/**
 * A verdict's numbers are for its driver's own inputs.
 * @param {Explanation} explanation
 */
function makeWrongValue({ fields = [], element: name }) {
  const [field] = fields;
  const given = data.verdict && data.verdict.wrong_value;
  if (!field) return null;
  const driver = (given && data.verdict && data.verdict.driver) || "the driver";
  const { allowed, bound, actual } = given || {
    allowed: field.text || field.state,
    bound: field.bound,
    actual: field.actual_text,
  };
  return element(
    "p",
    "wrong-value",
    element("code", "", name),
    " should be ",
    element("b", "allowed", allowedText(allowed, bound)),
    `, but ${driver} gave `,
    element("b", "bad", actual),
    "."
  );
}

/** @param {Explanation} explanation @param {string} title */
async function showExplanation(explanation, title) {
  const { call, kernel, other, remarks, shader_line: line } = explanation;
  const journals = [explanation, ...(other ? [other] : [])].filter(({ steps }) => steps.length);
  const steppers = journals.map((journal) => new Stepper(journal, call, other ? null : line));
  const launch = describeWriter({ ...explanation, invocation: null, shader_line: null }, null);
  let [active] = steppers;
  for (const stepper of steppers)
    stepper.node.onpointerdown = stepper.slider.onfocus = () => (active = stepper);
  /** @type {HTMLDialogElement} */
  const dialog = element(
    "dialog",
    "explanation",
    element(
      "div",
      "bar",
      element("h2", "grow", title),
      button("Close", () => dialog.close(), "close")
    ),
    makeWrongValue(explanation),
    element("p", "quiet", ...launch, kernel && ` running ${kernel}`),
    ...remarks.map((text) => element("p", "left-out", text)),
    element("div", "steppers", ...steppers.map(({ node }) => node)),
    makeInputsAndOutputs(explanation)
  );
  dialog.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!move || !active || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    active.show(active.at + move);
  };
  dialog.onclick = ({ target }) => {
    if (target instanceof HTMLAnchorElement) dialog.close();
  };
  // It has an entry in the history, so that Back closes it.
  history.pushState({ ...searchState(), isExplaining: true }, "");
  dialog.onclose = () => {
    dialog.remove();
    if (history.state && history.state.isExplaining) history.back();
  };
  addEventListener("popstate", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
  await Promise.all(steppers.map((stepper) => stepper.show(stepper.at)));
  dialog.classList.add("ready");
}

/**
 * Gives a notice a button that shows the explanation, if there is one.
 * @param {Notice} notice @param {Explanation | null | undefined} explanation
 */
function explained(notice, explanation) {
  const headline = notice.node.querySelector("p");
  if (!explanation || !headline) return notice;
  const title = (headline.firstChild || headline).textContent || "";
  const text = explanation.other ? "Step through both invocations" : "Step through the code";
  const opener = element("button", "explain", text);
  opener.onclick = (event) => {
    event.stopPropagation();
    showExplanation(explanation, title);
  };
  headline.before(opener);
  return notice;
}

/**
 * Its wrong value, or the finding that it rests on.
 * @param {Verdict} verdict
 */
function verdictExplanation({ call, rule, shader_line: line }) {
  const finding = data.findings.find(
    ({ at, rule: own, explanation }) =>
      explanation && at && at.call === call && own === rule && explanation.shader_line === line
  );
  return finding ? finding.explanation : data.wrongValue;
}

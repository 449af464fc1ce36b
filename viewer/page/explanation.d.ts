// What viewer/explain/ produces. docs/explain.md describes the keys.

interface Writer {
  call: number | null;
  function: string | null;
  invocation: number[] | null;
  shader_line: number | null;
  is_host: boolean;
}

interface StepValue {
  action: "read" | "write" | "atomic" | "condition" | "barrier" | "return";
  name?: string;
  value?: string;
  operand?: string;
  is_outside?: boolean;
  written_by?: Writer;
}

interface Step {
  shader_line: number;
  text: string;
  file?: string;
  source?: number;
  values: StepValue[];
  folded_rounds?: number;
  follows_omission?: boolean;
}

interface Journal {
  invocation: number[] | null;
  steps: Step[];
}

interface ExplainedField {
  name: string;
  state: "known" | "free" | "unknown" | "undefined";
  text: string | null;
  bound: number | null;
  actual_text: string | null;
  is_wrong: boolean;
}

interface Explanation extends Writer, Journal {
  kernel: string | null;
  other?: Journal;
  remarks: string[];
  bindings: {
    name: string;
    object: string;
    reads: boolean;
    writes: boolean;
    written_by: Writer | null;
  }[];
  object?: string;
  element?: string;
  fields?: ExplainedField[];
  neighbours?: ExplainedField[];
}

interface Finding {
  explanation: Explanation | null;
}

interface Verdict {
  driver?: string | null;
  rule?: string | null;
  shader_line?: number | null;
  wrong_value?: { allowed: string; bound: number | null; actual: string } | null;
}

interface PageData {
  /** Blobs, by a step's `source`. */
  stepSources: number[];
  launchesLeftOut: number;
  wrongValue: Explanation | null;
}

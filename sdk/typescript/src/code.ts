// The host's half of runCode. The other half is the interpreter, whose replies are hostile.

import { MAX_OUTPUT, type Result, type RunOptions } from "./command.js";
import { CommandError, RedoubtError } from "./errors.js";
import source from "./interpreter.js";
import { checkLimit, checkNames, seconds } from "./options.js";

// Drops the working directory from sys.path, so no project module shadows the interpreter's.
const BOOTSTRAP =
  "import sys; sys.path = [p for p in sys.path if p]; import json; " +
  "r = json.load(sys.stdin.buffer); exec(r['interpreter']); sys.exit(call(r))";
const MARK = "\0reply\0";
const SPARE_MS = 15_000; // for the interpreter to start, and to be interrupted
const LOGGED_CHARACTERS = 4000;
const MAX_HEAD = 2 << 20;
const MAX_PARTS = 48 << 20; // beside the printed output
const MAX_CHARTS = 32;
const MAX_DEPTH = 40;
const PNG = Buffer.from("\x89PNG\r\n\x1a\n", "latin1");

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export interface CodeOptions {
  timeoutMs?: number;
  /** The interpreter's program. Each has variables of its own. */
  python?: string;
  /** Forget the variables first. */
  reset?: boolean;
  maxOutput?: number;
  /** Aborting interrupts the code. */
  signal?: AbortSignal;
}

export interface CodeError {
  name: string;
  message: string;
  traceback: string;
}

type Outcome = "ok" | "error" | "timeout" | "out_of_memory" | "crashed" | "sandbox_ended";

export class CodeResult {
  readonly outcome: Outcome;
  readonly ok: boolean;
  readonly timedOut: boolean;
  readonly outOfMemory: boolean;
  readonly cause: string;
  readonly value: Json = null;
  readonly text: string = "";
  readonly stdout: string = "";
  readonly stderr: string = "";
  readonly error: CodeError | null = null;
  readonly charts: Uint8Array[] = [];
  readonly truncated: boolean = false;
  readonly stateLost: boolean = false;
  readonly newInterpreter: boolean = false;

  /** @internal */
  constructor(outcome: Outcome, cause: string, fields: Partial<CodeResult>) {
    this.outcome = outcome;
    this.ok = outcome === "ok";
    this.timedOut = outcome === "timeout";
    this.outOfMemory = outcome === "out_of_memory";
    this.cause = cause;
    Object.assign(this, fields);
  }

  /** Throws CommandError unless the code ran to its end. */
  check(): this {
    if (this.ok) return this;
    const detail = this.error?.traceback ?? this.stderr;
    throw new CommandError(this.outcome, `${this.cause}\n${detail.slice(-2000)}`.trim());
  }
}

/** The command of a call, and the options with which to run it. */
export function prepare(code: string, options: CodeOptions): [string[], RunOptions] {
  checkNames(options, "timeoutMs python reset maxOutput signal");
  const { python = "python3", reset = false, timeoutMs, signal } = options;
  const maxOutput = checkLimit("maxOutput", options.maxOutput ?? MAX_OUTPUT);
  const timeout = seconds("timeoutMs", timeoutMs) ?? null;
  return [
    // The last argument is there for the journal alone.
    [python, "-c", BOOTSTRAP, code.slice(0, LOGGED_CHARACTERS).replace(/[\0\p{Cs}]/gu, "")],
    {
      stdin: JSON.stringify({ interpreter: source, code, timeout, reset, max_output: maxOutput }),
      timeoutMs: timeoutMs && timeoutMs + SPARE_MS,
      maxOutput: MAX_PARTS + 6 * maxOutput,
      signal,
    },
  ];
}

/** Returns a copy that is safe to encode, walk and merge. */
function plain(value: Json, depth = 0): Json {
  if (depth > MAX_DEPTH) throw new RangeError();
  if (typeof value === "string") return Buffer.from(value).toString();
  if (typeof value === "number") return Number.isFinite(value) ? value : null;
  if (Array.isArray(value)) return value.map((item) => plain(item, depth + 1));
  if (value === null || typeof value === "boolean") return value;
  const entries = Object.entries(value).filter(([key]) => key !== "__proto__");
  return Object.fromEntries(
    entries.map(([key, item]) => [Buffer.from(key).toString(), plain(item, depth + 1)]),
  );
}

interface Frame {
  head: Record<string, Json>;
  texts: string[];
  charts: Uint8Array[];
}

function unframe(bytes: Uint8Array, maxOutput: number): Frame {
  const output = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const start = output.indexOf(MARK);
  let at = output.indexOf("\n", start) + 1;
  if (start < 0 || at === 0 || at - start > MAX_HEAD) throw new RangeError();
  const line = output.toString("utf8", start + MARK.length, at);
  const head = plain(JSON.parse(line) as Json) as Frame["head"];
  const { sizes } = head;
  if (!Array.isArray(sizes) || sizes.length < 6 || sizes.length > 6 + MAX_CHARTS) {
    throw new RangeError();
  }
  const parts = sizes.map((size, index) => {
    const most = index < 2 ? 3 * maxOutput + 100 : MAX_PARTS;
    if (typeof size !== "number" || !Number.isInteger(size) || size < 0 || size > most) {
      throw new RangeError();
    }
    return output.subarray(at, (at += size));
  });
  const charts = parts.slice(6);
  if (at !== output.length || !charts.every((chart) => PNG.equals(chart.subarray(0, PNG.length)))) {
    throw new RangeError();
  }
  return { head, texts: parts.slice(0, 6).map(String), charts };
}

export function interpret(result: Result, options: CodeOptions): CodeResult {
  const { python = "python3", maxOutput = MAX_OUTPUT } = options;
  if (result.outcome === "not_started") {
    throw new RedoubtError(
      "not_started",
      `cannot start ${python} in the sandbox: ${result.cause}`,
      "use an image that has Python, or name it with the option python",
    );
  }
  let frame;
  try {
    frame = unframe(result.stdoutBytes, maxOutput);
  } catch {
    return new CodeResult(
      result.outcome === "exited" ? "crashed" : result.outcome,
      result.cause || "the interpreter gave no valid reply",
      { stderr: result.stderr.slice(0, maxOutput), stateLost: true },
    );
  }
  const { head, texts, charts } = frame;
  const [stdout, stderr, text, name, message = "", traceback = ""] = texts;
  const status = typeof head.exit_code === "number" ? head.exit_code : undefined;
  const fields = {
    value: head.value ?? null,
    text,
    stdout,
    stderr,
    error: name ? { name, message, traceback } : null,
    charts,
    truncated: head.truncated === true,
    stateLost: status !== undefined,
    newInterpreter: head.new_interpreter === true,
  };
  if (head.timed_out === true) return new CodeResult("timeout", "the code ran out of time", fields);
  if (result.outOfMemory || name === "MemoryError") {
    return new CodeResult("out_of_memory", result.cause || "the code ran out of memory", fields);
  }
  if (status !== undefined) {
    return new CodeResult("crashed", `the interpreter ended with the status ${status}`, fields);
  }
  if (name) return new CodeResult("error", "the code raised an exception", fields);
  return new CodeResult("ok", "", fields);
}

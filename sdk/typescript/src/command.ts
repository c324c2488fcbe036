// One command in a sandbox: its input, its output and how it ended.

import { isUtf8 } from "node:buffer";
import { StringDecoder } from "node:string_decoder";

import { CommandError, ConflictError, ignoreGone } from "./errors.js";
import type { Endpoint, Reply } from "./http.js";
import { checkLimit, checkNames, seconds } from "./options.js";
import { toBytes, toText } from "./text.js";

export const MAX_OUTPUT = 1 << 20;
const INLINE_INPUT = 1 << 16;
const INPUT_PIECE = 1 << 20;

export interface RunOptions {
  stdin?: string | Uint8Array;
  timeoutMs?: number;
  env?: Record<string, string>;
  cwd?: string;
  /** Of a stream that is longer than this many bytes, the start and the end are kept. */
  maxOutput?: number;
  /** Aborting kills all that the command started. */
  signal?: AbortSignal;
}

export interface StartOptions extends RunOptions {
  keepStdin?: boolean;
}

export interface Output {
  stream: "stdout" | "stderr";
  data: Uint8Array;
  /** It never ends within a character, as `data` can. */
  text: string;
}

type Outcome = "exited" | "timeout" | "out_of_memory" | "not_started" | "sandbox_ended";
type Signal = "INT" | "TERM" | "HUP" | "QUIT" | "KILL" | "USR1" | "USR2";

interface Exit {
  type: "exit";
  outcome: Outcome;
  status: number;
  cause: string;
  fix: string;
}

type Line = Exit | { type: "stdout" | "stderr"; data: string } | { type: "started"; id: string };

/** The start and the end of a stream, in memory that does not grow with the number of pieces. */
class Capture {
  readonly decoder = new StringDecoder();
  readonly #limit: number;
  #kept = Buffer.alloc(0);
  #used = 0;
  #size = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get truncated(): boolean {
    return this.#size > this.#limit;
  }

  add(piece: Buffer): void {
    if (this.#used > 2 * this.#limit) this.#dropMiddle();
    if (this.#used + piece.length > this.#kept.length) {
      this.#kept = Buffer.concat([this.#kept], 2 * (this.#used + piece.length));
    }
    this.#used += piece.copy(this.#kept, this.#used);
    this.#size += piece.length;
  }

  #dropMiddle(): void {
    const head = Math.floor(this.#limit / 2);
    this.#kept.copyWithin(head, this.#used - (this.#limit - head), this.#used);
    this.#used = this.#limit;
  }

  data(): Buffer {
    if (!this.truncated) return this.#kept.subarray(0, this.#used);
    this.#dropMiddle();
    const head = Math.floor(this.#limit / 2);
    const note = Buffer.from(`\n[... ${this.#size - this.#limit} bytes left out ...]\n`);
    return Buffer.concat([
      this.#kept.subarray(0, head),
      note,
      this.#kept.subarray(head, this.#used),
    ]);
  }
}

export class Result {
  readonly outcome: Outcome;
  readonly exitCode: number;
  readonly ok: boolean;
  readonly timedOut: boolean;
  readonly outOfMemory: boolean;
  readonly stdout: string;
  readonly stderr: string;
  readonly truncated: boolean;
  readonly cause: string;
  readonly fix: string;
  readonly #bytes: [Uint8Array, Uint8Array];

  /** @internal */
  constructor(exit: Exit, stdout: Capture, stderr: Capture) {
    this.outcome = exit.outcome;
    this.exitCode = exit.status;
    this.ok = exit.outcome === "exited" && exit.status === 0;
    this.timedOut = exit.outcome === "timeout";
    this.outOfMemory = exit.outcome === "out_of_memory";
    this.#bytes = [stdout.data(), stderr.data()];
    this.stdout = toText(this.stdoutBytes);
    this.stderr = toText(this.stderrBytes);
    this.truncated = stdout.truncated || stderr.truncated;
    this.cause = exit.cause;
    this.fix = exit.fix;
  }

  get stdoutBytes(): Uint8Array {
    return this.#bytes[0];
  }

  get stderrBytes(): Uint8Array {
    return this.#bytes[1];
  }

  /** Throws CommandError unless the command succeeded. */
  check(): this {
    if (this.ok) return this;
    const cause = this.cause || `the command exited with the status ${this.exitCode}`;
    throw new CommandError(this.outcome, `${cause}\n${this.stderr.slice(-2000)}`.trim(), this.fix);
  }
}

/** From Sandbox.start. Iterate over it for its output; leaving early kills all that it started. */
export class Command implements AsyncIterable<Output> {
  readonly #endpoint: Endpoint;
  readonly #path: string;
  readonly #reply: Reply;
  readonly #captures: Record<"stdout" | "stderr", Capture>;
  #result: Result | undefined;
  #writing: Promise<unknown> = Promise.resolve();
  #reading: Promise<unknown> = Promise.resolve();
  #feedingError: unknown;

  private constructor(endpoint: Endpoint, path: string, reply: Reply, maxOutput: number) {
    this.#endpoint = endpoint;
    this.#path = path;
    this.#reply = reply;
    this.#captures = { stdout: new Capture(maxOutput), stderr: new Capture(maxOutput) };
  }

  /** @internal */
  static async start(
    endpoint: Endpoint,
    path: string,
    command: string | readonly string[],
    options: StartOptions,
  ): Promise<Command> {
    checkNames(options, "stdin keepStdin timeoutMs env cwd maxOutput signal");
    const { env, cwd, signal, keepStdin = false } = options;
    const maxOutput = checkLimit("maxOutput", options.maxOutput ?? MAX_OUTPUT);
    const stdin = toBytes(options.stdin ?? "");
    const isInline = stdin.length <= INLINE_INPUT && isUtf8(stdin);
    const body = {
      command,
      env,
      cwd,
      timeout: seconds("timeoutMs", options.timeoutMs),
      stdin: isInline ? toText(stdin) : undefined,
      keep_stdin: keepStdin || !isInline,
    };
    const reply = await endpoint.open("POST", path, { body, signal });
    const { id } = (await reply.nextLine()) as Extract<Line, { type: "started" }>;
    const started = new Command(endpoint, `${path}/${id}`, reply, maxOutput);
    // The command may write before it has read all, so its output must be read meanwhile.
    if (!isInline) void started.#feed(stdin, !keepStdin);
    return started;
  }

  async #feed(data: Uint8Array, close: boolean): Promise<void> {
    try {
      await this.write(data, { close }).catch(ignoreGone);
    } catch (error) {
      if (error instanceof ConflictError) return; // it has closed its input, as it may
      this.#feedingError = error;
      this.close();
    }
  }

  /** For a command started with keepStdin. It waits while the command does not read. */
  write(data: string | Uint8Array, { close = false } = {}): Promise<void> {
    const bytes = toBytes(data);
    const written = this.#writing.then(async () => {
      for (let start = 0; start < (bytes.length || 1); start += INPUT_PIECE) {
        const isLast = close && start + INPUT_PIECE >= bytes.length;
        await this.#endpoint.call("POST", `${this.#path}/stdin`, {
          query: { close: isLast ? "true" : undefined },
          body: bytes.subarray(start, start + INPUT_PIECE),
          hasNoTimeout: true,
        });
      }
    });
    this.#writing = written.catch(() => undefined);
    return written;
  }

  async signal(signal: Signal, { group = true } = {}): Promise<void> {
    const body = { signal, group };
    await this.#endpoint.call("POST", `${this.#path}/signal`, { body }).catch(ignoreGone);
  }

  /** Kills all that it started. wait() still gives the result. */
  async kill(): Promise<void> {
    await this.#endpoint.call("DELETE", this.#path).catch(ignoreGone);
  }

  async #readOutput(): Promise<Output | Result> {
    while (!this.#result) {
      const line = (await this.#reply.nextLine().catch((error: unknown) => {
        throw this.#feedingError ?? error;
      })) as Line;
      if (line.type === "stdout" || line.type === "stderr") {
        const capture = this.#captures[line.type];
        const data = Buffer.from(line.data, "base64");
        capture.add(data);
        return { stream: line.type, data, text: capture.decoder.write(data) };
      }
      if (line.type === "exit") {
        this.close();
        this.#result = new Result(line, this.#captures.stdout, this.#captures.stderr);
      }
    }
    return this.#result;
  }

  /** The next piece of output, or at the end the result. Unlike a loop, it kills nothing. */
  read(): Promise<Output | Result> {
    const read = this.#reading.then(() => this.#readOutput());
    this.#reading = read.catch(() => undefined);
    return read;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Output, void, undefined> {
    try {
      for (let next; !((next = await this.read()) instanceof Result);) yield next;
    } finally {
      this.close();
    }
  }

  /** Reads the rest of the output. The result also has what was already iterated over. */
  async wait(): Promise<Result> {
    for (;;) {
      const next = await this.read();
      if (next instanceof Result) return next;
    }
  }

  close(): void {
    this.#reply.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

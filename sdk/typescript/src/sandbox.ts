import { homedir } from "node:os";
import { resolve } from "node:path";

import { interpret, prepare, type CodeOptions, type CodeResult } from "./code.js";
import { Command, type Result, type RunOptions, type StartOptions } from "./command.js";
import { ignoreGone, RedoubtError } from "./errors.js";
import { route, type Endpoint } from "./http.js";
import { checkLimit, checkNames, seconds } from "./options.js";
import type {
  Applied,
  Approval,
  Diff,
  Entry,
  Event,
  Host,
  PastApply,
  SandboxInfo,
} from "./records.js";
import { Server } from "./server.js";
import { toBytes, toText } from "./text.js";

const MAX_FILE = 64 << 20;
const MAX_ENTRIES = 100_000;

export interface SandboxOptions {
  allow?: readonly string[];
  profiles?: readonly string[];
  secrets?: readonly string[];
  read?: readonly string[];
  policy?: readonly string[];
  env?: Record<string, string>;
  workspace?: string;
  image?: string;
  /** With an image: be root of the sandbox, or with `user` another of its users. */
  root?: boolean;
  user?: string;
  backend?: "container" | "microvm";
  /** Bytes, or as in "512MiB". */
  memory?: number | string;
  disk?: number | string;
  pids?: number;
  cpus?: number;
  /** The most model tokens that it and its forks may use: a number, or as in "2M". */
  tokens?: number | string;
  /** The longest that the sandbox may live. */
  timeoutMs?: number;
  idleTimeoutMs?: number;
  approvals?: "queue" | "deny";
  keep?: boolean;
  label?: string;
  server?: Server;
}

export interface ApplyOptions {
  /** Only these files, and no commit. */
  paths?: readonly string[];
  /** All but these, with the commits. */
  exclude?: readonly string[];
  /** Everything goes on this branch, and the work tree is not touched. */
  branch?: string;
  expect?: string;
}

export interface EventOptions {
  after?: number;
  type?: string;
  verdict?: "allow" | "deny";
  follow?: boolean;
  signal?: AbortSignal;
}

function onHost(path: string): string {
  return resolve(path.replace(/^~(?=\/|$)/, homedir));
}

/** Rejects as soon as the signal is aborted. */
function unlessAborted(turn: Promise<unknown>, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  return new Promise((proceed, reject) => {
    const abort = (): void => {
      reject(signal?.reason as Error);
    };
    signal?.addEventListener("abort", abort);
    void turn.then(() => {
      signal?.removeEventListener("abort", abort);
      proceed();
    });
  });
}

export class Sandbox {
  readonly id: string;
  readonly name: string;
  readonly server: Server;
  readonly #endpoint: Endpoint;
  #interpreterIsFree: Promise<unknown> = Promise.resolve();
  #closed = false;

  private constructor(server: Server, info: SandboxInfo) {
    this.id = info.id;
    this.name = info.name;
    this.server = server;
    this.#endpoint = server.endpoint("run");
  }

  /** Starts a sandbox, which close() or the end of `await using` deletes. */
  static async create(options: SandboxOptions = {}): Promise<Sandbox> {
    checkNames(
      options,
      "allow profiles secrets read policy env workspace image backend memory disk pids cpus " +
        "tokens root user timeoutMs idleTimeoutMs approvals keep label server",
    );
    const { server: named, timeoutMs, idleTimeoutMs, workspace, read, policy, ...rest } = options;
    const body = {
      ...rest,
      workspace: workspace && onHost(workspace),
      read: read && [read].flat().map(onHost),
      policy: policy && [policy].flat().map(onHost),
      timeout: seconds("timeoutMs", timeoutMs),
      idle_timeout: seconds("idleTimeoutMs", idleTimeoutMs),
    };
    const server = named ?? (await Server.default());
    const endpoint = server.endpoint("run");
    return new Sandbox(server, await endpoint.call("POST", route("sandboxes"), { body }));
  }

  /** Connects to a sandbox that the same token made earlier. */
  static async connect(id: string, options: { server?: Server } = {}): Promise<Sandbox> {
    checkNames(options, "server");
    const server = options.server ?? (await Server.default());
    return new Sandbox(server, await server.endpoint("run").call("GET", route("sandboxes", id)));
  }

  #route(...parts: string[]): string {
    return route("sandboxes", this.id, ...parts);
  }

  info(): Promise<SandboxInfo> {
    return this.#endpoint.call("GET", this.#route());
  }

  /** Runs a line of /bin/sh, or a program with its arguments. A failure is a result too. */
  async run(command: string | readonly string[], options: RunOptions = {}): Promise<Result> {
    return (await this.start(command, options)).wait();
  }

  /** Like run, but returns at once, so that the output can be read as it comes. */
  start(command: string | readonly string[], options: StartOptions = {}): Promise<Command> {
    return Command.start(this.#endpoint, this.#route("exec"), command, options);
  }

  /** Runs Python as a notebook does a cell, in an interpreter that lives between calls. */
  async runCode(code: string, options: CodeOptions = {}): Promise<CodeResult> {
    const call = prepare(code, options);
    // Waiting here for its turn takes none of a call's time.
    const earlier = this.#interpreterIsFree;
    const result = unlessAborted(earlier, options.signal).then(() => this.run(...call));
    this.#interpreterIsFree = Promise.allSettled([earlier, result]).then(() => undefined);
    return interpret(await result, options);
  }

  /** Makes the directories above it. A relative path is from the workspace. */
  async writeFile(
    path: string,
    data: string | Uint8Array,
    options: { mode?: number } = {},
  ): Promise<void> {
    checkNames(options, "mode");
    const query = { path, mode: options.mode?.toString(8).padStart(3, "0") };
    await this.#endpoint.call("PUT", this.#route("file"), { query, body: toBytes(data) });
  }

  /** The sandbox chose the file's size, so more than `maxSize` bytes are an error. */
  async readBytes(
    path: string,
    options: { offset?: number; length?: number; maxSize?: number } = {},
  ): Promise<Uint8Array> {
    checkNames(options, "offset length maxSize");
    const maxSize = checkLimit("maxSize", options.maxSize ?? MAX_FILE);
    const length = Math.min(options.length ?? Infinity, maxSize + 1);
    const query = { path, offset: options.offset, length };
    const reply = await this.#endpoint.open("GET", this.#route("file"), { query });
    const data = await reply.read(maxSize);
    if (data.length <= maxSize) return data;
    throw new RedoubtError(
      "too_large",
      `${path} has more than ${maxSize} bytes`,
      "raise maxSize, or read it in parts with offset and length",
    );
  }

  /** What is not UTF-8 becomes U+FFFD. */
  async readText(path: string, options: { maxSize?: number } = {}): Promise<string> {
    return toText(await this.readBytes(path, options));
  }

  async listFiles(path = "."): Promise<Entry[]> {
    const { entries, truncated } = await this.#endpoint.call<{
      entries: Entry[];
      truncated: boolean;
    }>("GET", this.#route("directory"), { query: { path, limit: MAX_ENTRIES } });
    if (!truncated) return entries;
    throw new RedoubtError(
      "too_large",
      `${path} has too many entries to list`,
      "run `find` in the sandbox for those that you need",
    );
  }

  /** What it has changed in its workspace, or in `directory` of its image. */
  async diff(
    options: { paths?: readonly string[]; patch?: "readable" | "exact" | "none"; directory?: string } = {},
  ): Promise<Diff> {
    checkNames(options, "paths patch directory");
    const query = { path: options.paths, patch: options.patch, directory: options.directory };
    return this.#endpoint.call("GET", this.#route("diff"), { query });
  }

  /**
   * Brings changes into the real project. `expect` is the digest of the diff that was seen.
   * Held files and conflicts stay behind: those are for Approver.apply.
   */
  async apply(options: ApplyOptions = {}): Promise<Applied> {
    checkNames(options, "paths expect exclude branch");
    const { exclude, ...rest } = options;
    const body = { ...rest, except: exclude };
    return this.#endpoint.call("POST", this.#route("apply"), { body });
  }

  /** The applies that are still in the history, the latest first. */
  async applies(): Promise<PastApply[]> {
    const path = this.#route("applies");
    return (await this.#endpoint.call<{ applies: PastApply[] }>("GET", path)).applies;
  }

  /** Starts a sandbox with a copy of this one's workspace and home, but no processes. */
  async fork(options: { label?: string } = {}): Promise<Sandbox> {
    const request = { body: options };
    return new Sandbox(
      this.server,
      await this.#endpoint.call("POST", this.#route("fork"), request),
    );
  }

  /** Its journal so far; or, with `follow`, until it stops. */
  async *events(options: EventOptions = {}): AsyncGenerator<Event, void, undefined> {
    checkNames(options, "after type verdict follow signal");
    const { follow, signal, ...query } = options;
    if (follow) {
      const path = this.#route("events", "stream");
      const reply = await this.#endpoint.open("GET", path, { query, signal });
      try {
        for (let line; (line = await reply.nextLine()).type !== "end";) yield line as Event;
      } finally {
        reply.close();
      }
      return;
    }
    for (let more = true; more;) {
      const page = await this.#endpoint.call<{ events: Event[]; more: boolean }>(
        "GET",
        this.#route("events"),
        { query, signal },
      );
      query.after = page.events.at(-1)?.seq;
      more = page.more && page.events.length > 0;
      yield* page.events;
    }
  }

  /** The hosts that it contacted or was refused. */
  async hosts(): Promise<Host[]> {
    return (await this.#endpoint.call<{ hosts: Host[] }>("GET", this.#route("hosts"))).hosts;
  }

  /** Its questions that wait. Answering one takes an Approver. */
  async approvals(): Promise<Approval[]> {
    const all = await this.#endpoint.call<{ approvals: Approval[] }>("GET", route("approvals"));
    return all.approvals.filter((approval) => approval.sandbox === this.name);
  }

  /** Stops it, which deletes it unless it was made with `keep`. */
  async close(): Promise<void> {
    if (!this.#closed) await this.#endpoint.call("POST", this.#route("stop")).catch(ignoreGone);
    this.#closed = true;
  }

  /** Deletes it, even if it was made with `keep`. */
  async delete(): Promise<void> {
    await this.#endpoint.call("DELETE", this.#route()).catch(ignoreGone);
    this.#closed = true;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

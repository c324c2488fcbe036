// A server that belongs to this program, and ends with it.

import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";

import { UnavailableError } from "./errors.js";

const START_MS = 60_000;
const STOP_MS = 30_000;

export interface Greeting {
  url: string;
  token: string;
  approver_token: string;
}

function parseGreeting(line: string): Greeting | undefined {
  try {
    const greeting = JSON.parse(line) as Partial<Greeting>;
    return greeting.url && greeting.token ? (greeting as Greeting) : undefined;
  } catch {
    return undefined;
  }
}

export class PrivateServer {
  readonly #program: string;
  readonly #process: ChildProcessWithoutNullStreams;

  constructor(options: readonly string[], program = process.env.REDOUBT_PROGRAM || "redoubt") {
    this.#program = program;
    // The server watches its stdin and its parent, so it exits even if this is killed.
    // Its own session keeps a signal to our process group from cutting its clean-up short.
    this.#process = spawn(program, ["serve", "--private", ...options], { detached: true });
  }

  async greeting(): Promise<Greeting> {
    const child = this.#process;
    let said = "";
    const collect = (piece: string): void => {
      said = (said + piece).slice(0, 1 << 16);
    };
    child.stderr.setEncoding("utf8").on("data", collect);
    const timer = setTimeout(() => child.kill("SIGKILL"), START_MS);
    const greeting = await new Promise<Greeting>((resolve, reject) => {
      child.on("error", (error) => {
        const fix =
          "put redoubt on the PATH, or set REDOUBT_PROGRAM to it, or REDOUBT_URL to a server";
        reject(
          new UnavailableError(
            "unavailable",
            `cannot start ${this.#program}: ${error.message}`,
            fix,
          ),
        );
      });
      child.on("close", (status, signal) => {
        reject(this.#failure(said.trim() || `status ${String(status ?? signal)}`));
      });
      createInterface(child.stdout).once("line", (line) => {
        const parsed = parseGreeting(line);
        if (parsed) resolve(parsed);
        else child.kill();
      });
    }).finally(() => {
      clearTimeout(timer);
    });
    process.stderr.write(said);
    child.stderr.off("data", collect).on("data", (notice: string) => process.stderr.write(notice));
    // It must not keep the program from ending.
    for (const handle of [child, child.stdin, child.stdout, child.stderr])
      (handle as Socket).unref();
    return greeting;
  }

  #failure(said: string): UnavailableError {
    const [cause = "", fix] = said.replace(/^redoubt: /, "").split("\n  fix: ");
    return new UnavailableError(
      "unavailable",
      `${this.#program} did not start a server: ${cause}`,
      fix ?? "check that it is redoubt, and run `redoubt doctor`",
    );
  }

  get isRunning(): boolean {
    return this.#process.exitCode === null && this.#process.signalCode === null;
  }

  async close(): Promise<void> {
    if (!this.isRunning) return;
    const timer = setTimeout(() => this.#process.kill("SIGKILL"), STOP_MS);
    this.#process.ref();
    this.#process.stdin.destroy();
    await new Promise((resolve) => this.#process.once("exit", resolve));
    clearTimeout(timer);
  }
}

import { ForbiddenError } from "./errors.js";
import { Endpoint, route } from "./http.js";
import { checkNames } from "./options.js";
import { PrivateServer } from "./private.js";
import type { SandboxInfo } from "./records.js";

export interface ServerOptions {
  token?: string;
  approverToken?: string;
  caFile?: string;
}

let shared: Promise<Server> | undefined;

/** A `redoubt serve`. Making one sends nothing. */
export class Server {
  readonly url: string;
  readonly #endpoints: Partial<Record<"run" | "approver", Endpoint>> = {};
  #private: PrivateServer | undefined;

  constructor(url: string, options: ServerOptions = {}) {
    checkNames(options, "token approverToken caFile");
    const { token, approverToken, caFile } = options;
    this.url = url;
    if (token) this.#endpoints.run = new Endpoint(url, token, caFile);
    if (approverToken) this.#endpoints.approver = new Endpoint(url, approverToken, caFile);
  }

  /** Starts one with these options of `serve`. It ends with close(), or with this program. */
  static async private(options: readonly string[] = [], program?: string): Promise<Server> {
    const child = new PrivateServer(options, program);
    const { url, token, approver_token: approverToken } = await child.greeting();
    const server = new Server(url, { token, approverToken });
    server.#private = child;
    return server;
  }

  /** The server at REDOUBT_URL, or else a private one that this whole program shares. */
  static async default(): Promise<Server> {
    const { env } = process;
    const url = env.REDOUBT_URL?.trim();
    if (url) {
      return new Server(url, {
        token: env.REDOUBT_TOKEN,
        approverToken: env.REDOUBT_APPROVER_TOKEN,
        caFile: env.REDOUBT_CA_FILE || undefined,
      });
    }
    const start = (): Promise<Server> => Server.private();
    shared = shared?.then((last) => (last.#private?.isRunning ? last : start()), start) ?? start();
    return shared;
  }

  /** The sandboxes that the run token made, the latest first. */
  async sandboxes(): Promise<SandboxInfo[]> {
    const endpoint = this.endpoint("run");
    return (await endpoint.call<{ sandboxes: SandboxInfo[] }>("GET", route("sandboxes"))).sandboxes;
  }

  /** Ends a private server and its sandboxes. Any other is left alone. */
  async close(): Promise<void> {
    await this.#private?.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal */
  endpoint(role: "run" | "approver"): Endpoint {
    const endpoint = this.#endpoints[role];
    if (endpoint) return endpoint;
    const [variable, name] =
      role === "run" ? ["REDOUBT_TOKEN", "default"] : ["REDOUBT_APPROVER_TOKEN", "approver"];
    throw new ForbiddenError(
      "unauthorized",
      `there is no ${role} token for ${this.url}`,
      `give Server, or ${variable}, what \`redoubt serve --token ${name}\` prints`,
    );
  }
}

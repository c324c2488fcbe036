// The calls that need the approver token: answering questions, and applying held files.

import { route, type Request } from "./http.js";
import { checkNames } from "./options.js";
import type { Applied, Approval, Scope } from "./records.js";
import type { ApplyOptions } from "./sandbox.js";
import { Server } from "./server.js";

type Named = string | { name: string };

function nameOf(sandbox: Named): string {
  return typeof sandbox === "string" ? sandbox : sandbox.name;
}

/** Acts for the person in charge. Never expose it to a model as a tool. */
export class Approver {
  readonly #server: Server | undefined;

  constructor(server?: Server) {
    this.#server = server;
  }

  async #call<T>(method: string, path: string, request?: Request): Promise<T> {
    const server = this.#server ?? (await Server.default());
    return server.endpoint("approver").call(method, path, request);
  }

  /** A sandbox's questions. With null, those of all the user's, other programs' too. */
  async pending(sandbox: Named | null): Promise<Approval[]> {
    const name = sandbox === null ? null : nameOf(sandbox);
    const { approvals } = await this.#call<{ approvals: Approval[] }>("GET", route("approvals"));
    return approvals.filter((approval) => name === null || approval.sandbox === name);
  }

  /** With `readOnly`, an unlisted host is opened to GET and HEAD alone. */
  approve(
    approval: Approval | string,
    options: { scope?: Scope; readOnly?: boolean } = {},
  ): Promise<void> {
    const { readOnly, ...rest } = options;
    return this.#answer(approval, { read_only: readOnly, ...rest, verdict: "allow" });
  }

  /** The sandbox is told the reason. */
  deny(approval: Approval | string, options: { reason?: string } = {}): Promise<void> {
    return this.#answer(approval, { ...options, verdict: "deny" });
  }

  async #answer(approval: Approval | string, body: object): Promise<void> {
    const id = typeof approval === "string" ? approval : approval.id;
    await this.#call("POST", route("approvals", id), { body });
  }

  /**
   * As Sandbox.apply, with the consents that only the approver can give. `trust` names held files
   * that may be applied; `overwrite`, conflicts that the sandbox wins; `markers`, those written
   * with conflict markers; `rewrite`, refs whose commits it replaces.
   */
  async apply(
    sandbox: Named,
    options: ApplyOptions & {
      expect: string;
      trust?: readonly string[];
      overwrite?: readonly string[];
      markers?: readonly string[];
      rewrite?: readonly string[];
    },
  ): Promise<Applied> {
    checkNames(options, "paths expect exclude branch trust overwrite markers rewrite");
    const { exclude, ...rest } = options;
    const body = { ...rest, except: exclude };
    return this.#call("POST", route("sandboxes", nameOf(sandbox), "apply"), { body });
  }

  /** Takes back the apply with that id. */
  undo(sandbox: Named, apply: string): Promise<Applied> {
    return this.#call("POST", route("sandboxes", nameOf(sandbox), "applies", apply, "undo"));
  }
}

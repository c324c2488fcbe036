// Requests to a server, each on a connection of its own. No proxy or redirect is followed.

import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";

import { errorFor, messageOf, RedoubtError, UnavailableError } from "./errors.js";
import { dumpJson, loadJson, percentEncoded } from "./text.js";

const REPLY_MS = 600_000;
const STREAM_MS = 120_000; // a stream has a ping every 15 seconds
const MAX_REPLY = 256 << 20;
// Node's codes for a server certificate that does not verify.
const CERTIFICATE_ERRORS = new Set([
  "CERT_HAS_EXPIRED",
  "CERT_NOT_YET_VALID",
  "CERT_REJECTED",
  "CERT_SIGNATURE_FAILURE",
  "CERT_UNTRUSTED",
  "DEPTH_ZERO_SELF_SIGNED_CERT",
  "ERR_TLS_CERT_ALTNAME_INVALID",
  "INVALID_CA",
  "INVALID_PURPOSE",
  "SELF_SIGNED_CERT_IN_CHAIN",
  "UNABLE_TO_GET_ISSUER_CERT",
  "UNABLE_TO_GET_ISSUER_CERT_LOCALLY",
  "UNABLE_TO_VERIFY_LEAF_SIGNATURE",
]);

type Parameter = string | number | undefined;

export interface Request {
  query?: Record<string, Parameter | readonly string[]>;
  body?: object;
  signal?: AbortSignal;
  /** The server answers only once the sandbox has read the body. */
  hasNoTimeout?: boolean;
}

export function route(...parts: string[]): string {
  return `/v1/${parts.map(percentEncoded).join("/")}`;
}

function queryOf({ query = {} }: Request): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => `${name}=${percentEncoded(String(value))}`),
  );
  return pairs.length ? `?${pairs.join("&")}` : "";
}

function locate(url: string, caFile: string | undefined): https.RequestOptions {
  if (url.startsWith("unix:")) return { socketPath: url.slice("unix:".length) };
  const parts = URL.canParse(url) ? new URL(url) : undefined;
  if (!parts || !/^https?:$/.test(parts.protocol) || parts.href !== `${parts.origin}/`) {
    throw new RedoubtError(
      "bad_request",
      "the server's URL is not valid",
      "write http://127.0.0.1:PORT, https://NAME:PORT or unix:/PATH",
    );
  }
  const { protocol, port } = parts;
  const host = parts.hostname.replace(/^\[|\]$/g, "");
  if (protocol === "http:" && !/^(localhost|::1|127(\.\d+){3})$/.test(host)) {
    throw new RedoubtError(
      "bad_request",
      `${url} would carry the token unencrypted`,
      "use https, or a loopback address",
    );
  }
  try {
    return { protocol, host, port, ca: caFile && readFileSync(caFile), rejectUnauthorized: true };
  } catch (error) {
    throw new RedoubtError("bad_request", messageOf(error), "name a file of certificates in PEM");
  }
}

export class Reply {
  readonly #url: string;
  readonly #response: http.IncomingMessage;
  readonly #pieces: AsyncIterator<Buffer, undefined>;
  readonly #signal: AbortSignal | undefined;
  #unread: Buffer = Buffer.alloc(0);

  constructor(url: string, response: http.IncomingMessage, signal?: AbortSignal) {
    this.#url = url;
    this.#response = response;
    this.#pieces = response[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
    this.#signal = signal;
  }

  async #reading<T>(read: () => Promise<T>): Promise<T> {
    try {
      this.#signal?.throwIfAborted();
      return await read();
    } catch (error) {
      this.close();
      this.#signal?.throwIfAborted();
      throw new UnavailableError(
        "unavailable",
        `no whole answer came from ${this.#url}: ${messageOf(error)}`,
        "check that `redoubt serve` is still running there",
      );
    }
  }

  async #nextPiece(): Promise<Buffer | undefined> {
    const timer = setTimeout(() => this.#response.destroy(new Error("timed out")), STREAM_MS);
    try {
      return (await this.#pieces.next()).value;
    } finally {
      clearTimeout(timer);
    }
  }

  /** The body, or more than `limit` bytes of it. */
  read(limit: number): Promise<Buffer> {
    return this.#reading(async () => {
      const pieces = [];
      for (let size = 0, piece; size <= limit && (piece = await this.#nextPiece());) {
        pieces.push(piece);
        size += piece.length;
      }
      this.close();
      return Buffer.concat(pieces);
    });
  }

  async json(): Promise<unknown> {
    const body = await this.read(MAX_REPLY);
    return this.#reading(() => Promise.resolve(body.length ? loadJson(body.toString()) : null));
  }

  async #line(): Promise<string> {
    const pieces = [];
    for (let size = 0; size < MAX_REPLY;) {
      const piece = this.#unread.length ? this.#unread : await this.#nextPiece();
      if (!piece) break;
      const end = piece.indexOf("\n") + 1;
      pieces.push(piece.subarray(0, end || piece.length));
      this.#unread = piece.subarray(end || piece.length);
      if (end) return Buffer.concat(pieces).toString();
      size += piece.length;
    }
    throw new Error("it was cut short");
  }

  /** Every stream ends with a closing line, so reaching end of file is an error. */
  nextLine(): Promise<{ type: string }> {
    return this.#reading(async () => {
      for (;;) {
        const line = loadJson(await this.#line()) as { type: string };
        if (line.type !== "ping") return line;
      }
    });
  }

  close(): void {
    this.#response.destroy();
  }
}

/** A server's address, with the token to send to it. */
export class Endpoint {
  readonly #url: string;
  readonly #token: string;
  readonly #address: https.RequestOptions;

  constructor(url: string, token: string, caFile?: string) {
    this.#url = url;
    this.#token = token.trim();
    this.#address = locate(url, caFile);
    if (!/^[!-~]+$/.test(this.#token)) {
      throw new RedoubtError(
        "bad_request",
        "the token has characters that no token has",
        "use what `redoubt serve --token NAME` prints",
      );
    }
  }

  #send(method: string, path: string, request: Request): Promise<http.IncomingMessage> {
    const { body, signal } = request;
    const headers: http.OutgoingHttpHeaders = { authorization: `Bearer ${this.#token}` };
    const isRaw = body instanceof Uint8Array;
    if (body) headers["content-type"] = isRaw ? "application/octet-stream" : "application/json";
    const options = { ...this.#address, method, path: path + queryOf(request), headers, signal };
    let timer: NodeJS.Timeout | undefined;
    return new Promise<http.IncomingMessage>((resolve, reject) => {
      const transport = options.protocol === "https:" ? https : http;
      const outgoing = transport.request({ ...options, agent: false }, resolve).on("error", reject);
      if (!request.hasNoTimeout) {
        timer = setTimeout(() => outgoing.destroy(new Error("timed out")), REPLY_MS);
      }
      outgoing.end(isRaw ? body : body && dumpJson(body));
    }).finally(() => {
      clearTimeout(timer);
    });
  }

  /** Throws unless the status is one of success. */
  async open(method: string, path: string, request: Request = {}): Promise<Reply> {
    request.signal?.throwIfAborted();
    const response = await this.#send(method, path, request).catch((error: unknown) => {
      request.signal?.throwIfAborted();
      throw new UnavailableError(
        "unavailable",
        `cannot reach ${this.#url}: ${messageOf(error)}`,
        CERTIFICATE_ERRORS.has((error as NodeJS.ErrnoException).code ?? "")
          ? "name the server's root certificate in REDOUBT_CA_FILE"
          : "start `redoubt serve` there, or name no server to have a private one",
      );
    });
    const reply = new Reply(this.#url, response, request.signal);
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return reply;
    throw this.#refusal(status, (await reply.read(1 << 20)).toString());
  }

  async call<T>(method: string, path: string, request?: Request): Promise<T> {
    return (await (await this.open(method, path, request)).json()) as T;
  }

  #refusal(status: number, body: string): RedoubtError {
    try {
      const { error } = loadJson(body) as { error: Record<"code" | "cause" | "fix", string> };
      return errorFor(error.code, error.cause, error.fix);
    } catch {
      return new UnavailableError(
        "unavailable",
        `${this.#url} answered with the status ${status}`,
        "check that this is the address of `redoubt serve`",
      );
    }
  }
}

// The client of /v1.

import { sessionToken } from "./session.js";

// The server pings a stream every 15 seconds.
const LONGEST_SILENCE_MS = 45_000;

export class ApiError extends Error {
  constructor({ code, cause, fix }) {
    super(cause);
    this.code = code;
    this.fix = fix;
  }
}

const unreachable = () => new ApiError({
  code: "unreachable", cause: "The server does not answer", fix: "Is redoubt serve still running?",
});

// U+EF80 to U+EFFF stand for bytes that are not UTF-8.
const encode = (value) => encodeURIComponent(value).replace(/%EE%B[EF]%../g,
  (escaped) => `%${(decodeURIComponent(escaped).charCodeAt(0) & 0xff).toString(16)}`);

export const sandboxPath = (id, rest = "") => `sandboxes/${encode(id)}${rest}`;

async function send(method, path, { query = {}, body, signal }) {
  const parameters = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => `${name}=${encode(value)}`));
  const reply = await fetch(`v1/${path}${parameters.length ? "?" : ""}${parameters.join("&")}`, {
    method, signal, body: body && JSON.stringify(body), cache: "no-store", redirect: "error",
    headers: { Authorization: `Bearer ${sessionToken()}`, ...body && { "Content-Type": "application/json" } },
  });
  if (!reply.ok) throw new ApiError((await reply.json()).error);
  return reply;
}

/** Gives the reply's JSON, or throws an ApiError. */
export async function call(method, path, options = {}) {
  try {
    const reply = await send(method, path, options);
    return reply.status === 204 ? null : await reply.json();
  } catch (error) {
    throw error instanceof ApiError ? error : unreachable();
  }
}

/** Yields a stream's values, in the batches in which they arrive. */
export async function* stream(path, query, signal) {
  const silence = new AbortController();
  const watch = () => setTimeout(() => silence.abort(), LONGEST_SILENCE_MS);
  let watchdog = watch();
  try {
    const reply = await send("GET", path, { query, signal: AbortSignal.any([signal, silence.signal]) });
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = watch();
      const whole = (unfinished + piece.value).split("\n");
      unfinished = whole.pop();
      yield whole.map((line) => JSON.parse(line));
    }
  } catch (error) {
    throw error instanceof ApiError ? error : unreachable();
  } finally {
    clearTimeout(watchdog);
    silence.abort();
  }
}

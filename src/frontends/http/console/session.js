// The tab's credentials. Another program may take the server's port at any moment, so the tab sends
// and stores only a session token, which ends with the server's process. sessions.h has the formula.

const STORAGE = "redoubt.token";
const PREFIX = "rdbt_session_";

// It makes the next session's token. It is only in memory, where no later page can read it.
let consoleKey = null;

const bytes = (text) => new TextEncoder().encode(text);
const importKey = (text) => crypto.subtle.importKey("raw", bytes(text), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);

async function hmac(key, text) {
  const digest = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(text)));
  return [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function askInstance() {
  const reply = await fetch("instance", { cache: "no-store", redirect: "error", signal: AbortSignal.timeout(20_000) });
  const { instance, url } = await reply.json();
  if (typeof instance !== "string") throw new Error("Something else answers at this address");
  return { instance, url };
}

export const sessionToken = () => sessionStorage.getItem(STORAGE);

export function signOut() {
  sessionStorage.removeItem(STORAGE);
  consoleKey = null;
}

/** Browsers have WebCrypto only for HTTPS and loopback. Elsewhere, a session ends with its server. */
export async function keepConsoleKey(text) {
  if (text && crypto.subtle) consoleKey = await importKey(text);
}

/** Takes a session token, or a stored one, which is never sent. Gives false if it cannot be used here. */
export async function signIn(text) {
  signOut();
  // What a header cannot hold would look like a server that is away.
  const token = text.trim().replace(/[^!-~]/g, "?") || "?";
  if (token.startsWith(PREFIX)) sessionStorage.setItem(STORAGE, token);
  else if (crypto.subtle) await keepConsoleKey(await hmac(await importKey(token), location.origin));
  else return false;
  return true;
}

/** Makes the token for the server process that now answers, if the tab has the key. */
export async function renewSession() {
  const key = consoleKey;
  if (key) sessionStorage.setItem(STORAGE, PREFIX + await hmac(key, (await askInstance()).instance));
}

/** `localhost` is two addresses, and another user could listen on the one that the server does not. */
export async function leaveLocalhost() {
  if (location.hostname !== "localhost" || location.protocol !== "http:") return false;
  const address = new URL(location.href);
  address.hostname = (await askInstance()).url.startsWith("http://[::1]") ? "[::1]" : "127.0.0.1";
  location.replace(address);
  return true;
}

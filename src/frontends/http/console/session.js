// The tab's credentials. Another program may take the server's port at any moment, so the tab sends
// and stores only a session token, which ends with the server's process. sessions.h has the formula.

const STORAGE = "redoubt.token";
const PREFIX = "rdbt_session_";

const bytes = (text) => new TextEncoder().encode(text);
const importKey = (text) => crypto.subtle.importKey("raw", bytes(text), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);

async function hmac(key, text) {
  const digest = new Uint8Array(await crypto.subtle.sign("HMAC", await importKey(key), bytes(text)));
  return [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function askInstance() {
  const reply = await fetch("instance", { cache: "no-store", redirect: "error", signal: AbortSignal.timeout(20_000) });
  const { instance, url } = await reply.json();
  if (typeof instance !== "string") throw new Error("Something else answers at this address");
  return { instance, url };
}

export const sessionToken = () => sessionStorage.getItem(STORAGE);

export const signOut = () => sessionStorage.removeItem(STORAGE);

/**
 * Takes a session token, or a stored one, which is used once and neither sent nor kept. Gives false
 * if that cannot be done here: browsers have WebCrypto only for HTTPS and loopback.
 */
export async function signIn(text) {
  // What a header cannot hold would look like a server that is away.
  let token = text.trim().replace(/[^!-~]/g, "?") || "?";
  if (!token.startsWith(PREFIX)) {
    if (!crypto.subtle) return false;
    token = PREFIX + await hmac(await hmac(token, location.origin), (await askInstance()).instance);
  }
  sessionStorage.setItem(STORAGE, token);
  return true;
}

/** `localhost` is two addresses, and another user could listen on the one that the server does not. */
export async function leaveLocalhost() {
  if (location.hostname !== "localhost" || location.protocol !== "http:") return false;
  const address = new URL(location.href);
  address.hostname = (await askInstance()).url.startsWith("http://[::1]") ? "[::1]" : "127.0.0.1";
  location.replace(address);
  return true;
}

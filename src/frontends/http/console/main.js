// Signs in, keeps asking the server what there is, and hands that to the three panes.

import { call, sandboxPath } from "./api.js";
import { forgetQuestions, showQuestions } from "./approvals.js";
import { byId, element, emptyState, fill, setText, update } from "./dom.js";
import "./keys.js";
import { currentRoute, go, showPane, takeToken } from "./route.js";
import { showSandboxes } from "./sandbox_list.js";
import { showSandbox } from "./sandbox_view.js";
import { leaveLocalhost, sessionToken, signIn, signOut } from "./session.js";

const POLL_MS = 1000;
const LONGEST_PAUSE_MS = 5000;
const TIMEOUT_MS = 20_000;
const MOST_ENDED = 1000;
const REFUSED = "The server does not know that token. It may have been revoked, or be from the link of a server that has ended. " +
  "Through a tunnel on another port, only the link's token works.";
const NEEDS_LINK = "At this address, only the token in the link that redoubt serve printed can be used.";

let server = null;
let sandboxes = [];
let questions = [];
let missing = null;
let endedWanted = 20;

const find = (name) => sandboxes.find(({ id }) => id === name) ?? sandboxes.find((sandbox) => sandbox.name === name);

function showConnection(state, text) {
  document.body.dataset.connection = state;
  setText(byId("connection"), text);
}

function showAbsence(name) {
  if (!name) {
    return update(byId("no-sandbox"), emptyState("No sandboxes yet", "Start one, and it appears here."),
      element("pre", {}, "redoubt run --approvals queue -- COMMAND"));
  }
  return update(byId("no-sandbox"), name === missing
    ? emptyState("No such sandbox", "There is none called ", element("code", {}, name), " that this token can see.")
    : emptyState("Loading…"));
}

function draw() {
  if (!server) return;
  const name = currentRoute().sandbox;
  const selected = name ? find(name) : sandboxes.find(({ state }) => state === "running") ?? sandboxes[0];
  // A name passes to the next sandbox that has it. An id stays.
  if (selected && selected.id !== name) return go({ sandbox: selected.id }, { replace: true });
  showSandboxes(sandboxes, questions, name);
  byId("older-sandboxes").hidden = endedWanted === MOST_ENDED ||
    sandboxes.filter(({ state }) => state === "ended").length < endedWanted;
  showSandbox(selected ?? null, server);
  byId("no-sandbox").hidden = Boolean(selected);
  if (!selected) showAbsence(name);
}

async function poll() {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  server ??= await call("GET", "server", { signal });
  const isApprover = server.role === "approver";
  const [listing, { approvals, suspended = [] }] = await Promise.all([
    call("GET", "sandboxes", { query: isApprover ? { ended: endedWanted } : {}, signal }),
    call("GET", "approvals", { signal }),
  ]);
  sandboxes = listing.sandboxes;
  questions = [...approvals, ...suspended.map((question) => ({ ...question, isSuspended: true }))];
  const name = currentRoute().sandbox;
  if (name && !find(name) && name !== missing) {
    await call("GET", sandboxPath(name), { signal }).then((sandbox) => sandboxes.push(sandbox), (error) => {
      if (error.code !== "unreachable") missing = name;
    });
  }
  byId("console").hidden = byId("panes").hidden = false;
  showConnection("live", isApprover ? "Connected" : `Connected as ${server.token}`);
  showQuestions(questions, isApprover);
  draw();
}

function leaveConsole() {
  signOut();
  server = null;
  showSandbox(null);
  forgetQuestions();
  showConnection("", "");
  for (const id of ["console", "panes", "sign-in", "session-ended"]) byId(id).hidden = true;
}

// Whatever answers by now may not be the program that served this page, so it offers no field.
function endSession() {
  leaveConsole();
  byId("session-ended").hidden = false;
}

function askForToken(why) {
  leaveConsole();
  byId("sign-in").hidden = false;
  fill(byId("sign-in-problem"), why);
  byId("token").focus();
}

async function keepPolling() {
  showConnection("connecting", "Connecting…");
  for (let pause = POLL_MS; ; await new Promise((resolve) => setTimeout(resolve, pause))) {
    try {
      await poll();
      pause = POLL_MS;
    } catch (error) {
      const isFirstTry = !server && pause === POLL_MS;
      if (error.code === "unauthorized") return isFirstTry ? askForToken(REFUSED) : endSession();
      showConnection("lost", `${error.message}. Reconnecting…`);
      pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS);
    }
  }
}

async function changeToken(token) {
  byId("token").value = "";
  try {
    if (await signIn(token)) location.reload();
    else askForToken(NEEDS_LINK);
  } catch {
    endSession();
  }
}

async function start() {
  if (await leaveLocalhost()) return;
  const token = takeToken() ?? sessionToken();
  if (token === null) askForToken("");
  else if (await signIn(token)) await keepPolling();
  else askForToken(NEEDS_LINK);
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  changeToken(byId("token").value.replace(/.*#token=/, ""));
});
byId("older-sandboxes").addEventListener("click", () => { endedWanted = Math.min(endedWanted * 5, MOST_ENDED); });
for (const button of byId("panes").children) button.addEventListener("click", () => showPane(button.dataset.pane));
addEventListener("hashchange", ({ oldURL }) => {
  const token = takeToken(oldURL);
  if (token) changeToken(token);
  else draw();
});

showPane("sandbox");
start().catch(() => showConnection("lost", "The server does not answer. Reload the page."));

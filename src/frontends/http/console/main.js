// Signs in, keeps asking the server what there is, and hands that to the three panes.

import { call, forgetToken, hasToken, keepToken, sandboxPath } from "./api.js";
import { showQuestions } from "./approvals.js";
import { byId, element, emptyState, fill, setText, update } from "./dom.js";
import "./keys.js";
import { currentRoute, go, showPane, takeToken } from "./route.js";
import { showSandboxes } from "./sandbox_list.js";
import { showSandbox } from "./sandbox_view.js";

const POLL_MS = 1000;
const LONGEST_PAUSE_MS = 5000;
const TIMEOUT_MS = 20_000;
const MOST_ENDED = 1000;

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
  [{ sandboxes }, { approvals: questions }] = await Promise.all([
    call("GET", "sandboxes", { query: isApprover ? { ended: endedWanted } : {}, signal }),
    call("GET", "approvals", { signal }),
  ]);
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

function askForToken(why) {
  forgetToken();
  server = null;
  showSandbox(null);
  showQuestions([], false);
  showConnection("", "");
  byId("console").hidden = byId("panes").hidden = true;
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
      if (error.code === "unauthorized") return askForToken("The server does not know that token. It may have been revoked.");
      showConnection("lost", `${error.message}. Reconnecting…`);
      pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS);
    }
  }
}

function signIn(token) {
  keepToken(token);
  location.reload();
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(byId("token").value.replace(/.*#token=/, ""));
});
byId("older-sandboxes").addEventListener("click", () => { endedWanted = Math.min(endedWanted * 5, MOST_ENDED); });
for (const button of byId("panes").children) button.addEventListener("click", () => showPane(button.dataset.pane));
addEventListener("hashchange", () => {
  const token = takeToken();
  if (token) signIn(token);
  else draw();
});

showPane("sandbox");
const linked = takeToken();
if (linked) keepToken(linked);
if (hasToken()) keepPolling();
else askForToken("");

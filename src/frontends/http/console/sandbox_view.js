// The selected sandbox: its heading, and the tabs that lead to its views.

import * as changes from "./changes.js";
import { byId, fact, fill, setText, update } from "./dom.js";
import { commandLine, sandboxTitle } from "./format.js";
import * as hosts from "./hosts.js";
import { JournalFeed } from "./journal_feed.js";
import { currentRoute, go, VIEWS } from "./route.js";
import { showEndings } from "./sandbox_ending.js";
import * as timeline from "./timeline.js";

let sandbox = null;
let feed = null;
let tokens = null;

/** Those of the latest run, since each has a cap of its own. */
function countTokens(events) {
  for (const event of events) {
    if (event.type === "sandbox.start") tokens = { used: 0, limit: event.token_limit };
    tokens.used += event.tokens ?? 0;
  }
  if (events.some((event) => event.tokens || event.type === "sandbox.start")) showHeading();
}

function open() {
  fill(byId("sandbox-problem"));
  tokens = { used: 0 };
  feed = new JournalFeed(sandbox.id, (added) => {
    countTokens(added);
    timeline.extend(added);
    if (added.some((event) => event.type.startsWith("net."))) hosts.refreshSoon();
  });
  timeline.open(feed);
  hosts.open(sandbox.id);
  changes.open(() => feed?.resume());
}

function showHeading() {
  setText(byId("sandbox-name"), sandboxTitle(sandbox));
  setText(byId("sandbox-state"), sandbox.state);
  byId("sandbox-state").classList.toggle("good", sandbox.state === "running");
  showEndings(sandbox);
  const facts = {
    Project: sandbox.workspace, Command: commandLine(sandbox.command).slice(0, 300), Image: sandbox.image,
    Token: sandbox.owner, Id: sandbox.id === sandboxTitle(sandbox) ? "" : sandbox.id,
    "Model tokens": (tokens.used || tokens.limit) && [tokens.used, tokens.limit].filter(Number.isFinite).map((count) => count.toLocaleString("en")).join(" of "),
  };
  update(byId("sandbox-facts"), Object.entries(facts).map(([name, value]) => value && fact(name, value)));
}

/** Shows a sandbox as it is now, or none. */
export function showSandbox(next, server) {
  const previous = sandbox;
  sandbox = next;
  byId("sandbox").hidden = !sandbox;
  if (sandbox?.id !== previous?.id) {
    feed?.close();
    feed = null;
    hosts.close();
    if (sandbox) open();
  }
  if (!sandbox) return;
  showHeading();
  const { view } = currentRoute();
  for (const name of VIEWS) {
    if (byId(name).hidden !== (name !== view)) byId(name).hidden = name !== view;
    byId(`${name}-tab`).setAttribute("aria-selected", name === view);
    byId(`${name}-tab`).tabIndex = name === view ? 0 : -1;
  }
  if (sandbox.state === "running" || JSON.stringify(sandbox) !== JSON.stringify(previous)) feed.resume();
  changes.show(sandbox, server, view === "changes");
}

VIEWS.forEach((view, index) => {
  byId(`${view}-tab`).addEventListener("click", () => go({ view }));
  byId(`${view}-tab`).addEventListener("keydown", (event) => {
    const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    const next = VIEWS.at(target % VIEWS.length);
    go({ view: next });
    byId(`${next}-tab`).focus();
  });
});

// A browser gives all tabs of one server six connections, so a hidden tab gives up its stream.
document.addEventListener("visibilitychange", () => document.hidden ? feed?.pause() : feed?.resume());
addEventListener("focus", () => feed?.resume());

// All the user's sandboxes, by state.

import { call } from "./api.js";
import { byId, element, moveFocus, update } from "./dom.js";
import { ago, commandLine, sandboxTitle } from "./format.js";
import { go, linkTo, showPane } from "./route.js";

const GROUPS = { running: "Running", kept: "Kept", ended: "Ended" };
const SEARCH_PAUSE_MS = 200;
const MOST_FOUND = 200;

const filter = byId("sandbox-filter");
const links = () => [...byId("sandbox-list").querySelectorAll("a")];
let shown = { sandboxes: [], questions: [], selected: null };
// The list has only the latest of the ended sandboxes, so the server is asked for older ones.
let search = { older: [], note: "", done: null };

function entry(sandbox) {
  const waiting = sandbox.state === "running" &&
    shown.questions.filter((question) => question.sandbox_id === sandbox.id).length;
  const about = [sandbox.workspace.split("/").pop(), sandbox.command[0]?.split("/").pop() ?? sandbox.owner];
  return element("li", {}, element("a", {
    href: linkTo({ sandbox: sandbox.id }), class: sandbox.state, "data-key": sandbox.id,
    "aria-current": sandbox.id === shown.selected && "true", click: () => showPane("sandbox"),
  },
  element("strong", {}, sandboxTitle(sandbox)),
  waiting > 0 && element("span", { class: "count waiting" }, waiting, element("span", { class: "unseen" }, " waiting")),
  element("small", {}, about.filter(Boolean).join(" · ").slice(0, 100)),
  element("time", {}, ago(sandbox.started))));
}

function draw() {
  const wanted = filter.value.trim().toLowerCase();
  const found = shown.sandboxes.filter(({ id, name, label, workspace, owner, command }) =>
    !wanted || [id, name, label, workspace, owner, commandLine(command)].join("\n").toLowerCase().includes(wanted));
  found.push(...search.older.filter((older) => !shown.sandboxes.some(({ id }) => id === older.id)));
  const absence = found.length === 0 && (wanted ? "No sandbox matches." : "No sandboxes.");
  update(byId("sandbox-list"), Object.entries(GROUPS).map(([state, title]) => {
    const members = found.filter((sandbox) => sandbox.state === state);
    return members.length > 0 && [element("h2", {}, title), element("ul", {}, members.map(entry))];
  }), (search.note || absence) && element("p", {}, search.note || absence));
}

async function findOlder(own, text) {
  await new Promise((resolve) => setTimeout(resolve, SEARCH_PAUSE_MS));
  if (own !== search) return;
  try {
    const { sandboxes } = await call("GET", "sandboxes", { query: { search: text, ended: MOST_FOUND } });
    own.older = sandboxes.filter(({ state }) => state === "ended");
    own.note = own.older.length === MOST_FOUND ? `These are the latest ${MOST_FOUND} that match.` : "";
  } catch (error) {
    own.note = `Older ones were not searched. ${error.message}.`;
  }
  draw();
}

function startSearch() {
  const text = filter.value.trim();
  search = { older: [], note: text && "Searching older ones…", done: null };
  if (text) search.done = findOlder(search, text);
  draw();
}

export function showSandboxes(sandboxes, questions, selected) {
  shown = { sandboxes, questions, selected };
  draw();
}

export function selectNeighbour(step) {
  const all = links();
  const next = all[all.findIndex((link) => link.dataset.key === shown.selected) + step];
  next?.scrollIntoView({ block: "nearest" });
  if (next) go({ sandbox: next.dataset.key });
}

export const moveInList = (step) => moveFocus(links(), step);

export function focusFilter() {
  showPane("sandboxes");
  filter.select();
  filter.focus();
}

filter.addEventListener("input", startSearch);
filter.addEventListener("keydown", async (event) => {
  if (event.key === "ArrowDown") moveInList(1);
  if (event.key !== "Enter") return;
  if (links().length === 0) await search.done;
  if (links().length === 0 || document.activeElement !== filter) return;
  links()[0].click();
  filter.blur();
});

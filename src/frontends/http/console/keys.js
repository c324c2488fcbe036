// The shortcuts, and the help that lists them. None of these allows or applies anything.

import { focusQuestion } from "./approvals.js";
import * as changes from "./changes.js";
import { ANSWER_KEYS } from "./choices.js";
import { byId, element, fact, fill } from "./dom.js";
import { hint } from "./hint.js";
import * as hosts from "./hosts.js";
import { hideRecord } from "./record.js";
import { currentRoute, go, showPane } from "./route.js";
import { focusFilter, moveInList, selectNeighbour } from "./sandbox_list.js";
import { nextTheme } from "./theme.js";
import * as timeline from "./timeline.js";
import { isInText, takeForText } from "./typing.js";

const SETTING = "redoubt.keys";
const hasFocus = (id) => byId(id).contains(document.activeElement);
const withSandbox = (act) => () => byId("sandbox").hidden || act();

function showView(view) {
  go({ view });
  showPane("sandbox");
  byId(view === "timeline" ? "records" : `${view}-tab`).focus();
}

function move(step) {
  if (hasFocus("approvals")) focusQuestion(step);
  else if (hasFocus("sandboxes")) moveInList(step);
  else if (!byId("sandbox").hidden) ({ timeline, hosts, changes })[currentRoute().view].move(step);
}

function search() {
  showView("timeline");
  byId("search").select();
  byId("search").focus();
}

function toggleRefused() {
  showView("timeline");
  timeline.toggleRefused();
}

// Keys, what they do, and an action for each. Those with no action belong to what has the focus.
const SHORTCUTS = {
  Everywhere: [
    ["j k", "Down, up", () => move(1), () => move(-1)],
    ["] [", "Next, previous sandbox", () => selectNeighbour(1), () => selectNeighbour(-1)],
    ["s", "Find a sandbox", focusFilter],
    ["1 2 3", "Timeline, hosts, changes", () => showView("timeline"), () => showView("hosts"), () => showView("changes")],
    ["t", "Theme", nextTheme],
    ["?", "This help", () => byId("help").showModal()],
  ],
  Approvals: [
    ["q", "Go to the questions", () => focusQuestion(0)],
    ["y Enter", "Allow once"],
    ["r Enter", "Allow for this run"],
    ["a Enter", "Allow always"],
    ["g Enter", "Allow always, for reading only"],
    ["n Enter", "Deny; type a reason in between"],
  ],
  Timeline: [
    ["/", "Search", withSandbox(search)],
    ["f", "Only what was refused", withSandbox(toggleRefused)],
    ["Enter Esc", "Open, close the record"],
    ["Home End", "The first; follow the latest"],
  ],
  Changes: [
    ["r", "Review afresh", () => hasFocus("approvals") || changes.refresh()],
    ["Enter", "Open or close the file"],
    ["Tab", "On to Apply and the consents"],
  ],
};

const actions = new Map(Object.values(SHORTCUTS).flat().flatMap(([keys, , ...acts]) =>
  acts.map((act, index) => [keys.split(" ")[index], act])));

function takeShortcut(event) {
  const isLetter = /^\S$/u.test(event.key);
  if (event.target === byId("approvals") && ANSWER_KEYS.includes(event.key)) {
    if (isLetter) takeForText(event);
    return hint("Nothing was sent: no question has the focus. Go to one with j, k or q.");
  }
  if (!byId("letter-keys").checked || !isLetter) return;
  if (isInText(event) || !actions.has(event.key)) {
    takeForText(event);
    return hint("That looks like text, so keys are ignored until you pause or press Esc. ? lists the shortcuts.");
  }
  event.preventDefault();
  actions.get(event.key)();
}

addEventListener("keydown", (event) => {
  const isCommand = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (event.defaultPrevented || isCommand || byId("console").hidden || document.querySelector("dialog[open]")) return;
  const isTyping = event.target.matches("input:not([type=checkbox])");
  if (event.key === "Escape") {
    if (!isTyping) hideRecord();
    else if (event.target.value === "") event.target.blur();
  } else if (!isTyping) {
    takeShortcut(event);
  }
});

fill(byId("help-groups"), Object.entries(SHORTCUTS).map(([title, shortcuts]) =>
  element("section", {}, element("h3", {}, title), element("dl", {}, shortcuts.map(([keys, meaning]) =>
    fact(keys.split(" ").map((key) => element("kbd", {}, key)), meaning))))));
byId("show-help").addEventListener("click", () => byId("help").showModal());
byId("close-help").addEventListener("click", () => byId("help").close());
byId("letter-keys").checked = localStorage.getItem(SETTING) !== "off";
byId("letter-keys").addEventListener("change", ({ target }) => localStorage.setItem(SETTING, target.checked ? "on" : "off"));

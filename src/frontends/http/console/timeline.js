// The journal, one row to a record, with filters and a search.

import { byId, element, emptyState, fill, setText, update } from "./dom.js";
import { clock, counted, number } from "./format.js";
import { hideRecord, isRecordShown, showRecord } from "./record.js";
import { VirtualList } from "./virtual_list.js";

const KINDS = {
  All: /^/,
  Tools: /^(model|mcp)\./,
  Commands: /^exec$/,
  Network: /^(net|gateway)\./,
  Files: /^(file$|workspace\.)/,
  Approvals: /^approval/,
};
const STATES = { loading: "Loading…", live: "Live", complete: "", broken: "Reconnecting…" };

const viewport = byId("records");
const list = new VirtualList(viewport, makeRow, decorate);
const filter = { kind: "All", refused: false, words: [], marks: null };
let feed = null;
let source = null;
let selected = null;

function matches(event) {
  if (event.quiet && !byId("routine").checked) return false;
  if (filter.refused && event.verdict !== "deny") return false;
  return KINDS[filter.kind].test(event.type) &&
    filter.words.every((word) => word.test(event.text) || word.test(event.label));
}

function makeRow(event) {
  const parts = filter.marks ? event.text.split(filter.marks, 99) : [event.text];
  const family = Object.keys(KINDS).findLast((kind) => KINDS[kind].test(event.type)).toLowerCase();
  const isAside = event.quiet || ["net.read", "net.response", "model.usage"].includes(event.type);
  return element("div", {
    id: `record-${event.seq}`, role: "option",
    class: ["record", family, event.verdict === "deny" && "refused", event.nested && "nested", isAside && "aside"].filter(Boolean).join(" "),
    click: () => select(list.items.indexOf(event), true),
  },
  element("time", { title: event.time }, clock(event.time)),
  element("span", { class: "label" }, event.label || event.type),
  element("span", { class: "text" }, parts.map((part, index) => index % 2 ? element("mark", {}, part) : part)));
}

function decorate(rows) {
  for (const [event, row] of rows) row.setAttribute("aria-selected", event === selected);
  if (rows.has(selected)) viewport.setAttribute("aria-activedescendant", rows.get(selected).id);
  else viewport.removeAttribute("aria-activedescendant");
  byId("latest").hidden = list.isFollowing || list.lastInSight >= list.items.length - 1;
  if (feed) showState();
}

function showState() {
  const isFiltered = filter.kind !== "All" || filter.refused || filter.words.length > 0;
  const first = feed.events[0]?.seq ?? 1;
  setText(byId("record-count"), counted(list.items.length, isFiltered ? "matching record" : "record") +
    (first > 1 ? ` from number ${number(first)} on; redoubt log has the earlier ones` : ""));
  setText(byId("feed-state"), STATES[feed.state]);
  byId("feed-state").className = feed.state;

  const empty = byId("no-records");
  if (empty.hidden !== list.items.length > 0) empty.hidden = list.items.length > 0;
  if (empty.hidden) return;
  if (feed.state === "broken") update(empty, emptyState(feed.error.message, feed.error.fix));
  else if (feed.state === "loading") update(empty, emptyState("Loading…"));
  else if (!isFiltered) update(empty, emptyState("Nothing has happened yet"));
  else update(empty, emptyState("No record matches", element("button", { click: () => searchFor("") }, "Clear the filters")));
}

function refilter() {
  const patterns = byId("search").value.split(/\s+/).filter(Boolean)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  filter.words = patterns.map((pattern) => new RegExp(pattern, "iu"));
  filter.marks = patterns.length > 0 && new RegExp(`(${patterns.join("|")})`, "iu");
  for (const button of byId("kinds").children) button.setAttribute("aria-pressed", button.textContent === filter.kind);
  byId("refused-only").setAttribute("aria-pressed", filter.refused);
  source = feed.events;
  list.replace(source.filter(matches));
  // Clearing a search then shows what happened around the record that it found.
  const index = list.items.indexOf(selected);
  if (index >= 0) list.reveal(Math.max(0, index - (list.pageSize >> 1)));
}

function select(index, isOpened = isRecordShown()) {
  const within = Math.min(Math.max(index, 0), list.items.length - 1);
  if (within < 0) return;
  selected = list.items[within];
  if (isOpened) showRecord(feed, selected);
  list.reveal(within);
}

export function open(next) {
  feed = next;
  selected = null;
  hideRecord();
  searchFor("");
}

export function extend(added) {
  if (source !== feed.events) return refilter();
  for (const event of added) if (matches(event)) list.items.push(event);
  list.drawSoon();
}

/** Drops every other filter. */
export function searchFor(text) {
  Object.assign(filter, { kind: "All", refused: false });
  byId("search").value = text;
  refilter();
}

export function toggleRefused() {
  filter.refused = !filter.refused;
  refilter();
}

export function move(step) {
  viewport.focus();
  const at = list.items.indexOf(selected);
  select(at < 0 ? list.lastInSight : at + step);
}

function followLatest() {
  selected = null;
  hideRecord();
  viewport.focus();
  list.follow();
}

const KEYS = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  PageDown: () => move(list.pageSize),
  PageUp: () => move(-list.pageSize),
  Home: () => select(0),
  End: followLatest,
  Enter: () => select(selected ? list.items.indexOf(selected) : list.lastInSight, true),
};

viewport.addEventListener("keydown", (event) => {
  if (!Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});
fill(byId("kinds"), Object.keys(KINDS).map((kind) => element("button", {
  click: () => {
    filter.kind = kind;
    refilter();
  },
}, kind)));
byId("search").addEventListener("input", refilter);
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter" || event.key === "ArrowDown") move(0);
});
byId("routine").addEventListener("change", refilter);
byId("refused-only").addEventListener("click", toggleRefused);
byId("latest").addEventListener("click", followLatest);

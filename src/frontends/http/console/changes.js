// The review. Every apply names the digest of what is on the page.

import { ApiError, call, sandboxPath } from "./api.js";
import { planApply, withCommitFiles, withCompanions } from "./apply_plan.js";
import { askForBranch, askToApply, askToApplyFiles, losesIgnoredFiles } from "./apply_questions.js";
import { ChangedFileCard } from "./changed_file.js";
import { byId, element, emptyState, fill, moveFocus, problem, shortList } from "./dom.js";
import { clock, counted, number } from "./format.js";
import { showApplies } from "./past_applies.js";
import { markPlace } from "./reading_place.js";
import { countFiles, entriesOf } from "./review_entries.js";
import { noticeMoves } from "./steady.js";

const CARDS_AT_ONCE = 200;
const OPEN_CHARACTERS = 100_000;
const OUTDATED = {
  message: "Nothing was applied: the sandbox's files or yours have changed since you looked.",
  fix: "This is the review as it is now.",
};

// Of the selected sandbox. A reply that comes for an earlier one is dropped.
let current = null;
// By sandbox, the apply or undo that is under way, in words. It outlasts a visit to another sandbox.
const underWay = new Map();

const isBusy = (state) => underWay.has(state.sandbox?.id);
const mayApply = ({ server, sandbox }) => server.may_apply && sandbox.workspace !== "";
const isApprover = ({ server }) => server.role === "approver";

function showBusy(state) {
  if (isBusy(state)) fill(byId("changes-report"), element("div", { class: "notice info busy" }, underWay.get(state.sandbox.id)));
  byId("files").ariaBusy = isBusy(state);
  for (const button of byId("changes").querySelectorAll("#refresh, [data-changes-project]")) button.disabled = isBusy(state);
  for (const card of state.cards.values()) card.showApply();
}

function showNothing(state, ...content) {
  Object.assign(state, { diff: null, cards: new Map(), rewriteBoxes: new Map() });
  byId("apply-all").hidden = byId("apply-branch").hidden = true;
  fill(byId("changes-summary"));
  fill(byId("changes-count"));
  fill(byId("files"), content);
}

const showEmpty = (state, ...text) => showNothing(state, element("div", { class: "empty" }, emptyState(...text)));

function showNoChanges(state) {
  const { sandbox } = state;
  if (sandbox.workspace === "") return showEmpty(state, "No project", "This sandbox has no project to apply changes to.");
  if (sandbox.state === "ended") return showEmpty(state, "No changes are left", "This sandbox has ended, and has nothing more to apply.");
  return sandbox.state === "running"
    ? showEmpty(state, `No changes as of ${clock(Date.now())}`, "The sandbox is still running. Refresh to look again.")
    : showEmpty(state, "No changes", "The sandbox has nothing that your project lacks.");
}

function showIncluded(state) {
  for (const [path, card] of state.cards) card.showIncluded(!state.unticked.has(path));
  fill(byId("apply-all"), state.entries.some(({ path }) => state.unticked.has(path)) ? "Apply ticked" : "Apply all");
}

const reviewForCards = (state) => ({
  mayApply: mayApply(state),
  mayConsent: isApprover(state),
  isBusy: () => isBusy(state),
  apply: (card) => applyOne(state, card.file),
  include(entry, isIncluded) {
    for (const { path } of withCompanions(state.entries, [entry])) state.unticked[isIncluded ? "delete" : "add"](path);
    showIncluded(state);
  },
  async fetchFiles(path, patch) {
    const query = { path, patch, renames: true, expect: state.diff.digest };
    const part = await call("GET", sandboxPath(state.sandbox.id, "/diff"), { query }).catch((error) => {
      throw error.code === "conflict" ? new ApiError({ cause: "This has changed since the review", fix: "Refresh it." }) : error;
    });
    return part.files;
  },
});

/** Shows the first `count` entries. The card of one that is unchanged stays as the reader left it. */
function showCards(state, count) {
  const earlier = state.cards;
  const review = reviewForCards(state);
  let room = OPEN_CHARACTERS;
  state.cards = new Map(state.entries.slice(0, count).map((entry) => {
    let card = earlier.get(entry.path);
    if (card?.file.appearance !== entry.appearance) {
      const isOpen = !entry.summarises && !entry.patch_omitted && (card?.isOpen ?? room > 0);
      if (isOpen) room -= Math.min(entry.patch?.length ?? 0, OPEN_CHARACTERS / 5);
      card = new ChangedFileCard(entry, review, isOpen);
      card.renew(entry, entry.hasChanged);
    } else if (card.file !== entry) {
      card.renew(entry, entry.hasChanged);
    }
    return [entry.path, card];
  }));
  const left = state.entries.length - state.cards.size;
  const more = left > 0 && element("button", { class: "more", click: () => showCards(state, count + CARDS_AT_ONCE) },
    `Show more: ${counted(left, "file")} left`);
  const focused = document.activeElement;
  fill(byId("files"), state.notes, [...state.cards.values()].map((card) => card.node), more);
  if (focused.isConnected) focused.focus({ preventScroll: true });
  showIncluded(state);
  noticeMoves();
}

function makeNotes(state) {
  const { notes, refs } = state.diff;
  state.rewriteBoxes = new Map(refs.filter((ref) => ref.kind === "rewrite" && !ref.conflict)
    .map(({ name }) => [name, element("input", { type: "checkbox", disabled: !isApprover(state) })]));
  return notes.length > 0 && element("section", { class: "notes", "aria-label": "Commits and notes" },
    notes.map((note) => element("p", {}, note)),
    [...state.rewriteBoxes].map(([name, box]) => element("label", {}, box, `Replace my commits on ${name} with the sandbox's`)));
}

function draw(state, diff) {
  const seen = state.entries && new Map(state.entries.map((entry) => [entry.path, entry.appearance]));
  state.entries = entriesOf(diff);
  for (const entry of state.entries) entry.hasChanged = Boolean(seen) && seen.get(entry.path) !== entry.appearance;
  if (state.entries.length === 0 && diff.notes.length === 0) return showNoChanges(state);
  state.diff = diff;
  state.notes = makeNotes(state);
  const files = countFiles(state.entries);
  const held = state.entries.filter((entry) => entry.held).length;
  fill(byId("changes-count"), files > 0 && number(files));
  fill(byId("changes-summary"),
    element("strong", {}, counted(files, "file"), diff.commits > 0 && `, ${counted(diff.commits, "commit")}`),
    held > 0 && element("span", { class: "tag warn" }, `${number(held)} held`),
    element("span", {}, `as of ${clock(Date.now())}`, diff.digest !== "" && ", digest ",
      element("code", { title: diff.digest }, diff.digest.slice(0, 12))));
  byId("apply-all").hidden = byId("apply-branch").hidden = !mayApply(state);
  return showCards(state, Math.max(state.cards.size, CARDS_AT_ONCE));
}

/** Reviews afresh. `onDrawn` may add to the page before the reader's place is restored. */
async function load(state, { onDrawn, focusPath } = {}) {
  if (!state.diff) showEmpty(state, "Loading…");
  const get = (route, query) => call("GET", sandboxPath(state.sandbox.id, route), { query });
  const request = state.request = Promise.allSettled([get("/diff", { renames: true }), get("/applies")]);
  const [diff, history] = await request;
  const isLatest = request === state.request;
  const restorePlace = state === current && markPlace(byId("files"), () => state.cards);
  if (restorePlace && isLatest) {
    if (diff.value) draw(state, diff.value);
    else showNothing(state, problem(diff.reason));
    if (history.value) showApplies(history.value.applies, isApprover(state) && ((id) => undo(state, id)));
    else fill(byId("applies"), element("li", {}, problem(history.reason))).hidden = false;
  }
  onDrawn?.(diff.value);
  if (!restorePlace) return;
  showBusy(state);
  restorePlace(focusPath);
  noticeMoves();
}

function describe(verb, { complete, files, held, conflicts, failures, marked, notes }) {
  const reasons = (word, list) => list.map(({ path, reason }) => [`${word}: `, element("code", {}, path), `: ${reason}`]);
  // A conflict's card shows both sides, so the places of their files would only be noise.
  const brief = conflicts.map(({ path, reason }) => ({ path, reason: reason.replace(/; (both began from|the sandbox's is) \/.*/s, "") }));
  const details = [
    ...reasons("Failed", failures), ...reasons("Conflict", brief), ...reasons("Held back", held),
    ...marked.map((path) => ["Resolve the conflict markers in ", element("code", {}, path)]), ...notes,
  ];
  const headline = files === 0 && notes.length > 0 ? "No file of yours was changed." : `${verb} ${counted(files, "file")}.`;
  return element("div", { class: `notice ${complete ? "good" : "warn"}` },
    element("strong", {}, headline, complete ? "" : " Not all of it was done."), details.length > 0 && shortList(details));
}

/** Changes the project, reviews again, and shows what `tell(result, error, diff)` makes of it. */
async function change(state, { doing, route, body, focusPath, tell }) {
  const { id } = state.sandbox;
  if (isBusy(state)) return;
  underWay.set(id, doing);
  if (state === current) {
    const restorePlace = markPlace(byId("files"), () => state.cards);
    showBusy(state);
    restorePlace();
  }
  const [result, error] = await call("POST", sandboxPath(id, route), { body }).then((reply) => [reply], (failure) => [null, failure]);
  const shown = current;
  if (shown.sandbox?.id !== id) {
    underWay.delete(id);
    return;
  }
  await load(shown, {
    focusPath,
    onDrawn(diff) {
      underWay.delete(id);
      if (current.sandbox?.id !== id) return;
      fill(byId("changes-report"), tell(result, error, diff));
      showBusy(current);
    },
  });
  if (shown !== current) return;
  if (document.activeElement === document.body) byId("changes-report").focus();
  shown.onApplied();
}

const undo = (state, id) => change(state, {
  doing: `Undoing the apply ${id}…`, route: `/applies/${encodeURIComponent(id)}/undo`,
  tell: (result, error) => error ? problem(error) : describe("Restored", result),
});

/** `ask` gives the request. The digest is taken first, since the review may be renewed behind a question. */
async function apply(state, ask, focusPath) {
  const { digest } = state.diff;
  const request = await ask();
  if (!request) return;
  await change(state, {
    doing: "Applying…", route: "/apply", body: { ...request, expect: digest }, focusPath,
    tell(result, error, diff) {
      if (result) return describe("Applied", result);
      const isOutdated = error.code === "conflict" && diff && diff.digest !== digest;
      return problem(isOutdated ? OUTDATED : error);
    },
  });
}

function plan(state, chosen) {
  const ticked = (isTicked) => new Set([...state.cards.values()].filter(isTicked).map((card) => card.file));
  return planApply(state.entries, state.diff.refs, {
    chosen: new Set(chosen),
    trusted: ticked((card) => card.isTrusted), overwritten: ticked((card) => card.isOverwritten), marked: ticked((card) => card.isMarked),
    rewrite: [...state.rewriteBoxes].filter(([, box]) => box.checked).map(([name]) => name),
  });
}

/** It asks first if that takes commits or other files along, or replaces files that git has no copy of. */
function applyOne(state, entry) {
  const { workspace } = state.sandbox;
  const chosen = withCompanions(state.entries, [entry]);
  const alone = plan(state, chosen);
  return apply(state, () => {
    if (chosen.some((one) => one.in_commits || one.isHeldInCommits)) {
      return askToApply(plan(state, withCommitFiles(state.entries, entry)), workspace, alone);
    }
    if (alone.filesOnly.going.length === 0) return askToApply({ ...alone.filesOnly, filesOnly: alone.filesOnly }, workspace);
    return chosen.length > 1 || losesIgnoredFiles(chosen) ? askToApplyFiles(alone, workspace, false) : alone.filesOnly.request;
  }, entry.path);
}

export function open(onApplied) {
  current = { onApplied, isVisible: false, unticked: new Set() };
  fill(byId("changes-report"));
  showApplies([], null);
  showNothing(current);
}

/** A review freezes a running sandbox for a moment, so one is made only for a reader: when the tab opens, or a run begins or ends. */
export function show(sandbox, server, isVisible) {
  const before = current.sandbox;
  const hasMovedOn = Boolean(before) && (sandbox.state !== before.state || sandbox.started !== before.started);
  const isNeeded = isVisible && (hasMovedOn || !current.isVisible);
  Object.assign(current, { sandbox, server, isVisible });
  if (!before) showBusy(current);
  if (isNeeded) load(current);
  else if (hasMovedOn) fill(byId("changes-count"));
}

export function refresh() {
  if (!current?.isVisible || isBusy(current)) return;
  fill(byId("changes-report"));
  load(current);
}

export const move = (step) => moveFocus([...current.cards.values()].map((card) => card.node), step);

byId("refresh").addEventListener("click", refresh);
byId("apply-all").addEventListener("click", () => apply(current, () =>
  askToApply(plan(current, current.entries.filter(({ path }) => !current.unticked.has(path))), current.sandbox.workspace)));
byId("apply-branch").addEventListener("click", () => apply(current, () =>
  askForBranch(plan(current, current.entries), `agent/${current.sandbox.name}`)));

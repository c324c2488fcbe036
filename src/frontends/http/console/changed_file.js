// One entry of the review: its patch, the consent that it needs, and its own Apply.

import { element, fill, problem } from "./dom.js";
import { counted, number } from "./format.js";
import { drawPatch, parsePatch } from "./patch.js";
import { noticeMoves, steady } from "./steady.js";
import { listFiles } from "./summarised_files.js";

const uncommented = (text) => text.replace(/(^|\n)# /g, "$1");

function measure({ change, patch, measure: text = "" }) {
  const rows = change === "renamed" ? parsePatch(patch ?? "") : null;
  const count = (sign) => rows.filter((row) => row.sign === sign).length;
  if (rows && !rows.some((row) => row.sign)) return "";
  const counts = /^(\+\d+) -(\d+)(.*)/.exec(rows ? `+${count("+")} -${count("-")}` : text);
  if (!counts) return text;
  return [element("span", { class: "good" }, counts[1]), " ", element("span", { class: "bad" }, `−${counts[2]}`), counts[3]];
}

// The server repeats these as comments at the top of a patch.
const isRepeated = (file, { kind, text }) => kind === "note" &&
  [file.held_for, file.conflict, file.remark, file.merged && "merged with your changes"].some((said) => said && text.endsWith(`: ${said}`));

/** The patch of a conflict between lines begins with the marked file's, as comments. */
function rowsOf(file, patch) {
  const marked = file.has_markers && /(?<=^|\n)# @@ [^\n]*\n(#[^\n]*\n)*/.exec(patch);
  if (!marked) return parsePatch(patch);
  return [
    ...parsePatch(patch.slice(0, marked.index)),
    { kind: "title", text: "With conflict markers" }, ...parsePatch(uncommented(marked[0])),
    { kind: "title", text: "If yours is overwritten" }, ...parsePatch(patch.slice(marked.index + marked[0].length)),
  ];
}

export class ChangedFileCard {
  #include = null;
  #trust = null;
  #overwrite = null;
  #markers = null;
  #apply = null;
  #toggle;
  #changedTag = element("span", { class: "tag info", hidden: true }, "changed since you looked");
  #content = element("div", { hidden: true });
  #isDrawn = false;
  #review;

  /**
   * `file` is one of entriesOf(). `review` has `mayApply`, `mayConsent`, `isBusy()`, `fetchFiles(paths, patch)`,
   * `include(file, isIncluded)` and `apply(card)`.
   */
  constructor(file, review, isOpen) {
    this.file = file;
    this.#review = review;
    this.#toggle = element("button", { class: "path", "aria-expanded": "false", click: () => this.toggle() },
      file.change === "renamed" && `${file.renamed_from} → `, file.path);
    if (review.mayApply && !file.other_branch) {
      this.#apply = steady(element("button", { "aria-label": `Apply ${file.path}` }, "Apply"), () => review.apply(this));
    }
    if (this.#apply && file.count > 0) {
      this.#include = element("input", {
        type: "checkbox", class: "include", "aria-label": `Include ${file.path}`,
        change: () => review.include(this.file, this.#include.checked),
      });
    }
    this.node = element("article", {
      class: file.held ? "file held" : "file", tabindex: -1, "aria-label": file.path,
      keydown: (event) => event.key === "Enter" && event.target === this.node && this.toggle(),
    }, this.#makeHeading(), this.#makeNotices(), this.#content, this.#makeConsents());
    this.showApply();
    if (isOpen) this.toggle();
  }

  get isOpen() { return !this.#content.hidden; }
  get isTrusted() { return this.#trust?.checked ?? false; }
  get isOverwritten() { return this.#overwrite?.checked ?? false; }
  get isMarked() { return this.#markers?.checked ?? false; }
  get #consents() { return [this.#trust, this.#overwrite, this.#markers].filter(Boolean); }

  /** Takes its place in a new review. Consent is given to one review, so it is cleared. */
  renew(file, hasChanged) {
    this.file = file;
    this.#changedTag.hidden = !hasChanged;
    for (const box of this.#consents) box.checked = false;
    this.showApply();
  }

  showIncluded(isIncluded) {
    if (this.#include) this.#include.checked = isIncluded;
  }

  showApply() {
    const { held, conflict } = this.file;
    const lacksConsent = (held && !this.isTrusted) || (conflict && !this.isOverwritten && !this.isMarked);
    if (this.#apply) this.#apply.disabled = Boolean(lacksConsent) || this.#review.isBusy();
  }

  toggle() {
    this.#content.hidden = !this.#content.hidden;
    this.#toggle.setAttribute("aria-expanded", !this.#content.hidden);
    if (this.#isDrawn || this.#content.hidden) return;
    this.#isDrawn = true;
    this.#draw().catch((error) => {
      this.#isDrawn = false;
      fill(this.#content, problem(error));
    }).finally(noticeMoves);
  }

  async #fetchPatch(path, paths = [path]) {
    const { patch } = (await this.#review.fetchFiles(paths, "readable")).find((file) => file.path === path) ?? {};
    if (patch === undefined) throw new Error("This patch is too large for the console. Read it with redoubt diff.");
    return patch;
  }

  async #draw() {
    const { file } = this;
    if (file.summarises || file.patch_omitted) fill(this.#content, element("p", { class: "notice" }, "Loading…"));
    const files = file.summarises ? await this.#review.fetchFiles(file.paths, "none") : null;
    const patchPaths = file.parts.at(-1)?.held ? [file.path] : file.paths;
    const patch = file.patch_omitted && !files ? await this.#fetchPatch(file.path, patchPaths) : file.patch ?? "";
    const rows = files ? [] : rowsOf(file, patch).filter((row) => !isRepeated(file, row));
    const versions = file.versions.flatMap((version) => parsePatch(uncommented(version)));
    const [listing, lines] = [element("div"), element("div")];
    fill(this.#content, listing, lines);
    let unfinished = files ? 2 : 1;
    const onWhole = () => {
      if (--unfinished === 0) for (const box of this.#consents) box.disabled = !this.#review.mayConsent;
    };
    if (files) listFiles(listing, files, (path) => this.#fetchPatch(path), onWhole);
    drawPatch(lines, [...rows, ...versions], onWhole);
  }

  #makeHeading() {
    const { change, held, conflict, merged, in_commits, other_branch } = this.file;
    const tag = (tone, text) => element("span", { class: `tag ${tone}` }, text);
    return element("header", { class: "row" }, this.#include, this.#toggle,
      change !== "modified" && tag({ added: "good", deleted: "bad" }[change] ?? "", change ?? "only in commits"),
      held && tag("warn", "held"), conflict && tag("bad", "conflict"), merged && tag("", "merged with yours"),
      in_commits && tag("", "in commits"), other_branch && tag("", "on another branch"), this.#changedTag,
      element("span", { class: "measure end" }, measure(this.file)), this.#apply);
  }

  #makeNotices() {
    const { path, held_for, conflict, remark, summarises, overwrites, deletes, versions, group } = this.file;
    const notice = (tone, title, text) => element("p", { class: `notice ${tone}` }, element("strong", {}, title), " ", text);
    return [
      held_for && notice("warn", "Held back:", held_for),
      versions.length > 0 && notice("warn", "Commits have another version,", "shown below. Trusting the path trusts that too."),
      conflict && notice("bad", "Conflict:", conflict),
      remark && notice("", "Worth a look:", remark),
      group && group !== path && notice("", "Applied only together with", group),
      summarises > 0 && notice(overwrites + deletes > 0 ? "warn" : "", `${counted(summarises, "change")}${held_for ? "" : " that git ignores"}.`,
        `Of your own files, ${number(overwrites)} would be overwritten and ${number(deletes)} deleted.`),
    ];
  }

  // A box can be ticked only once all of the patch has been shown.
  #makeConsents() {
    const box = () => element("input", { type: "checkbox", disabled: true, change: ({ target }) => this.#onConsent(target) });
    const label = (input, text) => input && element("label", {}, input, text);
    this.#trust = this.file.held ? box() : null;
    this.#overwrite = this.file.conflict ? box() : null;
    this.#markers = this.file.has_markers ? box() : null;
    return this.#consents.length > 0 && element("footer", {},
      label(this.#trust, "I trust this: my machine may run or obey it"),
      label(this.#overwrite, "Overwrite my version with the sandbox's"),
      label(this.#markers, "Write both, with conflict markers"),
      element("small", {}, this.#review.mayConsent ? "Show all of it first." : "Only the approver's token can agree to this."));
  }

  #onConsent(box) {
    if (box === this.#markers) this.#overwrite.checked = false;
    if (box === this.#overwrite && this.#markers) this.#markers.checked = false;
    this.showApply();
  }
}

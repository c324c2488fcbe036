// What a question's card says.

import { fullGrant } from "./choices.js";
import { element, fact, lines } from "./dom.js";
import { go, showPane } from "./route.js";

const KINDS = {
  host: "Unlisted host", irreversible: "Irreversible", rule: "Your rule asks", tool: "Tool call",
  provider_fetch: "Fetch by the provider", new_credentials: "New credentials",
};

/** `timer` and `about` are the card's own elements, which it keeps up to date. */
export function describeQuestion(question, timer, about) {
  const { sandbox, sandbox_id, kind, summary, reasons, credentials, preview, preview_title } = question;
  const { grant, read_only_grant } = question;
  const open = () => {
    go({ sandbox: sandbox_id, view: "timeline" });
    showPane("sandbox");
  };
  return [
    element("header", {},
      element("div", { class: "row" }, element("span", { class: "tag warn" }, KINDS[kind] ?? kind),
        element("button", { class: "link", click: open }, sandbox), timer),
      about),
    element("h3", {}, summary),
    element("dl", {},
      fact("With", credentials.length === 0
        ? "none of your credentials" : element("strong", { class: "warn" }, `your ${credentials.join(", ")}`)),
      reasons.map((reason) => fact("Why", reason)),
      grant && fact("Scope", "allowing it beyond once covers ", element("strong", {}, fullGrant(question))),
      read_only_grant && fact("Reading", "covers just ", element("strong", {}, read_only_grant))),
    (preview || preview_title) && element("figure", {},
      element("figcaption", {}, preview_title), preview && element("pre", { tabindex: 0 }, lines(preview))),
  ];
}

export const describeSaving = ({ saved_for }, { grant, saves }) => [
  element("p", {}, "The rule allows ", element("strong", {}, grant), ", for ", element("strong", {}, saved_for), "."),
  element("p", {}, "It goes at the end of your policy:"),
  element("pre", {}, lines(saves.trim())),
];

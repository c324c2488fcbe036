// Asks before a step that lasts. The focus starts on Cancel.

import { byId, element, fill } from "./dom.js";
import { steady } from "./steady.js";

const dialog = byId("confirm");
const ANSWERS = ["yes", "other"];

byId("confirm-no").addEventListener("click", () => dialog.close());
for (const answer of ANSWERS) steady(byId(`confirm-${answer}`), () => dialog.close(answer));

/** `actions` has the labels of `yes` and `other`, where they are offered. Gives the one pressed, or "". */
export async function choose(title, actions, ...body) {
  // One press must never answer two questions.
  if (dialog.open) return "";
  fill(byId("confirm-title"), title);
  fill(byId("confirm-body"), body);
  fill(byId("confirm-no"), "Cancel");
  for (const answer of ANSWERS) {
    Object.assign(fill(byId(`confirm-${answer}`), actions[answer]), { hidden: !actions[answer], disabled: false });
  }
  dialog.returnValue = "";
  dialog.showModal();
  byId("confirm-body").scrollTop = 0;
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

/** The step can no longer be taken. The dialog stays, so that a press meant for it lands on nothing else. */
export function callOff(why) {
  for (const answer of ANSWERS) byId(`confirm-${answer}`).disabled = true;
  byId("confirm-body").prepend(element("p", { class: "notice bad", role: "alert" }, why));
  byId("confirm-body").scrollTop = 0;
  fill(byId("confirm-no"), "Close").focus();
}

export const confirmed = async (title, action, ...body) => await choose(title, { yes: action }, body) === "yes";

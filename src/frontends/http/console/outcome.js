// How questions ended, and the list of the earlier ones.

import { call, sandboxPath } from "./api.js";
import { SCOPE_WORDS } from "./choices.js";
import { byId, element, fill } from "./dom.js";
import { dateAndClock } from "./format.js";

const MOST_REMEMBERED = 20;
const RECORDS_SEARCHED = 200;
const UNANSWERED = { timeout: "Timed out", withdrawn: "Withdrawn" };

let earlier = [];

/** Of an answer as it is sent, or as the journal has it. */
export const describeAnswer = ({ verdict, scope, read_only }) => verdict === "allow"
  ? { text: `Allowed ${SCOPE_WORDS[scope]}${read_only ? ", for reading only" : ""}`, tone: "good" }
  : { text: "Denied", tone: "bad" };

function describeRecord(record) {
  if (record.by in UNANSWERED) return { text: UNANSWERED[record.by], tone: "" };
  const { text, tone } = describeAnswer(record);
  if (record.by.startsWith("approval ")) return { text: "Allowed by the answer to another", tone };
  // An answer by the API may be this tab's own, whose reply was lost.
  return { text: record.by === "api" ? text : `Answered elsewhere: ${text.toLowerCase()}`, tone };
}

/** Gives `{ text, tone, time }` from the journal, or null. The page may hear of an end long after it. */
export async function recordedOutcome({ id, sandbox_id }) {
  const query = { type: "approval", before: Number.MAX_SAFE_INTEGER, limit: RECORDS_SEARCHED };
  const page = await call("GET", sandboxPath(sandbox_id, "/events"), { query }).catch(() => ({ events: [] }));
  const event = page.events.find(({ type, record }) => type === "approval" && record.id === id);
  return event ? { ...describeRecord(event.record), time: Date.parse(event.time) } : null;
}

export function showEarlier() {
  earlier = earlier.sort((one, other) => other.outcome.time - one.outcome.time).slice(0, MOST_REMEMBERED);
  fill(byId("answered-list"), earlier.map(({ title, summary, outcome }) => element("li", {},
    element("div", { class: "row" }, element("strong", { class: outcome.tone }, outcome.text),
      element("time", { class: "end", datetime: new Date(outcome.time).toISOString() }, dateAndClock(outcome.time))),
    element("p", {}, summary), element("p", {}, title),
    outcome.lost && element("p", { class: "bad" }, outcome.lost))));
  byId("answered").hidden = earlier.length === 0;
}

export function remember({ question, outcome }) {
  earlier.push({ title: `${question.sandbox}: ${question.sandbox_about}`, summary: question.summary.slice(0, 300), outcome });
  showEarlier();
}

export function forgetEarlier() {
  earlier = [];
  showEarlier();
}

// The questions that wait. New ones go at the end, and ended ones linger while they are in use.

import { announceQuestion, showWaiting } from "./attention.js";
import { byId } from "./dom.js";
import { hint } from "./hint.js";
import { forgetEarlier, remember, showEarlier } from "./outcome.js";
import { QuestionCard } from "./question.js";
import { showPane } from "./route.js";
import { noticeMoves } from "./steady.js";

const LINGER_MS = 1500;
const LINGER_UNDER_POINTER_MS = 60_000;

// By the question's id, in the order of the page. Each card has a `rank`, which grows down the page.
const cards = new Map();
// A listing that was made before an answer can arrive after its card has gone.
const answered = new Set();
let lastRank = 0;
// The rank of the card that last had the focus. It outlasts the card, so that j and k go on from there.
let place = null;

const openCards = () => [...cards.values()].filter((card) => !card.outcome);
const contentOf = (question) => JSON.stringify({ ...question, waiting: 0, expires: "", sandbox_about: "" });

// Not to another question, for which the next key was not meant.
function releaseFocus(card) {
  if (card.node.contains(document.activeElement)) byId("approvals").focus();
}

function tidy() {
  // On a touch screen the hover stays where the last tap was.
  const isPointedAt = matchMedia("(hover: hover)").matches && byId("questions").matches(":hover");
  for (const [id, card] of cards) {
    const linger = isPointedAt ? LINGER_UNDER_POINTER_MS : LINGER_MS;
    if (!card.outcome || card.isInUse || performance.now() - card.endedAt < linger) continue;
    releaseFocus(card);
    card.node.remove();
    cards.delete(id);
    remember(card);
  }
  if (cards.size === 0) place = null;
  byId("no-questions").hidden = cards.size > 0;
  showWaiting(openCards().length);
  noticeMoves();
}

function addCard(question, mayAnswer) {
  const card = new QuestionCard(question, mayAnswer, () => {
    if (card.outcome.isOwn) answered.add(question.id);
    showWaiting(openCards().length);
    showEarlier();
  });
  const old = cards.get(question.id);
  card.rank = old?.rank ?? ++lastRank;
  card.node.addEventListener("focusin", () => { place = card.rank; });
  cards.set(question.id, card);
  if (old) {
    releaseFocus(old);
    old.node.replaceWith(card.node);
  } else {
    byId("questions").append(card.node);
    announceQuestion(question);
  }
}

// A question that says anything new gets a new card. That of a suspended sandbox only says less.
function isOutdated(card, question) {
  if (card.isInUse || card.sending) return false;
  return Boolean(card.outcome) || (!question.isSuspended && contentOf(card.question) !== contentOf(question));
}

export function showQuestions(questions, mayAnswer) {
  const listed = new Set(questions.map(({ id }) => id));
  for (const id of answered) if (!listed.has(id)) answered.delete(id);
  for (const [id, card] of cards) if (!listed.has(id) && !card.sending) card.end();
  for (const question of questions.filter(({ id }) => !answered.has(id))) {
    const card = cards.get(question.id);
    if (!card || isOutdated(card, question)) addCard(question, mayAnswer);
    // One that was first seen without its preview must not be answered as it is.
    else card.refresh({ ...question, isSuspended: question.isSuspended || card.question.isSuspended });
  }
  tidy();
}

export function forgetQuestions() {
  for (const card of cards.values()) card.node.remove();
  cards.clear();
  forgetEarlier();
  tidy();
}

// A card that has just ended by itself is not passed over: the person may not have seen it end.
function neighbour(step) {
  const stops = [...cards.values()].filter((card) => !card.outcome?.isOwn);
  return step > 0 ? stops.find(({ rank }) => rank > place) : stops.findLast(({ rank }) => rank < place);
}

/** Moves the focus down or up from where it was, or with a `step` of 0 into the list. It never wraps round. */
export function focusQuestion(step) {
  showPane("approvals");
  const open = openCards();
  const next = step !== 0 && place !== null
    ? neighbour(step) : open.find((card) => card.node.contains(document.activeElement)) ?? open[0];
  hint(next || open.length === 0 ? "" : `There is no question ${step > 0 ? "below" : "above"}.`);
  if (next) next.node.focus();
  else if (!byId("approvals").contains(document.activeElement)) byId("approvals").focus();
}

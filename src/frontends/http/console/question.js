// One question, and the ways to answer it. An answer that does not count is never dropped in silence.

import { call } from "./api.js";
import { ANSWER_KEYS, choicesOf } from "./choices.js";
import { callOff, confirmed } from "./confirm.js";
import { byId, element, fill, printable, setText } from "./dom.js";
import { number, timeLeft } from "./format.js";
import { hint } from "./hint.js";
import { describeAnswer, recordedOutcome } from "./outcome.js";
import { describeQuestion, describeSaving } from "./question_text.js";
import { SETTLING_MS, steady, takesKey, TOO_EARLY } from "./steady.js";
import { isInText, msSinceLastKey, takeForText } from "./typing.js";

const ANSWER_TIMEOUT_MS = 20_000;
const LEAST_IN_VIEW_PX = 60;

export class QuestionCard {
  /** Once it has ended: `{ text, tone, time }`, `isOwn` if by this card, and what was `lost` with it. */
  outcome = null;
  endedAt = 0;
  /** The label of the answer that is under way. */
  sending = "";
  #choices;
  #chosen = null;
  #problem = "";
  #isConfirming = false;
  #isSuspended = false;
  #mayAnswer;
  #onChange;
  #timer = element("span", { class: "end timer" });
  #about = element("p", { class: "about" });
  #status = element("p", { class: "status", role: "status" });
  #denyButton = steady(element("button", { class: "danger" }, "Deny"), () => this.#deny());
  #reason = element("input", {
    placeholder: "Reason, for the agent", "aria-label": "Reason for a denial, which the agent reads", maxlength: 500,
    keydown: (event) => this.#takeReasonKey(event),
  });

  constructor(question, mayAnswer, onChange) {
    this.question = question;
    this.#mayAnswer = mayAnswer;
    this.#onChange = onChange;
    this.#choices = choicesOf(question).map((choice) => ({
      ...choice, button: steady(element("button", { class: choice.key === "y" && "primary" }, choice.label), () => this.#allow(choice)),
    }));
    const controls = element("fieldset", { "aria-label": "Answer", disabled: !mayAnswer || Boolean(question.isSuspended) },
      element("div", { class: "row" }, this.#choices.map(({ button }) => button)),
      element("div", { class: "row" }, this.#reason, this.#denyButton));
    this.node = element("article", {
      class: "question", tabindex: 0,
      "aria-label": `${question.sandbox}, ${question.sandbox_about}, asks: ${question.summary.slice(0, 200)}`,
      keydown: (event) => this.#takeKey(event), focusout: () => this.#choose(null),
    }, describeQuestion(question, this.#timer, this.#about), controls, this.#status);
    this.#status.dataset.keys = [...this.#choices.map(({ key, word }) => `${key} ${word}`), "n deny"].join(", ");
    this.refresh(question);
  }

  /** Whether keys are still coming for it, which must go nowhere else. */
  get isInUse() {
    return this.#isConfirming || document.activeElement === this.#reason;
  }

  refresh({ expires, waiting, sandbox_about, isSuspended = false }) {
    if (this.outcome) return;
    this.#isSuspended = isSuspended;
    setText(this.#timer, `${waiting > 1 ? `${number(waiting)} wait · ` : ""}${timeLeft(expires)}`);
    setText(this.#about, sandbox_about);
    this.#about.title = printable(sandbox_about);
    this.#draw();
  }

  /** The card keeps its size, so that nothing else comes to be under the pointer. */
  end(known = {}) {
    if (this.outcome) return;
    const time = Math.min(Date.now(), Date.parse(this.question.expires));
    this.outcome = { text: "No longer open", tone: "", time, ...known };
    this.endedAt = performance.now();
    if (!known.isOwn && (this.#reason.value || document.activeElement === this.#reason)) this.outcome.lost ??= "Your reason was not sent.";
    if (this.#isConfirming) {
      this.outcome.lost = "No rule was saved.";
      callOff("This question has ended, so the rule cannot be saved from here. You can copy it into your policy.");
    }
    this.node.classList.add("ended");
    this.#choose(null);
    this.#onChange();
    recordedOutcome(this.question).then((recorded) => {
      Object.assign(this.outcome, recorded);
      this.#draw();
      this.#onChange();
    });
  }

  // Why it takes no answer now, if it takes none.
  #obstacle() {
    if (this.outcome) return "This question has ended.";
    if (!this.#mayAnswer) return "Only the approver's token can answer.";
    if (this.sending) return `Sending: ${this.sending}…`;
    return this.#isSuspended ? "Its sandbox is suspended. Resume it with fg." : "";
  }

  #draw() {
    const { outcome } = this;
    const isClosed = Boolean(outcome) || this.#isSuspended;
    for (const button of [...this.#choices.map((choice) => choice.button), this.#denyButton]) {
      // A button that is disabled drops the focus, and the next key would be a shortcut elsewhere.
      if (isClosed && button === document.activeElement) this.node.focus({ preventScroll: true });
      button.disabled = isClosed;
      button.classList.toggle("chosen", button === this.#chosen?.button);
    }
    this.node.setAttribute("aria-busy", Boolean(this.sending));
    const obstacle = this.#obstacle();
    this.#status.className = `status ${outcome?.tone ?? (obstacle ? "warn" : this.#problem && !this.#chosen ? "bad" : "")}`;
    if (outcome) setText(this.#status, outcome.lost ? `${outcome.text}. ${outcome.lost}` : outcome.text);
    else if (obstacle || !this.#chosen) setText(this.#status, obstacle || this.#problem);
    else if (!this.#status.querySelector("kbd")) fill(this.#status, element("kbd", {}, "Enter"), ` confirms: ${this.#chosen.label}`);
  }

  #choose(choice) {
    this.#chosen = choice;
    this.#draw();
  }

  #isInView() {
    const own = this.node.getBoundingClientRect();
    const view = byId("approvals-body").getBoundingClientRect();
    return Math.min(own.bottom, view.bottom) - Math.max(own.top, view.top) >= LEAST_IN_VIEW_PX;
  }

  // As in the terminal: a letter after a pause, and then Enter. Any other key takes the letter back.
  #takeKey(event) {
    if (event.target !== this.node) return;
    const chosen = this.#chosen;
    this.#choose(null);
    if (!ANSWER_KEYS.includes(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (event.repeat) return;
    // Also once it has ended, so that the reason that follows has somewhere to go.
    if (event.key === "n" && this.#reason.matches(":enabled") && !isInText(event)) return this.#reason.focus();
    const choice = event.key === "Enter" ? chosen : this.#choices.find(({ key }) => key === event.key);
    const refusal = this.#refuseKey(event, choice);
    if (refusal && event.key === "n") takeForText(event);
    if (refusal) return hint(`${event.key === "Enter" ? "Nothing was sent." : "That key did not count."} ${refusal}`);
    hint();
    if (event.key === "Enter") this.#allow(choice);
    else this.#choose(choice);
  }

  #refuseKey(event, choice) {
    if (this.#obstacle()) return this.#obstacle();
    if (!choice) return `To answer, pause, press a letter (${this.#status.dataset.keys}), and then Enter.`;
    if (event.key !== "Enter" && msSinceLastKey(event) < SETTLING_MS) return "It came too soon after another key.";
    if (!takesKey(choice.button)) return "The question had only just appeared.";
    if (this.#isInView()) return "";
    this.node.scrollIntoView({ block: "nearest" });
    return "The question that has the focus was out of view.";
  }

  #takeReasonKey(event) {
    if (event.key === "Escape") this.node.focus();
    if (event.key !== "Enter" || event.repeat || event.isComposing) return;
    if (!this.#obstacle() && !takesKey(this.#denyButton)) return hint(TOO_EARLY);
    this.node.focus({ preventScroll: true });
    this.#deny();
  }

  #deny() {
    return this.#send({ verdict: "deny", reason: this.#reason.value.trim() }, "Deny", "Your denial came too late.");
  }

  async #allow(choice) {
    if (choice.saves && !this.#obstacle()) {
      this.#isConfirming = true;
      const isSure = await confirmed(`${choice.label}?`, "Save the rule", describeSaving(this.question, choice));
      this.#isConfirming = false;
      this.node.focus({ preventScroll: true });
      if (!isSure) return;
    }
    await this.#send(choice.answer, choice.label, choice.saves ? "No rule was saved." : "Your answer came too late.");
  }

  async #send(body, label, lost) {
    if (this.#obstacle()) return hint(`“${label}” was not sent. ${this.#obstacle()}`);
    hint();
    this.sending = label;
    this.#problem = "";
    this.#draw();
    try {
      await call("POST", `approvals/${encodeURIComponent(this.question.id)}`, { body, signal: AbortSignal.timeout(ANSWER_TIMEOUT_MS) });
      this.end({ ...describeAnswer(body), isOwn: true });
    } catch (error) {
      if (error.code === "not_found") this.end({ lost });
      this.#problem = error.code === "unreachable" ? "The server did not confirm your answer." : `${error.message}; ${error.fix}`;
      // The person may have moved on to another question.
      hint(`“${label}” for ${this.question.summary.slice(0, 80)}: ${this.outcome ? `the question had ended. ${lost}` : this.#problem}`);
    }
    this.sending = "";
    this.#draw();
  }
}

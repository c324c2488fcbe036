// Buttons that cannot be pressed by accident. A click counts only after the button has been in sight,
// in one place, for long enough that it was meant for it and not for what was there before. A key goes
// to the focus wherever that has moved, so for a key it is enough that the button has been in sight.

import { hint } from "./hint.js";

export const SETTLING_MS = 600;
export const TOO_EARLY = "That did not count: the button had only just appeared or moved. Look, and press it again.";

const COVERED = "behind a dialog";
const watched = new Map();

function placeOf(button) {
  const { left, top, width } = button.getBoundingClientRect();
  if (document.hidden || width === 0) return null;
  return document.querySelector("dialog[open]")?.contains(button) === false ? COVERED : `${Math.round(left)} ${Math.round(top)}`;
}

function unsettle(button) {
  const state = watched.get(button);
  clearTimeout(state.timer);
  // The release will land elsewhere, so no click may follow.
  if (state.pressed) hint(TOO_EARLY);
  state.pressed = false;
  button.setAttribute("aria-disabled", "true");
  if (state.place === null || state.place === COVERED) return;
  state.timer = setTimeout(() => button.removeAttribute("aria-disabled"), SETTLING_MS);
}

/** Call it after changing the page. It also runs before each press, so no move goes unseen. */
export function noticeMoves() {
  const places = [...watched.keys()].map((button) => [button, placeOf(button)]);
  for (const [button, place] of places) {
    const state = watched.get(button);
    if (!button.isConnected) {
      watched.delete(button);
    } else if (place !== state.place) {
      if (state.place === null) state.shownAt = performance.now();
      state.place = place;
      unsettle(button);
    }
  }
}

function takesClick(button) {
  noticeMoves();
  return !button.disabled && !button.hasAttribute("aria-disabled");
}

export function takesKey(button) {
  if (takesClick(button)) return true;
  const { place = null, shownAt } = watched.get(button) ?? {};
  return !button.disabled && place !== null && performance.now() - shownAt >= SETTLING_MS;
}

/** Has the button call `act`. It must be in the page before the next noticeMoves(). */
export function steady(button, act) {
  const state = { place: null, pressed: false, shownAt: 0 };
  watched.set(button, state);
  unsettle(button);
  button.addEventListener("pointerdown", () => { state.pressed = takesClick(button); });
  button.addEventListener("pointerleave", ({ pointerType }) => {
    noticeMoves();
    // A finger leaves before its click comes.
    if (pointerType === "mouse") state.pressed = false;
  });
  button.addEventListener("pointercancel", () => { state.pressed = false; });
  button.addEventListener("keydown", (event) => {
    if (event.repeat && event.key !== "Tab") event.preventDefault();
  });
  button.addEventListener("click", ({ detail }) => {
    // `detail` counts the clicks: none for a key, and two for the second half of a double click.
    const isMeant = detail === 0 && document.activeElement === button
      ? takesKey(button) : takesClick(button) && (detail === 0 || (detail === 1 && state.pressed));
    state.pressed = false;
    if (isMeant) act();
    else if (detail <= 1) hint(TOO_EARLY);
  });
  return button;
}

// Scrolling is the user's own doing.
addEventListener("scroll", ({ target }) => {
  for (const [button, state] of watched) {
    if (state.place !== null && target.contains(button)) state.place = placeOf(button);
  }
}, true);

// The click or key that brings the window forward is no answer.
addEventListener("focus", () => {
  for (const [button, state] of watched) {
    state.shownAt = performance.now();
    unsettle(button);
  }
});
addEventListener("resize", noticeMoves);
document.addEventListener("visibilitychange", noticeMoves);
new MutationObserver(noticeMoves).observe(document.body,
  { subtree: true, attributeFilter: ["hidden", "open", "data-pane"] });

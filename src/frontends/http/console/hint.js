// Says why a key or a press did nothing. The line floats, so that it moves no button.

import { byId, fill } from "./dom.js";

const SHOWN_MS = 6000;

let timer = 0;

/** With no text, it takes the last one away. */
export function hint(text = "") {
  clearTimeout(timer);
  fill(byId("hint"), text);
  timer = setTimeout(() => fill(byId("hint")), SHOWN_MS);
}

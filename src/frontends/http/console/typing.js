// Tells shortcuts from text that was meant for a field or another window. After a letter that means
// nothing here, the letters that follow are taken for text too, until a pause, Enter, Escape or a click.

const TEXT_PAUSE_MS = 1500;

let lastKeyAt = -Infinity;
let textUntil = -Infinity;

export const isInText = (event) => event.timeStamp < textUntil;
export const msSinceLastKey = (event) => event.timeStamp - lastKeyAt;

export function takeForText(event) {
  textUntil = event.timeStamp + TEXT_PAUSE_MS;
}

addEventListener("keyup", (event) => { lastKeyAt = event.timeStamp; }, true);
addEventListener("keydown", (event) => {
  lastKeyAt = event.timeStamp;
  if (event.key === "Enter" || event.key === "Escape") textUntil = -Infinity;
  else if (isInText(event)) takeForText(event);
});
addEventListener("pointerdown", () => { textUntil = -Infinity; }, true);

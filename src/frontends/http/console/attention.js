// Tells someone who is looking elsewhere that a question waits. Nothing here takes the focus.

import { byId, fill, printable, setText } from "./dom.js";
import { showPane } from "./route.js";

const SETTING = "redoubt.notify";
const button = byId("notify");
const isOffered = "Notification" in window;
const isOn = () => isOffered && Notification.permission === "granted" && localStorage.getItem(SETTING) === "on";

function showSetting() {
  button.hidden = !isOffered;
  button.setAttribute("aria-pressed", isOn());
  if (isOffered && Notification.permission === "denied") fill(button, "Notifications are blocked");
}

button.addEventListener("click", async () => {
  const isWanted = !isOn() && await Notification.requestPermission() === "granted";
  localStorage.setItem(SETTING, isWanted ? "on" : "off");
  showSetting();
});
showSetting();

export function showWaiting(count) {
  document.title = count ? `(${count}) redoubt` : "redoubt";
  const icon = count ? "icon-waiting.svg" : "icon.svg";
  if (byId("icon").getAttribute("href") !== icon) byId("icon").setAttribute("href", icon);
  for (const badge of document.querySelectorAll("[data-waiting]")) setText(badge, count ? `${count}` : "");
}

export function announceQuestion(question) {
  const title = `${question.sandbox} needs your approval`;
  fill(byId("announcer"), `${title} (${question.sandbox_about}): ${question.summary.slice(0, 200)}`);
  if (!isOn() || document.hasFocus()) return;
  // Some desktops read markup in a notification, so it has none of the sandbox's text, nor a
  // sign of markup from its label.
  const body = printable(question.sandbox_about).replace(/[<>&]/g, " ");
  new Notification(printable(title), { body, tag: "redoubt", icon: "icon-waiting.svg" }).onclick = () => {
    showPane("approvals");
    window.focus();
  };
}

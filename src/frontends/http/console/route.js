// What is being looked at, kept after the address's "#" so that Back and reloading work.

export const VIEWS = ["timeline", "hosts", "changes"];

const parameters = () => new URLSearchParams(location.hash.slice(1));

export function currentRoute() {
  const view = parameters().get("view");
  return { sandbox: parameters().get("sandbox"), view: VIEWS.includes(view) ? view : VIEWS[0] };
}

export function linkTo(change) {
  const { sandbox, view } = { ...currentRoute(), ...change };
  return `#${new URLSearchParams(sandbox ? { sandbox, view } : { view })}`;
}

export function go(change, { replace = false } = {}) {
  const link = linkTo(change);
  if (link !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", link);
  dispatchEvent(new Event("hashchange"));
}

/** Takes a token out of the address, where it would be seen and bookmarked. A bare one keeps the tab's place. */
export function takeToken(previousUrl) {
  const token = parameters().get("token");
  if (token === null) return null;
  if (previousUrl && parameters().size === 1) history.replaceState(null, "", previousUrl);
  history.replaceState(null, "", linkTo({}));
  return token;
}

/** A narrow window has room for one pane: "sandboxes", "sandbox" or "approvals". */
export function showPane(pane) {
  document.body.dataset.pane = pane;
  for (const button of document.querySelectorAll("#panes button")) {
    button.setAttribute("aria-pressed", button.dataset.pane === pane);
  }
}

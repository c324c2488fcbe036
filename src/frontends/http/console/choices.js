// The ways in which a question can be allowed.

export const SCOPE_WORDS = { once: "once", run: "for this run", always: "always" };
export const ANSWER_KEYS = ["y", "r", "a", "g", "n", "Enter"];

const BY_SCOPE = {
  once: { key: "y", word: "once", label: "Allow once" },
  run: { key: "r", word: "run", label: "For this run" },
  always: { key: "a", word: "always", label: "Always" },
};

export const fullGrant = ({ grant, read_only_grant }) => read_only_grant ? `${grant}, with any method` : grant;

/** Each has a `key`, a `label`, the `answer` to send, its `grant`, and the TOML that it `saves`, if any. */
export function choicesOf(question) {
  const { scopes, saves, read_only_grant, read_only_saves } = question;
  const choices = scopes.map((scope) =>
    ({ ...BY_SCOPE[scope], answer: { verdict: "allow", scope }, grant: fullGrant(question), saves: scope === "always" ? saves : "" }));
  if (!read_only_grant) return choices;
  const widest = choices.at(-1);
  return [...choices, {
    key: "g", word: "reading", label: `${widest.label}, for reading only`, answer: { ...widest.answer, read_only: true },
    grant: read_only_grant, saves: read_only_saves,
  }];
}

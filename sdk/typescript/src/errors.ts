import { printable } from "./text.js";

/** `code` is stable. `cause` and `fix` are for people, and are safe to print. */
export class RedoubtError extends Error {
  readonly code: string;
  override readonly cause: string;
  readonly fix: string;

  constructor(code: string, cause: string, fix = "") {
    super(printable(fix ? `${cause}\n  fix: ${fix}` : cause));
    this.name = new.target.name;
    this.code = code;
    this.cause = printable(cause);
    this.fix = printable(fix);
  }
}

/** The server could not be started or reached, or it broke off. */
export class UnavailableError extends RedoubtError {}
/** The token is wrong or may not do this, or the operator does not grant it. */
export class ForbiddenError extends RedoubtError {}
/** There is no such sandbox, file, command or question. */
export class NotFoundError extends RedoubtError {}
/** The sandbox has stopped. */
export class NotRunningError extends RedoubtError {}
/** The state is not what the request expected, such as changes that were not reviewed. */
export class ConflictError extends RedoubtError {}
/** From a result's check(). `code` is its outcome. */
export class CommandError extends RedoubtError {}

const kinds = new Map([
  ["unauthorized", ForbiddenError],
  ["forbidden", ForbiddenError],
  ["above_ceiling", ForbiddenError],
  ["not_found", NotFoundError],
  ["not_running", NotRunningError],
  ["conflict", ConflictError],
]);

export function errorFor(code: string, cause: string, fix: string): RedoubtError {
  return new (kinds.get(code) ?? RedoubtError)(code, cause, fix);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For a promise's catch, where what was to be ended has ended already. */
export function ignoreGone(error: unknown): void {
  if (!(error instanceof NotFoundError || error instanceof NotRunningError)) throw error;
}

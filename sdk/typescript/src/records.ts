// The server's replies. The fields are those of openapi.json, and are spelt as they are there.

export interface SandboxInfo {
  id: string;
  name: string;
  label: string;
  state: "running" | "kept" | "ended";
  workspace: string;
  image: string;
  started: string;
}

export interface Entry {
  name: string;
  type: "file" | "directory" | "link" | "other";
  size: number;
  mode: number;
  target?: string;
}

export interface ChangedFile {
  path: string;
  change: "added" | "modified" | "deleted";
  held: boolean;
  measure: string;
  patch?: string;
  patch_omitted?: boolean;
  held_for?: string;
  conflict?: string;
  remark?: string;
  summarises?: number;
  overwrites?: number;
  deletes?: number;
  has_markers?: boolean;
  merged?: boolean;
  renamed_from?: string;
  renamed_to?: string;
  group?: string;
  in_commits?: boolean;
  other_branch?: boolean;
}

/** A branch or tag that the sandbox has moved. A "rewrite" needs the approver's consent. */
export interface ChangedRef {
  name: string;
  kind: "advance" | "replay" | "rewrite" | "keep" | "switch";
  repository: string;
  commits: string[];
  with_files: boolean;
  held_paths: string[];
  conflict?: string;
}

/** What a commit has at a held path. Trusting the path trusts this too. */
export interface OtherVersion {
  path: string;
  patch: string;
}

export interface Diff {
  digest: string;
  files: ChangedFile[];
  commits: number;
  notes: string[];
  other_versions: OtherVersion[];
  refs?: ChangedRef[];
}

/** A path that an apply left out, and why. */
export interface PathError {
  path: string;
  reason: string;
}

/** @deprecated The earlier name of PathError. */
export type Setback = PathError;

export interface Applied {
  /** False if anything that was asked for stayed behind. */
  complete: boolean;
  files: number;
  held: PathError[];
  conflicts: PathError[];
  failures: PathError[];
  notes: string[];
  /** Absent if nothing was changed. */
  id?: string;
  marked?: string[];
  waiting?: string[];
}

/** An apply in the history. */
export interface PastApply {
  id: string;
  time: string;
  state: "interrupted" | "applied" | "partly_undone" | "undone";
  live: boolean;
  files: number;
  /** The first 1,000 of its files. */
  paths: string[];
  refs: string[];
  problem?: string;
}

/** A journal's record. */
export interface Event {
  seq: number;
  time: string;
  type: string;
  label: string;
  /** As `redoubt log` prints it. It is safe to print. */
  text: string;
  verdict?: "allow" | "deny";
  record: Record<string, unknown>;
}

export interface Host {
  host: string;
  allowed: number;
  refused: number;
  last: string;
  reason: string;
}

export type Scope = "once" | "run" | "always";

export interface Approval {
  id: string;
  sandbox: string;
  summary: string;
  kind: string;
  reasons: string[];
  credentials: string[];
  preview: string;
  preview_title: string;
  request: Record<string, unknown>;
  scopes: Scope[];
  grant: string;
  waiting: number;
  expires: string;
  saves?: string;
  read_only_grant?: string;
  read_only_saves?: string;
  saved_for?: string;
  sandbox_id?: string;
  sandbox_about?: string;
}

// What this add-on reads from bakers.build's runtime slot, and what it gives back.

export type Variables = Record<string, string>;

export interface Options {
  allow?: string[];
  policy?: string;
  auditLog?: string;
  hedgerow?: string;
  shared?: boolean;
}

export interface Run {
  uuid: string;
}

export interface Agent {
  /** `target` is a URL. The keys of `auth` name the variables that can hold its key. */
  modelApi?: { target: string; auth: Record<string, unknown>; credentialHint?: string };
  /** Where those variables are looked up. Without it, in the conductor's environment. */
  secrets?: Readonly<Record<string, string | undefined>>;
}

export interface Launch extends Agent {
  run: Run;
  harness: string;
  /** For a shell. */
  command: string;
  /** A ticket's author may have chosen some of these. */
  env: Variables;
  workspacePath: string;
  homePath?: string;
  /** Lies elsewhere, and must appear as the workspace's `.git`. */
  gitDir?: string;
  sharedObjects?: string;
  readPaths?: string[];
  writePaths?: string[];
  bindPaths?: { source: string; target: string }[];
}

export interface Runtime {
  id: string;
  toolsUrl(url: string): string;
  prepareRun(run: Run, agent: Agent): Promise<{ homePath: string; env: Variables }>;
  wrap(launch: Launch): Promise<{ command: string; env: Variables }>;
  cleanup(run: Run): Promise<void>;
}

export interface Plugin {
  kind: 'runtime';
  id: string;
  isolates: boolean;
  shared?: boolean;
  requiredModules: string[];
  createRuntime(): Promise<Runtime>;
}

// Turns a launch into hedgerow's policy, arguments and variables. It reads and changes nothing.
import { createHash } from 'node:crypto';
import { dirname, isAbsolute, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** @import { Agent, Launch, Options, Variables } from './contract.js' */

const ENTER = fileURLToPath(new URL('enter.sh', import.meta.url));

/** For agents that do not say which API they use. @type {Map<string, Agent['modelApi']>} */
const KNOWN_APIS = new Map([
  ['codex', { target: 'https://api.openai.com', auth: { OPENAI_API_KEY: true, CODEX_API_KEY: true } }],
]);

/** These name the host's folders, and the sandbox has its own. */
const HOST_ONLY = /^(HOME|TMPDIR|XDG_.*)$/;

/** @param {string} word */
export const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** What the agent's set-up sees of a key. enter.sh puts the stand-in in its place. @param {string} name */
export const placeholder = (name) => `hedgerow-${createHash('sha256').update(name).digest('hex').slice(0, 20)}`;

/** A host rule for one server. @param {string} url */
export function ruleFor(url) {
  const { hostname, port, protocol } = new URL(url);
  return `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
}

/** @param {string} path */
export function absolute(path) {
  if (!isAbsolute(path)) throw new Error(`hedgerow: ${JSON.stringify(path)} is not a full path`);
  return path;
}

/** A policy's paths are patterns. @param {string} path */
const literal = (path) => absolute(path).replace(/[\\*?[]|(?<=\$)\{/g, '\\$&');

/** Neither flag has an escape for its separator. @param {{source: string, target: string}} bind */
function volume({ source, target }) {
  const both = absolute(source) + absolute(target);
  if (!both.includes(':')) return `--volume=${source}:${target}`;
  if (!both.includes(',')) return `--mount=type=bind,source=${source},target=${target}`;
  throw new Error(`hedgerow: cannot mount ${JSON.stringify(source)} at ${JSON.stringify(target)}; ` +
    'rename a folder, so that they do not hold both a colon and a comma');
}

/** @param {Launch} launch */
const apiOf = (launch) => launch.modelApi ?? KNOWN_APIS.get(launch.harness);

/** The part of the policy that all runs share. @param {Options} options */
export const basePolicy = (options) => ({
  version: 1,
  extends: options.policy ? [options.policy] : [],
  security: 'sandbox',
  network: { allow: options.allow ?? [] },
  env: { inherit: 'minimal' },
});

/**
 * @param {Options} options
 * @param {Launch & {homePath: string}} launch
 * @param {string[]} servers host rules for the conductor's own
 */
export function policyFor(options, launch, servers) {
  const base = basePolicy(options);
  const api = apiOf(launch);
  const hosts = api ? [ruleFor(api.target)] : [];
  const read = [ENTER, ...launch.readPaths ?? [], ...launch.sharedObjects ? [launch.sharedObjects] : []].map(literal);
  return {
    ...base,
    network: { allow: [...base.network.allow, ...hosts, ...servers] },
    credentials: Object.keys(api?.auth ?? {}).map((env) => ({ env, hosts, optional: true })),
    filesystem: {
      changes: 'live', // the conductor takes the commits from the run's clone
      allow_read: read,
      deny_write: read, // some lie in the workspace
      // The folder around the home: at the top of a grant, changes to .claude and .codex would be held.
      allow_write: [dirname(launch.homePath), ...launch.writePaths ?? []].map(literal),
    },
  };
}

/** The variables for the command. @param {Launch} launch @param {Variables} keys */
export function variablesFor(launch, keys) {
  const variables = Object.entries({ ...launch.env, ...keys }).filter(([name]) => !HOST_ONLY.test(name));
  for (const [name] of variables)
    if (!/^[A-Za-z_]\w*$/.test(name))
      throw new Error(`hedgerow: ${JSON.stringify(name.split('=')[0])} is not a variable's name; rename it`);
  return Object.fromEntries(variables);
}

/** Under these names they reach `-e NAME`, and act on neither the shell nor hedgerow. @param {Variables} variables */
export const carried = (variables) =>
  Object.fromEntries(Object.entries(variables).map(([name, value]) => [`HEDGEROW_ENV_${name}`, value]));

/**
 * What follows `hedgerow run` and its policy.
 * @param {Launch & {homePath: string}} launch
 * @param {Variables} variables
 * @param {Variables} keys
 */
export function argumentsFor(launch, variables, keys) {
  const git = launch.gitDir ? [{ source: launch.gitDir, target: join(launch.workspacePath, '.git') }] : [];
  return [
    ...[...git, ...launch.bindPaths ?? []].map(volume),
    ...Object.keys(variables).map((name) => `--env=${name}`),
    '--', '/bin/sh', ENTER, launch.homePath, launch.command,
    ...Object.keys(keys).flatMap((name) => [name, placeholder(name)]),
  ];
}

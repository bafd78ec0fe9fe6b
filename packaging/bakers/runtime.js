// A run's life: its private home, its launch and its end. All is found by the run's uuid, so it survives a restart.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  absolute, argumentsFor, basePolicy, carried, placeholder, policyFor, quote, ruleFor, variablesFor,
} from './launch.js';

/** @import { Agent, Launch, Options, Run, Runtime, Variables } from './contract.js' */

/** The executor's shell may have others, and `cleanup` must find the sandbox where the launch left it. */
const LAUNCHER_VARIABLES = /^(PATH|HOME|XDG_.*)$/;

/** @param {string} program @param {string[]} words @returns {Promise<void>} */
const call = (program, words) => new Promise((resolve, reject) => {
  execFile(program, words, (error, stdout, stderr) => {
    if (!error) return resolve();
    const cause = error.code === 'ENOENT' ? 'not found; put it on PATH' : (stdout + stderr).trim() || error.message;
    reject(new Error(`${program} ${words[0]}: ${cause}`));
  });
});

/** @param {Options} options */
const programOf = (options) => options.hedgerow ?? 'hedgerow';

/** @param {Run} run */
function placesOf({ uuid }) {
  if (!/^[A-Za-z0-9-]+$/.test(uuid)) throw new Error(`hedgerow: ${JSON.stringify(uuid)} is not a run's uuid`);
  const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'bakers/hedgerow', uuid);
  return { folder, name: `bakers-${uuid}`, policy: join(folder, 'policy.json'), homePath: join(folder, 'files/home') };
}

/** @param {Record<string, string | undefined>} from @param {(name: string) => boolean} wanted @returns {Variables} */
const pick = (from, wanted) =>
  Object.fromEntries(Object.entries(from).flatMap(([name, value]) => value && wanted(name) ? [[name, value]] : []));

/** With no key, an agent's set-up would hand the host's own login to the run. @param {Agent} agent */
function keysOf({ modelApi, secrets }) {
  const names = Object.keys(modelApi?.auth ?? {});
  const keys = pick(secrets ?? process.env, (name) => names.includes(name));
  if (modelApi && !Object.keys(keys).length)
    throw new Error(`hedgerow: the model's API has no key; ${modelApi.credentialHint ?? `set ${names.join(' or ')}`}`);
  return keys;
}

/** Proves that a sandbox starts here with these options. @param {Options} options */
async function check(options) {
  const folder = await mkdtemp(join(tmpdir(), 'bakers-hedgerow-'));
  const policy = join(folder, 'options.json');
  const filesystem = { workspace: folder, home: 'empty', changes: 'live' };
  try {
    await writeFile(policy, JSON.stringify({ ...basePolicy(options), filesystem }));
    await call(programOf(options), ['check', `--policy=${policy}`]);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** @param {Options} options @param {Run} run */
async function cleanup(options, run) {
  const { folder, name, policy } = placesOf(run);
  await rm(policy, { force: true }); // a launch that has yet to start now cannot
  await call(programOf(options), ['rm', '--force', '--ignore', '--time=2', name]);
  if (!existsSync(folder)) return;
  await call('chmod', ['-R', 'u+rwX', folder]); // Go, for one, leaves read-only folders
  await rm(folder, { recursive: true, force: true });
}

/** @param {Options} options @param {Run} run @param {Agent} agent */
async function prepareRun(options, run, agent) {
  const { homePath } = placesOf(run);
  const env = Object.fromEntries(Object.keys(keysOf(agent)).map((name) => [name, placeholder(name)]));
  await cleanup(options, run); // the agent's set-up would write through links that an earlier attempt left
  await mkdir(homePath, { recursive: true, mode: 0o700 });
  return { homePath, env };
}

/** @param {Options} options @param {Launch} given @param {string[]} servers */
async function wrap(options, given, servers) {
  const { name, policy, homePath } = placesOf(given.run);
  const launch = { ...given, homePath };
  const keys = keysOf(launch);
  const variables = variablesFor(launch, keys);
  const words = [
    '/bin/sh', '-c', 'cd "$0" && exec "$@"', absolute(launch.workspacePath),
    programOf(options), 'run', `--name=${name}`, `--policy=${policy}`,
    ...options.auditLog ? [`--audit-log=${options.auditLog}`] : [],
    ...argumentsFor(launch, variables, keys),
  ];
  await mkdir(homePath, { recursive: true, mode: 0o700 });
  await writeFile(policy, JSON.stringify(policyFor(options, launch, servers), null, 2));
  return {
    command: words.map(quote).join(' '),
    env: { ...pick(process.env, (variable) => LAUNCHER_VARIABLES.test(variable)), ...carried(variables) },
  };
}

/** @param {Options} options @returns {Promise<Runtime>} */
export async function createRuntime(options) {
  await check(options);
  /** From the conductor itself, never from a launch's variables, which a ticket can set. @type {string[]} */
  let servers = [];
  return {
    id: 'hedgerow',
    toolsUrl(url) {
      servers = [ruleFor(url)];
      return url;
    },
    prepareRun: (run, agent) => prepareRun(options, run, agent),
    wrap: (launch) => wrap(options, launch, servers),
    cleanup: (run) => cleanup(options, run),
  };
}

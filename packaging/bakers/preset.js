// The entry point that bakers.build loads.
import { readFileSync } from 'node:fs';
import { createRuntime } from './runtime.js';

/** @import { Options, Plugin } from './contract.js' */

/** @type {{properties: Record<string, {type: string, pattern?: string}>}} */
const schema = JSON.parse(readFileSync(new URL('options.schema.json', import.meta.url), 'utf8'));

/** A misspelt `policy` would otherwise lose its denials in silence. @param {Options} options */
function checkOptions(options) {
  for (const [name, value] of Object.entries(options)) {
    const wanted = schema.properties[name];
    if (!wanted)
      throw new Error(`hedgerow: unknown option '${name}'; use ${Object.keys(schema.properties).join(', ')}`);
    if (value === undefined) continue;
    if ((Array.isArray(value) ? 'array' : typeof value) !== wanted.type)
      throw new Error(`hedgerow: the option '${name}' must be of type ${wanted.type}`);
    if (wanted.pattern && !value.match(wanted.pattern))
      throw new Error(`hedgerow: the option '${name}' must be a full path`);
  }
}

/** A project's own config is written by whoever can push to it. @type {'machine'[]} */
export const scopes = ['machine'];

/**
 * @template Other
 * @param {Other[]} others
 * @param {unknown} [given] the entry's `with`
 * @returns {(Other | Plugin)[]}
 */
export function runtimes(others, given) {
  const options = /** @type {Options} */ (given ?? {});
  checkOptions(options);
  return [...others, {
    kind: 'runtime',
    id: 'hedgerow',
    isolates: true,
    shared: options.shared ?? false,
    requiredModules: [],
    createRuntime: () => createRuntime(options),
  }];
}

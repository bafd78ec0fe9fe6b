// Plays bakers.build's conductor. Each line of stdin is [method, ...arguments] in JSON, and gets a line in answer.
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';

const preset = await import(createRequire(`${process.env.HOME}/.bakers/`).resolve('bakers-runtime-hedgerow/preset'));
let runtime;

async function load(options) {
  const [earlier, plugin] = preset.runtimes(['earlier'], options);
  runtime = await plugin.createRuntime({}, { logger: console });
  return { scopes: preset.scopes, earlier, plugin };
}

for await (const line of createInterface({ input: process.stdin })) {
  const [method, ...given] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: await (method === 'load' ? load : runtime[method])(...given) ?? null }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}

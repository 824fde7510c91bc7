// The plugin that a rollout's runtime loads: its way to the model, and the harness's scripts.

import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { connect, createServer } from 'node:net'
import { pipeline } from 'node:stream'

/**
 * @typedef {object} Config
 * @property {string} socket
 * @property {number} port
 * @property {string} workspace
 * @property {Record<string, string>} scripts
 * @property {number} timeoutMs
 * @property {number} maxOutput
 */

export const name = 'scholar-rollout'
export const inject = ['systemPrompt', 'tools']

/** @param {Host.Context} ctx @param {Config} config */
export async function apply(ctx, config) {
  // DSH reads two braces in a prompt as a variable, and has no escape for them.
  ctx.effect(() => ctx.systemPrompt.variable('braces', () => '{{'))
  if (Object.keys(config.scripts).length) ctx.effect(() => ctx.tools.register(scriptTool(config)))

  // DSH takes only an HTTP address, and the sandbox's loopback leads nowhere.
  const bridge = createServer((near) => pipeline(near, connect(config.socket), near, () => {}))
  ctx.effect(() => () => bridge.close())
  await once(bridge.listen(config.port, '127.0.0.1').unref(), 'listening')
}

/** @param {Config} config @returns {Host.Tool} */
function scriptTool(config) {
  return {
    name: 'run_script',
    description: 'Runs one of your scripts with Python, in the top folder of the workspace.',
    parameters: {
      type: 'object',
      properties: {
        name: { type: 'string', enum: Object.keys(config.scripts) },
        arguments: { type: 'array', items: { type: 'string' } },
      },
      required: ['name'],
    },
    output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
    async execute(given, { signal }) {
      const [chosen, words] = [String(given.name), given.arguments ?? []]
      if (!Object.hasOwn(config.scripts, chosen)) throw new Error('You have no such script.')
      if (!Array.isArray(words)) throw new Error('`arguments` must be a list of strings.')
      // Each call has a copy of its own, so no agent can change a script or deliver it.
      const folder = await mkdtemp('/tmp/scripts-')
      try {
        for (const [script, text] of Object.entries(config.scripts)) {
          await writeFile(`${folder}/${script}.py`, text)
        }
        return await python([`${folder}/${chosen}.py`, ...words], config, signal)
      } finally {
        await rm(folder, { recursive: true, force: true })
      }
    },
  }
}

/** @param {string[]} words @param {Config} config @param {AbortSignal} signal @returns {Promise<string>} */
function python(words, { workspace, timeoutMs, maxOutput }, signal) {
  /** @type {import('node:child_process').ExecFileOptionsWithStringEncoding} */
  const options = { cwd: workspace, timeout: timeoutMs, maxBuffer: maxOutput, killSignal: 'SIGKILL', signal }
  return new Promise((resolve, reject) => {
    execFile('python3', words, options, (error, out, err) => {
      if (!error) resolve(out + err)
      else if (Number.isInteger(error.code)) resolve(`${out}${err}\n[exit code: ${error.code}]`)
      else reject(new Error(`The script ${fate(error)}.\n${out}${err}`))
    }).stdin?.end()
  })
}

/** @param {import('node:child_process').ExecFileException} error */
function fate({ code, killed, signal }) {
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return 'was stopped at its limit of output'
  if (killed) return 'was stopped at its limit of time'
  return signal ? `died of ${signal}` : `did not run to its end (${code})`
}

/** Durable Scholar in DSH. It holds no rule: what it registers comes from the API. */

import z from '@deepseek-ai/schemastery'
import { Api, Refusal } from './api.js'
import { forwardEvents } from './events.js'
import { serveTab } from './tab.js'
import { registerTools } from './tools.js'

export const name = 'dsh-scholar'
export const inject = ['tools', 'commands', 'skills', 'workingDirectory']

const SETTINGS = {
  unattended: z.boolean().default(false).volatile(),
  language: z.union(['en', 'zh']).default('en').volatile(),
  consoleUrl: z.string().pattern(/^(https?:\/\/[^\s/?#@]+\/?)?$/).default('').volatile(),
  shortcut: z.string().pattern(/^(Alt\+Shift\+[A-Z])?$/).default('Alt+Shift+S').volatile(),
}
export const Config = z.object(SETTINGS)

/** @param {Host.Context} ctx @param {Host.Config} config */
export async function apply(ctx, config) {
  const unknown = Object.keys(config).find((key) => !Object.hasOwn(SETTINGS, key))
  if (unknown !== undefined) {
    const known = Object.keys(SETTINGS).join(', ')
    throw new Refusal('INVALID_SETTINGS', `there is no setting \`${unknown}\`. There are ${known}.`)
  }
  const api = new Api()
  const forwarded = forwardEvents(ctx, api)
  ctx.effect(() => () => forwarded().finally(() => api.close()))
  await api.connect('--start')
  await Promise.all([registerTools(ctx, api, config), registerCommands(ctx, api, config)])
  registerSkills(ctx, api)
  ctx.inject(['connection'], (web) => serveTab(web, api, config))
}

/** @param {Host.Context} ctx @param {Api} api @param {Host.Config} config */
async function registerCommands(ctx, api, config) {
  for (const { name, description, hint } of await api.ask('chat/commands')) {
    /** @param {Host.Invocation} invocation */
    const handler = async ({ agent, rawInput, signal }) => {
      const body = { text: `/${name}${rawInput}`, locale: config.language.get() }
      try {
        const turn = await api.ask('chat', { body, session: agent.session.id, signal })
        return { kind: 'success', text: turn.assistant_text }
      } catch (error) {
        if (error instanceof Refusal) return { kind: 'error', text: error.message }
        throw error
      }
    }
    ctx.effect(() => ctx.commands.register({ name, description, handler, ...(hint && { input: { hint } }) }))
  }
}

/** @param {Host.Context} ctx @param {Api} api */
function registerSkills(ctx, api) {
  const invocation = { modelInvocable: true, userInvocable: true }
  /** @param {Host.Lookup} lookup @returns {Promise<{name: string}[]>} */
  const list = async ({ cwd, signal }) => {
    /** @type {{name: string, description: string, text: string}[]} */
    const skills = await api.ask('host/skills', { root: cwd, signal }).catch((error) => {
      if (error instanceof Refusal) return [] // A provider that throws hides everyone's skills.
      throw error
    })
    // The rank of DSH's own bundled skills, so that a person's skill of the same name wins.
    const origin = { provider: name, source: 'bundled', rank: 600, invocation }
    return skills.map(({ text, ...skill }) => ({ ...skill, ...origin, content: text }))
  }
  /** @param {{name: string}} wanted @param {Host.Lookup} lookup */
  const get = async (wanted, lookup) => (await list(lookup)).find((one) => one.name === wanted.name)
  ctx.effect(() => ctx.skills.registerProvider(() => ({ name, list, get })))
}

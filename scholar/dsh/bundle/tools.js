/** The token's tools, as DSH's. */

import { Refusal } from './api.js'

/** @type {Record<string, string | undefined>} */
const NEEDS_APPROVAL = {
  check_run: "Run this folder's checks in Durable Scholar's sandbox.",
  research_panel: 'Request a panel of agents for the project.',
  team_review: "Request an expert team's review, or read its report.",
  harness2_run: 'Request a Harness² run.',
}

/** @param {Host.Context} ctx @param {import('./api.js').Api} api @param {Host.Config} config */
export async function registerTools(ctx, api, config) {
  /** @param {string} toolName @param {Host.Execution} execution */
  async function approve(toolName, { agent, callId, signal }) {
    const reason = NEEDS_APPROVAL[toolName]
    if (!reason) return
    const outcome = config.unattended.get()
      ? 'unattended'
      : await ctx.get('approval')?.request({ agent, toolName, callId, reason, signal })
    if (outcome !== 'allowed-once') {
      const why = outcome ?? 'unavailable'
      throw new Refusal('CONSENT_REQUIRED', `${toolName} needs a person's approval (${why}).`)
    }
  }

  /** @param {string} name @param {Record<string, unknown>} given @param {Host.Execution} execution */
  async function call(name, given, execution) {
    const { agent, signal } = execution
    if (!agent) throw new Refusal('INVALID_REQUEST', `${name} can only be called in a session.`)
    await approve(name, execution)
    const root = await ctx.workingDirectory.ensure(agent, signal)
    const from = { session: agent.session.id, root, signal }
    if (!['harness2_plan', 'harness2_run'].includes(name) || given?.model) {
      return api.ask(`tools/${name}`, { ...from, body: given })
    }
    const { model = '', reasoningEffort = '' } = agent.session.requestHeader()?.config ?? {}
    const query = new URLSearchParams({ name: model, effort: reasoningEffort })
    const { id, note } = await api.ask(`host/model?${query}`, { signal })
    const result = await api.ask(`tools/${name}`, { ...from, body: { ...given, model: id } })
    return { ...result, model_note: note }
  }

  for (const { name, description, input_schema } of await api.ask('tools')) {
    ctx.effect(() =>
      ctx.tools.register({
        name,
        description,
        parameters: input_schema,
        // The API has checked the result. DSH takes only a subset of JSON Schema here.
        output: {
          schema: { type: 'object' },
          render: (_, value) => [{ type: 'text', text: JSON.stringify(value) }],
        },
        execute: (given, execution) => call(name, given, execution),
      }),
    )
  }
}

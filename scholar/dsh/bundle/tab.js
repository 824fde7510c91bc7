/** What the browser half asks of this one, behind DSH's own sign-in. The token stays here. */

import { Refusal } from './api.js'

/** @param {Host.Context} ctx @param {import('./api.js').Api} api @param {Host.Config} config */
export function serveTab(ctx, api, config) {
  const address = () => (config.consoleUrl.get() || api.url).replace(/\/$/, '')

  /** @param {Request} request */
  async function view(request) {
    const { session, create, link } = await request.json()
    const from = { session, signal: request.signal }
    /** @param {string} text */
    const say = (text) => api.ask('chat', { ...from, body: { text, locale: config.language.get() } })
    if (create !== undefined) await say(`/new ${create}`)
    if (link !== undefined) await api.ask('chat/link', { ...from, body: { project: link } })
    const turn = await say('/status')
    if (!turn.project) return say('/list')
    return { ...turn, page: address() + new URL(turn.execution.link).pathname }
  }

  /** @param {Request} request */
  async function fetch(request) {
    if (request.method === 'GET') {
      return new Response(null, { status: 303, headers: { Location: `${address()}/` } })
    }
    try {
      return Response.json({ view: await view(request) })
    } catch (error) {
      if (error instanceof Refusal) return Response.json({ refusal: error.message })
      throw error
    }
  }

  const route = { path: '/api/scholar', methods: ['GET', 'POST'], requestBody: 'buffered', fetch }
  ctx.effect(() => ctx.connection.fetch.register(route))
}

// A second plugin, through which a test does in DSH what only its user interface otherwise can.
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'

export const inject = ['tools', 'commands', 'skills', 'agents', 'loader']

export function apply(ctx, { portFile }) {
  const names = (list) => list.map((one) => one.name)
  const row = () => [...ctx.loader.entries()].find((entry) => entry.options.id === 'dsh-scholar')
  const lookup = (agent) => ({ cwd: agent.session.header.cwd, scope: agent })
  let plugin
  let answer = 'rejected'
  const asked = []
  const actions = {
    command: async (agent, line) =>
      (await ctx.commands.execute(agent, line, [], AbortSignal.timeout(100_000))).result,
    registered: async (agent) => ({
      tools: names(ctx.tools.schemas(agent)),
      commands: names(ctx.commands.list(agent)),
      skills: names(await ctx.skills.list(lookup(agent))),
    }),
    skill: async (agent, name) => (await ctx.skills.get(name, lookup(agent))).content,
    approvals: (_, next) => ((answer = next), asked.splice(0)),
    unload: async () => {
      const { fiber } = row()
      plugin = { apply: fiber.runtime.callback, Config: fiber.runtime.Config, inject: fiber.inject }
      await fiber.dispose()
    },
    load: (_, config) => Promise.resolve(ctx.plugin(plugin, config)).then(() => 'loaded', String),
  }
  ctx.on('approval/request', (request) => (asked.push(request.toolName), answer), { prepend: true })

  const server = createServer(async (request, response) => {
    const { action, session, given } = JSON.parse(Buffer.concat(await request.toArray()))
    try {
      response.end(JSON.stringify((await actions[action](ctx.agents.get(session), given)) ?? null))
    } catch (error) {
      response.writeHead(500).end(error.stack)
    }
  })
  server.listen(0, '127.0.0.1', () => writeFileSync(portFile, String(server.address().port)))
  ctx.effect(() => () => server.close())
}

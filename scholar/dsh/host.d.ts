// The part of DSH that our plugins touch. docs/dsh.md and docs/dsh-rollouts.md say on which version
// each part has run.

declare module '@deepseek-ai/schemastery' {
  interface Schema {
    default(value: unknown): Schema
    pattern(pattern: RegExp): Schema
    volatile(): Schema
  }
  const z: {
    boolean(): Schema
    string(): Schema
    union(choices: string[]): Schema
    object(fields: Record<string, Schema>): Schema
  }
  export default z
}

declare namespace Host {
  type Disposer = () => unknown
  type Config = { [Key in keyof Browser.Settings]: { get(): Browser.Settings[Key] } }
  type Lookup = { cwd?: string; signal?: AbortSignal }
  type SessionEvent = { type: string; seq: number; data: any }
  type Agent = { session: Session }
  type Invocation = { agent: Agent; rawInput: string; signal: AbortSignal }
  type Execution = { agent?: Agent; callId: string; signal: AbortSignal }

  interface Session {
    id: string
    requestHeader(): { config: { model?: string; reasoningEffort?: string } } | undefined
  }
  interface Tool {
    name: string
    description: string
    parameters: object
    output: { schema: object; render(given: unknown, value: unknown): object[] }
    execute(given: Record<string, unknown>, execution: Execution): Promise<unknown>
  }
  interface Command {
    name: string
    description: string
    input?: { hint: string }
    handler(invocation: Invocation): Promise<{ kind: string; text: string }>
  }
  interface Context {
    effect(begin: () => Disposer): void
    inject(services: string[], apply: (ctx: Context) => void): void
    on(name: 'session/event', listener: (session: Session, event: SessionEvent) => void): void
    get(name: 'approval'): { request(question: object): Promise<string> } | undefined
    tools: { register(tool: Tool): Disposer }
    systemPrompt: { variable(name: string, value: () => string): Disposer }
    commands: { register(command: Command): Disposer }
    skills: { registerProvider(make: () => object): Disposer }
    workingDirectory: { ensure(agent: Agent, signal: AbortSignal): Promise<string> }
    connection: { fetch: { register(route: object): Disposer } }
  }
}

declare namespace Browser {
  type Settings = { unattended: boolean; language: string; consoleUrl: string; shortcut: string }
  type Answer = { view?: View; refusal?: string }
  type Change = { target: HTMLInputElement }

  interface View {
    assistant_text: string
    stages: { id: string; state: string }[]
    project?: { name: string; jobs: Record<string, number>; open_gates: number; claims: number }
    next_action?: { reason: string; command: string | null }
    page?: string
  }
  interface Form {
    subscribe(listener: () => void): () => void
    getSnapshot(): { value?: Settings; writable: boolean }
    mutate(changes: object[]): Promise<boolean>
  }
  interface Context {
    effect(begin: () => Host.Disposer): void
    configForms: { get(row: string): Form }
    slots: {
      inject(slot: string, register: () => Host.Disposer): void
      register(slot: object, component: (props: any) => unknown): Host.Disposer
    }
  }
  interface React {
    createElement(type: string | ((props: any) => unknown), props: object | null, ...children: unknown[]): unknown
    useEffect(begin: () => () => void, dependencies: unknown[]): void
    useState<T>(initial: T): [T, (value: T) => void]
    useSyncExternalStore<T>(subscribe: (listener: () => void) => () => void, get: () => T): T
  }
}

interface Window {
  __ModuleLoader__: {
    load(module: { id: string; factory(load: (name: 'react') => Browser.React): object }): void
  }
}

# For work on the plugin, and no part of it. `scholar dsh develop` applies it.
- id: approval
  config:
    policy: ask
- id: permission
  config:
    presets:
      read-only: { sandbox: read-only, approval: ask }
      workspace-write: { sandbox: workspace-write, approval: ask }
- insert:
    - id: tool-cordis
      name: "@deepseek-ai/dsh-tool-cordis"
      # Applied by hand to another home, the overlay adds no tool.
      disabled: !!js "!process.env.DSH_HOME || process.env.SCHOLAR_DSH_DEVELOPMENT !== process.env.DSH_HOME"

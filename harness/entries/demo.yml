# `cargo xtask demo`: the web face in a scratch folder, with a scripted model if there is no key.
- id: web
  name: cordis:include
  config:
    path: builtin:web.yml
    patches:
      - id: llm-deepseek
        disabled: !!js "!process.env.DEEPSEEK_API_KEY"
      # The user's settings may name another model.
      - id: settings
        disabled: !!js "!process.env.DEEPSEEK_API_KEY"
      - id: api-providers
        disabled: !!js "!process.env.DEEPSEEK_API_KEY"
      - id: sessions
        config:
          root: !!js process.env.DSH_SESSION_ROOT || dshHomePath('demo/sessions')
      - id: api-remotes
        config:
          cwd: !!js process.env.DSH_CWD || dshHomePath('demo/scratch')
          createCwd: true

- name: llm-scripted
  disabled: !!js "!!process.env.DEEPSEEK_API_KEY"
- name: five-faces

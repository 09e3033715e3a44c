# `harness chat`: a conversation in the terminal.
- id: kernel
  name: cordis:include
  config:
    path: builtin:kernel.yml

- id: terminal
  name: terminal
  config:
    cwd: !!js process.env.DSH_CWD || undefined

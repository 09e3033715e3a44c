# `harness run`: one task, and its answer on stdout.
- id: kernel
  name: cordis:include
  config:
    path: builtin:kernel.yml

- id: headless
  name: headless
  config:
    cwd: !!js process.env.DSH_CWD || undefined

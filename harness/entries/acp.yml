# `harness acp`: the Agent Client Protocol on stdin and stdout.
- id: kernel
  name: cordis:include
  config:
    path: builtin:kernel.yml

- id: acp
  name: acp

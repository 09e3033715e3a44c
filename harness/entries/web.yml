# `harness web`: the HTTP API, and the app that calls it.
- id: api
  name: cordis:include
  config:
    path: builtin:api.yml

- name: frontend-static
  config:
    root: !!js process.env.HARNESS_WEB_ROOT || undefined
- name: client-modules
- name: api-providers

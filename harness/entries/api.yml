# `harness api`: the Typert services over HTTP.
- id: kernel
  name: cordis:include
  config:
    path: builtin:kernel.yml

- name: host-webserver
- name: access
- name: connection
- name: api-gateway
- name: api-remotes
  config:
    cwd: !!js process.env.DSH_CWD || undefined

- name: api-sessions
- name: api-approvals
- name: api-questions
- name: api-trust
- name: api-plugins
- id: health
  name: api-health
- id: metrics
  name: api-metrics
- name: config-watch

# `harness jsonrpc` and `dsh-jsonrpc-agent`: JSON-RPC on stdin and stdout.
- id: kernel
  name: cordis:include
  config:
    path: builtin:kernel.yml

- id: sdk-jsonrpc-server
  name: sdk-jsonrpc-server

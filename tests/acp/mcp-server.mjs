// An MCP server made with the official SDK.
import { writeFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "test-server", version: "1.0.0" });
const reply = (text) => ({ content: [{ type: "text", text }] });

server.registerTool(
  "add",
  {
    description: "Adds two numbers",
    inputSchema: { a: z.number(), b: z.number() },
    annotations: { readOnlyHint: true },
  },
  ({ a, b }) => reply(String(a + b)),
);
server.registerTool("about", {}, () =>
  reply(JSON.stringify({ pid: process.pid, cwd: process.cwd(), env: process.env })),
);
server.registerTool("fail", {}, () => ({ ...reply("no luck"), isError: true }));
server.registerTool("flood", {}, () => reply("🦀".repeat(1_000_000)));
server.registerTool("burst", {}, () => reply("x".repeat(16 << 20)));
server.registerTool("die", {}, () => process.exit(1));
server.registerTool("hang", {}, ({ signal }) => {
  writeFileSync("hanging", "");
  signal.onabort = () => writeFileSync("told-to-stop", "");
  return new Promise(() => {});
});
server.registerTool("grow", {}, () => {
  server.registerTool("new.tool", {}, () => reply("grown"));
  return reply("ok");
});

// Like many servers, it does not leave when its stdin closes. This one outlasts SIGTERM too.
setInterval(() => {}, 1000);
process.stdin.on("end", () => writeFileSync("input-closed", ""));
process.on("SIGTERM", () => writeFileSync("terminated", ""));
await server.connect(new StdioServerTransport());

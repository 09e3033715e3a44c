// An MCP server made with the official SDK. With the argument `http` it serves one session over
// HTTP, and prints its URL.
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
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

if (process.argv[2] === "http") {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: () => "only",
    onsessionclosed: () => writeFileSync("session-closed", ""),
  });
  await server.connect(transport);
  const listener = createServer((request, response) =>
    request.headers.authorization === "Bearer s3cret"
      ? transport.handleRequest(request, response)
      : response.writeHead(401).end(),
  );
  listener.listen(0, "127.0.0.1", () =>
    console.log(`http://127.0.0.1:${listener.address().port}/mcp`),
  );
  process.stdin.on("end", () => process.exit()).resume();
} else {
  // Like many servers, it does not leave when its stdin closes. This one outlasts SIGTERM too.
  setInterval(() => {}, 1000);
  process.stdin.on("end", () => writeFileSync("input-closed", ""));
  process.on("SIGTERM", () => writeFileSync("terminated", ""));
  await server.connect(new StdioServerTransport());
}

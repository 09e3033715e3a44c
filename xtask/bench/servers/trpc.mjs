// tRPC with zod, echoing the order of echo-server.

import { initTRPC } from "@trpc/server";
import { createHTTPServer } from "@trpc/server/adapters/standalone";
import { z } from "zod";

const item = z.strictObject({ sku: z.string(), quantity: z.int().min(0).max(65535), price: z.number(), gift: z.boolean() });
const order = z.strictObject({
  orderId: z.uint32(),
  customer: z.string(),
  status: z.enum(["open", "paid"]),
  note: z.string().nullish(),
  items: z.array(item),
});

const t = initTRPC.create();
const router = t.router({ echo: t.procedure.input(order).mutation(({ input }) => input) });
const server = createHTTPServer({ router });
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));

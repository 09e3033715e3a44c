// Stands between a page and its WebSocket, to force the races that a slow or failing network brings.

import type { Page, WebSocketRoute } from "playwright-core";
import { expect } from "vitest";

/** The calls of a method on their way to the server, or what it answers to them, a stream's items too. */
type Way = "call" | "reply";

interface Hold {
  way: Way;
  method: string;
  frames: (() => void)[];
}

export type Socket = Awaited<ReturnType<typeof interceptSocket>>;

/** Reloads the page, since only a socket that opens later can be intercepted. */
export async function interceptSocket(page: Page) {
  const holds = new Set<Hold>();
  const open = new Set<WebSocketRoute>();
  const calls: string[] = [];
  let isDown = false;

  const pass = (way: Way, method: string | undefined, deliver: () => void) => {
    const hold = [...holds].find((it) => it.way === way && it.method === method);
    if (hold) hold.frames.push(deliver);
    else deliver();
  };
  await page.routeWebSocket(/\/socket$/, (near) => {
    if (isDown) return void near.close();
    const far = near.connectToServer();
    const methods = new Map<string, string>();
    open.add(near).add(far);
    near.onMessage((text) => {
      const { rpcId, method } = JSON.parse(String(text));
      if (method) methods.set(rpcId, method);
      if (method) calls.push(method);
      pass("call", method, () => open.has(far) && far.send(text));
    });
    far.onMessage((text) => {
      pass("reply", methods.get(JSON.parse(String(text)).rpcId), () => open.has(near) && near.send(text));
    });
  });
  await page.reload();

  const cut = async () => {
    const routes = [...open];
    open.clear();
    await Promise.all(routes.map((route) => route.close()));
  };
  return {
    /** Keeps back the frames of a method such as `sessions/prompt`, from now on. */
    hold(way: Way, method: string) {
      const hold: Hold = { way, method, frames: [] };
      holds.add(hold);
      return {
        /** Waits until a frame is being kept back. */
        caught: () => expect.poll(() => hold.frames.length).toBeGreaterThan(0),
        /** Delivers the frames, and lets later ones pass. */
        release() {
          holds.delete(hold);
          for (const deliver of hold.frames.splice(0)) deliver();
        },
        /** Loses the frames, with their connection. */
        async lose() {
          holds.delete(hold);
          await cut();
        },
      };
    },
    /** How often the page has called a method. */
    count: (method: string) => calls.filter((called) => called === method).length,
    /** While it is down, no socket opens. */
    async setDown(down: boolean) {
      isDown = down;
      if (down) await cut();
    },
  };
}

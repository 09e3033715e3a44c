// The one client of the page. The browser sends the session cookie by itself.

import { createClient, webSocket } from "./generated/index.js";
import { check } from "./generated/zod.js";

// Over HTTP each tab's stream would take one of the browser's six connections to this server.
export const link = webSocket();

// With `check`, a call that breaks a limit declared in Rust fails here, as it would on the server.
export const remote = createClient({ url: "", link, check });

// A client with no service, and all that calls need. `index.ts` mounts every service on it.

export { type Call, type CallOptions, type SafeResult, safe } from "./runtime/call.js";
export {
  type Client,
  type ClientOptions,
  type Mounted,
  type ServiceModule,
  createClient,
} from "./runtime/client.js";
export { type GatewayError, type Issue, RemoteError } from "./runtime/errors.js";

import { createContext } from "preact";
import { useContext } from "preact/hooks";

import type { FollowedSession } from "./follow.js";
import type { Store } from "./store.js";

interface OpenSession {
  store: Store;
  followed: FollowedSession;
}

export const OpenSessionContext = createContext<OpenSession | undefined>(undefined);

/** The session whose page a component is on. */
export function useOpenSession(): OpenSession {
  return useContext(OpenSessionContext)!;
}

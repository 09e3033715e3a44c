import { useLayoutEffect, useMemo } from "preact/hooks";

import type { SessionState } from "../../generated/types.js";
import type { Slots } from "../../shell/context.js";
import { codeOf, explain } from "../../ui/calls.js";
import { Empty, Loading, Notice, PageHeader } from "../../ui/layout.js";
import { Link } from "../../ui/router.js";
import { SessionPrompt } from "./box/SessionPrompt.js";
import { Changes } from "./changes/Changes.js";
import { Chat } from "./chat/Chat.js";
import { OpenSessionContext } from "./context.js";
import { FollowedSession } from "./follow.js";
import { SessionHeader } from "./header/SessionHeader.js";
import type { Store } from "./store.js";
import { Timeline } from "./timeline/Timeline.js";

interface SessionPageProps {
  store: Store;
  slots: Slots;
  encodedId: string;
  view: string;
}

export function SessionPage({ store, slots, encodedId, view }: SessionPageProps) {
  const open = useMemo(() => ({ store, followed: new FollowedSession(store.sessions, decoded(encodedId)) }), []);
  const { followed } = open;
  useLayoutEffect(() => followed.follow(), []);
  const session = followed.state.value;
  const error = followed.error.value;
  if (!session || codeOf(error) === "session-not-found") {
    return <Unopened error={error} id={followed.id} wasOpen={!!session} />;
  }

  const isInCommand = store.commandsOf(session.sessionId).running.value.length > 0;
  return (
    <OpenSessionContext.Provider value={open}>
      <SessionHeader store={store} slots={slots} session={session} />
      <div class="session" data-view={view}>
        <div class="conversation">
          <View name={view} followed={followed} session={session} />
          <div class="dock">
            <div class="column">
              {error !== undefined && (
                <Notice tone="bad">This page no longer follows the session. {explain(error)}</Notice>
              )}
              <slots.Outlet name="session.prompt" props={{ session, isInCommand }} />
              <SessionPrompt store={store} session={session} transcript={followed.transcript.value} />
            </div>
          </div>
        </div>
        <aside class="rail" aria-label="Details of the session">
          <slots.Outlet name="session.panel" props={{ session }} />
        </aside>
      </div>
    </OpenSessionContext.Provider>
  );
}

function View({ name, followed, session }: { name: string; followed: FollowedSession; session: SessionState }) {
  if (name === "timeline") return <Timeline followed={followed} />;
  if (name === "changes") return <Changes session={session} />;
  return <Chat followed={followed} session={session} />;
}

function Unopened({ error, id, wasOpen }: { error: unknown; id: string; wasOpen: boolean }) {
  const unknown = codeOf(error) === "session-not-found";
  return (
    <>
      <PageHeader title="Session" />
      {error === undefined ? (
        <Loading />
      ) : (
        <Empty
          icon={unknown ? "search" : "alert"}
          title={!unknown ? "This session cannot be opened" : wasOpen ? "This session was deleted" : "There is no such session"}
        >
          <p>
            {unknown ? (
              <>
                This harness has no session <code>{id}</code>.
              </>
            ) : (
              explain(error)
            )}
          </p>
          <Link class="button" to="/">
            Start a new session
          </Link>
        </Empty>
      )}
    </>
  );
}

function decoded(id: string): string {
  try {
    return decodeURIComponent(id);
  } catch {
    return id;
  }
}

import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";

import { Button } from "../../../ui/controls.js";
import { Empty, Loading } from "../../../ui/layout.js";
import type { FollowedSession } from "../follow.js";

const loaded = signal<typeof import("./EventList.js") | "failed">();

/** Fetches the timeline's code when it is first shown. */
export function Timeline({ followed }: { followed: FollowedSession }) {
  useEffect(() => {
    import("./EventList.js").then(
      (module) => (loaded.value = module),
      () => (loaded.value = "failed"),
    );
  }, []);
  const module = loaded.value;
  if (!module) return <Loading />;
  if (module !== "failed") return <module.EventList followed={followed} />;
  // A browser can remember a failed import until the page is loaded again.
  return (
    <Empty icon="alert" title="The timeline could not be loaded">
      <Button onClick={() => location.reload()}>Reload the page</Button>
    </Empty>
  );
}

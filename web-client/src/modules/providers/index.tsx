// Sets up the providers of models: on a page of its own, and below the message box on the first run.

import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";

import type { Methods } from "../../generated/services/providers/ProviderService.api.js";
import Providers from "../../generated/services/providers/ProviderService.js";
import type { Context } from "../../shell/context.js";
import { Icon } from "../../ui/Icon.js";
import { Notice } from "../../ui/layout.js";
import { Link, path } from "../../ui/router.js";

const PATH = "/providers";

/** Most visits need neither screen, so they are fetched when one is shown. */
const screens = signal<typeof import("./screens.js") | "failed">();

export default function mount({ remote, slots }: Context) {
  const service = remote.$mount(Providers).methods;
  slots.page(/^\/providers$/, () => <Screen name="ProvidersPage" service={service} />);
  slots.fill("model.setup", () => <Screen name="FirstRun" service={service} />);
  slots.fill("model.problem", () => (path.value === PATH ? null : <Link to={PATH}>Set up a provider</Link>));
  slots.fill("links", ProvidersLink, 15);
}

function ProvidersLink() {
  return (
    <Link to={PATH} class="side-link">
      <Icon name="key" />
      Providers
    </Link>
  );
}

function Screen({ name, service }: { name: "ProvidersPage" | "FirstRun"; service: Methods }) {
  useEffect(() => {
    import("./screens.js").then(
      (loaded) => (screens.value = loaded),
      () => (screens.value = "failed"),
    );
  }, []);
  if (screens.value === "failed") return <Notice tone="bad">This part did not load. Reload the page.</Notice>;
  const View = screens.value?.[name];
  return View ? <View service={service} /> : null;
}
